"""Outer folds for honest scores, and inner folds inside each for choosing features."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn import model_selection as splitters

from featsweep.config.parts import build
from featsweep.config.schema import EvaluationConfig, Part
from featsweep.data.dataset import Dataset
from featsweep.store.folder import ALL
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target

Split = tuple[np.ndarray, np.ndarray]


class Fold(NamedTuple):
    """`train` and `test` are rows of the data set; the `inner` splits are positions in `train`."""

    name: str
    train: np.ndarray
    test: np.ndarray | None
    inner: tuple[Split, ...]


class Rules(NamedTuple):
    """What any split of a data set's rows must respect."""

    target: Target
    groups: np.ndarray | None
    in_time_order: bool
    seed: int

    def groups_in(self, rows: np.ndarray) -> np.ndarray | None:
        if self.groups is not None:
            return self.groups[rows]
        # A bootstrap's copies of one row must not fall on both sides of an inner split.
        return rows if np.bincount(rows).max() > 1 else None

    def most_folds(self, rows: np.ndarray) -> int:
        y, groups = self.target.values[rows], self.groups_in(rows)
        most = np.bincount(y).max() if self.target.is_classes else len(y) // 2
        return int(most if groups is None else min(most, len(np.unique(groups))))

    def split(self, rows: np.ndarray, folds: int, random: Any = None) -> tuple[Split, ...]:
        """Up to `folds` folds, as positions in `rows`."""
        y, groups, stratify = self.target.values[rows], self.groups_in(rows), self.target.is_classes
        if self.in_time_order:
            return _narrow(_in_time_order(folds, rows if groups is None else groups))
        if groups is None:
            kind = splitters.StratifiedKFold if stratify else splitters.KFold
        else:
            kind = splitters.StratifiedGroupKFold if stratify else splitters.GroupKFold
        folds = max(2, min(folds, self.most_folds(rows)))
        splitter = kind(folds, shuffle=True, random_state=random or self.seed)
        # A class with fewer rows than folds is simply absent from some test folds.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return _narrow(splitter.split(y, y, groups))


def rules_of(data: Dataset, config: EvaluationConfig, seed: int) -> Rules:
    return Rules(data.target, data.groups, config.method == "time_series", seed)


def make_folds(
    data: Dataset, config: EvaluationConfig, seed: int, with_inner: bool
) -> tuple[Fold, ...]:
    """The outer folds, and last the fold called "all", which trains on every row."""
    rules, rows = rules_of(data, config, seed), np.arange(data.table.n_rows, dtype=np.int32)

    def inner(train: np.ndarray) -> tuple[Split, ...]:
        if config.inner:
            return _narrow(_custom(config.inner, "evaluation.inner", data.table, rules, train))
        return rules.split(train, config.inner_folds)

    try:
        if config.splitter:
            splits = _custom(config.splitter, "evaluation.splitter", data.table, rules, rows)
        else:
            splits = _outer(config, rules, rows)
        outer = [(str(place), *split) for place, split in enumerate(_narrow(splits))]
        return tuple(
            Fold(name, train, test, inner(train) if with_inner else ())
            for name, train, test in [*outer, (ALL, rows, None)]
        )
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"Cannot split the rows for evaluation: {error}") from None


def _narrow(splits: Iterator[Split]) -> tuple[Split, ...]:
    return tuple((np.array(train, np.int32), np.array(test, np.int32)) for train, test in splits)


def _outer(config: EvaluationConfig, rules: Rules, rows: np.ndarray) -> Iterator[Split]:
    random = np.random.RandomState(rules.seed)
    if config.method == "cv" and config.folds > (most := rules.most_folds(rows)):
        what = "rows" if rules.groups is None else "groups or rows"
        fewer = f"evaluation.folds={most} or " * (most > 1)
        raise InputError(
            f"There are too few {what}{' in each class' * rules.target.is_classes} for "
            f"{config.folds} folds. Set {fewer}evaluation=none."
        )
    for _ in range({"none": 0, "time_series": 1}.get(config.method, config.repeats)):
        if config.method == "holdout":
            yield _holdout(config.test_size, rules, random)
        elif config.method == "bootstrap":
            yield _bootstrap(rows if rules.groups is None else rules.groups, random)
        else:
            yield from rules.split(rows, config.folds, random)


def _holdout(test_size: float, rules: Rules, random: Any) -> Split:
    y = rules.target.values
    if rules.groups is not None:
        kind = splitters.GroupShuffleSplit
    elif rules.target.is_classes and np.bincount(y).min() > 1:
        kind = splitters.StratifiedShuffleSplit
    else:
        kind = splitters.ShuffleSplit
    return next(kind(1, test_size=test_size, random_state=random).split(y, y, rules.groups))


def _custom(
    setting: Part, key: str, table: Table, rules: Rules, rows: np.ndarray
) -> Iterator[Split]:
    splitter = build(setting, key)
    if not hasattr(splitter, "split"):
        raise InputError(f"{key}._target_ must name a splitter, which has a split method.")
    if getattr(splitter, "random_state", 0) is None:
        splitter.random_state = rules.seed
    groups = rules.groups_in(rows)
    for train, test in splitter.split(table.values[rows], rules.target.values[rows], groups):
        owners = rows if groups is None else groups
        if np.isin(owners[test], owners[train]).any():
            raise InputError(
                f"{key} puts one row, or rows of one group, on both sides of a split. "
                "For groups, use a splitter that keeps them together, such as GroupKFold."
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
