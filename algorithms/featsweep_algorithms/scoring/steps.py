"""The nearest-neighbour kernel for the candidates of one sequential step.

They differ from their base by one column, so the same few training rows are near for all of them.
Those rows are shortlisted for each test row, and then each lane of a vector is one candidate.
"""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.simd import as_bits, load, lowest_bit, store, zeros
from featsweep_algorithms.scoring.keys import (
    BASE,
    CHUNK,
    KEYS,
    LANES,
    LISTS,
    OWN,
    advance,
    fill,
    first_limit,
    key_of,
    ordered,
    report,
    share,
    sift,
    step,
    widened,
)

#: A list's limit is tightened after this many rows.
_STRIDE = 32


@step
def _base_and_peak(
    work: Any, start: int, count: int, tile: Any, train: Any, base: Any, squared: bool
) -> None:
    """A chunk's base distances, and the most that one column adds to each."""
    fill(work, np.intp(BASE), 2 * CHUNK, 0.0)
    for at in range(0, len(base) - 2, 3):
        c0, c1, c2 = base[at], base[at + 1], base[at + 2]
        x0, x1, x2 = train[c0, start:], train[c1, start:], train[c2, start:]
        t0, t1, t2 = (
            load(tile, (c0, 0), LANES),
            load(tile, (c1, 0), LANES),
            load(tile, (c2, 0), LANES),
        )
        for j in range(count):
            s0, s1, s2 = (
                share(t0, x0[j], squared),
                share(t1, x1[j], squared),
                share(t2, x2[j], squared),
            )
            store(work, (BASE + j, 0), load(work, (BASE + j, 0), LANES) + s0 + s1 + s2)
            peak = ordered(ordered(s0, s1)[1], ordered(s2, load(work, (OWN + j, 0), LANES))[1])[1]
            store(work, (OWN + j, 0), peak)
    for at in range(len(base) // 3 * 3, len(base)):
        values, test = train[base[at], start:], load(tile, (base[at], 0), LANES)
        for j in range(count):
            more = share(test, values[j], squared)
            store(work, (BASE + j, 0), load(work, (BASE + j, 0), LANES) + more)
            store(work, (OWN + j, 0), ordered(more, load(work, (OWN + j, 0), LANES))[1])


@step
def _shortlist(work: Any, count: int, reach: Any, removing: bool, numbers: Any) -> None:
    """Lists, for each lane, the chunk's rows that some candidate could bring within `reach`.

    A lane's list is its row of `numbers`, whose last entry is its length.
    """
    for lane in range(LANES):
        numbers[lane, CHUNK] = 0
    for j in range(count):
        least = load(work, (BASE + j, 0), LANES)
        if removing:
            least = least - load(work, (OWN + j, 0), LANES)
        near = as_bits(least <= reach)
        while near:
            lane = lowest_bit(near)
            near &= near - 1
            numbers[lane, numbers[lane, CHUNK]] = j
            numbers[lane, CHUNK] += 1


@bare_kernel
def find_step(
    train: Any,
    tiles: Any,
    base: Any,
    margins: Any,
    squared: bool,
    depth: int,
    mask: int,
    work: Any,
    bits: Any,
    numbers: Any,
    rule: Any,
    out: Any,
    train_changed: Any,
    test_changed: Any,
    sign: float,
    margin: float,
) -> None:
    """`train_changed` and `test_changed` are rows by candidates, padded to whole vectors."""
    (n_subsets, n_test, k), n_groups = out[0].shape, train_changed.shape[1] // LANES
    # The last slot holds each test row's furthest k-th distance over the candidates.
    shared, lists, reach = np.intp(BASE), np.intp(LISTS), len(work) - 1
    for first in range(0, n_test, LANES):
        tile, n_lanes = tiles[first // LANES], min(LANES, n_test - first)
        fill(work, lists, len(work) - LISTS, np.inf)
        for start in range(0, train.shape[1], CHUNK):
            size = min(CHUNK, train.shape[1] - start)
            if sign < 0:
                _base_and_peak(work, start, size, tile, train, base, squared)
                if start == 0:
                    # A removal brings every row nearer, so the base's k-th distance bounds all.
                    store(work, (reach, 0), first_limit(work, shared, size, lists, k))
            else:
                for j in range(size):
                    numbers[0, j] = start + j
                fill(work, shared, size, 0.0)
                advance(work, shared, shared, numbers[0, :size], tile, train, base, 1.0, squared)
            outermost = widened(load(work, (reach, 0), LANES), margin, mask, 4.0)
            _shortlist(work, size, outermost, sign < 0, numbers)
            for lane in range(n_lanes):
                rows = numbers[lane, : numbers[lane, CHUNK]]
                if len(rows) == 0:
                    continue
                furthest = zeros(np.float64, 1, LANES)
                for group in range(n_groups):
                    best = LISTS + (lane * n_groups + group) * depth
                    test = load(test_changed, (first + lane, group * LANES), LANES)
                    bound = zeros(np.float64, 1, LANES) + work[reach, lane]
                    limit, _ = ordered(load(work, (best + k - 1, 0), LANES), bound)
                    for at in range(0, len(rows), _STRIDE):
                        part, hits = rows[at : at + _STRIDE], 0
                        loose = widened(limit, margin, mask, 3.0)
                        for place in range(len(part)):
                            values = load(
                                train_changed, (start + part[place], group * LANES), LANES
                            )
                            distance = work[np.uintp(BASE + part[place]), lane] + sign * share(
                                test, values, squared
                            )
                            store(work, (OWN + place, 0), distance)
                            hits |= int(as_bits(distance <= loose) != 0) << place
                        if hits:
                            sift(work, best, depth, _keys_of(work, hits, start, part, mask))
                            limit, _ = ordered(limit, load(work, (best + k - 1, 0), LANES))
                    _, furthest = ordered(furthest, limit)
                work[reach, lane] = _largest(work, furthest)
        for lane in range(n_lanes):
            for subset in range(n_subsets):
                best = LISTS + (lane * n_groups + subset // LANES) * depth
                keys = work[best : best + depth, subset % LANES]
                tags = bits[best : best + depth, subset % LANES]
                report(keys, tags, mask, margins[subset], rule, out, subset, first + lane)


@step
def _keys_of(work: Any, hits: int, start: int, rows: Any, mask: int) -> int:
    """Makes keys of the distances whose bits are set in `hits`, and counts them."""
    count = 0
    while hits:
        place = lowest_bit(hits)
        hits &= hits - 1
        distance = load(work, (OWN + place, 0), LANES)
        store(work, (KEYS + count, 0), key_of(distance, start + rows[place], mask))
        count += 1
    return count


@step
def _largest(work: Any, vector: Any) -> float:
    store(work, (KEYS, 0), vector)
    largest = 0.0
    for lane in range(LANES):
        largest = max(largest, work[KEYS, lane])
    return largest
