"""When scores count as equal, and which of several wins."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featsweep_algorithms.core.indexing import bounds_of

TOLERANCE = 1e-12
SIZE_RULES = ("best", "one_se")


def beats(score: Any, other: Any) -> Any:
    """Whether `score` is higher by more than rounding: relative, or absolute below 1."""
    with np.errstate(invalid="ignore"):
        scale = np.maximum(1.0, np.minimum(np.abs(score), np.abs(other)))
        return (score > other) & ~(np.subtract(score, other) < TOLERANCE * scale)


def best_first(scores: np.ndarray) -> np.ndarray:
    """Positions from the highest score down. Equal scores keep their order; NaN comes last."""
    scores = np.fmax(scores, -np.inf)
    order = np.argsort(-scores)
    ranked = scores[order]
    if (falls := beats(ranked[:-1], ranked[1:])).all():
        return order
    # One key for tier and position sorts several times quicker than two.
    return np.sort(bounds_of(falls) * len(order) + order) % len(order)


def leaders(scores: np.ndarray) -> np.ndarray:
    """The positions of the top score and its equals. There are none if all are NaN."""
    top = np.fmax.reduce(scores, initial=-np.inf)
    return np.flatnonzero((scores <= top) & ~beats(top, scores))


def choose_size(rule: str, fold_scores: Sequence[np.ndarray] | np.ndarray) -> int:
    """Which of some subsets, listed from small to large by their fold scores, `rule` picks.

    "best" is the top mean; "one_se" is the smallest within one standard error of it.
    """
    scores = np.asarray(fold_scores, float)
    means = scores.mean(axis=1)
    top = int(best_first(means)[0])
    if rule == "best" or scores.shape[1] < 2:
        return top
    floor = means[top] - scores[top].std(ddof=1) / np.sqrt(scores.shape[1])
    return int(np.argmax(~beats(floor, means) & ~np.isnan(means)))
