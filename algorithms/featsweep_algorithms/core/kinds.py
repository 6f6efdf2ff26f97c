"""Which columns are discrete: those that a setting names, or those with few whole numbers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from featsweep_algorithms.core.errors import InputError, suggest

MOST_LEVELS = 10
_CELLS_PER_BLOCK = 1 << 22
_BYTES_IN_CACHE = 1 << 19
_FIRST_ROWS = 64
Discrete = str | Sequence[str | int]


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
    if sparse.issparse(values):
        return _few_stored(values.tocsc(copy=True))
    found = np.zeros(values.shape[1], bool)
    # A few rows rule out nearly every measured column.
    possible = _whole(values[:8])
    if 4 * possible.sum() > len(found):
        low, high, possible = _survey(values)
        found = possible & ~(high.astype(float) - low >= MOST_LEVELS)
        if values.dtype.kind != "f":
            found &= (high - low).astype(float) < MOST_LEVELS  # float64 rounds the largest integers
    columns = np.flatnonzero(possible & ~found)
    _count_levels(values[:_FIRST_ROWS], columns, found)
    _count_levels(values, columns[found[columns]], found)
    return found


def _few_stored(matrix: Any) -> np.ndarray:
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    n_rows, n_columns = matrix.shape
    stored = np.diff(matrix.indptr)
    data, columns = matrix.data, np.repeat(np.arange(n_columns), stored)
    whole = np.bincount(columns[np.floor(data) < data], minlength=n_columns) == 0
    counted = whole[columns] & (data == data)
    data, columns = data[counted], columns[counted]
    data = data[np.lexsort((data, columns))]
    new = np.r_[True, (data[1:] != data[:-1]) | (columns[1:] != columns[:-1])][: len(data)]
    levels = np.bincount(columns[new], minlength=n_columns) + (stored < n_rows)
    return whole & (levels <= MOST_LEVELS)


def _survey(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's limits, and whether all its values are whole, in one pass over memory."""
    low, high, whole = values[0].copy(), values[0].copy(), np.ones(values.shape[1], bool)
    for rows, columns in pieces(values):
        piece = values[rows, columns]
        np.fmin(low[columns], np.fmin.reduce(piece), out=low[columns])
        np.fmax(high[columns], np.fmax.reduce(piece), out=high[columns])
        whole[columns] &= _whole(piece)
    return low, high, whole


def pieces(values: np.ndarray) -> Iterator[tuple[slice, slice]]:
    """Cuts an array into pieces that fit the cache and lie together in memory."""
    by_column = values.flags.f_contiguous
    length, across = values.shape[::-1] if by_column else values.shape
    step = max(8, _BYTES_IN_CACHE // (across * values.itemsize))
    for start in range(0, length, step):
        part = slice(start, start + step)
        yield (slice(None), part) if by_column else (part, slice(None))


def _count_levels(values: np.ndarray, columns: np.ndarray, found: np.ndarray) -> None:
    """Sets `found` at `columns` by sorting them."""
    step = max(1, _CELLS_PER_BLOCK // values.shape[0])
    for start in range(0, len(columns), step):
        some = columns[start : start + step]
        block = np.sort(values[:, some], axis=0)
        levels = 1 + (block[1:] > block[:-1]).sum(axis=0)
        found[some] = _whole(block) & (levels <= MOST_LEVELS)


def _whole(block: np.ndarray) -> np.ndarray:
    if block.dtype.kind != "f":
        return np.ones(block.shape[1], bool)
    return ~(np.floor(block) < block).any(axis=0)


def declared(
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
