"""Turns columns into small whole numbers that can be counted.

Each function takes float64 `values` with one row per feature, and returns int32 codes of the same
shape. A missing value has the code -1.
"""

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel

#: Whole numbers within this span are coded by subtraction, with no sort.
NARROW = 64


def sorted_rows(values: np.ndarray) -> np.ndarray:
    """The order of each feature's values, with the missing ones last."""
    # NumPy's vectorised sort does not take NaN, and a table never holds infinity.
    return np.argsort(np.fmin(values, np.inf), axis=1)


def level_codes(values: np.ndarray) -> np.ndarray:
    """Different values get different codes. Some codes may be unused."""
    codes = np.empty(values.shape, np.int32)
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    _subtract(values, lowest, narrow := highest - lowest < NARROW, codes)
    if (wide := ~narrow).any():
        codes[wide] = quantile_codes(values[wide], 0)
    return codes


def quantile_codes(values: np.ndarray, bins: int) -> np.ndarray:
    """Bins of equal count; equal values share the bin of their middle rank. 0 bins: one a value."""
    codes = np.full(values.shape, -1, np.int32)
    _rank(values, sorted_rows(values), int(bins), codes)
    return codes


@bare_kernel
def _subtract(
    values: np.ndarray, lowest: np.ndarray, narrow: np.ndarray, codes: np.ndarray
) -> None:
    """Codes the `narrow` features, and leaves that mark on those of whole numbers."""
    for feature in range(len(values)):
        if narrow[feature]:
            column, coded, low, fractions = values[feature], codes[feature], lowest[feature], 0
            for row in range(len(column)):
                known = column[row] == column[row]
                code = np.int32(column[row] - low if known else -1.0)
                fractions += known & (low + code != column[row])
                coded[row] = code
            narrow[feature] = fractions == 0


@bare_kernel
def _rank(values: np.ndarray, order: np.ndarray, bins: int, codes: np.ndarray) -> None:
    for feature in range(len(values)):
        column, rows = values[feature], order[feature]
        known = len(rows)
        while known and np.isnan(column[rows[known - 1]]):
            known -= 1
        start, code, last_bin = 0, -1, -1
        for stop in range(1, known + 1):
            if stop == known or column[rows[stop]] != column[rows[start]]:
                this_bin = (start + stop) * bins // (2 * known) if bins else start
                code += this_bin != last_bin
                for place in range(start, stop):
                    codes[feature, rows[place]] = code
                start, last_bin = stop, this_bin
