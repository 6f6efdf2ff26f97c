"""Every subset of a range of sizes."""

from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, combinations, islice
from math import comb
from typing import Any

import numpy as np

from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.parameters import feature_count, require_count
from featsweep_algorithms.scoring import Subsets
from featsweep_algorithms.search.base import Search
from featsweep_algorithms.search.ledger import Ledger
from featsweep_algorithms.search.space import Space

_SUBSETS_PER_BATCH = 1 << 14
_POSITIONS_PER_BATCH = 1 << 20
#: Counting stops here, because exact counts for a wide table would take minutes.
_COUNTLESS = 10**300


class ExhaustiveSelector(Search):
    """Scores every subset, so it finds the true optimum of each size.

    Parameters
    ----------
    min_features : int, float or None
        The smallest size to try. None is 1, or `n_features_to_select` if that is a number. The
        largest is that number, or else `max_features`.
    max_subsets : int
        A search of more subsets than this is refused before any work.

    See `Search` for the other parameters and the fitted attributes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> len(ExhaustiveSelector(max_features=2).fit(X, y).candidates_)
    10
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_features_to_select: int | float | str = "best",
        min_features: int | float | None = None,
        max_features: int | float | None = None,
        max_subsets: int = 2_000_000,
        scoring: Any = None,
        cv: Any = 5,
        fast: bool = True,
        fixed_features: Any = None,
        feature_groups: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.min_features = min_features
        self.max_features = max_features
        self.max_subsets = max_subsets
        self.scoring = scoring
        self.cv = cv
        self.fast = fast
        self.fixed_features = fixed_features
        self.feature_groups = feature_groups
        self.n_jobs = n_jobs

    def _sizes(self, space: Space) -> range:
        if self.min_features is None:
            return range(space.smallest, space.largest + 1)
        least = feature_count(self.min_features, space.n_units, "min_features")
        if least > space.largest:
            raise InputError(f"min_features is {least}, but the largest size is {space.largest}.")
        return range(max(least, len(space.fixed)), space.largest + 1)

    def _count(self, space: Space) -> int:
        count = 0
        for size in self._sizes(space):
            count += comb(len(space.free), size - len(space.fixed))
            if count >= _COUNTLESS:
                return _COUNTLESS
        return count

    def _check(self, space: Space) -> None:
        require_count("max_subsets", self.max_subsets)
        limit, count = self.max_subsets, self._count(space)
        if count > limit:
            shown = f"{count:,}" if count < 10**18 else f"{Decimal(count):.1e}"
            raise InputError(
                f"An exhaustive search would score {'over ' * (count == _COUNTLESS)}{shown} "
                f"subsets, and max_subsets is {limit:,}. Lower max_features (max_k in a run), "
                "use a sequential search, or raise max_subsets."
            )

    def _search(self, ledger: Ledger) -> None:
        for size in self._sizes(ledger.space):
            for subsets in _batches(ledger.space, size):
                scores = ledger.score(subsets)
                if (top := ledger.top(subsets, scores.means)) is not None:
                    ledger.keep(ledger.candidate(subsets, scores.folds, top))


def _batches(space: Space, size: int) -> Iterator[Subsets]:
    """Every subset of one size, in sorted order."""
    picks = size - len(space.fixed)
    ways = combinations(space.free.tolist(), picks)
    most = max(1, min(_SUBSETS_PER_BATCH, _POSITIONS_PER_BATCH // size))
    while batch := list(islice(ways, most)):
        changes = np.fromiter(chain.from_iterable(batch), np.int64, len(batch) * picks)
        yield Subsets(space.fixed, changes, np.arange(len(batch) + 1) * picks)
