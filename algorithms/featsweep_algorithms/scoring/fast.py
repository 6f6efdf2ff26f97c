"""Runs a fast model over blocks of subsets. What it cannot vouch for comes back as NaN."""

from collections.abc import Sequence
from itertools import groupby
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.indexing import bounds_of, runs
from featsweep_algorithms.core.shared import Shared, lazy
from featsweep_algorithms.scoring.folds import build
from featsweep_algorithms.scoring.model import Plan
from featsweep_algorithms.scoring.problem import Problem
from featsweep_algorithms.scoring.subsets import Subsets

if TYPE_CHECKING:
    from featsweep_algorithms.scoring.scorer import SubsetScorer

#: The most cells that one model is built on, and that the models of all folds keep between items.
#: A sparse table's parts are made dense up to this size.
DENSE_CELLS = 1 << 23
#: The most numbers that an item predicts: test rows, by classes or neighbours, by subsets.
_PREDICTIONS = 1 << 21
#: Nanoseconds that an item aims for, and that it may grow to where a base is dear to repeat.
_ITEM_TIME, _MOST_TIME = 5e7, 2e9
#: All folds go in one item if they take fewer nanoseconds than this.
_LEAST_TIME = 1e6
#: Base, changes, bounds, first fold, number of folds, and whether the models hold every feature.
Item = tuple[bytes, bytes, bytes, int, int, bool]


class FastScorer(Shared):
    """The fast side of `scorer`. It is a `Shared` of its own because its items release the GIL."""

    scorer: "SubsetScorer"

    @property
    def releases_gil(self) -> bool:  # type: ignore[override]
        """True unless its models spend much of their time asking scikit-learn about ties."""
        with_gil, in_all = self._seconds
        return bool(with_gil < max(0.1, in_all / 3))

    @property
    def plan(self) -> Plan:
        assert self.scorer.plan is not None
        return self.scorer.plan

    @property
    def problem(self) -> Problem:
        assert self.scorer.problem is not None
        return self.scorer.problem

    def seconds(self, n_features: int) -> float:
        """A rough time for one subset on all folds. It depends on nothing but the shapes."""
        times = self.plan.model.nanoseconds(*self._shape, 0, n_features)
        return 1e-9 * sum(times) * len(self.scorer.folds)

    def score(self, subsets: Subsets, executor: Executor) -> np.ndarray:
        places, items = self.cut(subsets)
        folds = np.full((len(subsets), len(self.scorer.folds)), np.nan)
        results = executor.map(score_blocks, self, items, lost=_nothing)
        for rows, (*_, first, count, _), result in zip(places, items, results, strict=True):
            if result is not None:
                folds[rows, first : first + count] = result
        return folds

    def cut(self, subsets: Subsets) -> tuple[list[Any], list[Item]]:
        """Cuts `subsets` into blocks by time and memory, using only their shapes.

        Subsets that are too big for a model, or quicker without one, are in no block.
        """
        (model, estimator, _), (n_train, n_test) = self.plan, self._shape
        columns, n_folds = subsets.expanded(self._edges), len(self.scorer.folds)
        n_rows, n_used = max(self.scorer.table.n_rows, n_train + n_test), len(columns.used)
        widest = min(model.widest, DENSE_CELLS // n_rows)
        whole = self._edges[-1] <= min(widest, 2 * n_used + 32, DENSE_CELLS // (n_rows * n_folds))
        n_changes = (columns.chained[1] if model.chains else columns).n_changes
        setup, each = model.nanoseconds(n_train, n_test, len(columns.base), n_changes)
        if model.chains:
            # Each block starts its chain again, which costs as a base would.
            setup += model.nanoseconds(n_train, n_test, 0, (columns.n_changes - n_changes).max())[1]
        n_classes = 1 if self.problem.classes is None else len(self.problem.classes)
        n_outputs = n_test * max(4, n_classes, getattr(estimator, "n_neighbors", 0))
        budget = np.clip(4 * setup, _ITEM_TIME, max(_MOST_TIME, 8 * each.max(), setup / 4))
        load = np.maximum(each / budget, n_outputs / _PREDICTIONS)
        suited = (columns.sizes > 0) & (n_classes * n_rows <= DENSE_CELLS)
        suited &= each < model.estimator_nanoseconds(estimator, n_train, n_test, columns.sizes)
        if n_used > widest:
            added, room = (
                np.maximum(columns.sizes - len(columns.base), 0),
                widest - len(columns.base),
            )
            suited &= added <= room
            load = np.maximum(load, added / max(room, 1))
        chosen = np.flatnonzero(suited)
        # Building the models is work to spread too.
        least = _LEAST_TIME - 4 * n_rows * n_used * n_folds
        places, items = [], []
        for run in runs(load[chosen], 1):
            block = subsets.take(chosen[run])
            packed = [a.astype("<i4").tobytes() for a in (block.base, block.changes, block.bounds)]
            count = n_folds if each[chosen[run]].sum() * n_folds < least else 1
            for first in range(0, n_folds, count):
                places.append(chosen[run])
                items.append((packed[0], packed[1], packed[2], first, count, bool(whole)))
        return places, items

    def fold_scores(self, block: Subsets, fold: int, whole: bool) -> Any:
        recipe = self.scorer, self.plan, self.problem, fold
        if whole:
            n_features = self.scorer.table.n_features
            built = self.remember(f"fold {fold}", lambda: build(*recipe, np.arange(n_features)))
        else:
            built, block = build(*recipe, block.used), block.compact
        if built is None:
            return np.nan
        before = np.array([built.model.seconds_with_gil, perf_counter()])
        scores = built.score(block)
        self._seconds[:] += [built.model.seconds_with_gil, perf_counter()] - before
        return scores

    @lazy
    def _seconds(self) -> np.ndarray:
        return np.zeros(2)

    @lazy
    def _edges(self) -> np.ndarray:
        """An upper bound on the one-hot design's layout that needs no look at the data."""
        widths = np.ones(self.scorer.table.n_features, np.int64)
        for position, labels in self.scorer.table.categories.items():
            widths[position] = max(1, len(labels))
        return bounds_of(widths)

    @lazy
    def _shape(self) -> tuple[int, int]:
        """The most training rows and test rows in a fold."""
        trains, tests = zip(*self.scorer.folds, strict=True)
        return max(map(len, trains)), max(map(len, tests))


def score_blocks(fast: FastScorer, items: Sequence[Item]) -> list[np.ndarray | None]:
    """For each item, its subsets by its folds."""
    results: list[np.ndarray | None] = []
    for packed, same_block in groupby(items, key=lambda item: item[:3]):
        block = Subsets(*(np.frombuffer(part, "<i4").astype(np.int64) for part in packed))
        for *_, first, count, whole in same_block:
            scores = np.empty((len(block), count))
            for offset in range(count):
                scores[:, offset] = fast.fold_scores(block, first + offset, whole)
            results.append(scores)
    return results


def _nothing(message: str) -> np.ndarray | None:
    """A block that kills its worker is left to the estimator, one subset at a time."""
    return None
