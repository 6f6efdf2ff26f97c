"""The subset scorer, and its general way: fit the estimator on each subset and fold."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise
from threading import Event
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from featsweep_algorithms.core.encoding import one_hot_part
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.indexing import runs
from featsweep_algorithms.core.shared import Shared, lazy
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.scoring.fast import DENSE_CELLS, FastScorer
from featsweep_algorithms.scoring.model import Model, Plan, plan_of
from featsweep_algorithms.scoring.problem import Problem, problem_of
from featsweep_algorithms.scoring.subsets import Subsets

_POSITIONS_PER_MAP = 1 << 23


@dataclass(frozen=True, eq=False)
class Scores:
    """`folds` is subsets by folds, NaN where a fit failed; `errors` has each subset's first one.

    `fitted` marks the scores that came from the estimator itself.
    """

    folds: np.ndarray
    errors: list[str | None]
    fitted: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        errors = [error for part in parts for error in part.errors]
        return cls(
            np.vstack([p.folds for p in parts]), errors, np.vstack([p.fitted for p in parts])
        )

    def take(self, run: slice) -> "Scores":
        """A view of some subsets' scores, with a copy of their errors."""
        return Scores(self.folds[run], self.errors[run], self.fitted[run])

    @property
    def means(self) -> np.ndarray:
        return self.folds.mean(axis=1)


def weight_parameter(estimator: Any) -> str | None:
    """The name under which `estimator.fit` takes sample weights, if it does."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


class SubsetScorer(Shared):
    """Scores subsets of `table`'s features with `estimator` on each of `folds`.

    `folds` holds (training rows, test rows) pairs, which may overlap and repeat rows. `scoring` is
    None for the estimator's own score, a scikit-learn scorer's name, or a callable. `fast=False`
    sends every fit to the estimator and every score to scikit-learn.
    """

    table: Table
    y: np.ndarray
    estimator: Any
    folds: tuple[tuple[np.ndarray, np.ndarray], ...]
    scoring: Any = None
    fast: bool = True
    sample_weight: np.ndarray | None = None

    releases_gil = False

    def score(self, subsets: Subsets | Sequence[Sequence[int]], executor: Executor) -> Scores:
        """The fold scores of each subset, given as sorted feature positions."""
        if not isinstance(subsets, Subsets):
            subsets = Subsets.of(subsets)
        if self.is_fast and len(subsets):
            folds = self.fast_side.score(subsets, executor)
        else:
            folds = np.full((len(subsets), len(self.folds)), np.nan)
        scores = Scores(folds, [None] * len(subsets), np.zeros(folds.shape, bool))
        self.refit(subsets, np.isnan(scores.folds), scores, executor)
        return scores

    def n_items(self, subsets: Subsets) -> int:
        """How many items `score` will map, apart from close calls."""
        fast = len(self.fast_side.cut(subsets)[1]) if self.is_fast else 0
        return fast or len(subsets) * len(self.folds)

    def leeway(self, score: float) -> float:
        """How far apart two scores near `score` may be and yet be in the wrong order."""
        if not (self.is_fast and self.fast_side.problem.metric.smooth):
            return 0.0
        return 2 * self.fast_side.plan.model.tolerance * max(1, abs(score))

    def confirm(
        self, subsets: Subsets, scores: Scores, executor: Executor, n_leaders: int = 1
    ) -> None:
        """Refits the leaders if a fast model's rounding could have decided who they are."""
        means = scores.means
        if not self.leeway(1) or np.isnan(means).all():
            return
        last = np.sort(means[~np.isnan(means)])[-n_leaders:][0]
        close = means >= last - self.leeway(last)
        # A rough model's leaders are always refitted, as they will meet those of other batches.
        if close.sum() > n_leaders or self.fast_side.plan.model.tolerance > Model.tolerance:
            self.refit(subsets, close[:, None] & ~scores.fitted, scores, executor)

    def refit(
        self, subsets: Subsets, wanted: np.ndarray, scores: Scores, executor: Executor
    ) -> None:
        """Fills the `wanted` cells of `scores` by fitting the estimator itself."""
        places = np.flatnonzero(wanted.any(axis=1))
        if not places.size:
            return
        scores.fitted[wanted] = True
        for run in runs(subsets.take(places).sizes, _POSITIONS_PER_MAP):
            cells, items = [], []
            for place in places[run].tolist():
                features = subsets[place].astype("<i4").tobytes()
                for fold in np.flatnonzero(wanted[place]).tolist():
                    cells.append((place, fold))
                    items.append((features, fold))
            outcomes = executor.map(fit_and_score, self, items, lost=_lost)
            for (place, fold), outcome in zip(cells, outcomes, strict=True):
                if isinstance(outcome, str):
                    scores.errors[place] = scores.errors[place] or outcome
                    outcome = np.nan
                scores.folds[place, fold] = outcome

    @lazy
    def problem(self) -> Problem | None:
        if not self.fast:
            return None
        return problem_of(self.estimator, self.scoring, self.y, self.sample_weight)

    @lazy
    def plan(self) -> Plan | None:
        return None if self.problem is None else plan_of(self.estimator)

    @property
    def is_fast(self) -> bool:
        """Whether a fast model covers the estimator and the metric."""
        return self.plan is not None

    @lazy
    def fast_side(self) -> FastScorer:
        # On a copy: a cycle of references would keep the models' memory after the last use.
        return FastScorer(replace(self))

    @lazy
    def weight_name(self) -> str | None:
        """The `fit` parameter that gets the sample weights; None if they weigh only the scores."""
        return None if self.sample_weight is None else weight_parameter(self.estimator)

    @lazy
    def blank(self) -> Any:
        return clone(self.estimator)

    @lazy
    def judge(self) -> Any:
        return check_scoring(self.estimator, self.scoring)

    def fit_arguments(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        if self.sample_weight is None or self.weight_name is None:
            return {}
        return {self.weight_name: self.sample_weight[rows]}

    def split(self, features: np.ndarray, fold: int) -> tuple[Any, Any, np.ndarray]:
        """The training and test rows that the estimator sees, and each feature's bounds in them.

        They are float64 in row order, and dense unless that is too big, so that a table's type and
        layout never change a score.
        """
        matrix, bounds = one_hot_part(self.table, features)
        if sparse.issparse(matrix) and np.prod(matrix.shape) > DENSE_CELLS:
            train, test = (matrix.tocsr()[rows].astype(float) for rows in self.folds[fold])
        else:
            matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
            train, test = (np.ascontiguousarray(matrix[rows], float) for rows in self.folds[fold])
        return train, test, bounds

    @lazy
    def _has_fitted(self) -> Event:
        """Parameters that one fit has accepted need no further check."""
        return Event()

    @lazy
    def first_twins(self) -> list[int]:
        """For each fold, the first of the run of folds that train on the same rows."""
        firsts = [0]
        for fold, (before, own) in enumerate(pairwise(self.folds), 1):
            firsts.append(firsts[-1] if np.array_equal(before[0], own[0]) else fold)
        return firsts

    def fit(self, train: Any, fold: int) -> Any:
        rows = self.folds[fold][0]
        # Cloning inspects signatures, which costs a tenth of a small fit.
        model = deepcopy(self.blank) if self.fast else clone(self.estimator)
        with config_context(skip_parameter_validation=self.fast and self._has_fitted.is_set()):
            model.fit(train, self.y[rows], **self.fit_arguments(rows))
        self._has_fitted.set()
        return model

    def test(self, model: Any, test: Any, fold: int) -> float:
        rows, weights = self.folds[fold][1], self.sample_weight
        if self.problem is not None and self.problem.metric.response in ("labels", "values"):
            score = self.problem.judge(model.predict(test), rows)
            if not np.isnan(score):
                return score
        extras = {} if weights is None else {"sample_weight": weights[rows]}
        return float(self.judge(model, test, self.y[rows], **extras))


def fit_and_score(scorer: SubsetScorer, items: Sequence[tuple[bytes, int]]) -> list[float | str]:
    """For each (features, fold), the score or what went wrong. Twin folds share one fit."""
    outcomes: list[float | str] = []
    model = fitted_on = None
    for features, fold in items:
        try:
            train, test, _ = scorer.split(np.frombuffer(features, "<i4"), fold)
            if fitted_on != (wanted := (features, scorer.first_twins[fold])):
                model, fitted_on = scorer.fit(train, fold), wanted
            score = scorer.test(model, test, fold)
        except Exception as error:
            outcomes.append(f"{type(error).__name__}: {error}")
        else:
            outcomes.append(score if np.isfinite(score) else f"The score is {score}.")
    return outcomes


def _lost(message: str) -> float | str:
    return f"WorkerLost: {message}"
