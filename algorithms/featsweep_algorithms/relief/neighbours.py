"""Lists of neighbours, and the CPU kernels that draw them from a strip of distances."""

from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.simd import (
    absolute,
    as_bits,
    count_bits,
    load,
    lowest_bit,
    minimum,
    store,
    where,
    zeros,
)

#: A block is padded to a whole number of `LANES`; one that settles close calls, of `FEW_LANES`.
LANES, FEW_LANES = 32, 8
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


@bare_kernel
def moments(out: Any, strip: Any, lanes: Any) -> None:
    """Each lane's count, mean and sum of squared deviations, NaN left out. `out` comes as zeros.

    It takes two passes over 64 lines at a time, while they are in cache, and merges the results.
    """
    n_rows, n_lanes = strip.shape
    for start in range(0, n_rows, 64):
        lines = range(start, min(start + 64, n_rows))
        for lane in range(0, n_lanes, len(lanes)):
            count = sums = squares = zeros(np.float64, 1, lanes)
            for j in lines:
                d = load(strip, (j, lane), lanes)
                sums, count = where(d == d, sums + d, sums), where(d == d, count + 1, count)
            mean = where(count > 0, sums / count, 0)
            for j in lines:
                d = load(strip, (j, lane), lanes) - mean
                squares = where(d == d, squares + d * d, squares)
            before, old = load(out, (0, lane), lanes), load(out, (1, lane), lanes)
            step = where(count > 0, (mean - old) * (count / (before + count)), 0)
            squares += load(out, (2, lane), lanes) + step * (mean - old) * before
            store(out, (0, lane), before + count)
            store(out, (1, lane), old + step)
            store(out, (2, lane), squares)


@bare_kernel
def mark(
    marks: Any,
    margins: Any,
    strip: Any,
    lanes: Any,
    radii: Any,
    sign: float,
    y: Any,
    own_y: Any,
    reach: float,
) -> None:
    """Marks the distances below (`sign` -1) or above (1) each lane's radius.

    `marks[word, 0 for hits or 1 for misses, lane]` has a bit for each of 64 lines. `margins` are
    lowered to how close any distance comes to the radius.
    """
    n_rows, n_lanes = strip.shape
    for word in range(len(marks)):
        for lane in range(0, n_lanes, len(lanes)):
            radius, own = load(radii, (lane,), lanes) * sign, load(own_y, (lane,), lanes)
            margin = load(margins, (lane,), lanes)
            inside = hits = zeros(np.uint64, 1, lanes)
            for j in range(np.uint64(64 * word), np.uint64(min(64 * word + 64, n_rows))):
                past, bit = load(strip, (j, lane), lanes) * sign - radius, 1 << (j & 63)
                inside = where(past > 0, inside | bit, inside)
                hits = where(absolute(own - y[j]) < reach, hits | bit, hits)
                margin = minimum(absolute(past), margin)
            store(marks, (word, 0, lane), inside & hits)
            store(marks, (word, 1, lane), inside ^ (inside & hits))
            store(margins, (lane,), margin)


@bare_kernel(inline="always")
def _list_bits(rows: Any, start: int, bits: Any, first: int) -> int:
    """Writes the rows marked in `bits`, and up to 16 stray entries after them to spare branches."""
    end = start + count_bits(bits)
    for at in range(start, max(end, start + 1), 16):
        for step in range(16):
            rows[np.uint64(at + step)] = first + lowest_bit(bits)
            bits &= bits - np.uint64(1)
    return end


@bare_kernel
def list_marks(starts: Any, rows: Any, marks: Any) -> None:
    end = 0
    for place in range(len(starts) - 1):
        for word in range(len(marks)):
            end = _list_bits(rows, end, marks[word, place % 2, place // 2], 64 * word)
        starts[place + 1] = end


@bare_kernel
def bundle_marks(places: Any, rows: Any, fillers: Any, marks: Any, owners: Any) -> int:
    """Cuts marked lists into bundles of 8 rows, and returns how many those are.

    All lists pass through 128 rows, which fit the L1 cache, before any goes on to the next 128.
    """
    count = 0
    for word in range(0, len(marks), 2):
        for place in range(len(owners)):
            at = end = 8 * count
            for part in range(word, min(word + 2, len(marks))):
                end = _list_bits(rows, end, marks[part, place % 2, place // 2], 64 * part)
            for step in range(8):
                rows[np.uint64(end + step)] = owners[place]
            for step in range(16):
                places[np.uint64(count + step)], fillers[np.uint64(count + step)] = place, 0
            count += (end - at + 7) // 8
            if end > at:
                fillers[count - 1] = 8 * count - end
    return count


@bare_kernel
def lower_sides(least: Any, strip: Any, lanes: Any, y: Any, own_y: Any, reach: float) -> None:
    """Lowers `least[0]` to each lane's distances to hits, and `least[1]` to those to misses."""
    for j in range(len(strip)):
        for lane in range(0, strip.shape[1], len(lanes)):
            d = load(strip, (j, lane), lanes)
            hit = absolute(load(own_y, (lane,), lanes) - y[j]) < reach
            store(least, (0, lane), minimum(where(hit, d, np.inf), load(least, (0, lane), lanes)))
            store(least, (1, lane), minimum(where(hit, np.inf, d), load(least, (1, lane), lanes)))


@bare_kernel
def lower_minima(minima: Any, strip: Any, slots: Any) -> None:
    """Lowers `minima[slots[j]]` to line j of the strip, lane by lane."""
    for j in range(strip.shape[0]):
        for lane in range(0, strip.shape[1], LANES):
            d, least = load(strip, (j, lane), LANES), load(minima, (slots[j], lane), LANES)
            store(minima, (slots[j], lane), minimum(d, least))


@bare_kernel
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


@bare_kernel(inline="always")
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


@bare_kernel
def keep_nearest(
    starts: Any, rows: Any, weights: Any, distances: Any, heap: Any, slack: float
) -> None:
    """Cuts each list to its `len(heap)` nearest, in place. Rows tied for last places share them.

    A distance within `slack` of the last place counts as tied.
    """
    k, kept, stop = len(heap), 0, 0
    for place in range(len(starts) - 1):
        start, stop = stop, starts[place + 1]
        low = high = np.inf
        if stop - start > k:
            last = _kth_smallest(distances, start, stop, heap)
            low, high = last - abs(last) * TIE - slack, last + abs(last) * TIE + slack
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
