"""Turns an array, frame or sparse matrix into a checked `Table`."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.kinds import Discrete, declared, few_whole_numbers, pieces
from featsweep_algorithms.core.table import Stored, Table


def as_table(X: Any, discrete: Discrete = "auto") -> Table:
    """`discrete` is "auto", "all", "none", or the names or positions of the discrete columns."""
    auto = isinstance(discrete, str) and discrete == "auto"
    if isinstance(X, Table):
        return X if auto else replace(X, discrete=declared(discrete, X.names, X.categories))
    if not isinstance(X, pd.DataFrame) and hasattr(X, "to_pandas"):
        X = X.to_pandas()
    categories: dict[int, tuple[str, ...]] = {}
    if isinstance(X, pd.DataFrame):
        names = np.array([str(name) for name in X.columns.tolist()], dtype=str)
        values, categories = _frame_values(X)
    else:
        values = _checked(X if sparse.issparse(X) or hasattr(X, "dtype") else np.array(X, object))
        if values.dtype.kind in "OUS":
            values, categories = _frame_values(pd.DataFrame(values).infer_objects())
        names = _numbered(values.shape[1])
    if values.dtype.kind == "b":
        values = values.astype(np.uint8)
    elif values.dtype.kind == "f" and values.dtype not in (np.float32, np.float64):
        values = values.astype(np.float32 if values.dtype.itemsize < 4 else np.float64)
    elif not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder())
    _refuse_infinity(values, names)
    if auto:
        kinds = few_whole_numbers(values)
        kinds[list(categories)] = True
    else:
        kinds = declared(discrete, names, categories)
    return Table(Stored(values), values.shape[0], names, kinds, categories)


@lru_cache(1)
def _numbered(count: int) -> np.ndarray:
    """The names x0, x1, ... Adding a digit to an earlier name is far quicker than formatting."""
    letters = np.zeros((count, 1 + len(str(count - 1))), np.uint32)
    letters[:, 0] = ord("x")
    for digits in range(1, letters.shape[1]):
        start, stop = 10 ** (digits - 1) * (digits > 1), min(10**digits, count)
        numbers = np.arange(start, stop)
        letters[start:stop] = letters[numbers // 10]
        letters[start:stop, digits] = ord("0") + numbers % 10
    return letters.view(f"U{letters.shape[1]}")[:, 0]


def _checked(X: Any) -> Any:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf":
        return X  # scikit-learn would find nothing, in the time that a small fit takes.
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
            plain = isinstance(column.dtype, np.dtype)
            values[:, position] = (
                column.values if plain else column.to_numpy(float, na_value=np.nan)
            )
        else:
            values[:, position], categories[position] = _coded(column)
    return _checked(values), categories


def _coded(column: pd.Series) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each value's position among the column's sorted labels, or NaN, and those labels."""
    is_text = isinstance(column.dtype, pd.StringDtype)
    codes, found = pd.factorize(column.array, sort=not is_text)
    labels = [str(label) for label in found]
    # pandas takes longer to sort a few texts than to find them.
    order = sorted(range(len(labels)), key=labels.__getitem__ if is_text else None)
    places = np.full(len(labels) + 1, np.nan)
    places[order] = range(len(labels))
    return places[codes], tuple(labels[at] for at in order)


def _refuse_infinity(values: Any, names: np.ndarray) -> None:
    if values.dtype.kind != "f":
        return
    if sparse.issparse(values):
        cells = values.tocoo()
        rows, columns = (index[np.isinf(cells.data)] for index in (cells.row, cells.col))
    elif any(np.isinf(values[piece]).any() for piece in pieces(values)):
        rows, columns = np.nonzero(np.isinf(values))
    else:
        return
    if len(rows):
        raise InputError(f"Column {str(names[columns[0]])!r} holds infinity in row {rows[0]}.")
