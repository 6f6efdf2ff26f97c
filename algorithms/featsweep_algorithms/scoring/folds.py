"""Builds a fast model on one fold of some features, after any transformers of a pipeline."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from featsweep_algorithms.scoring.metrics import Metric, Truth
from featsweep_algorithms.scoring.model import Fold, Model, Plan
from featsweep_algorithms.scoring.problem import Problem
from featsweep_algorithms.scoring.subsets import Subsets

if TYPE_CHECKING:
    from featsweep_algorithms.scoring.scorer import SubsetScorer


@dataclass(frozen=True, eq=False)
class Built:
    """Feature f fills the model's columns `bounds[f]` up to `bounds[f + 1]`. Subsets that hold an
    `unfit` column are left to the estimator.
    """

    model: Model
    metric: Metric
    truth: Truth
    bounds: np.ndarray
    unfit: np.ndarray

    def score(self, subsets: Subsets) -> Any:
        columns = subsets.expanded(self.bounds)
        with np.errstate(all="ignore"):
            prediction = self.model.predict(columns, self.metric.response)
        if prediction is None:
            return np.nan
        scores = self.metric(self.truth, prediction)
        if self.unfit.any():
            scores = np.where(columns.totals(self.unfit) > 0, np.nan, scores)
        return scores


def build(
    scorer: "SubsetScorer", plan: Plan, problem: Problem, fold: int, features: np.ndarray
) -> Built | None:
    """None if the fold is one that only the estimator can speak for."""
    rows, test_rows = scorer.folds[fold]
    if not (len(rows) and len(test_rows)):
        return None
    y, truth = problem.split(rows, test_rows)
    weights = next(iter(scorer.fit_arguments(rows).values()), None)
    if truth.n_trained == 1 or (weights is not None and not weights.any()):
        return None
    train, test, bounds = scorer.split(features, fold)
    spare = _spare(train, test, bounds)
    unfit, alone, given = np.zeros(bounds[-1], bool), None, (train, test)
    if plan.transformers:
        # An imputer would drop an empty column.
        unfit = np.isnan(train).all(axis=0)
        train[:, unfit] = 0
        alone = partial(_transformed, plan.transformers, *given)
        try:
            train, test = alone(slice(None))
        except (ValueError, TypeError):
            return None  # The estimator's own fit will report it, subset by subset.
    # Gaps fail or not as the estimator sees fit, and huge values would overflow when squared.
    unfit |= ~(sum(np.einsum("rc,rc->c", part, part) for part in (train, test)) < 1e200)
    for part in (train, test, *given):
        part[:, unfit] = 0
    parts = Fold(train, test, y, weights, truth.n_trained, spare, alone)
    with np.errstate(all="ignore"):
        return Built(plan.model(plan.estimator, parts), problem.metric, truth, bounds, unfit)


def _transformed(
    transformers: list[Any], train: np.ndarray, test: np.ndarray, columns: Any
) -> tuple[np.ndarray, np.ndarray]:
    train, test = train[:, columns].copy(), test[:, columns].copy()
    for transformer in map(clone, transformers):
        transformer.set_output(transform="default")
        train, test = transformer.fit_transform(train), transformer.transform(test)
    return np.ascontiguousarray(train), np.ascontiguousarray(test)


def _spare(train: np.ndarray, test: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    spare = np.zeros(bounds[-1], bool)
    for feature in np.flatnonzero(np.diff(bounds) > 1):
        start, stop = bounds[feature : feature + 2]
        seen = start + np.flatnonzero(train[:, start:stop].any(axis=0))
        if len(seen) > 1 and all(part[:, seen].any(axis=1).all() for part in (train, test)):
            spare[seen[-1]] = True
    return spare
