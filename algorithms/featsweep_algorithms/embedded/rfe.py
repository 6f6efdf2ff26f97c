"""Recursive feature elimination."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import Ridge

from featsweep_algorithms.core.choice import best_first
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.parameters import feature_count
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.shared import lazy
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.embedded.logistic import logistic_weights
from featsweep_algorithms.embedded.training import Linear, check_model
from featsweep_algorithms.embedded.weights import check_importances, model_importances, weight_norms

#: With step="auto", this share of the features goes in each round until only so many are left.
AUTO_SHARE, ONE_BY_ONE = 0.25, 30


class RFE(Ranker):
    """Fits a model, drops the features that it weighs least, and repeats.

    Survivors rank by the last fit, and the rest by how long they lasted. `feature_importances_`
    holds each feature's importance in the last model that had it. Columns are standardised first.

    Parameters
    ----------
    n_features_to_select : a count or a fraction.
    estimator : a model with `coef_` or `feature_importances_`. None: logistic or ridge regression.
    step : how many features go in each round: a count, a fraction of all of them, or "auto" (a
        quarter of those left, down to 30, and then one at a time).
    task : "auto", "classification" or "regression".
    n_jobs : accepted like every selector's; each round waits for the one before.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> RFE(2).fit(X, y).get_feature_names_out().tolist()
    ['flavanoids', 'color_intensity']
    """

    def __init__(
        self,
        n_features_to_select: float = 10,
        *,
        estimator: Any = None,
        step: float | str = "auto",
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.estimator = estimator
        self.step = step
        self.task = task
        self.n_jobs = n_jobs

    def check(self, table: Table, target: Target) -> None:
        check_model(self.estimator, target)
        check_importances(self.estimator)
        if self.step != "auto":
            feature_count(self.step, table.n_features, "step, unless 'auto',")

    def sized(self, count: int | None, longest: int) -> Self:
        # Down to one feature, the top of the ranking is a set of survivors at every size.
        return clone(self).set_params(n_features_to_select=count or 1)

    def _reads_kinds(self) -> bool:
        return False

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        shared, sizes = _Rounds(table, target, self.estimator), self._sizes(table.n_features)
        executor.expect(len(sizes))
        scores, self._lasted = np.zeros(table.n_features), np.arange(table.n_features)
        for size in sizes:
            kept = np.sort(self._lasted[:size])
            [scores[kept]] = executor.map(_importances, shared, [kept])
            self._lasted[:size] = kept[best_first(scores[kept])]
        return scores

    def _sizes(self, n_features: int) -> list[int]:
        """How many features each round fits."""
        sizes, count = [n_features], self._n_wanted(n_features)
        while (left := sizes[-1]) > count:
            if self.step == "auto":
                drop = max(1, min(int(AUTO_SHARE * left), left - ONE_BY_ONE))
            else:
                drop = feature_count(self.step, n_features)
            sizes.append(max(count, left - drop))
        return sizes

    def _order(self, scores: np.ndarray) -> np.ndarray:
        return self._lasted


class _Rounds(Linear):
    #: None is logistic or ridge regression, as scikit-learn fits them by default.
    model: Any

    @lazy
    def normal_equations(self) -> tuple[np.ndarray, np.ndarray]:
        """Ridge's, for all columns. A round solves its part of them."""
        X = self.design.matrix - self.design.matrix.mean(axis=0)
        return X.T @ X + np.eye(X.shape[1]), (self.target.values - self.target.values.mean()) @ X


def _importances(shared: _Rounds, subsets: Sequence[np.ndarray]) -> list[np.ndarray]:
    [kept] = subsets
    is_ridge = shared.model is None and not shared.target.is_classes
    if is_ridge and shared.design.bounds[-1] <= shared.table.n_rows:
        (gram, sides), (columns, bounds) = shared.normal_equations, shared.design.columns(kept)
        return [weight_norms(np.linalg.solve(gram[columns][:, columns], sides[columns]), bounds)]
    matrix, bounds = shared.design.part(kept)
    if shared.model is None and not is_ridge:
        return [weight_norms(logistic_weights(matrix, shared.responses), bounds)]
    model = Ridge() if is_ridge else clone(shared.model)
    with config_context(assume_finite=True):
        return [model_importances(model.fit(matrix, shared.target.values), bounds)]
