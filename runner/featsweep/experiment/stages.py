"""The three kinds of step in a job: rank features, search subsets, and score subsets.

A step's result is plain data, so it can run whole on a worker, and the journal can keep it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.base import clone

from featsweep.experiment.folds import Fold, Rules
from featsweep.store.tables import to_bytes
from featsweep_algorithms.core.encoding import standardised
from featsweep_algorithms.core.executor import Executor, using
from featsweep_algorithms.core.shared import Shared
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.scoring import SubsetScorer

_BUNDLE_BYTES = 1 << 21
Result = dict[str, Any]
#: Takes a function that gives a step's result so far, to be called from another thread.
Expose = Callable[[Callable[[], Result]], None]
Columns = tuple[int, ...] | None


class Problem(Shared):
    table: Table
    target: Target
    folds: tuple[Fold, ...]
    rules: Rules

    def split(self, fold: int, inner: int | None) -> tuple[np.ndarray, np.ndarray | None]:
        """The training and test rows of an outer fold, or of one of its inner folds."""
        outer = self.folds[fold]
        if inner is None:
            return outer.train, outer.test
        train, test = outer.inner[inner]
        return outer.train[train], outer.train[test]

    def training_data(self, fold: int, inner: int | None, columns: Columns) -> tuple[Table, Target]:
        """All that a selector may see."""
        train, test = self.split(fold, inner)
        return self.table.take(None if test is None else train, columns), self.target.take(train)


class Stage(Shared):
    problem: Problem

    def run(self, step: Any, executor: Executor, expose: Expose) -> Result:
        """A result may hold "attachments": an iterator of bytes, too many to keep in memory."""
        raise NotImplementedError


class Ranking(Stage):
    ranker: Any

    def run(
        self, step: tuple[int, int | None, Columns], executor: Executor, expose: Expose
    ) -> Result:
        fold, inner, columns = step
        ranker, rules, rows = (
            clone(self.ranker),
            self.problem.rules,
            self.problem.split(fold, inner)[0],
        )
        # Folds that a ranker makes for itself must respect groups and time as well.
        if isinstance(getattr(ranker, "cv", None), int) and (
            rules.in_time_order or rules.groups_in(rows) is not None
        ):
            ranker.cv = list(rules.split(rows, ranker.cv))
        with using(executor):
            ranker.fit(*self.problem.training_data(fold, inner, columns))
        result = {
            "order": np.argsort(ranker.ranking_).astype(np.int32),
            "eligible": ranker.n_eligible_,
        }
        if inner is not None:
            return result
        details = {
            name: to_bytes(pa.Table.from_pandas(frame, preserve_index=False, nthreads=1))
            for name, frame in ranker.details().items()
        }
        scores = np.asarray(ranker.feature_importances_, float)
        return result | {"scores": scores, "details": details, "notes": ranker.notes()}


class Searching(Stage):
    search: Any

    def run(
        self, step: tuple[int, Columns, int | None], executor: Executor, expose: Expose
    ) -> Result:
        fold, columns, draws = step
        table, target = self.problem.training_data(fold, None, columns)
        search = clone(self.search)
        search.cv = list(self.problem.folds[fold].inner)
        if draws is not None:
            search.set_params(time_limit=None, max_draws=draws)
        expose(lambda: _path(search.path_so_far()))
        with using(executor):
            search.fit(standardised(table), target)
        timed = getattr(search, "time_limit", None) is not None
        return _path(search.path_) | {
            "chosen": np.flatnonzero(search.support_).tolist(),
            "draws": search.n_draws_ if timed else None,
            "notes": search.notes(),
            "attachments": _bundled(search.candidate_batches()),
        }


def _bundled(batches: Iterator[pa.RecordBatch]) -> Iterator[bytes]:
    """A search's many small batches, joined into pieces that are worth a row group each."""
    waiting, size = [], 0
    for batch in batches:
        waiting.append(batch)
        if (size := size + batch.nbytes) > _BUNDLE_BYTES:
            yield to_bytes(pa.Table.from_batches(waiting).combine_chunks())
            waiting, size = [], 0
    if waiting:
        yield to_bytes(pa.Table.from_batches(waiting).combine_chunks())


def _path(path: Any) -> Result:
    subsets = [np.array(subset, np.int32) for subset in path["features"]]
    return {"subsets": subsets, "search_scores": np.array(path["score"], float)}


class Scoring(Stage):
    """Fits on a split's training rows, scaling and imputing included, and scores its test rows."""

    estimator: Any
    scoring: Any
    #: The most training rows that are scored.
    most_rows: int | None

    def run(
        self,
        step: tuple[int, int | None, Sequence[Sequence[int]] | None, bool],
        executor: Executor,
        expose: Expose,
    ) -> Result:
        """`step` ends with the subsets (None is all features) and whether to score `train` too."""
        fold, inner, subsets, on_training_rows = step
        train, test = self.problem.split(fold, inner)
        table = self.problem.table
        if subsets is None:
            within = [tuple(range(table.n_features))]
        else:
            columns = np.unique(np.concatenate(subsets))
            table = table.take(columns=columns)
            within = [tuple(np.searchsorted(columns, subset).tolist()) for subset in subsets]
        judged = {"test": test, "train": self._sample(train) if on_training_rows else None}
        splits = {name: (train, rows) for name, rows in judged.items() if rows is not None}
        scores = SubsetScorer(
            table=standardised(table, train),
            y=self.problem.target.values,
            estimator=self.estimator,
            folds=tuple(splits.values()),
            scoring=self.scoring,
        ).score(within, executor)
        return dict(zip(splits, np.array(scores.folds.T), strict=True)) | {"errors": scores.errors}

    def _sample(self, rows: np.ndarray) -> np.ndarray:
        """Neighbours take longer to predict all their own rows than most selectors take to fit."""
        if self.most_rows is None or len(rows) <= self.most_rows:
            return rows
        order = np.random.RandomState(self.problem.rules.seed).permutation(rows)
        if self.problem.target.is_classes:
            # Some metrics need a row of every class.
            firsts = np.unique(self.problem.target.values[order], return_index=True)[1]
            return np.sort(order[np.union1d(firsts, np.arange(self.most_rows))])
        return np.sort(order[: self.most_rows])
