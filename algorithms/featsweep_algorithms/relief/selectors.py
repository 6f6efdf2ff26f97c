"""The Relief selectors."""

from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from featsweep_algorithms.core.choice import TOLERANCE
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.parameters import require_count, require_one_of
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.relief import rules
from featsweep_algorithms.relief.base import ReliefBase
from featsweep_algorithms.relief.by_feature import ByFeature, feature_sums
from featsweep_algorithms.relief.radius import mean_distance


class Relief(ReliefBase):
    """The original Relief: squared differences to each row's nearest miss, less its nearest hit.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(2, size=(200, 8))
    >>> Relief(2).fit(X, X[:, 2] ^ X[:, 3]).get_support(indices=True)
    array([2, 3])
    """

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        fit = replace(self._fit_of(table, target, rules.relief), squared=True)
        return self._average(fit, executor)


class ReliefF(ReliefBase):
    """Contrasts each row with its nearest rows of every class. For regression it is RReliefF.

    Parameters
    ----------
    {shared parameters}
    n_neighbors : int, default=10
        How many rows to take from each class. Rows tied for the last places share them.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> ReliefF(2).fit(*load_iris(return_X_y=True)).get_support(indices=True)
    array([2, 3])
    """

    def __init__(
        self,
        n_features_to_select: Any = 10,
        *,
        n_neighbors: int = 10,
        n_samples: Any = None,
        random_state: Any = None,
        discrete: Any = "auto",
        task: str = "auto",
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_features_to_select,
            n_samples=n_samples,
            random_state=random_state,
            discrete=discrete,
            task=task,
            device=device,
            n_jobs=n_jobs,
        )
        self.n_neighbors = n_neighbors

    def check(self, table: Table, target: Target) -> None:
        super().check(table, target)
        require_count("n_neighbors", self.n_neighbors)

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        k = int(self.n_neighbors)
        rule = partial(rules.relieff if target.is_classes else rules.rrelieff, k=k)
        means = self._average(self._fit_of(table, target, rule), executor)
        if target.is_classes:
            return means
        t, feature, both = means[0, 0], means[1], means[2]
        unlike = both / t if t > 0 else np.zeros_like(both)
        return unlike - (feature - both) / (1 - t) if t < 1 - TOLERANCE else unlike


class SURF(ReliefBase):
    """Contrasts each row with the rows that are closer than the mean distance of all pairs.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> SURF(2).fit(*load_iris(return_X_y=True)).get_support(indices=True)
    array([2, 3])
    """

    rule: Any = rules.surf

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        fit = self._fit_of(table, target, type(self).rule)
        rule = partial(type(self).rule, radius=mean_distance(fit, executor))
        return self._average(replace(fit, rule=rule), executor)


class SURFstar(SURF):
    """`SURF`, less the same contrast over the farther rows.

    It favours pairs of features that interact, at the cost of features that act alone.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(2, size=(200, 8))
    >>> SURFstar(2).fit(X, X[:, 2] ^ X[:, 3]).get_support(indices=True)
    array([2, 3])
    """

    rule = rules.surf_star


class MultiSURF(ReliefBase):
    """Contrasts each row with the rows that are half a deviation closer than its mean distance.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> MultiSURF(2).fit(*load_iris(return_X_y=True)).get_support(indices=True)
    array([2, 3])
    """

    rule = rules.multisurf


class MultiSURFstar(ReliefBase):
    """`MultiSURF`, plus the contrast in likeness over the rows half a deviation farther.

    It favours pairs of features that interact, at the cost of features that act alone.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> X = np.random.default_rng(0).integers(2, size=(200, 8))
    >>> MultiSURFstar(2).fit(X, X[:, 2] ^ X[:, 3]).get_support(indices=True)
    array([2, 3])
    """

    rule = rules.multisurf_star


class LocalValuedRelief(ReliefBase):
    """Contrasts each row with all others, weighted the more the closer they are.

    Parameters
    ----------
    {shared parameters}
    bandwidth : float, default=0.5
        How slowly the weights fade.
    weighting : "row" or "feature", default="row"
        "row" weights by `exp(-D / (bandwidth * deviation of the row's distances))`. "feature"
        weights by `exp(-d / bandwidth)` for each feature apart: it sees no interactions, and as it
        needs no distances it runs on the CPU whatever `device` says.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> LocalValuedRelief(2).fit(*load_iris(return_X_y=True)).get_support(indices=True)
    array([2, 3])
    """

    def __init__(
        self,
        n_features_to_select: Any = 10,
        *,
        bandwidth: float = 0.5,
        weighting: str = "row",
        n_samples: Any = None,
        random_state: Any = None,
        discrete: Any = "auto",
        task: str = "auto",
        device: str = "cpu",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            n_features_to_select,
            n_samples=n_samples,
            random_state=random_state,
            discrete=discrete,
            task=task,
            device=device,
            n_jobs=n_jobs,
        )
        self.bandwidth = bandwidth
        self.weighting = weighting

    def check(self, table: Table, target: Target) -> None:
        super().check(table, target)
        require_one_of("weighting", self.weighting, ("row", "feature"))
        if not (isinstance(self.bandwidth, Real) and 0 < self.bandwidth < np.inf):
            raise InputError(f"bandwidth must be a number above 0, not {self.bandwidth!r}.")

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        bandwidth = float(self.bandwidth)
        if self.weighting == "feature":
            rows = self._rows(table)
            return feature_sums(ByFeature(table, target, rows, bandwidth), executor) / len(rows)
        rule = partial(rules.local_valued, bandwidth=bandwidth)
        return self._average(self._fit_of(table, target, rule), executor)
