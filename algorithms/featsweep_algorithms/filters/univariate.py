"""scikit-learn's univariate scores, for tables with text and gaps."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse, stats

from featsweep_algorithms.core.choice import best_first
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.kinds import Discrete
from featsweep_algorithms.core.parameters import require_count, require_one_of, seed_of
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters.mutual_information import mutual_information
from featsweep_algorithms.filters.significance import Tests, significance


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

    _tests: Tests | None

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
        if self._tests is None:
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
    def pvalues_(self) -> np.ndarray | None:
        """Worked out when asked for, since they take longer than the tests."""
        return None if self._tests is None else self._tests.p_values()

    @property
    def qvalues_(self) -> np.ndarray | None:
        """The lowest false discovery rate at which each feature passes."""
        return None if (p := self.pvalues_) is None else stats.false_discovery_control(p)

    def _reads_kinds(self) -> bool:
        return self.test == "mutual_information"

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        self._names, self._tests = table.names, None
        if self.test == "mutual_information":
            seed = seed_of(self.random_state)
            return mutual_information(table, target, int(self.n_neighbors), seed, executor)
        self._tests = tests = significance(table, target, self.test == "chi2", executor)
        return tests.strength if self.test == "correlation" else tests.statistic

    def _order(self, scores: np.ndarray) -> np.ndarray:
        order = best_first(scores)
        if self._tests is None or self._tests.are_alike:
            return order
        # Equal scores may differ in their last bits, and so would their p-values.
        ranked = self._tests.p_values()[order]
        if (ranked[1:] >= ranked[:-1] * (1 - 1e-9)).all():
            return order
        return order[np.argsort(ranked, kind="stable")]

    def _n_eligible(self) -> int:
        if self.fdr is None or (rates := self.qvalues_) is None:
            return self.n_features_in_
        return int(np.count_nonzero(rates <= self.fdr))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = self.test == "chi2"
        return tags
