"""The variants: each turns a block's distances into neighbours, and those into a sum of updates."""

import numpy as np

from featsweep_algorithms.relief.block import Block
from featsweep_algorithms.relief.neighbours import TIE


def relief(block: Block) -> np.ndarray:
    return block.nearest_contrast()


def relieff(block: Block, k: int) -> np.ndarray:
    priors, own = block.fit.class_shares, block.fit.classes[block.rows]
    shares = priors / (1 - priors[own, None])
    shares[np.arange(len(own)), own] = -1
    return block.mean(block.nearest(k, per_class=True), shares)


def rrelieff(block: Block, k: int) -> np.ndarray:
    """Three sums for each feature: of the target's differences, its own, and their product."""
    y, near = block.fit.y, block.nearest(k)
    t = abs(y[block.owners(near)] - y[near.rows]) / y.max()
    of_target = (t * near.weights / np.repeat(near.totals, np.diff(near.starts))).sum()
    of_feature = block.mean(near)
    return np.stack([np.full_like(of_feature, of_target), of_feature, block.mean(near, factors=t)])


def surf(block: Block, radius: float) -> np.ndarray:
    return block.contrast(block.closer(radius))


def surf_star(block: Block, radius: float) -> np.ndarray:
    return surf(block, radius) - block.contrast(block.farther(radius))


def multisurf(block: Block) -> np.ndarray:
    return block.contrast(block.closer(deviations=0.5))


def multisurf_star(block: Block) -> np.ndarray:
    return multisurf(block) + block.contrast(block.farther(deviations=0.5), alike=True)


def local_valued(block: Block, bandwidth: float) -> np.ndarray:
    mean, deviation = block.moments
    # Distances that differ only by rounding are equal, and so are their weights.
    return block.fading_contrast(
        bandwidth * block.xp.where(deviation > TIE * mean, deviation, np.inf)
    )
