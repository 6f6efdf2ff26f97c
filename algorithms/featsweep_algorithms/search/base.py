"""What every subset search shares: its inputs, its folds and its results."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import get_scorer_names
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils.validation import check_is_fitted

from featsweep_algorithms.core.choice import choose_size
from featsweep_algorithms.core.errors import InputError, suggest
from featsweep_algorithms.core.local import executor_for
from featsweep_algorithms.core.selector import Selector
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target, as_target
from featsweep_algorithms.scoring import SubsetScorer
from featsweep_algorithms.search.archive import SCHEMA
from featsweep_algorithms.search.inputs import (
    folds_of,
    labels_of,
    may_take_gaps,
    refuse_gaps,
    weights_of,
)
from featsweep_algorithms.search.ledger import Candidate, Ledger, path_frame
from featsweep_algorithms.search.space import Space, space_of


class Search(Selector):
    """A selector that tries subsets on an estimator. A subclass writes `_search` and `_count`.

    Parameters
    ----------
    estimator : estimator or None
        What judges a subset. None is 5 nearest neighbours.
    n_features_to_select : int, float, "best" or "one_se"
        A count, a fraction, the size with the top score, or the smallest size within one standard
        error of that.
    max_features : int, float or None
        The largest size that "best" and "one_se" may choose.
    scoring : str, callable or None
        A scikit-learn scorer. None is the estimator's own `score`.
    cv : int, splitter or list of (train, test)
        As in scikit-learn. Every subset meets the same folds.
    fast : bool
        Whether to use a fast scorer where one covers the estimator. The answer is the same.
    fixed_features : list of names or positions, or None
        Features that every subset holds. They count towards its size.
    feature_groups : list of lists of names or positions, or None
        Features that come and go together. A group counts as one towards the size.
    n_jobs : int or None
        Cores to use; None is all. It never changes the result.

    Attributes
    ----------
    support_ : array of bool
        Which features were selected.
    score_ : float
        Their mean score on the search's own folds. Having been chosen for it, it is optimistic.
    path_ : DataFrame
        The best subset of each size: `size`, `features` (positions), `score`, `fold_scores`.
    candidates_ : DataFrame
        Every subset tried, in order: `features`, `fold_scores`, `score`, `error`.
    """

    estimator: Any
    n_features_to_select: Any
    max_features: Any
    scoring: Any
    cv: Any
    fast: bool
    fixed_features: Any
    feature_groups: Any
    n_jobs: int | None

    @abstractmethod
    def _search(self, ledger: Ledger) -> None:
        """Scores subsets through `ledger`, and keeps the best of each size in it."""

    @abstractmethod
    def _count(self, space: Space) -> int:
        """About how many subsets `_search` will score."""

    def _check(self, space: Space) -> None:
        """Raises `InputError` if the subclass's own parameters are bad."""

    def check(self, table: Table, target: Target) -> None:
        if isinstance(self.scoring, str):
            if self.scoring not in (names := get_scorer_names()):
                raise InputError(
                    f"Unknown scoring {self.scoring!r}. {suggest(self.scoring, names)}"
                )
        elif self.scoring is not None and not callable(self.scoring):
            raise InputError(f"scoring must be one name or callable, not {self.scoring!r}.")
        if self.estimator is not None:
            if isinstance(self.estimator, type) or not hasattr(self.estimator, "fit"):
                raise InputError(f"estimator must be an object with fit, not {self.estimator!r}.")
            if self.scoring is None and not hasattr(self.estimator, "score"):
                raise InputError("The estimator has no score method: set scoring.")
        self._check_flag("fast")
        self._check(self._space(table))

    def n_candidates(self, table: Table) -> int:
        """About how many subsets a fit on `table` will score."""
        return self._count(self._space(table))

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> Self:
        """`groups` go to the splitter. `sample_weight` weighs the scores, and the fits of an
        estimator that takes weights.
        """
        table = self._read(X)
        target = as_target(y, self._task(), table.n_rows)
        self.check(table, target)
        if not isinstance(X, Table) and not may_take_gaps(self.estimator):
            refuse_gaps(table)
        estimator = self.estimator
        if estimator is None:
            estimator = KNeighborsClassifier() if target.is_classes else KNeighborsRegressor()
        labels = labels_of(y, target)
        scorer = SubsetScorer(
            table=table,
            y=labels,
            estimator=estimator,
            folds=folds_of(self.cv, labels, groups, is_classifier(estimator)),
            scoring=self.scoring,
            fast=bool(self.fast),
            sample_weight=weights_of(sample_weight, table.n_rows),
        )
        with executor_for(self.n_jobs) as executor:
            space = self._space(table)
            ledger = Ledger(scorer, space, executor, self._count(space))
            self._best, self._archive = ledger.best, ledger.archive
            self._search(ledger)
        chosen = self._choose(ledger)
        self._failures = ledger.failures()
        for note in self._failures * (not isinstance(X, Table)):
            warnings.warn(note, FitFailedWarning, stacklevel=2)
        self.path_ = self.path_so_far()
        self.score_ = float(chosen.score)
        self.support_ = np.zeros(table.n_features, bool)
        self.support_[chosen.features] = True
        return self

    def notes(self) -> list[str]:
        return self._failures

    def path_so_far(self) -> pd.DataFrame:
        """`path_` as it stands. Another thread may call this during `fit`."""
        return path_frame(getattr(self, "_best", {}))

    def candidate_batches(self) -> Iterator[pa.RecordBatch]:
        """The rows of `candidates_` in batches of bounded size, for searches too big to load."""
        check_is_fitted(self)
        return self._archive.batches()

    @property
    def candidates_(self) -> pd.DataFrame:
        rows = pa.Table.from_batches(self.candidate_batches(), SCHEMA)
        frame = rows.select(["score", "error"]).to_pandas()
        for place, name in enumerate(["features", "fold_scores"]):
            frame.insert(place, name, list(map(tuple, rows[name].to_pylist())))
        return frame

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = may_take_gaps(self.estimator)
        return tags

    def _choose(self, ledger: Ledger) -> Candidate:
        sizes = range(ledger.space.smallest, ledger.space.largest + 1)
        path = [ledger.best[size] for size in sorted(ledger.best) if size in sizes]
        if not path:
            raise ledger.failure("Every subset of the size wanted")
        rule = self.n_features_to_select if len(sizes) > 1 else "best"
        return path[choose_size(rule, [candidate.folds for candidate in path])]

    def _space(self, table: Table) -> Space:
        return space_of(
            table.names,
            self.n_features_to_select,
            self.max_features,
            self.fixed_features,
            self.feature_groups,
        )

    def _task(self) -> str:
        if not hasattr(self.estimator, "__sklearn_tags__") or isinstance(self.estimator, type):
            return "auto"
        return "regression" if is_regressor(self.estimator) else "classification"

    def _check_flag(self, name: str) -> None:
        if not isinstance(value := getattr(self, name), bool | np.bool_):
            raise InputError(f"{name} must be true or false, not {value!r}.")
