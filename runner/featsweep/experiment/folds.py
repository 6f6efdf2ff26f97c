"""Outer folds for honest scores, and inner folds inside each for choosing features."""

import copy
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection as splitters

from featsweep.config.parts import build
from featsweep.config.schema import EvaluationConfig, Part
from featsweep.data.dataset import Dataset
from featsweep_algorithms.core.errors import InputError

ALL = "all"
Split = tuple[np.ndarray, np.ndarray]


class Fold(NamedTuple):
    """`train` and `test` are rows of the data set; the `inner` splits are positions in `train`."""

    name: str
    train: np.ndarray
    test: np.ndarray | None
    inner: tuple[Split, ...]


def make_folds(
    data: Dataset, config: EvaluationConfig, seed: int, with_inner: bool
) -> tuple[Fold, ...]:
    """The outer folds, and last the fold called "all", which trains on every row."""
    rows = np.arange(data.table.n_rows, dtype=np.int32)
    splitter = _Splitter(data, config, seed)
    with warnings.catch_warnings():
        # A class with fewer rows than folds is simply absent from some test folds.
        warnings.filterwarnings("ignore", "The least populated class", UserWarning)
        try:
            outer = [(str(i), *split) for i, split in enumerate(_narrow(splitter.outer(rows)))]
            return tuple(
                Fold(name, train, test, _narrow(splitter.inner(train)) if with_inner else ())
                for name, train, test in [*outer, (ALL, rows, None)]
            )
        except InputError:
            raise
        except ValueError as error:
            raise InputError(f"Cannot split the rows for evaluation: {error}") from None


def _narrow(splits: Iterator[Split]) -> tuple[Split, ...]:
    return tuple((np.array(train, np.int32), np.array(test, np.int32)) for train, test in splits)


class _Splitter:
    def __init__(self, data: Dataset, config: EvaluationConfig, seed: int) -> None:
        self.data, self.config, self.seed = data, config, seed
        self.y, self.stratify = data.target.values, data.target.is_classes

    def outer(self, rows: np.ndarray) -> Iterator[Split]:
        config, groups = self.config, self.data.groups
        random = np.random.RandomState(self.seed)
        if config.splitter:
            yield from self._custom(config.splitter, "evaluation.splitter", rows)
        elif config.method == "time_series":
            yield from _in_time_order(config.folds, rows if groups is None else groups)
        elif config.method != "none":
            for _ in range(config.repeats):
                if config.method == "cv":
                    self._refuse_too_few(config.folds, groups)
                    yield from self._k_fold(config.folds, self.y, groups, random)
                elif config.method == "holdout":
                    yield self._holdout(rows, random)
                else:
                    yield _bootstrap(rows if groups is None else groups, random)

    def inner(self, train: np.ndarray) -> Iterator[Split]:
        config = self.config
        if config.inner:
            return self._custom(config.inner, "evaluation.inner", train)
        groups = self._groups_in(train)
        if config.method == "time_series":
            return _in_time_order(config.inner_folds, train if groups is None else groups)
        y = self.y[train]
        folds = max(2, min(config.inner_folds, self._most_folds(y, groups)))
        return self._k_fold(folds, y, groups, self.seed)

    def _groups_in(self, rows: np.ndarray) -> np.ndarray | None:
        if self.data.groups is not None:
            return self.data.groups[rows]
        # A bootstrap's copies of one row must not fall on both sides of an inner split.
        return rows if len(np.unique(rows)) < len(rows) else None

    def _most_folds(self, y: np.ndarray, groups: np.ndarray | None) -> int:
        most = np.bincount(y).max() if self.stratify else len(y) // 2
        return int(most if groups is None else min(most, len(np.unique(groups))))

    def _refuse_too_few(self, folds: int, groups: np.ndarray | None) -> None:
        most = self._most_folds(self.y, groups)
        if folds > most:
            fix = f"evaluation.folds={most} or " if most > 1 else ""
            what = "groups or rows" if groups is not None else "rows"
            raise InputError(
                f"There are too few {what}{' in each class' * self.stratify} for {folds} folds. "
                f"Set {fix}evaluation=none."
            )

    def _k_fold(self, folds: int, y: np.ndarray, groups: Any, random: Any) -> Iterator[Split]:
        if groups is None:
            kind = splitters.StratifiedKFold if self.stratify else splitters.KFold
        else:
            kind = splitters.StratifiedGroupKFold if self.stratify else splitters.GroupKFold
        return kind(folds, shuffle=True, random_state=random).split(y, y, groups)

    def _holdout(self, rows: np.ndarray, random: Any) -> Split:
        groups = self.data.groups
        if groups is not None:
            kind = splitters.GroupShuffleSplit
        elif self.stratify and np.bincount(self.y).min() > 1:
            kind = splitters.StratifiedShuffleSplit
        else:
            kind = splitters.ShuffleSplit
        splitter = kind(1, test_size=self.config.test_size, random_state=random)
        return next(splitter.split(rows, self.y, groups))

    def _custom(self, setting: Part, key: str, rows: np.ndarray) -> Iterator[Split]:
        splitter = copy.copy(build(setting, key))
        if not hasattr(splitter, "split"):
            raise InputError(f"{key}._target_ must name a splitter, which has a split method.")
        if getattr(splitter, "random_state", 0) is None:
            splitter.random_state = self.seed
        groups = self._groups_in(rows)
        for train, test in splitter.split(self.data.table.values[rows], self.y[rows], groups):
            if groups is not None and np.isin(groups[test], groups[train]).any():
                raise InputError(
                    f"{key} puts rows of one group on both sides of a split. "
                    "Use a splitter that keeps groups together, such as GroupKFold."
                )
            yield train, test


def _in_time_order(folds: int, groups: np.ndarray) -> Iterator[Split]:
    """Groups follow each other in the order of their first rows."""
    _, first_rows, codes = np.unique(groups, return_index=True, return_inverse=True)
    place = np.argsort(np.argsort(first_rows))[codes]
    for train, test in splitters.TimeSeriesSplit(folds).split(first_rows):
        later = np.flatnonzero(np.isin(place, test))
        earlier = np.flatnonzero(np.isin(place, train))
        # Where groups overlap in time, a training group's later rows would show the future.
        yield earlier[earlier < later[0]], later


def _bootstrap(groups: np.ndarray, random: Any) -> Split:
    labels, codes = np.unique(groups, return_inverse=True)
    if len(labels) < 2:
        raise InputError("A bootstrap needs at least two groups.")
    while True:
        copies = np.bincount(random.randint(len(labels), size=len(labels)), minlength=len(labels))
        if not copies.all():
            rows = np.arange(len(groups))
            return np.repeat(rows, copies[codes]), rows[copies[codes] == 0]
