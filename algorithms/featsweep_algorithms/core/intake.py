"""Turns an array, frame or sparse matrix into a checked `Table`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from featsweep_algorithms.core.errors import InputError, suggest
from featsweep_algorithms.core.table import Stored, Table

MOST_LEVELS = 10
_CELLS_PER_BLOCK = 1 << 22
Discrete = str | Sequence[str | int]


def as_table(X: Any, discrete: Discrete = "auto") -> Table:
    """`discrete` is "auto", "all", "none", or the names or positions of the discrete columns."""
    auto = isinstance(discrete, str) and discrete == "auto"
    if isinstance(X, Table):
        return X if auto else replace(X, discrete=_declared(discrete, X.names, X.categories))
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    categories: dict[int, tuple[str, ...]] = {}
    if isinstance(X, pd.DataFrame):
        names = np.array([str(name) for name in X.columns], dtype=str)
        values, categories = _frame_values(X)
    else:
        values = _checked(X if sparse.issparse(X) or hasattr(X, "dtype") else np.array(X, object))
        if values.dtype.kind in "OUS":
            values, categories = _frame_values(pd.DataFrame(values).infer_objects())
        names = np.strings.add("x", np.arange(values.shape[1]).astype("U10"))
    if values.dtype.kind == "b":
        values = values.astype(np.uint8)
    elif values.dtype.kind == "f" and values.dtype not in (np.float32, np.float64):
        values = values.astype(np.float32 if values.dtype.itemsize < 4 else np.float64)
    _refuse_infinity(values, names)
    if auto:
        kinds = few_whole_numbers(values)
        kinds[list(categories)] = True
    else:
        kinds = _declared(discrete, names, categories)
    return Table(Stored(values), values.shape[0], names, kinds, categories)


def positions(columns: Sequence[str | int], names: np.ndarray, setting: str) -> list[int]:
    """The positions of `columns`, given by name or position in the parameter called `setting`."""
    position_of = {name: position for position, name in enumerate(names.tolist())}
    for column in columns:
        if isinstance(column, str):
            if column not in position_of:
                raise InputError(f"{setting}: no column {column!r}. {suggest(column, position_of)}")
        elif isinstance(column, bool | np.bool_) or not 0 <= column < len(names):
            raise InputError(f"{setting}: {column!r} is not a position from 0 to {len(names) - 1}.")
    return [position_of[column] if isinstance(column, str) else int(column) for column in columns]


def few_whole_numbers(values: Any) -> np.ndarray:
    """Which columns hold only whole numbers, and at most `MOST_LEVELS` different ones."""
    n_rows, n_columns = values.shape
    found = np.zeros(n_columns, bool)
    if sparse.issparse(values):
        open_columns = np.arange(n_columns)
    elif values.dtype.kind == "f":
        # A few rows rule out nearly every measured column.
        open_columns = np.flatnonzero(_whole(values[:8]))
    else:
        found = values.max(axis=0).astype(float) - values.min(axis=0) < MOST_LEVELS
        open_columns = np.flatnonzero(~found)
    step = max(1, _CELLS_PER_BLOCK // n_rows)
    for start in range(0, len(open_columns), step):
        columns = open_columns[start : start + step]
        block = values[:, columns]
        block = np.sort(block.toarray() if sparse.issparse(block) else block, axis=0)
        levels = 1 + (block[1:] > block[:-1]).sum(axis=0)
        found[columns] = _whole(block) & (levels <= MOST_LEVELS)
    return found


def _whole(block: np.ndarray) -> np.ndarray:
    return ~(np.floor(block) < block).any(axis=0)


def _checked(X: Any) -> Any:
    return check_array(X, accept_sparse=("csr", "csc"), dtype=None, ensure_all_finite=False)


def _frame_values(frame: pd.DataFrame) -> tuple[np.ndarray, dict[int, tuple[str, ...]]]:
    if all(isinstance(kind, np.dtype) and kind.kind in "biufc" for kind in set(frame.dtypes)):
        values = frame.to_numpy()
        if values.dtype != object:
            return _checked(values), {}
    values = np.empty(frame.shape, order="F")
    categories = {}
    for position, (name, column) in enumerate(frame.items()):
        if column.dtype == object:
            column = column.convert_dtypes()
        if column.dtype.kind in "mMc":
            raise InputError(f"Column {name!r} holds {column.dtype}: turn it into real numbers.")
        if column.dtype.kind in "biuf":
            values[:, position] = column.to_numpy(float, na_value=np.nan)
        else:
            codes, labels = pd.factorize(column, sort=True)
            values[:, position] = np.where(codes < 0, np.nan, codes)
            categories[position] = tuple(str(label) for label in labels)
    return _checked(values), categories


def _refuse_infinity(values: Any, names: np.ndarray) -> None:
    if values.dtype.kind != "f":
        return
    if sparse.issparse(values):
        cells = values.tocoo()
        rows, columns = (index[np.isinf(cells.data)] for index in (cells.row, cells.col))
    else:
        infinite = np.isinf(values)
        rows, columns = np.nonzero(infinite) if infinite.any() else ((), ())
    if len(rows):
        raise InputError(f"Column {str(names[columns[0]])!r} holds infinity in row {rows[0]}.")


def _declared(
    discrete: Discrete, names: np.ndarray, categories: dict[int, tuple[str, ...]]
) -> np.ndarray:
    if isinstance(discrete, str):
        if discrete not in ("all", "none"):
            raise InputError(
                f"discrete must be 'auto', 'all', 'none' or a list of columns, not {discrete!r}."
            )
        kinds = np.full(len(names), discrete == "all")
    else:
        kinds = np.zeros(len(names), bool)
        kinds[positions(discrete, names, "discrete")] = True
    # Labels have no order to measure along, whatever the setting says.
    kinds[list(categories)] = True
    return kinds
