"""Runs a fast model over blocks of subsets. What it cannot vouch for comes back as NaN."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from featsweep_algorithms.core.encoding import one_hot
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.shared import Shared, lazy
from featsweep_algorithms.scoring.metrics import Truth
from featsweep_algorithms.scoring.model import Fold, Model, model_of
from featsweep_algorithms.scoring.problem import Problem
from featsweep_algorithms.scoring.subsets import Subsets, bounds_of, runs

if TYPE_CHECKING:
    from featsweep_algorithms.scoring.scorer import SubsetScorer

#: The most cells that one model is built on. A sparse table's parts are dense up to this size.
DENSE_CELLS = 1 << 23
#: The most cells that the models of all folds keep between items.
_KEPT_CELLS = 1 << 24
#: The most predictions in one item.
_PREDICTIONS = 1 << 19
#: Items aim for this many nanoseconds; all folds go in one item if they take less than the least.
_ITEM_TIME, _LEAST_TIME = 5e7, 1e6
#: Base, changes, bounds, first fold, number of folds, and whether the models hold every column.
Item = tuple[bytes, bytes, bytes, int, int, bool]


@dataclass(frozen=True, eq=False)
class _Built:
    """A model on one fold. Subsets that hold an `unfit` column are left to the estimator."""

    model: Model
    truth: Truth
    unfit: np.ndarray


class FastScorer(Shared):
    """The fast side of `scorer`. It is a `Shared` of its own because its items release the GIL."""

    scorer: "SubsetScorer"

    @property
    def releases_gil(self) -> bool:  # type: ignore[override]
        """True until a model has spent a while asking scikit-learn about ties."""
        return sum(self._seconds_with_gil) < 0.1

    @lazy
    def _seconds_with_gil(self) -> list[float]:
        return [0.0] * len(self.scorer.folds)

    @lazy
    def parts(self) -> tuple[type[Model], Any, list[Any]]:
        parts = model_of(self.scorer.estimator)
        assert parts is not None
        return parts

    @lazy
    def problem(self) -> Problem:
        assert self.scorer.problem is not None
        return self.scorer.problem

    @lazy
    def edges(self) -> np.ndarray:
        """An upper bound on the one-hot design's layout that needs no look at the data."""
        widths = np.ones(self.scorer.table.n_features, np.int64)
        for position, labels in self.scorer.table.categories.items():
            widths[position] = max(1, len(labels))
        return bounds_of(widths)

    @lazy
    def shape(self) -> tuple[int, int]:
        """The most training rows and test rows in a fold."""
        trains, tests = zip(*self.scorer.folds, strict=True)
        return max(map(len, trains)), max(map(len, tests))

    def seconds(self, n_features: int) -> float:
        """A rough time for one subset on all folds. It depends on nothing but the shapes."""
        times = self.parts[0].nanoseconds(*self.shape, 0, n_features)
        return 1e-9 * sum(times) * len(self.scorer.folds)

    def score(self, subsets: Subsets, executor: Executor) -> np.ndarray:
        n_folds = len(self.scorer.folds)
        places, items = self.cut(subsets)
        folds = np.full((len(subsets), n_folds), np.nan)
        results = executor.map(score_blocks, self, items, lost=_nothing)
        for rows, (*_, first, count, _), result in zip(places, items, results, strict=True):
            if result is not None:
                folds[rows, first : first + count] = result
        return folds

    def cut(self, subsets: Subsets) -> tuple[list[Any], list[Item]]:
        """Cuts `subsets` into blocks by time and memory, using only their shapes."""
        kind, n_folds, (n_train, n_test) = self.parts[0], len(self.scorer.folds), self.shape
        columns, width = subsets.expanded(self.edges), int(self.edges[-1])
        n_rows = max(self.scorer.table.n_rows, n_train + n_test)
        widest = min(kind.widest, DENSE_CELLS // n_rows)
        n_used = len(columns.used)
        whole = width <= min(widest, 2 * n_used + 32, _KEPT_CELLS // (n_rows * n_folds))
        setup, each = kind.nanoseconds(n_train, n_test, len(columns.base), columns.n_changes)
        n_outputs = 1 if self.problem.classes is None else len(self.problem.classes)
        load = np.maximum(
            each / max(_ITEM_TIME, 4 * setup), n_test * max(1, n_outputs / 4) / _PREDICTIONS
        )
        fits = columns.sizes > 0
        if n_used > widest:
            added = np.maximum(columns.sizes - len(columns.base), 0)
            room = widest - len(columns.base)
            fits &= added <= room
            load = np.maximum(load, added / max(room, 1))
        fitting = np.flatnonzero(fits)
        places, items = [], []
        for run in runs(load[fitting], 1):
            block = subsets.take(fitting[run])
            packed = [a.astype("<i4").tobytes() for a in (block.base, block.changes, block.bounds)]
            count = n_folds if (setup + each[fitting[run]].sum()) * n_folds < _LEAST_TIME else 1
            for first in range(0, n_folds, count):
                places.append(fitting[run])
                items.append((packed[0], packed[1], packed[2], first, count, whole))
        return places, items

    def fold_scores(self, columns: Subsets, fold: int, whole: bool) -> Any:
        if whole:
            every = np.arange(one_hot(self.scorer.table).bounds[-1])
            built = self.remember(f"fold {fold}", lambda: self._build(fold, every))
        else:
            built, columns = self._build(fold, columns.used), columns.compact
        if built is None:
            return np.nan
        metric = self.problem.metric
        with np.errstate(all="ignore"):
            prediction = built.model.predict(columns, metric.response)
        if prediction is None:
            return np.nan
        self._seconds_with_gil[fold] = built.model.seconds_with_gil
        scores = metric(built.truth, prediction)
        if built.unfit.any():
            scores = np.where(columns.totals(built.unfit) > 0, np.nan, scores)
        return scores

    def _build(self, fold: int, columns: np.ndarray) -> _Built | None:
        (kind, estimator, transformers), scorer = self.parts, self.scorer
        rows, test_rows = scorer.folds[fold]
        if not (len(rows) and len(test_rows) and len(columns)):
            return None
        y, truth = self.problem.split(rows, test_rows)
        weights = None if scorer.fit_weights is None else scorer.sample_weight[rows]  # type: ignore[index]
        if truth.n_trained == 1 or (weights is not None and not weights.any()):
            return None
        train, test = scorer.part(rows, columns), scorer.part(test_rows, columns)
        spare = self._spare(columns, train, test)
        unfit = np.zeros(len(columns), bool)
        if transformers:
            # An imputer would drop an empty column.
            unfit = np.isnan(train).all(axis=0)
            train[:, unfit] = 0
            try:
                for transformer in map(clone, transformers):
                    transformer.set_output(transform="default")
                    train, test = transformer.fit_transform(train), transformer.transform(test)
            except (ValueError, TypeError):
                return None  # The estimator's own fit will report it, subset by subset.
            train, test = np.ascontiguousarray(train), np.ascontiguousarray(test)
        # Gaps fail or not as the estimator sees fit, and huge values would overflow when squared.
        unfit |= ~(sum(np.einsum("rc,rc->c", part, part) for part in (train, test)) < 1e200)
        train[:, unfit] = test[:, unfit] = 0
        repeats = bool(np.bincount(rows).max() > 1)
        parts = Fold(train, test, y, weights, truth.n_trained, spare, bool(transformers), repeats)
        with np.errstate(all="ignore"):
            return _Built(kind(estimator, parts), truth, unfit)

    def _spare(self, columns: np.ndarray, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        spare, bounds = np.zeros(len(columns), bool), one_hot(self.scorer.table).bounds
        for position in self.scorer.table.categories:
            start, stop = np.searchsorted(columns, bounds[position : position + 2])
            seen = start + np.flatnonzero(train[:, start:stop].any(axis=0))
            if len(seen) > 1 and all(part[:, seen].any(axis=1).all() for part in (train, test)):
                spare[seen[-1]] = True
        return spare


def score_blocks(fast: FastScorer, items: Sequence[Item]) -> list[np.ndarray | None]:
    """For each item, its subsets by its folds."""
    results: list[np.ndarray | None] = []
    for packed, same_block in groupby(items, key=lambda item: item[:3]):
        base, changes, bounds = (np.frombuffer(part, "<i4").astype(np.int64) for part in packed)
        columns = Subsets(base, changes, bounds).expanded(one_hot(fast.scorer.table).bounds)
        for *_, first, count, whole in same_block:
            scores = np.empty((len(columns), count))
            for offset in range(count):
                scores[:, offset] = fast.fold_scores(columns, first + offset, whole)
            results.append(scores)
    return results


def _nothing(message: str) -> np.ndarray | None:
    """A block that kills its worker is left to the estimator, one subset at a time."""
    return None
