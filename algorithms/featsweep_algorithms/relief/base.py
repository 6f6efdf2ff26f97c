"""What all Relief selectors share: their parameters, and the way from a rule to scores."""

from typing import Any

import numpy as np

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.parameters import feature_count, require_one_of, seed_of
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.relief.engine import BACKENDS, Fit, Prepared, Rule, total

_PARAMETERS = """n_features_to_select : int or float, default=10
        How many features to keep, or what share of them.
    n_samples : int, float or None, default=None
        Score only this many rows, or this share, drawn without replacement. Their neighbours
        still come from all rows.
    random_state : int, RandomState or None, default=None
        Seeds that draw.
    discrete : "auto", "all", "none", or a list of names or positions, default="auto"
        Which columns are compared for equality. "auto" takes text, booleans, categories, and whole
        numbers with at most 10 values.
    task : "auto", "classification" or "regression", default="auto"
        How to read the target.
    device : "cpu" or "cuda", default="cpu"
        Where distances and accumulation run. "cuda" needs an NVIDIA GPU and CuPy.
    n_jobs : int or None, default=None
        How many cores to use; None is all. It never changes a result."""


class ReliefBase(Ranker):
    """A Relief variant. A subclass sets `rule`, or overrides `_score` to give it parameters."""

    rule: Any

    def __init__(
        self,
        n_features_to_select: Any = 10,
        *,
        n_samples: Any = None,
        random_state: Any = None,
        discrete: Any = "auto",
        task: str = "auto",
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_samples = n_samples
        self.random_state = random_state
        self.discrete = discrete
        self.task = task
        self.device = device
        self.n_jobs = n_jobs

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.__doc__ = cls.__doc__ and cls.__doc__.replace("{shared parameters}", _PARAMETERS)

    def check(self, table: Table, target: Target) -> None:
        require_one_of("device", self.device, list(BACKENDS))
        self._n_scored(table)

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        return self._average(self._fit_of(table, target, type(self).rule), executor)

    def _fit_of(self, table: Table, target: Target, rule: Rule) -> Fit:
        return Fit(Prepared(table, self.device), target, self._rows(table), rule)

    def _average(self, fit: Fit, executor: Executor) -> np.ndarray:
        return total(fit, executor) / len(fit.rows)

    def _n_scored(self, table: Table) -> int:
        return feature_count(
            1.0 if self.n_samples is None else self.n_samples, table.n_rows, "n_samples"
        )

    def _rows(self, table: Table) -> np.ndarray:
        count = self._n_scored(table)
        if count == table.n_rows:
            return np.arange(count)
        # RandomState, unlike Generator, promises the same draws in every NumPy version.
        draws = np.random.RandomState(seed_of(self.random_state))
        return np.sort(draws.choice(table.n_rows, count, replace=False))
