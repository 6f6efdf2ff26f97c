"""The fast model of Gaussian naive Bayes: a subset's likelihood is a sum over its columns."""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.scoring.metrics import EPS, Prediction, Response
from featsweep_algorithms.scoring.model import Fold, Model, from_logits, is_number, sets_only
from featsweep_algorithms.scoring.subsets import Subsets


class NaiveBayes(Model):
    @staticmethod
    def covers(estimator: Any) -> bool:
        return sets_only(estimator, {"var_smoothing"}) and is_number(estimator.var_smoothing)

    @staticmethod
    def nanoseconds(n_train: int, n_test: int, n_base: int, n_changes: Any) -> tuple[float, Any]:
        return 5e4 + n_test * n_base, 100 + n_test * (8 + 0.5 * n_changes)

    def __init__(self, estimator: Any, fold: Fold) -> None:
        weights = np.ones(len(fold.y)) if fold.weights is None else fold.weights
        members = (fold.y == np.arange(fold.n_classes)[:, None]) * weights
        counts = members.sum(axis=1)
        self.usable = bool(counts.min() > 1e-6)
        self.log_priors = np.log(counts / counts.sum())
        self.means = (members @ fold.train) / counts[:, None]
        self.variances = (members @ (fold.train - self.means[fold.y]) ** 2) / counts[:, None]
        #: What the estimator adds to every variance, if this is a subset's widest column.
        self.smoothing = estimator.var_smoothing * fold.train.var(axis=0)
        self.test = np.ascontiguousarray(fold.test.T)

    def predict(self, subsets: Subsets, response: Response) -> Prediction | None:
        if not self.usable:
            return None
        logits = np.empty((len(subsets), len(self.means), self.test.shape[1]))
        doubt = np.empty_like(logits)
        # Subsets with the same smoothing share their base's sum, so take them together.
        smoothing = subsets.peaks(self.smoothing)
        start = np.empty((2, *logits.shape[1:]))
        _likelihoods(
            self.test,
            self.means,
            self.variances,
            self.log_priors,
            subsets.base,
            subsets.changes,
            subsets.bounds,
            subsets.removals,
            smoothing,
            np.argsort(smoothing),
            start,
            logits,
            doubt,
        )
        # A class that is far behind cannot matter, however rough its own sum is.
        floor = (logits - doubt).max(axis=1, keepdims=True)
        error = 2 * np.where(logits + doubt < floor - 750, 0, doubt).max(axis=1)
        unsure = ~np.isfinite(doubt.sum(axis=(1, 2)))
        if response == "labels":
            return from_logits(logits, error, unsure, response)
        chances, slack = _chances(logits, error[:, None])
        if response == "ranks":
            return Prediction(chances[:, -1], slack[:, -1], unsure)
        return Prediction(chances, slack, unsure)


def _chances(logits: np.ndarray, error: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Probabilities as the estimator rounds them, and how far its own may be from them.

    A confident leader's chance moves in steps of its likelihood's last bit, which shows in ranks
    and in the log loss. It is exact if both ends of `error` land on one step.
    """
    top = logits.max(axis=1, keepdims=True)
    leads = logits == top
    rest = np.where(leads, 0, np.exp(logits - top)).sum(axis=1, keepdims=True)
    rest += leads.sum(axis=1, keepdims=True) - 1
    chances = np.exp(logits - (np.log1p(rest) + top))
    ends = (top + shift for shift in (-error, error))
    high, low = (np.exp(end - (np.log1p(rest * np.exp(end - top)) + end)) for end in ends)
    slack = chances * (np.expm1(error) + 4 * EPS * np.abs(top))
    return chances, np.where(leads & (rest < 1e-3), np.abs(high - low), slack)


@bare_kernel(inline="always", fastmath={"contract"})
def _add_column(
    values: Any, mean: float, variance: float, sign: float, total: Any, doubt: Any
) -> None:
    """Adds one column's log density to `total`, and a bound on its rounding to `doubt`."""
    level, steepness = -0.5 * np.log(2 * np.pi * variance), 0.5 / variance
    # The estimator's mean may differ in its last bits, which a narrow class magnifies.
    slip = 16 * EPS * (abs(mean) + np.sqrt(variance))
    floor, slope = 16 * EPS * (1 + abs(level)) + slip * slip * steepness, 2 * slip * steepness
    rounding = 32 * EPS + 2 * slip * slip * steepness
    for row in range(len(values)):
        gap = values[row] - mean
        square = gap * gap * steepness
        total[row] += sign * (level - square)
        doubt[row] += floor + rounding * square + slope * abs(gap)


@bare_kernel(fastmath={"contract"})
def _likelihoods(
    test: Any,
    means: Any,
    variances: Any,
    log_priors: Any,
    base: Any,
    changes: Any,
    bounds: Any,
    removals: Any,
    smoothing: Any,
    order: Any,
    start: Any,
    logits: Any,
    doubt: Any,
) -> None:
    current = -1.0
    for subset in order:
        extra, fresh = smoothing[subset], smoothing[subset] != current
        current = extra
        for label in range(len(means)):
            total, bound = start[0, label], start[1, label]
            if fresh:
                for row in range(len(total)):
                    total[row], bound[row] = log_priors[label], 16 * EPS
                for column in base:
                    variance = variances[label, column] + extra
                    _add_column(test[column], means[label, column], variance, 1.0, total, bound)
            own, own_bound = logits[subset, label], doubt[subset, label]
            for row in range(len(total)):
                own[row], own_bound[row] = total[row], bound[row]
            for change in range(bounds[subset], bounds[subset + 1]):
                column, sign = changes[change], -1.0 if removals[change] else 1.0
                variance = variances[label, column] + extra
                _add_column(test[column], means[label, column], variance, sign, own, own_bound)
