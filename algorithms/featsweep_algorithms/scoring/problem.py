"""A scorer's metric and its target, numbered the way that the metrics need."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

from featsweep_algorithms.scoring.metrics import METRICS, Metric, Prediction, Truth

_OWN_SCORES = {
    ClassifierMixin.score: "accuracy",
    KNeighborsClassifier.score: "accuracy",
    RegressorMixin.score: "r2",
}


@dataclass(frozen=True, eq=False)
class Problem:
    """`y` holds positions in `classes`, or measurements if that is None."""

    metric: Metric
    y: np.ndarray
    classes: np.ndarray | None
    weights: np.ndarray | None

    def split(self, train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, Truth]:
        """The training target and the truth of one fold, with only the classes that it has."""
        weights = None if self.weights is None else self.weights[test]
        if self.classes is None:
            return self.y[train], Truth(self.y[test], weights)
        trained, tested = (
            np.bincount(self.y[rows], minlength=len(self.classes)) > 0 for rows in (train, test)
        )
        order = np.concatenate([np.flatnonzero(trained), np.flatnonzero(tested & ~trained)])
        number = np.full(len(self.classes), -1)
        number[order] = np.arange(len(order))
        positive = self._positive()
        positive = None if positive is None or number[positive] < 0 else int(number[positive])
        truth = Truth(number[self.y[test]], weights, int(trained.sum()), len(order), positive)
        return number[self.y[train]], truth

    def judge(self, predicted: Any, test: np.ndarray) -> float:
        """The score of an estimator's own `predict`. NaN if scikit-learn must look at it."""
        predicted = np.asarray(predicted)
        weights = None if self.weights is None else self.weights[test]
        if predicted.shape != test.shape:
            return np.nan
        if self.classes is None:
            if predicted.dtype != float:
                return np.nan
            truth = Truth(self.y[test], weights)
        else:
            if predicted.dtype != self.classes.dtype:
                return np.nan
            codes = np.searchsorted(self.classes[:-1], predicted)
            if (self.classes[codes] != predicted).any():
                return np.nan
            count = len(self.classes)
            predicted, truth = codes, Truth(self.y[test], weights, count, count, self._positive())
        return self.metric(truth, Prediction(predicted[None])).item()

    def _positive(self) -> int | None:
        """The class labelled 1, if there are two: the one that binary F1 is about."""
        labels = [] if self.classes is None or len(self.classes) != 2 else self.classes.tolist()
        return labels.index(1) if 1 in labels else None


def problem_of(estimator: Any, scoring: Any, y: np.ndarray, weights: Any) -> Problem | None:
    """None unless the metric is one of `METRICS`, and suits the estimator and the target."""
    last = estimator.steps[-1][1] if type(estimator) is Pipeline else estimator
    if scoring is None:
        scoring = _OWN_SCORES.get(getattr(type(last), "score", None))
    if not isinstance(scoring, str) or scoring not in METRICS or y.ndim != 1:
        return None
    metric = METRICS[scoring]
    if metric.response == "values":
        if isinstance(last, RegressorMixin) and y.dtype.kind in "biuf":
            return Problem(metric, y.astype(float), None, weights)
    elif isinstance(last, ClassifierMixin) and _holds_classes(y):
        classes, codes = np.unique(y, return_inverse=True)
        return Problem(metric, codes, classes, weights)
    return None


def _holds_classes(y: np.ndarray) -> bool:
    if y.dtype.kind == "O":
        return all(isinstance(label, str) for label in y)
    return y.dtype.kind in "biuU" or (y.dtype.kind == "f" and bool((y == np.floor(y)).all()))
