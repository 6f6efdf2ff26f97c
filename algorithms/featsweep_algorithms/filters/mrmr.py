"""Minimum redundancy, maximum relevance."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from featsweep_algorithms.core.choice import best_first, leaders
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.kinds import Discrete
from featsweep_algorithms.core.parameters import require_count, require_one_of
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.shared import lazy
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters.codes import quantile_codes
from featsweep_algorithms.filters.columns import Block, Columns, binned_target_notes, column_blocks
from featsweep_algorithms.filters.counting import (
    Bitsets,
    as_bitsets,
    as_pivot,
    count_bitsets,
    count_rows,
    information,
)

#: Up to this many codes a side, counting bits beats counting rows.
FEW_CODES = 12
#: Keeps the quotient finite for a feature that shares nothing with those picked.
LEAST_REDUNDANCY = 1e-9


class MRMR(Ranker):
    """Picks features one by one: each tells much about the class, and little about those before.

    Relevance is a feature's mutual information with the class, and redundancy its mean mutual
    information with the features already picked. `feature_importances_` holds the relevance, in
    bits; `ranking_` and `steps_` hold the order of picking.

    Parameters
    ----------
    n_features_to_select : a count or a fraction. The rest rank as for the next pick.
    criterion : "difference" (relevance - redundancy) or "quotient" (relevance / redundancy).
    bins : how many equally full ranges a numeric feature is cut into.
    discrete : "auto", "all", "none", or the names or positions of the discrete columns.
    task : "auto", "classification" or "regression" (the target is cut into five ranges).
    n_jobs : local cores to use; all by default. It never changes the result.

    Examples
    --------
    >>> X = np.array([[0, 0, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1]])  # x1 copies x0
    >>> MRMR(2).fit(X, [0, 1, 2, 3]).get_feature_names_out().tolist()
    ['x0', 'x2']
    """

    def __init__(
        self,
        n_features_to_select: float = 10,
        *,
        criterion: str = "difference",
        bins: int = 5,
        discrete: Discrete = "auto",
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.criterion = criterion
        self.bins = bins
        self.discrete = discrete
        self.task = task
        self.n_jobs = n_jobs

    def check(self, table: Table, target: Target) -> None:
        require_one_of("criterion", self.criterion, ("difference", "quotient"))
        require_count("bins", self.bins, 2)

    def sized(self, count: int | None, longest: int) -> Self:
        return clone(self).set_params(n_features_to_select=max(count or 0, longest))

    def details(self) -> dict[str, pd.DataFrame]:
        return {"steps": self.steps_}

    def notes(self) -> list[str]:
        return self._notes

    @property
    def steps_(self) -> pd.DataFrame:
        """One row for each pick, with its relevance and its redundancy at the time."""
        return pd.DataFrame(self._steps, columns=["step", "feature", "relevance", "redundancy"])

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        self._notes = binned_target_notes(target)
        shared, count = _Coded(table, target, int(self.bins)), self._n_wanted(table.n_features)
        blocks = shared.blocks
        executor.expect((count + 1) * len(blocks))
        relevance, varies = np.hstack(executor.map(_relevance, shared, blocks))
        # A constant repeats nothing, so it would beat every feature that is somewhat redundant.
        merit = relevance = np.where(varies, relevance, np.nan)
        shared_bits = np.zeros(table.n_features)
        picked: list[int] = []
        self._steps = []
        while len(picked) < count and (tied := leaders(merit)).size:
            pick = int(tied[0])
            redundancy = shared_bits[pick] / max(len(picked), 1)
            picked.append(pick)
            self._steps.append((len(picked), str(table.names[pick]), relevance[pick], redundancy))
            items = [(*block, pick) for block in blocks]
            shared_bits += np.concatenate(executor.map(_redundancy, shared, items))
            merit = self._merit(relevance, shared_bits / len(picked))
            merit[picked] = np.nan
        rest, left = best_first(merit), np.ones(len(merit), bool)
        left[picked] = False
        self._picks = np.concatenate([np.array(picked, np.int64), rest[left[rest]]])
        return np.fmax(relevance, 0)

    def _merit(self, relevance: np.ndarray, redundancy: np.ndarray) -> np.ndarray:
        if self.criterion == "difference":
            return relevance - redundancy
        return relevance / np.maximum(redundancy, LEAST_REDUNDANCY)

    def _order(self, scores: np.ndarray) -> np.ndarray:
        return self._picks


class _Coded(Columns):
    bins: int

    @lazy
    def blocks(self) -> list[Block]:
        return column_blocks(self.table, 1 << 20)

    def codes(self, start: int, stop: int) -> np.ndarray:
        cut = partial(quantile_codes, bins=self.bins)
        return self.remember(f"codes {start}:{stop}", lambda: self.encode(start, stop, cut))

    def column(self, feature: int) -> np.ndarray:
        start, stop = next(block for block in self.blocks if feature < block[1])
        return self.codes(start, stop)[feature - start, None]

    def bitsets(self, start: int, stop: int) -> Bitsets | None:
        return self.remember(f"bits {start}:{stop}", lambda: _few_bitsets(self.codes(start, stop)))


def _few_bitsets(codes: np.ndarray) -> Bitsets | None:
    return as_bitsets(codes) if codes.max(axis=1).sum() < FEW_CODES * len(codes) else None


def _relevance(shared: _Coded, blocks: Sequence[Block]) -> list[np.ndarray]:
    results = []
    for block in blocks:
        sums = count_rows(shared.codes(*block), shared.classes, shared.terms)
        varies = sums[:, 1] < shared.terms[sums[:, 0]]
        results.append(np.array([information(sums, shared.terms), varies]))
    return results


def _redundancy(shared: _Coded, items: Sequence[tuple[int, int, int]]) -> list[np.ndarray]:
    pivot_of = cache(lambda pick: as_pivot(shared.column(pick)[0]))
    bits_of = cache(lambda pick: _few_bitsets(shared.column(pick)))
    results = []
    for start, stop, pick in items:
        if (features := shared.bitsets(start, stop)) and (pivot := bits_of(pick)):
            sums = count_bitsets(features, pivot, shared.terms)
        else:
            sums = count_rows(shared.codes(start, stop), pivot_of(pick), shared.terms)
        results.append(information(sums, shared.terms))
    return results
