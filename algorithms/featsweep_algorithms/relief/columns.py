"""Reads a run of columns of one kind, of any type and layout, into numbers or codes."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from featsweep_algorithms.core.table import Table

_CELLS_IN_CACHE = 1 << 17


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
    """Some `columns`, in rising order, as a dense array; a view, where that can be."""
    if sparse.issparse(table.values):
        return table.remember("by column", table.values.tocsc)[:, columns].toarray(order="C")
    if columns[-1] - columns[0] == len(columns) - 1:
        return table.values[:, columns[0] : columns[-1] + 1]
    return (
        table.values.take(columns, axis=1)
        if table.values.flags.c_contiguous
        else table.values[:, columns]
    )


def _limits(raw: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Each column's lowest and highest value (0 if it has none), and where values are present."""
    low = raw.min(axis=0)
    if not np.isnan(low).any():
        return low, raw.max(axis=0), None
    return np.nan_to_num(np.fmin.reduce(raw)), np.nan_to_num(np.fmax.reduce(raw)), raw == raw


def _above(values: np.ndarray, low: np.ndarray) -> np.ndarray:
    """`values - low` for integers, exact even where a signed type would overflow."""
    return (values - low).view(f"u{low.itemsize}")


def read_numbers(raw: np.ndarray) -> Numbers:
    low, high, present = _limits(raw)
    if raw.dtype.kind in "iu" and raw.itemsize == 8:
        raw, low, high = (_above(part, low).astype(float) for part in (raw, low, high))
    low, high = low.astype(float), high.astype(float)
    exponent = np.frexp(np.maximum(-low, high))[1]
    if (np.abs(exponent) > 300).any():
        # Powers of two change no digit, and keep ranges, squares and sums within float64.
        raw, low, high = (np.ldexp(part, -exponent) for part in (raw, low, high))
    return Numbers(raw, low, 1 / np.where(high > low, high - low, np.inf), present)


def read_codes(raw: np.ndarray) -> Codes:
    low, high, present = _limits(raw)
    with np.errstate(over="ignore", invalid="ignore"):
        if raw.dtype.kind == "f":
            span = high - low
            codes, fits = _float_codes(raw, low)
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
    codes, lossy = np.empty(raw.shape, np.uint8), np.zeros(raw.shape[1], bool)
    step = max(1, _CELLS_IN_CACHE // raw.shape[1])
    for start in range(0, len(raw), step):
        filled, part = (
            np.fmax(raw[start : start + step], low, order="C"),
            codes[start : start + step],
        )
        np.subtract(filled, low, out=part, casting="unsafe")
        lossy |= (part + low != filled).any(axis=0)
    return codes, ~lossy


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
