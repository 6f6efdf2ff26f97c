"""scikit-learn's univariate scores, for tables with text and gaps."""

from collections import defaultdict
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats
from sklearn import config_context
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from featsweep_algorithms.core.choice import best_first, require_count, require_one_of, seed_of
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.intake import Discrete
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters import significance
from featsweep_algorithms.filters.codes import level_codes
from featsweep_algorithms.filters.columns import Block, Columns, column_blocks
from featsweep_algorithms.filters.counting import count_rows, information


class Univariate(Ranker):
    """Tests each feature against the target on its own, on the rows that have a value.

    A text column is one feature, tested as groups. Tests with different degrees of freedom rank by
    their p-values. `pvalues_` and `qvalues_` (Benjamini-Hochberg) are None for mutual information.

    Parameters
    ----------
    n_features_to_select : a count or a fraction.
    test : "f" (ANOVA, or linear regression), "chi2" (counts against classes), "correlation" (its
        absolute size) or "mutual_information" (in nats).
    fdr : a false discovery rate, such as 0.05. Only features that pass it are selected.
    n_neighbors : for the mutual information of numbers.
    random_state : seeds the jitter that breaks ties in that estimate.
    discrete : "auto", "all", "none", or the columns that mutual information takes as discrete.
    task : "auto", "classification" or "regression".
    n_jobs : local cores to use; all by default. It never changes the result.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> Univariate(2).fit(*load_iris(return_X_y=True)).feature_importances_.round().tolist()
    [119.0, 49.0, 1180.0, 960.0]
    """

    def __init__(
        self,
        n_features_to_select: float = 10,
        *,
        test: str = "f",
        fdr: float | None = None,
        n_neighbors: int = 3,
        random_state: Any = None,
        discrete: Discrete = "auto",
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.test = test
        self.fdr = fdr
        self.n_neighbors = n_neighbors
        self.random_state = random_state
        self.discrete = discrete
        self.task = task
        self.n_jobs = n_jobs

    def check(self, table: Table, target: Target) -> None:
        require_one_of("test", self.test, ("f", "chi2", "correlation", "mutual_information"))
        require_count("n_neighbors", self.n_neighbors)
        if self.fdr is not None:
            if not isinstance(self.fdr, Real) or not 0 < float(self.fdr) < 1:
                raise InputError(f"fdr must lie between 0 and 1, such as 0.05, not {self.fdr!r}.")
            if self.test == "mutual_information":
                raise InputError("Mutual information has no p-values. Unset fdr, or use test=f.")
        if self.test == "chi2":
            if not target.is_classes:
                raise InputError("The chi2 test needs classes, not measurements. Use test=f.")
            values = table.values
            if np.fmin.reduce(values.data if sparse.issparse(values) else values, None, initial=0):
                name = table.names[(values < 0).nonzero()[1].min()]
                raise InputError(
                    f"Negative values in data: column {str(name)!r} goes below 0, and the chi2 "
                    "test needs counts. Use test=f."
                )

    def details(self) -> dict[str, pd.DataFrame]:
        if self.pvalues_ is None:
            return {}
        columns = {"feature": self._names, "statistic": self.feature_importances_}
        return {
            "tests": pd.DataFrame(columns | {"p_value": self.pvalues_, "q_value": self.qvalues_})
        }

    def notes(self) -> list[str]:
        if self.fdr is None:
            return []
        count = f"{self.n_eligible_} of {self.n_features_in_}"
        return [f"{count} features pass a false discovery rate of {self.fdr:g}."]

    @property
    def qvalues_(self) -> np.ndarray | None:
        """The lowest false discovery rate at which each feature passes."""
        return None if self.pvalues_ is None else stats.false_discovery_control(self.pvalues_)

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        self._names, self.pvalues_ = table.names, None
        if self.test == "mutual_information":
            if target.is_classes and table.discrete.all():
                counted = executor.map(_counted, Columns(table, target), column_blocks(table))
                return np.concatenate(counted)
            shared = _Neighbours(table, target, int(self.n_neighbors), seed_of(self.random_state))
            return np.array(executor.map(_estimated, shared, range(table.n_features)))
        # One row shows the format, without cutting the whole fold out on the driver.
        is_sparse = sparse.issparse(table.take(rows=[0]).values)
        blocks = column_blocks(table, 1 << (26 if is_sparse else 19))
        found = executor.map(_tested, _Tests(table, target, self.test), blocks)
        statistic, self._freedom, self.pvalues_, strength = np.hstack(found)
        return strength if self.test == "correlation" else statistic

    def _order(self, scores: np.ndarray) -> np.ndarray:
        order = best_first(scores)
        if self.pvalues_ is None:
            return order
        # Equal scores may differ in their last bits, and so would their p-values.
        ranked = self.pvalues_[order]
        if (ranked[1:] >= ranked[:-1] * (1 - 1e-9)).all():
            return order
        return order[np.argsort(ranked, kind="stable")]

    def _n_eligible(self) -> int:
        if self.fdr is None:
            return self.n_features_in_
        return int(np.count_nonzero(np.less_equal(self.qvalues_, self.fdr)))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.test == "chi2"
        return tags


class _Tests(Columns):
    test: str


class _Neighbours(Columns):
    releases_gil = False
    n_neighbors: int
    seed: int


def _tested(shared: _Tests, blocks: Sequence[Block]) -> list[np.ndarray]:
    # The table is checked already, and a constant column's 0 / 0 is dealt with.
    with (
        config_context(assume_finite=True, skip_parameter_validation=True),
        np.errstate(all="ignore"),
    ):
        return [_test_block(shared, start, stop) for start, stop in blocks]


def _test_block(shared: _Tests, start: int, stop: int) -> np.ndarray:
    block, y = shared.matrix[:, start:stop], shared.target.values
    text = [column - start for column in shared.table.categories if start <= column < stop]
    gaps = block.dtype.kind == "f" and np.isnan(block.sum())
    if not gaps and not text:
        return _test_columns(shared, block, y, False)
    block = block.toarray() if sparse.issparse(block) else block
    known = ~np.isnan(block.T)
    # Numeric columns with the same gaps are tested in one call.
    alike = defaultdict(list)
    for column in range(stop - start):
        alike[column if column in text else known[column].tobytes()].append(column)
    found = np.empty((4, stop - start))
    for columns in alike.values():
        rows = np.flatnonzero(known[columns[0]])
        part = block[:, columns][rows]
        found[:, columns] = _test_columns(shared, part, y[rows], columns[0] in text)
    return found


def _test_columns(shared: _Tests, columns: Any, y: np.ndarray, is_text: bool) -> np.ndarray:
    found = significance.untestable(columns.shape[1])
    if not len(y) or y.min() == y.max() or not (varies := significance.varying(columns)).any():
        return found
    if is_text and shared.target.is_classes:
        return significance.independence(columns[:, 0], y, as_f=shared.test != "chi2")
    if is_text:
        return significance.anova((y - y[0])[:, None], columns[:, 0])
    columns = columns if varies.all() else columns[:, np.flatnonzero(varies)]
    if shared.test == "chi2":
        found[:, varies] = significance.counts_by_class(columns.astype(float, copy=False), y)
        return found
    # Sums of squares lose their digits far from zero, as timestamps are.
    near_zero = (
        columns.astype(float) if sparse.issparse(columns) else columns - columns[0].astype(float)
    )
    test = significance.anova if shared.target.is_classes else significance.regression
    found[:, varies] = test(near_zero, y)
    return found


def _counted(shared: Columns, blocks: Sequence[Block]) -> list[np.ndarray]:
    sums = (count_rows(level_codes(shared.read(*b)), shared.classes, shared.terms) for b in blocks)
    return [information(block, shared.terms) * np.log(2) for block in sums]


def _estimated(shared: _Neighbours, features: Sequence[int]) -> list[float]:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return [_estimate(shared, feature) for feature in features]


def _estimate(shared: _Neighbours, feature: int) -> float:
    """One column to a call, so that its jitter does not depend on the columns beside it."""
    discrete, is_classes = bool(shared.table.discrete[feature]), shared.target.is_classes
    if discrete and is_classes:
        return float(_counted(shared, [(feature, feature + 1)])[0][0])
    [column] = shared.read(feature, feature + 1)
    known = ~np.isnan(column)
    x, y = column[known], shared.target.values[known]
    if len(x) <= (1 if discrete or is_classes else shared.n_neighbors) or x.min() == x.max():
        return 0.0
    if (discrete or is_classes) and len(np.unique(x if discrete else y)) == len(x):
        return 0.0  # No row has a neighbour in its own group.
    estimate = mutual_info_classif if is_classes else mutual_info_regression
    [nats] = estimate(
        x[:, None],
        y,
        discrete_features=discrete,
        n_neighbors=shared.n_neighbors,
        random_state=shared.seed,
    )
    return float(nats * known.mean())
