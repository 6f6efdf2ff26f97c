"""When scores count as equal, how many features to keep, and which settings are allowed."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from featsweep_algorithms.core.errors import InputError, suggest

TOLERANCE = 1e-12
SIZE_RULES = ("best", "one_se")


def beats(score: Any, other: Any) -> Any:
    """Whether `score` is higher by more than rounding: relative, or absolute below 1."""
    with np.errstate(invalid="ignore"):
        scale = np.maximum(1.0, np.minimum(np.abs(score), np.abs(other)))
        return (score > other) & ~(np.subtract(score, other) < TOLERANCE * scale)


def best_first(scores: np.ndarray) -> np.ndarray:
    """Positions from the highest score down. Equal scores keep their order; NaN comes last."""
    scores = np.where(np.isnan(scores), -np.inf, scores)
    order = np.argsort(-scores)
    tier = np.r_[0, np.cumsum(beats(scores[order[:-1]], scores[order[1:]]))]
    return order if tier[-1] == len(order) - 1 else order[np.lexsort((order, tier))]


def feature_count(size: Any, n_features: int, setting: str = "n_features_to_select") -> int:
    """A count (all, if there are fewer) or a fraction (rounded down, at least one), as a count."""
    if isinstance(size, Integral):
        if not isinstance(size, bool) and int(size) >= 1:
            return min(int(size), n_features)
    elif isinstance(size, Real) and 0 < float(size) <= 1:
        return max(1, int(float(size) * n_features + 1e-9))
    raise InputError(f"{setting} must be a count of 1 or more or a fraction up to 1, not {size!r}.")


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


def require_one_of(setting: str, value: Any, choices: Sequence[str]) -> None:
    """Raises `InputError` unless the parameter called `setting` is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{setting} cannot be {value!r}. {suggest(str(value), choices)}")


def require_count(setting: str, value: Any, least: int = 1) -> None:
    """Raises `InputError` unless the parameter called `setting` is a whole number from `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{setting} must be a whole number of {least} or more, not {value!r}.")


def seed_of(random_state: Any) -> int:
    """One seed for all the items of a fit: `random_state` itself, or else a draw from it."""
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
