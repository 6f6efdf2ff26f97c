"""scikit-learn's common metrics for many subsets at once. NaN means "ask scikit-learn"."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

EPS = float(np.finfo(float).eps)
#: What a metric reads. "ranks" is the decision value where there is one, else the probability.
Response = Literal["labels", "probabilities", "ranks", "values"]


@dataclass(frozen=True, eq=False)
class Truth:
    """One fold's test rows. Classes are numbered as in training; unseen ones come after."""

    y: np.ndarray
    weights: np.ndarray | None
    n_trained: int = 0
    n_classes: int = 0
    positive: int | None = None

    def mean(self, cells: np.ndarray) -> np.ndarray:
        if self.weights is None:
            return cells.mean(axis=-1)
        return (cells * self.weights).sum(axis=-1) / self.weights.sum()

    @cached_property
    def variance(self) -> float:
        """NaN if the target is constant but for rounding."""
        variance = self.mean((self.y - self.mean(self.y)) ** 2)
        return float(variance) if variance > 1e-20 * self.mean(self.y**2) else np.nan

    @cached_property
    def has_every_class(self) -> bool:
        support = np.bincount(self.y, self.weights, self.n_classes)
        return self.n_trained == self.n_classes > 1 and bool(support.all())


@dataclass(frozen=True, eq=False)
class Prediction:
    """`values` is subsets by test rows, with classes in between for probabilities.

    `error` bounds their distance from the estimator's own, and broadcasts to them. Labels have
    none: a subset with a close call is `unsure`. A score that may be off by more than `tolerance`
    is withheld.
    """

    values: np.ndarray
    error: Any = 0.0
    unsure: Any = False
    tolerance: float = 1e-9

    def vouched(self, scores: np.ndarray, bound: Any) -> np.ndarray:
        return np.where(bound <= self.tolerance * np.maximum(1, np.abs(scores)), scores, np.nan)

    @cached_property
    def worst(self) -> np.ndarray:
        return np.atleast_2d(self.error).max(axis=1)


@dataclass(frozen=True)
class Metric:
    """A `smooth` metric moves with rounding; the others count, so they are exact."""

    response: Response
    function: Callable[[Truth, Prediction], Any]
    smooth: bool = False

    def __call__(self, truth: Truth, prediction: Prediction) -> np.ndarray:
        if truth.weights is not None and not truth.weights.any():
            return np.full(len(prediction.values), np.nan)
        with np.errstate(all="ignore"):
            scores = self.function(truth, prediction)
        return np.where(np.isfinite(scores) & np.logical_not(prediction.unsure), scores, np.nan)


def _accuracy(truth: Truth, prediction: Prediction) -> np.ndarray:
    return truth.mean(prediction.values == truth.y)


def _tally(labels: np.ndarray, weights: Any, n_classes: int) -> np.ndarray:
    """For each subset, the weight of the rows given each label."""
    cells = labels + n_classes * np.arange(len(labels))[:, None]
    weights = None if weights is None else np.broadcast_to(weights, labels.shape).ravel()
    return np.bincount(cells.ravel(), weights, len(labels) * n_classes).reshape(-1, n_classes)


def _counts(truth: Truth, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By class: the weight of right answers, of answers, and of true rows."""
    right = labels == truth.y
    hits = _tally(
        labels, right if truth.weights is None else right * truth.weights, truth.n_classes
    )
    said = _tally(labels, truth.weights, truth.n_classes)
    return hits, said, np.bincount(truth.y, truth.weights, truth.n_classes)


def _balanced_accuracy(truth: Truth, prediction: Prediction) -> np.ndarray:
    hits, _, true = _counts(truth, prediction.values)
    return (hits[:, true > 0] / true[true > 0]).mean(axis=1)


def _matthews(truth: Truth, prediction: Prediction) -> np.ndarray:
    hits, said, true = _counts(truth, prediction.values)
    total = true.sum()
    spread = (total**2 - (said**2).sum(axis=1)) * (total**2 - (true**2).sum())
    scores = (hits.sum(axis=1) * total - (said * true).sum(axis=1)) / np.sqrt(spread)
    # With weights, scikit-learn's zero spread is a matter of its own rounding.
    flat = ((said > 0).sum(axis=1) < 2) | ((true > 0).sum() < 2)
    return np.where(flat, 0.0 if truth.weights is None else np.nan, scores)


_RATIOS: dict[str, Callable[..., tuple[Any, Any]]] = {
    "f1": lambda hits, said, true: (2 * hits, said + true),
    "precision": lambda hits, said, true: (hits, said),
    "recall": lambda hits, said, true: (hits, true),
    "jaccard": lambda hits, said, true: (hits, said + true - hits),
}


def _by_class(ratio: str, average: str, truth: Truth, prediction: Prediction) -> Any:
    counts = _counts(truth, prediction.values)
    if average == "_micro":
        return np.divide(*_RATIOS[ratio](*(count.sum(axis=-1) for count in counts)))
    above, below = _RATIOS[ratio](*counts)
    scores = np.where(below > 0, above / below, 0)
    if average == "_weighted":
        return (scores * counts[2]).sum(axis=1) / counts[2].sum()
    if average == "_macro":
        seen = _tally(prediction.values, None, truth.n_classes) > 0
        seen[:, truth.y] = True
        return scores.sum(axis=1) / seen.sum(axis=1)
    return np.nan if truth.positive is None else scores[:, truth.positive]


def _area(positive: np.ndarray, weights: Any, values: np.ndarray, error: Any) -> np.ndarray:
    """The chance that a positive row outranks a negative one; NaN if `error` could change it."""
    order = np.argsort(values, axis=1)
    values, ranked = np.take_along_axis(values, order, 1), positive[order]
    weight = 1.0 if weights is None else weights[order]
    against = ~ranked * weight
    through = np.cumsum(against, axis=1)
    # Tied rows count each other as half: average the negatives before and through the tie.
    edge = np.ones((len(values), values.shape[1] + 1), bool)
    edge[:, 1:-1] = values[:, 1:] > values[:, :-1]
    before = np.maximum.accumulate(np.where(edge[:, :-1], through - against, 0), axis=1)
    after = np.minimum.accumulate(np.where(edge[:, 1:], through, np.inf)[:, ::-1], axis=1)[:, ::-1]
    favour = ranked * weight
    area = (favour * (before + after)).sum(axis=1) / (2 * favour.sum(axis=1) * through[:, -1])
    if np.any(error):
        error = np.take_along_axis(np.broadcast_to(error, values.shape), order, 1)
        # An error below one unit in the last place must still widen the interval.
        error = np.where(error > 0, error + EPS * np.abs(values), 0)
        for side in (ranked, ~ranked):
            reach = np.maximum.accumulate(np.where(side, values + error, -np.inf), axis=1)
            area[(~side & (values - error < reach)).any(axis=1)] = np.nan
    return area


def _roc_auc(truth: Truth, prediction: Prediction) -> Any:
    if truth.n_classes != 2 or not truth.has_every_class:
        return np.nan
    return _area(truth.y == 1, truth.weights, prediction.values, prediction.error)


def _roc_auc_ovr(weighted: bool, truth: Truth, prediction: Prediction) -> Any:
    if not truth.has_every_class:
        return np.nan
    labels = [1] if truth.n_classes == 2 else list(range(truth.n_classes))
    values = prediction.values
    error = np.broadcast_to(prediction.error, values.shape)
    areas = [_area(truth.y == c, truth.weights, values[:, c], error[:, c]) for c in labels]
    shares = np.bincount(truth.y, truth.weights)[labels] if weighted else None
    return np.average(areas, axis=0, weights=shares)


def _log_loss(truth: Truth, prediction: Prediction) -> Any:
    if not truth.has_every_class:
        return np.nan
    values, rows = prediction.values, np.arange(len(truth.y))
    error = np.broadcast_to(prediction.error, values.shape)
    if truth.n_classes == 2:
        given, error = np.where(truth.y == 1, values[:, 1], 1 - values[:, 1]), error[:, 1]
    else:
        given, error = values[:, truth.y, rows], error[:, truth.y, rows]
    given = np.clip(given, EPS, 1 - EPS)
    return prediction.vouched(truth.mean(np.log(given)), truth.mean(error / given))


def _squared(truth: Truth, prediction: Prediction) -> tuple[np.ndarray, np.ndarray]:
    """The mean squared error, and how far off it may be."""
    gaps = prediction.values - truth.y
    if truth.weights is None:
        mean = np.vecdot(gaps, gaps) / len(truth.y)
    else:
        mean = truth.mean(gaps * gaps)
    return mean, prediction.worst * (2 * np.sqrt(mean) + prediction.worst)


def _mean_squared(truth: Truth, prediction: Prediction) -> np.ndarray:
    mean, bound = _squared(truth, prediction)
    return prediction.vouched(-mean, bound)


def _root_mean_squared(truth: Truth, prediction: Prediction) -> np.ndarray:
    return prediction.vouched(-np.sqrt(_squared(truth, prediction)[0]), prediction.worst)


def _r2(truth: Truth, prediction: Prediction) -> Any:
    mean, bound = _squared(truth, prediction)
    return prediction.vouched(1 - mean / truth.variance, bound / truth.variance)


def _mean_absolute(truth: Truth, prediction: Prediction) -> np.ndarray:
    return prediction.vouched(-truth.mean(np.abs(prediction.values - truth.y)), prediction.worst)


def _median_absolute(truth: Truth, prediction: Prediction) -> Any:
    if truth.weights is not None:
        return np.nan
    scores = -np.median(np.abs(prediction.values - truth.y), axis=1)
    return prediction.vouched(scores, prediction.worst)


METRICS = {
    "accuracy": Metric("labels", _accuracy),
    "balanced_accuracy": Metric("labels", _balanced_accuracy),
    "matthews_corrcoef": Metric("labels", _matthews),
    **{
        ratio + average: Metric("labels", partial(_by_class, ratio, average))
        for ratio in _RATIOS
        for average in ("", "_macro", "_micro", "_weighted")
    },
    "roc_auc": Metric("ranks", _roc_auc),
    "roc_auc_ovr": Metric("probabilities", partial(_roc_auc_ovr, False)),
    "roc_auc_ovr_weighted": Metric("probabilities", partial(_roc_auc_ovr, True)),
    "neg_log_loss": Metric("probabilities", _log_loss, smooth=True),
    "r2": Metric("values", _r2, smooth=True),
    "neg_mean_squared_error": Metric("values", _mean_squared, smooth=True),
    "neg_root_mean_squared_error": Metric("values", _root_mean_squared, smooth=True),
    "neg_mean_absolute_error": Metric("values", _mean_absolute, smooth=True),
    "neg_median_absolute_error": Metric("values", _median_absolute, smooth=True),
}
