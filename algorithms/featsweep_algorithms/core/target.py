"""The target, and whether it holds classes or measurements."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.shared import Shared

MOST_CLASSES = 20


class Target(Shared):
    """`values` are positions in `classes` (int64), or measurements (float64) if that is None."""

    values: np.ndarray
    classes: tuple[str, ...] | None

    @property
    def is_classes(self) -> bool:
        return self.classes is not None

    @property
    def task(self) -> str:
        return "classification" if self.is_classes else "regression"

    def take(self, rows: Any) -> "Target":
        """Some rows. The codes stay as they are, so a class may have no rows left."""
        return replace(self, values=self.values[rows])


def as_target(y: Any, task: str = "auto", n_rows: int | None = None) -> Target:
    """`task` is "auto", "classification" or "regression". A `Target` keeps the task that it has."""
    if task not in ("auto", "classification", "regression"):
        raise InputError(f"task must be 'auto', 'classification' or 'regression', not {task!r}.")
    if y is None:
        raise InputError("This selector requires y to be passed, but the target y is None.")
    target = y if isinstance(y, Target) else _read(y, task)
    if len(target.values) < 2:
        raise InputError(f"Found {len(target.values)} sample(s); at least two rows are needed.")
    if target.values.min() == target.values.max():
        first = target.values[0]
        only = f"one class, {target.classes[first]!r}" if target.classes else f"one value, {first}"
        raise InputError(f"The target has only {only}; at least two are needed.")
    if n_rows not in (None, len(target.values)):
        raise InputError(f"X has {n_rows} rows, but y has {len(target.values)}.")
    return target


def _read(y: Any, task: str) -> Target:
    name = y.name if isinstance(y, pd.Series) else None
    what = "The target" if name is None else f"The target {name!r}"
    column = _column(y)
    if (missing := np.flatnonzero(pd.isna(column))).size:
        raise InputError(f"{what} is missing (NaN) in row {missing[0]}.")
    is_numbers = column.dtype.kind in "iuf"
    if is_numbers and (infinite := np.flatnonzero(np.isinf(column))).size:
        raise InputError(f"{what} holds infinity in row {infinite[0]}.")
    if task == "auto":
        task = _task_of(np.asarray(column, float), what) if is_numbers else "classification"
    if task == "classification":
        codes, labels = pd.factorize(column, sort=True)
        return Target(codes.astype(np.int64, copy=False), tuple(str(label) for label in labels))
    try:
        return Target(np.array(column, float), None)
    except ValueError as error:
        raise InputError(f"{what} must hold numbers for regression: {error}.") from None


def _column(y: Any) -> Any:
    """Plain numbers stay an array: making a series of them takes as long as a small fit."""
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iuf" and y.dtype.isnative:
        return y
    return (
        y if isinstance(y, pd.Series) else pd.Series(column_or_1d(y, warn=True))
    ).infer_objects()


def _task_of(numbers: np.ndarray, what: str) -> str:
    if (numbers != np.floor(numbers)).any():
        return "regression"
    if numbers.max() - numbers.min() < MOST_CLASSES:
        return "classification"
    levels = np.unique(numbers)
    if len(levels) <= MOST_CLASSES:
        return "classification"
    if (np.diff(levels) > 1).any():
        return "regression"
    raise InputError(
        f"{what} has {len(levels)} consecutive whole numbers, which could be classes or amounts. "
        "Set task to 'classification' or 'regression'."
    )
