"""TuRF: refits a ranker while dropping its worst features."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.intake import as_table
from featsweep_algorithms.core.local import executor_for
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target, as_target
from featsweep_algorithms.relief.selectors import ReliefF

#: With fewer features than this, too many rows lie at equal distances for another fit to help.
FEWEST = 10


class TuRF(Ranker):
    """Refits a Relief selector, dropping the worst features each time.

    Noise features blur the distances, so each round sees the real ones more clearly. Survivors rank
    by the last fit and the others by when they fell; a dropped feature keeps its last score.

    Parameters
    ----------
    n_features_to_select : int or float, default=10
        How many features to keep, or what share. The rounds stop at this many, or at 10.
    selector : ranker or None, default=None
        What to refit; None is `ReliefF()`. Its `n_samples` and `device` apply to every round.
    drop : float, default=0.25
        The share of the remaining features that falls in a round, rounded down; at least one.
    discrete, task, n_jobs
        As for `ReliefF`. Left at their defaults, they are taken from `selector`.

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(2, size=(400, 30))
    >>> TuRF(3).fit(X, X[:, 2] ^ X[:, 3] ^ X[:, 5]).get_support(indices=True)
    array([2, 3, 5])
    """

    def __init__(
        self,
        n_features_to_select: Any = 10,
        *,
        selector: Any = None,
        drop: float = 0.25,
        discrete: Any = "auto",
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.selector = selector
        self.drop = drop
        self.discrete = discrete
        self.task = task
        self.n_jobs = n_jobs

    def check(self, table: Table, target: Target) -> None:
        if not (isinstance(self.drop, Real) and 0 < self.drop < 1):
            raise InputError(f"drop must be a share between 0 and 1, not {self.drop!r}.")
        if not isinstance(self.selector, Ranker | None):
            raise InputError(
                f"TuRF's selector must be a ranker such as ReliefF(), not {self.selector!r}."
            )
        self._inner().check(table, target)

    def sized(self, count: int | None, longest: int) -> Self:
        return self if count is None else clone(self).set_params(n_features_to_select=count)

    def fit(self, X: Any, y: Any) -> Self:
        with executor_for(self._setting("n_jobs", None)):
            return super().fit(X, as_target(y, self._setting("task", "auto")))

    def _read(self, X: Any) -> Table:
        return as_table(super()._read(X), self._setting("discrete", "auto"))

    def _setting(self, name: str, default: Any) -> Any:
        own = getattr(self, name)
        unset = isinstance(own, type(default)) and own == default
        return getattr(self.selector, name, default) if unset else own

    def _inner(self) -> Any:
        inner = ReliefF() if self.selector is None else clone(self.selector)
        # The table already says which columns are discrete, and positions shift as columns fall.
        return inner.set_params(discrete="auto") if hasattr(inner, "discrete") else inner

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        last = max(self._n_wanted(table.n_features), FEWEST)
        scores, alive = np.empty(table.n_features), np.arange(table.n_features)
        self._ranked, part, inner = alive.copy(), table, self._inner()
        while True:
            fitted = inner.fit(part, target)
            scores[alive] = fitted.feature_importances_
            self._ranked[: len(alive)] = alive[np.argsort(fitted.ranking_)]
            if len(alive) <= last:
                return scores
            falling = max(1, int(self.drop * len(alive) + 1e-9))
            alive = np.sort(self._ranked[: max(last, len(alive) - falling)])
            part = table.take(columns=alive)

    def _order(self, scores: np.ndarray) -> np.ndarray:
        return self._ranked
