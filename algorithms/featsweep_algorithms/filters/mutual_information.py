"""Mutual information with the target: counted for codes, estimated from neighbours for numbers.

The estimates are those of Kraskov et al. for two numbers, and of Ross for a number and classes,
with scikit-learn's scaling and jitter. Along one axis, a sort does the work of its search trees.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.special import digamma

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.indexing import bounds_of
from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.shared import lazy
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters.codes import level_codes
from featsweep_algorithms.filters.columns import Block, Columns, column_blocks
from featsweep_algorithms.filters.counting import count_rows, information


def mutual_information(
    table: Table, target: Target, n_neighbors: int, seed: int, executor: Executor
) -> np.ndarray:
    """In nats, on the rows that have a value, times their share."""
    if target.is_classes and table.discrete.all():
        return np.concatenate(executor.map(_counted, Columns(table, target), column_blocks(table)))
    shared = _Neighbours(table, target, n_neighbors, seed)
    blocks = column_blocks(table, 1 << (15 if target.is_classes else 12), narrowest=1)
    return np.concatenate(executor.map(_estimated, shared, blocks))


class _Neighbours(Columns):
    k: int
    seed: int

    @lazy
    def noise(self) -> np.ndarray:
        """Every column gets the noise that it would get alone, and the target what follows that."""
        return np.random.RandomState(self.seed).standard_normal(2 * self.table.n_rows)

    @lazy
    def digammas(self) -> np.ndarray:
        return digamma(np.arange(self.table.n_rows + 1))

    def jittered(self, values: np.ndarray, skipped: int = 0) -> np.ndarray:
        """Each row of `values` over its deviation, with a trace of noise to break its ties."""
        deviation = values.std(axis=-1, keepdims=True)
        values = values / np.where(deviation < 10 * np.finfo(float).eps, 1, deviation)
        size = np.maximum(1, np.abs(values).mean(axis=-1, keepdims=True))
        return values + 1e-10 * size * self.noise[skipped : skipped + values.shape[-1]]


def _counted(shared: Columns, blocks: Sequence[Block]) -> list[np.ndarray]:
    sums = (
        count_rows(shared.encode(*block, level_codes), shared.classes, shared.terms)
        for block in blocks
    )
    return [information(counted, shared.terms) * np.log(2) for counted in sums]


def _estimated(shared: _Neighbours, blocks: Sequence[Block]) -> list[np.ndarray]:
    return [np.maximum(_estimate_block(shared, *block), 0) for block in blocks]


def _estimate_block(shared: _Neighbours, start: int, stop: int) -> np.ndarray:
    values, discrete = shared.read(start, stop), shared.table.discrete[start:stop]
    scores, known, y = np.zeros(stop - start), ~np.isnan(values), shared.target.values
    varies = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
    estimate = _against_classes if shared.target.is_classes else _against_numbers
    if (plain := varies & ~discrete & known.all(axis=1)).any():
        scores[plain] = estimate(shared, values[plain], y)
    if shared.target.is_classes and discrete.any():
        codes = level_codes(values[discrete])
        sums = count_rows(codes, shared.classes, shared.terms)
        scores[discrete], varies[discrete] = information(sums, shared.terms) * np.log(2), False
    for column in np.flatnonzero(varies & ~plain).tolist():
        x, target = values[column, known[column]], y[known[column]]
        if discrete[column]:
            [nats] = _against_classes(shared, target[None], x)
        else:
            [nats] = estimate(shared, x[None], target)
        scores[column] = nats * known[column].mean()
    return scores


def _against_classes(shared: _Neighbours, values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Ross's estimate for each row of `values`. A class with one row is left out."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not (kept := sizes[labels] > 1).any():
        return np.zeros(len(values))
    values, labels = shared.jittered(values).compress(kept, axis=1), labels[kept]
    order, psi, sizes = values.argsort(), shared.digammas, np.where(sizes > 1, sizes, 0)
    counts = np.empty(values.shape, np.int64)
    room = np.empty((3, len(labels))), np.empty(len(sizes), np.int64)
    _count_rivals(counts, values, order, labels, bounds_of(sizes), shared.k, *room)
    own = psi[np.minimum(shared.k, sizes[labels] - 1)] - psi[sizes[labels]]
    return psi[len(labels)] + own.mean() - psi[counts].mean(axis=1)


def _against_numbers(shared: _Neighbours, values: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Kraskov's estimate for each row of `values`."""
    if len(y) <= shared.k:
        return np.zeros(len(values))
    y, psi, found = shared.jittered(y, len(y)), shared.digammas, []
    counts, by_target = np.empty(len(y), np.int64), y.argsort()
    for x in shared.jittered(values):
        points = np.column_stack([x, y])
        tree = KDTree(points, balanced_tree=False, compact_nodes=False)
        radii = np.empty(len(y))
        # In the tree's own order, one query finds in cache what the last one read.
        radii[tree.indices] = tree.query(points[tree.indices], [shared.k + 1], p=np.inf)[0][:, 0]
        nats = psi[len(y)] + psi[shared.k]
        for axis, order in ((x, x.argsort()), (y, by_target)):
            _count_within(counts, axis[order], radii[order])
            nats -= psi[counts].mean()
        found.append(nats)
    return np.array(found)


@bare_kernel
def _count_within(counts: Any, line: Any, radii: Any) -> None:
    """How many of the sorted `line`, each itself included, lie nearer to each than its radius."""
    for at in range(len(line)):
        x, radius, count = line[at], max(radii[at], 5e-324), 1
        for side in (-1, 1):
            # Strides double until one goes too far, and then halve.
            room, inside, stride = at if side < 0 else len(line) - 1 - at, 0, 4
            while stride <= room and abs(line[np.uint64(at + side * stride)] - x) < radius:
                inside, stride = stride, 2 * stride
            stride = max(inside, 4) >> 1
            while stride:
                reach = min(inside + stride, room)
                inside = reach if abs(line[np.uint64(at + side * reach)] - x) < radius else inside
                stride >>= 1
            count += inside
        counts[at] = count


@bare_kernel
def _count_rivals(
    counts: Any, values: Any, orders: Any, labels: Any, bounds: Any, k: int, room: Any, ends: Any
) -> None:
    """For each value, in sorted order: how many lie nearer than the k-th nearest of its class."""
    line, by_class, radii = room[0], room[1], room[2]
    for feature in range(len(values)):
        order = orders[feature]
        for label in range(len(ends)):
            ends[label] = bounds[label]
        for at in range(len(line)):
            label = labels[order[at]]
            line[at] = by_class[ends[label]] = values[feature, order[at]]
            ends[label] += 1
        for at in range(len(line) - 1, -1, -1):
            label = labels[order[at]]
            ends[label] -= 1
            own, start, stop = ends[label], bounds[label], bounds[label + 1]
            # A value and its k nearest are k + 1 in a row.
            width, radius = min(k, stop - start - 1), np.inf
            for first in range(max(start, own - width), min(own, stop - 1 - width) + 1):
                far = max(line[at] - by_class[first], by_class[first + width] - line[at])
                radius = min(radius, far)
            radii[at] = radius
        _count_within(counts[feature], line, radii)
