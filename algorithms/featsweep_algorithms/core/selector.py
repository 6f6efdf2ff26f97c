"""Base classes that make an algorithm a scikit-learn selector."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from featsweep_algorithms.core.choice import best_first
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.intake import as_table
from featsweep_algorithms.core.local import executor_for
from featsweep_algorithms.core.parameters import feature_count
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target, as_target


class Selector(SelectorMixin, BaseEstimator):
    """Gives `transform` and feature names to any class whose `fit` sets `support_`."""

    support_: np.ndarray

    def check(self, table: Table, target: Target) -> None:
        """Raises `InputError` if the parameters are bad or cannot serve this data. It is quick."""

    def details(self) -> dict[str, pd.DataFrame]:
        """Further tables that a run should save about this fit, by name."""
        return {}

    def notes(self) -> list[str]:
        """Sentences that the user should read about this fit."""
        return []

    def _read(self, X: Any) -> Table:
        kinds = getattr(self, "discrete", "auto")
        if isinstance(X, Table):
            self.n_features_in_ = X.n_features
            return as_table(X, kinds)
        table = as_table(X, kinds if self._reads_kinds() else "none")
        self.n_features_in_ = table.n_features
        # For the usual inputs, this is all that `validate_data` does, in a tenth of the time.
        if type(X) is np.ndarray:
            self.__dict__.pop("feature_names_in_", None)
        elif (
            type(X) is pd.DataFrame and X.columns.inferred_type == "string" and X.columns.is_unique
        ):
            self.feature_names_in_ = X.columns.to_numpy(object)
        else:
            validate_data(self, X, skip_check_array=True)
        return table

    def _reads_kinds(self) -> bool:
        """Whether `table.discrete` matters here. If not, a pass over the data is saved."""
        return True

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class Ranker(Selector):
    """A selector that scores every feature and keeps the top `n_features_to_select`.

    A subclass writes `_score`. Its `discrete`, `task` and `n_jobs` parameters, if it has them, are
    applied here.
    """

    n_features_to_select: Any

    @abstractmethod
    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        """One score for each feature; higher is better."""

    def _order(self, scores: np.ndarray) -> np.ndarray:
        """Feature positions, best first. Override it where scores alone do not decide."""
        return best_first(scores)

    def _n_wanted(self, n_features: int) -> int:
        """`n_features_to_select`, checked, as a count."""
        return feature_count(self.n_features_to_select, n_features)

    def _n_eligible(self) -> int:
        """How many of the top features may be selected at all, such as those that pass a test."""
        return self.n_features_in_

    def sized(self, count: int | None, longest: int) -> Self:
        """The ranker that a run fits to select `count` features and read the top `longest`.

        `count` is None when inner folds will choose it. Only a ranker whose order depends on
        `n_features_to_select` overrides this; the others share one ranking between all sizes.
        """
        return self

    def fit(self, X: Any, y: Any) -> Self:
        table = self._read(X)
        target = as_target(y, getattr(self, "task", "auto"), table.n_rows)
        count = self._n_wanted(table.n_features)
        self.check(table, target)
        with executor_for(getattr(self, "n_jobs", None)) as executor:
            self.feature_importances_ = self._score(table, target, executor)
        self.ranking_ = np.empty(table.n_features, np.int64)
        self.ranking_[self._order(self.feature_importances_)] = np.arange(1, table.n_features + 1)
        self.n_eligible_ = self._n_eligible()
        self.support_ = self.ranking_ <= min(count, self.n_eligible_)
        return self
