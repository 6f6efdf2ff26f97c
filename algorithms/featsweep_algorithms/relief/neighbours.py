"""Lists of neighbours, and the CPU kernels that draw them from a strip of distances."""

from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.jit import kernel
from featsweep_algorithms.relief.simd import (
    absolute,
    as_bits,
    load,
    lowest_bit,
    store,
    where,
    zeros,
)

#: A block of rows is a whole number of these.
LANES = 32
#: Distances that differ by no more than this share of their size are equal.
TIE = 1e-12


class Lists(NamedTuple):
    """The same number of lists for each row of a block, one row's after another's.

    List l is `rows[starts[l]:starts[l + 1]]`, in rising order. Its `weights` (None: all 1) sum to
    `totals[l]`.
    """

    starts: np.ndarray
    rows: np.ndarray
    weights: np.ndarray | None
    totals: np.ndarray


class Deal(NamedTuple):
    """The table's rows in `groups`. Each `large` group is dealt out in turn to `width` slots.

    `slots` gives each row's slot. The last one, `n_slots - 1`, takes the groups that are not large.
    """

    groups: np.ndarray
    large: np.ndarray
    width: int
    slots: np.ndarray
    n_slots: int


def deal_out(groups: np.ndarray, k: int) -> Deal:
    """Four slots for each neighbour: few of the k nearest will then meet in one."""
    sizes, width = np.bincount(groups), 4 * k
    large = sizes > k
    turns = np.empty(len(groups), np.int64)
    turns[np.argsort(groups, kind="stable")] = np.arange(len(groups)) % width
    last = width * int(large.sum())
    slots = np.where(large[groups], width * (large.cumsum() - 1)[groups] + turns, last)
    return Deal(groups, large, width, slots, last + 1)


@kernel
def moments(out: Any, strip: Any) -> None:
    """The count, mean and variance of each lane, NaN left out."""
    n_rows, n_lanes = strip.shape
    for lane in range(0, n_lanes, LANES):
        count = sums = squares = zeros(np.float64, 1, LANES)
        for j in range(n_rows):
            d = load(strip, (j, lane), LANES)
            sums = where(d == d, sums + d, sums)
            count = where(d == d, count + 1, count)
        mean = sums / count
        for j in range(n_rows):
            d = load(strip, (j, lane), LANES) - mean
            squares = where(d == d, squares + d * d, squares)
        store(out, (0, lane), count)
        store(out, (1, lane), mean)
        store(out, (2, lane), squares / count)


@kernel
def mark_between(
    marks: Any, strip: Any, low: Any, high: Any, y: Any, own_y: Any, reach: float
) -> None:
    """Sets a bit of `marks[word, 0 for a hit or 1 for a miss, lane]` for each distance in range."""
    n_rows, n_lanes = strip.shape
    for word in range(marks.shape[0]):
        for lane in range(0, n_lanes, 16):
            above, below = load(low, (lane,), 16), load(high, (lane,), 16)
            own = load(own_y, (lane,), 16)
            inside = hits = zeros(np.uint64, 1, 16)
            for j in range(64 * word, min(64 * word + 64, n_rows)):
                d, bit = load(strip, (j, lane), 16), 1 << (j & 63)
                inside = where((d > above) & (d < below), inside | bit, inside)
                hits = where(absolute(own - y[j]) < reach, hits | bit, hits)
            store(marks, (word, 0, lane), inside & hits)
            store(marks, (word, 1, lane), inside ^ (inside & hits))


@kernel
def list_marks(starts: Any, rows: Any, marks: Any) -> None:
    n_words, _, n_lanes = marks.shape
    count = 0
    for lane in range(n_lanes):
        for side in range(2):
            for word in range(n_words):
                bits = marks[word, side, lane]
                while bits:
                    rows[np.uint64(count)] = 64 * word + lowest_bit(bits)
                    bits &= bits - np.uint64(1)
                    count += 1
            starts[2 * lane + side + 1] = count


@kernel
def read_weights(weights: Any, totals: Any, starts: Any, rows: Any, matrix: Any) -> None:
    """For lists of hits and misses, looks up each entry's weight and sums each list's."""
    for place in range(len(totals)):
        total = 0.0
        for e in range(starts[place], starts[place + 1]):
            weights[e] = matrix[rows[e], place // 2]
            total += weights[e]
        totals[place] = total


@kernel
def lower_minima(minima: Any, strip: Any, slots: Any) -> None:
    """Lowers `minima[slots[j]]` to line j of the strip, lane by lane."""
    for j in range(strip.shape[0]):
        for lane in range(0, strip.shape[1], LANES):
            d, least = load(strip, (j, lane), LANES), load(minima, (slots[j], lane), LANES)
            store(minima, (slots[j], lane), where(d < least, d, least))


@kernel
def list_within(starts: Any, rows: Any, found: Any, strip: Any, groups: Any, bounds: Any) -> None:
    """For each lane and group, lists the group's rows with a distance of `bounds[group]` or less.

    `starts` comes as zeros, with one place to spare at its end. `found` is scratch space.
    """
    n_groups, n_lanes = bounds.shape
    count = 0
    for j in range(strip.shape[0]):
        for lane in range(0, n_lanes, LANES):
            bits = as_bits(load(strip, (j, lane), LANES) <= load(bounds, (groups[j], lane), LANES))
            while bits:
                place = (lane + lowest_bit(bits)) * n_groups + groups[j]
                found[count, 0], found[count, 1] = place, j
                starts[place + 2] += 1
                bits &= bits - 1
                count += 1
    for place in range(2, len(starts)):
        starts[place] += starts[place - 1]
    for e in range(count):
        place = found[e, 0] + 1
        rows[starts[place]] = found[e, 1]
        starts[place] += 1


@kernel(inline="always")
def _kth_smallest(values: Any, start: int, stop: int, heap: Any) -> float:
    """`heap` has k places. It holds the smallest values so far, the largest of them on top."""
    for at in range(len(heap)):
        heap[at] = np.inf
    for e in range(start, stop):
        if values[e] < heap[0]:
            at, child = 0, 1
            while child < len(heap):
                if child + 1 < len(heap) and heap[child + 1] > heap[child]:
                    child += 1
                if heap[child] <= values[e]:
                    break
                heap[at] = heap[child]
                at, child = child, 2 * child + 1
            heap[at] = values[e]
    return heap[0]


@kernel
def keep_nearest(starts: Any, rows: Any, weights: Any, distances: Any, heap: Any) -> None:
    """Cuts each list to its `len(heap)` nearest, in place. Rows tied for last places share them."""
    k, kept, stop = len(heap), 0, 0
    for place in range(len(starts) - 1):
        start, stop = stop, starts[place + 1]
        low = high = np.inf
        if stop - start > k:
            last = _kth_smallest(distances, start, stop, heap)
            low, high = last * (1 - TIE), last * (1 + TIE)
        inside = tied = 0
        for e in range(start, stop):
            inside += distances[e] < low
            tied += low <= distances[e] <= high
        for e in range(start, stop):
            if distances[e] <= high:
                rows[kept] = rows[e]
                weights[kept] = 1.0 if distances[e] < low else (k - inside) / tied
                kept += 1
        starts[place + 1] = kept
