"""Accumulation on the CPU where all rows are neighbours, each with a weight of its own.

Lists would be as long as the table, so the kernels sweep it as those of `distances` do: a lane for
each row of the block, and no sum across lanes.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.indexing import as_index
from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.simd import (
    ROWS,
    WIDE,
    absolute,
    cast,
    load,
    load_column,
    load_tile,
    store,
    store_tile,
    where,
    zeros,
)
from featsweep_algorithms.relief.scratch import Scratch
from featsweep_algorithms.relief.slabs import PANEL, WORDS, Slab, Slabs

#: A tile of sums and one of the block's own values must fit the registers together.
_LANES = (0,) * (16 if WIDE else 8)
#: Lines whose weights stay in cache while all columns pass.
_LINES = 128
_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)


class Weighted(NamedTuple):
    """The `marks` of all hits and misses, and a matrix of their weights."""

    marks: np.ndarray
    weights: np.ndarray


def weighted_means(
    slabs: Slabs, scratch: Scratch, own: np.ndarray, squared: bool, near: Weighted, shares: Any
) -> np.ndarray:
    """As `Cpu.means`."""
    shares = shares.reshape(-1, 2).T

    def scaled(name: str, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        out, totals = scratch.empty(name, near.weights.shape, float), np.zeros(shares.shape)
        _scale_sides(out, totals, *near, np.ascontiguousarray(factors), _LANES)
        return out, totals

    only_hits = np.repeat([[1.0], [0.0]], len(own), axis=1)
    hits, totals = scaled("hits", only_hits)
    result = np.empty((2, slabs.table.n_features))
    result[1] = shares[totals > 0].sum()
    # Without gaps all features divide by the same totals, so one sweep serves hits and misses.
    n_complete = slabs.n_complete("exact")
    both = scaled("both", shares / np.where(totals > 0, totals, 1))[0] if n_complete else hits
    misses = scaled("misses", 1 - only_hits)[0] if n_complete < result.shape[1] else hits
    for slab in slabs.each("exact"):
        sums, columns = _sums_over(slab, scratch, own, squared), as_index(slab.columns)
        if slab.present is None:
            result[0, columns] = sums(both, False).sum(axis=1)
            continue
        result[:, columns] = 0
        for weights, share in zip((hits, misses), shares, strict=True):
            counts = sums(weights, True)
            result[1, columns] += ((counts > 0) * share).sum(axis=1)
            ratios = sums(weights, False) / np.where(counts > 0, counts, 1)
            result[0, columns] += (ratios * share).sum(axis=1)
    return result


def _sums_over(
    slab: Slab, scratch: Scratch, own: np.ndarray, squared: bool
) -> Callable[[np.ndarray, bool], np.ndarray]:
    """A function that gives, by column and lane, the weighted sums of d, or else of presence."""
    width, gaps = len(slab.columns), slab.present is not None or None
    present = (gaps and scratch.across("present", slab.present, own, _LANES), slab.present)
    is_bits = slab.form == "bits"
    values = (scratch.across("own", slab.data, own, _LANES, None if is_bits else float), slab.data)

    def sums(weights: np.ndarray, counting: bool) -> np.ndarray:
        out = np.zeros((width + -width % ROWS, len(own)))
        if counting or is_bits:
            planes, depth = (present, ()) if counting else (values, slab.depth)
            _add_bits(out, weights, _LANES, *planes, *present, depth, _BITS)
            return out[:width]
        _add_numeric(out, weights, _LANES, *values, squared or None, gaps)
        return out[:width] * slab.scales[:, None] ** (1 + squared)

    return sums


@bare_kernel
def _scale_sides(out: Any, totals: Any, marks: Any, weights: Any, factors: Any, lanes: Any) -> None:
    """Scales the weights of hits and of misses by `factors`. `totals` gain them unscaled."""
    for j in range(len(weights)):
        for lane in range(0, weights.shape[1], len(lanes)):
            weight, scaled = load(weights, (j, lane), lanes), zeros(np.float64, 1, lanes)
            for side in range(2):
                marked = (load(marks, (j >> 6, side, lane), lanes) & (1 << (j & 63))) > 0
                part = where(marked, weight, 0)
                store(totals, (side, lane), load(totals, (side, lane), lanes) + part)
                scaled += part * load(factors, (side, lane), lanes)
            store(out, (j, lane), scaled)


@bare_kernel
def _add_numeric(
    out: Any, weights: Any, lanes: Any, own: Any, values: Any, squared: Any, gaps: Any
) -> None:
    n_rows, n_lanes = weights.shape
    for start in range(0, n_rows, _LINES):
        for tile in range(len(own)):
            lane = tile * len(lanes)
            for column in range(0, len(out), ROWS):
                panel, f = column // PANEL, column % PANEL
                mine = load_tile(own, (tile, panel, f, 0), len(lanes), lanes)
                sums = load_tile(out, (column, lane), n_lanes, lanes)
                for j in range(start, min(start + _LINES, n_rows)):
                    d = mine - cast(load_column(values, (panel, j, f), 1, lanes), np.float64)
                    d = absolute(d) if squared is None else d * d
                    if gaps is not None:
                        d = where(d > 0, d, 0)
                    sums += d * load(weights, (j, lane), lanes)
                store_tile(out, (column, lane), n_lanes, sums)


@bare_kernel
def _add_bits(
    out: Any,
    weights: Any,
    lanes: Any,
    own: Any,
    planes: Any,
    own_present: Any,
    present: Any,
    depth: Any,
    single_bits: Any,
) -> None:
    """Adds a pair's weight in each column that `distances.add_bits` would count."""
    n_rows, n_lanes = weights.shape
    for start in range(0, n_rows, _LINES):
        for tile in range(len(own)):
            lane = tile * len(lanes)
            for column in range(0, len(out), ROWS):
                panel, w = column // (64 * WORDS), column // 64 % WORDS
                probes = load_column(single_bits, (column % 64,), 1, lanes)
                sums = load_tile(out, (column, lane), n_lanes, lanes)
                for j in range(start, min(start + _LINES, n_rows)):
                    bits = zeros(np.uint64, 1, lanes) - (0 if len(depth) else 1)
                    for plane in range(len(depth)):
                        other = planes[np.uint64(panel), np.uint64(j), plane, np.uint64(w)]
                        bits |= load(own, (tile, panel, plane, w, 0), lanes) ^ other
                    if present is not None:
                        bits &= load(own_present, (tile, panel, 0, w, 0), lanes)
                        bits &= present[np.uint64(panel), np.uint64(j), 0, np.uint64(w)]
                    sums = where((bits & probes) > 0, sums + load(weights, (j, lane), lanes), sums)
                store_tile(out, (column, lane), n_lanes, sums)
