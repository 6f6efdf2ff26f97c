"""Counts coded features against one other variable, the pivot, and turns counts into bits.

Every entropy is a sum of `k log2 k` over counts k. Those terms are looked up as fixed-point
integers, so a sum does not depend on its order, and equal tables tie exactly.
"""

from typing import NamedTuple

import numpy as np

from featsweep_algorithms.core.indexing import bounds_of
from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.simd import count_bits
from featsweep_algorithms.filters.codes import NARROW


class Pivot(NamedTuple):
    """The rows that have code c are `rows[bounds[c]:bounds[c + 1]]`."""

    rows: np.ndarray
    bounds: np.ndarray


class Bitsets(NamedTuple):
    """Feature f has a bit for each row in `words[bounds[f] + code]`."""

    words: np.ndarray
    bounds: np.ndarray


def as_pivot(codes: np.ndarray) -> Pivot:
    bounds = np.cumsum(np.bincount(codes + 1))
    # NumPy sorts types of up to 16 bits by counting.
    return Pivot(
        np.argsort(codes.astype(np.min_scalar_type(-len(bounds))), kind="stable").astype(np.uint32),
        bounds,
    )


def as_bitsets(codes: np.ndarray) -> Bitsets:
    bounds = bounds_of(codes.max(axis=1) + 1)
    words = np.zeros((bounds[-1], -(-codes.shape[1] // 64)), np.uint64)
    _set_bits(codes, bounds, words)
    return Bitsets(words, bounds)


def entropy_terms(n_rows: int) -> np.ndarray:
    """`k log2 k` for k up to `n_rows`, in the finest unit that cannot overflow."""
    counts = np.arange(n_rows + 1)
    terms = counts * np.log2(np.maximum(counts, 1))
    return np.round(terms * 2.0 ** (60 - np.ceil(np.log2(terms[-1])))).astype(np.int64)


def count_rows(codes: np.ndarray, pivot: Pivot, terms: np.ndarray) -> np.ndarray:
    """The sums that `information` takes, at one step a cell for any number of codes."""
    sums = np.empty((len(codes), 4), np.int64)
    # Slot 0 takes the missing values, which spares the inner loop a branch.
    cells, totals = np.zeros((2, max(codes.shape[1], NARROW) + 1), np.int64)
    _count_rows(codes, codes.max(axis=1) + 1, *pivot, terms, sums, cells, totals)
    return sums


def count_bitsets(features: Bitsets, pivot: Bitsets, terms: np.ndarray) -> np.ndarray:
    """The same sums, at one step for each pair of codes and 64 rows."""
    sums = np.empty((len(features.bounds) - 1, 4), np.int64)
    _count_bitsets(*features, pivot.words, np.zeros(len(pivot.words), np.int64), terms, sums)
    return sums


def information(sums: np.ndarray, terms: np.ndarray, measure: str = "gain") -> np.ndarray:
    """`measure` on the rows that have both values, times their share of all rows.

    Each row of `sums` has the number of those rows, and then the terms summed over the feature's
    codes, over the pivot's codes, and over the pairs.
    """
    known, of_feature, of_pivot, of_pairs = sums.T
    feature_entropy, pivot_entropy = terms[known] - of_feature, terms[known] - of_pivot
    gain = pivot_entropy - (of_feature - of_pairs)
    # The terms' own rounding leaves a trace where the variables are exactly independent.
    gain = np.where(gain > terms[known] >> 48, gain, 0)
    n_rows = len(terms) - 1
    if measure == "gain":
        return gain / (terms[2] / 2 * n_rows)
    scale = feature_entropy if measure == "gain_ratio" else (feature_entropy + pivot_entropy) / 2
    return gain / np.maximum(scale, 1) * (known / n_rows)


@bare_kernel
def _count_rows(
    codes: np.ndarray,
    n_codes: np.ndarray,
    rows: np.ndarray,
    bounds: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
    cells: np.ndarray,
    totals: np.ndarray,
) -> None:
    for feature in range(len(codes)):
        column, slots = codes[feature], n_codes[feature] + 1
        known = of_feature = of_pivot = of_pairs = 0
        for level in range(len(bounds) - 1):
            group = rows[bounds[level] : bounds[level + 1]]
            for row in group:
                cells[np.uint32(column[row] + 1)] += 1
            known += len(group) - cells[0]
            of_pivot += terms[len(group) - cells[0]]
            cells[0] = 0
            # Visit whichever are fewer, the codes or the group's rows: ids have very many codes.
            for place in range(min(slots, len(group))):
                slot = place if slots <= len(group) else column[group[place]] + 1
                of_pairs += terms[cells[slot]]
                totals[slot] += cells[slot]
                cells[slot] = 0
        for slot in range(slots):
            of_feature += terms[totals[slot]]
            totals[slot] = 0
        sums[feature, 0], sums[feature, 1] = known, of_feature
        sums[feature, 2], sums[feature, 3] = of_pivot, of_pairs


@bare_kernel
def _set_bits(codes: np.ndarray, bounds: np.ndarray, words: np.ndarray) -> None:
    for feature in range(len(codes)):
        column, first = codes[feature], bounds[feature]
        for row in range(len(column)):
            if column[row] >= 0:
                words[first + column[row], row >> 6] |= np.uint64(1) << np.uint64(row & 63)


@bare_kernel
def _count_bitsets(
    words: np.ndarray,
    bounds: np.ndarray,
    pivot: np.ndarray,
    totals: np.ndarray,
    terms: np.ndarray,
    sums: np.ndarray,
) -> None:
    for feature in range(len(bounds) - 1):
        known = of_feature = of_pivot = of_pairs = 0
        for code in range(bounds[feature], bounds[feature + 1]):
            size = 0
            for level in range(len(pivot)):
                cell = 0
                for word in range(words.shape[1]):
                    cell += count_bits(words[np.uint64(code), word] & pivot[level, word])
                of_pairs += terms[cell]
                totals[level] += cell
                size += cell
            of_feature += terms[size]
            known += size
        for level in range(len(pivot)):
            of_pivot += terms[totals[level]]
            totals[level] = 0
        sums[feature, 0], sums[feature, 1] = known, of_feature
        sums[feature, 2], sums[feature, 3] = of_pivot, of_pairs
