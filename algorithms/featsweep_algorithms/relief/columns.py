"""Reads a run of columns of one kind, of any type and layout, into numbers or codes."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from featsweep_algorithms.core.indexing import as_index, flattened
from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.table import Table

#: Each column's lowest and highest value (0 if it has none), and whether any column has gaps.
Limits = tuple[np.ndarray, np.ndarray, bool]


class Numbers(NamedTuple):
    """Numeric columns. The difference between two values is `abs(a - b) * scale`.

    The values are not shifted or divided first: that would round them, and part equal differences.
    """

    values: np.ndarray
    low: np.ndarray
    scale: np.ndarray
    present: np.ndarray | None


class Codes(NamedTuple):
    """Discrete columns as whole numbers below `levels`. A gap has code 0."""

    values: np.ndarray
    levels: np.ndarray
    present: np.ndarray | None


def read_raw(table: Table, columns: np.ndarray) -> np.ndarray:
    """Some `columns`, in rising order, as a dense array with its rows in one piece each."""
    matrix = table.values
    if sparse.issparse(matrix):
        return table.remember("by column", matrix.tocsc)[:, columns].toarray(order="C")
    if matrix.strides[1] != matrix.itemsize:
        return np.ascontiguousarray(matrix[:, as_index(columns)])
    index = as_index(columns)
    return matrix[:, index] if isinstance(index, slice) else matrix.take(columns, axis=1)


def read_limits(raw: np.ndarray) -> Limits:
    if raw.dtype.kind != "f":
        return raw.min(axis=0), raw.max(axis=0), False
    low, high = np.full(raw.shape[1], np.inf, raw.dtype), np.full(raw.shape[1], -np.inf, raw.dtype)
    gaps = _widen(low, high, *flattened(raw), len(raw))
    return np.where(low <= high, low, 0), np.where(low <= high, high, 0), gaps


@bare_kernel
def _widen(low: Any, high: Any, flat: Any, stride: int, n_rows: int) -> bool:
    """Widens the limits to take in every row, and says whether there are gaps."""
    gaps = False
    for first in range(0, n_rows, 4):
        for f in range(np.uint64(len(low))):
            least, most = low[f], high[f]
            for step in range(4):
                value = flat[np.uint64(min(first + step, n_rows - 1) * stride) + f]
                least, most = value if value < least else least, value if value > most else most
                gaps |= value != value
            low[f], high[f] = least, most
    return gaps


def _above(values: np.ndarray, low: np.ndarray) -> np.ndarray:
    """`values - low` for integers, exact even where a signed type would overflow."""
    return (values - low).view(f"u{low.itemsize}")


def read_numbers(raw: np.ndarray, limits: Limits | None = None) -> Numbers:
    low, high, gaps = limits or read_limits(raw)
    present = raw == raw if gaps else None
    if raw.dtype.kind in "iu" and raw.itemsize == 8:
        raw, low, high = (_above(part, low).astype(float) for part in (raw, low, high))
    low, high = low.astype(float), high.astype(float)
    exponent = np.frexp(np.maximum(-low, high))[1]
    if (np.abs(exponent) > 300).any():
        # Powers of two change no digit, and keep ranges, squares and sums within float64.
        raw, low, high = (np.ldexp(part, -exponent) for part in (raw, low, high))
    return Numbers(raw, low, 1 / np.where(high > low, high - low, np.inf), present)


def read_codes(raw: np.ndarray) -> Codes:
    low, high, gaps = read_limits(raw)
    present = raw == raw if gaps else None
    with np.errstate(over="ignore", invalid="ignore"):
        if raw.dtype.kind == "f":
            span = high - low
            codes, fits = _float_codes(raw, low)
        elif raw.itemsize == 1 and low.min() >= 0 and high.max() < 4:
            # SNPs are codes already, and a copy of them would cost more than packing them.
            codes, span, fits = raw.view(np.uint8), high, np.ones(len(high), bool)
        else:
            span = _above(high, low)
            codes, fits = _above(raw, low).astype(np.uint8, copy=False), span < 256
    levels = np.where(fits, span, 0).astype(np.int64) + 1
    for column in np.flatnonzero(~fits):
        labels, places = np.unique(raw[:, column], return_inverse=True)
        levels[column] = len(labels)
        codes = codes.astype(
            np.promote_types(codes.dtype, np.min_scalar_type(len(labels))), copy=False
        )
        codes[:, column] = places if present is None else places * present[:, column]
    return Codes(codes, levels, present)


def _float_codes(raw: np.ndarray, low: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's distance from `low` as a byte, and the columns where that loses nothing."""
    codes, lossy = np.empty(raw.shape, np.uint8), np.zeros(raw.shape[1], np.int32)
    _subtract(codes, lossy, *flattened(raw), low)
    return codes, lossy == 0


@bare_kernel
def _subtract(codes: Any, lossy: Any, flat: Any, stride: int, low: Any) -> None:
    for row in range(len(codes)):
        for f in range(np.uint64(len(low))):
            value = flat[np.uint64(row * stride) + f]
            value = value if value == value else low[f]
            code = np.int32(value - low[f] if value - low[f] < 255 else low[f] - low[f])
            codes[row, f] = code
            lossy[f] |= np.float32(code) + low[f] != value


def read_floats(table: Table, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Columns of either kind as float64 with NaN in the gaps, and their scales.

    For both kinds, `d = min(abs(a - b) * scale, 1)`.
    """
    raw = read_raw(table, columns)
    if not table.discrete[columns[0]]:
        numbers = read_numbers(raw)
        return numbers.values.astype(float), numbers.scale
    codes, _, present = read_codes(raw)
    values = codes.astype(float) if present is None else np.where(present, codes, np.nan)
    return values, np.ones(len(columns))
