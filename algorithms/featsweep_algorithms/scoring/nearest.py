"""Kernels that find each test row's nearest training rows, for a block of subsets.

Both work out a base's distances for a tile of eight test rows, a chunk of training rows at a time.
`_find_any` keeps a test row in each lane. `_find_step` serves the candidates of one sequential
step: it keeps a candidate in each lane, as they have nearly the same few rows to look at.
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
    fill,
    first_limit,
    key_of,
    ordered,
    report,
    share,
    sift,
    step,
    workspace,
)
from featsweep_algorithms.scoring.subsets import Subsets


class Finder:
    """Rows are interchangeable in a tie if their `kinds` are equal. Ties are followed for at least
    `spare` rows past the k-th.
    """

    def __init__(
        self,
        train: np.ndarray,
        test: np.ndarray,
        kinds: np.ndarray,
        k: int,
        spare: int,
        squared: bool,
    ) -> None:
        self.train, self.test, self.kinds, self.k, self.squared = train, test, kinds, k, squared
        self.by_column = np.ascontiguousarray(train.T)
        n_tiles = -(-len(test) // LANES)
        padded = test.take(np.arange(n_tiles * LANES), axis=0, mode="clip")
        self.tiles = padded.reshape(n_tiles, LANES, -1).swapaxes(1, 2).copy()
        self.depth, self.mask = (k + spare + 3) // 4 * 4, (1 << len(train).bit_length()) - 1

    def find(
        self, subsets: Subsets, margins: np.ndarray, n_rivals: int, measured: bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """By subset and test row: the k nearest rows, their distances if `measured`, and doubt.

        There is doubt if rows within `margins` of the last place could change the majority among
        `n_rivals` classes or, if that is 0, the neighbours' kinds.
        """
        shape = (len(subsets), len(self.test), self.k)
        out = (
            np.empty(shape, np.uint32),
            np.empty(shape if measured else (0, 0, 0)),
            np.zeros(shape[:2], bool),
        )
        signs = np.sign(subsets.sizes - len(subsets.base)).astype(float)
        work = workspace(len(subsets) + LANES, self.depth)
        common = (
            self.by_column,
            self.tiles,
            subsets.base,
            margins,
            self.squared,
            self.depth,
            self.mask,
            work,
            work.view(np.int64),
            np.empty((LANES, CHUNK + 1), np.uint32),
            (self.kinds, np.empty((2, n_rivals), np.int64)),
            out,
        )
        is_step = len(subsets.changes) == len(subsets) == abs(signs.sum())
        # Additions rule rows out only once many have been seen, and only if there is a base.
        pays = len(subsets.base) > 0 and len(self.train) > (CHUNK if signs[0] < 0 else 4 * CHUNK)
        if is_step and pays and len(subsets) > LANES // 2:
            columns = subsets.changes.take(
                np.arange(-(-len(subsets) // LANES) * LANES), mode="clip"
            )
            changed = self.train.take(columns, axis=1), self.test.take(columns, axis=1)
            _find_step(*common, *changed, signs[0], margins.max())
        else:
            _find_any(*common, subsets.changes, subsets.bounds, signs)
        return out


@step
def _advance(
    work: Any,
    source: int,
    target: int,
    rows: Any,
    tile: Any,
    train: Any,
    columns: Any,
    sign: float,
    squared: bool,
) -> None:
    """Moves the distances of `rows` from `source` to `target`, adding or removing `columns`."""
    whole = len(columns) // 4 * 4
    for at in range(0, whole, 4):
        c0, c1, c2, c3 = columns[at], columns[at + 1], columns[at + 2], columns[at + 3]
        x0, x1, x2, x3 = train[c0], train[c1], train[c2], train[c3]
        t0, t1 = load(tile, (c0, 0), LANES), load(tile, (c1, 0), LANES)
        t2, t3 = load(tile, (c2, 0), LANES), load(tile, (c3, 0), LANES)
        for j in range(len(rows)):
            row = rows[j]
            more = share(t0, x0[row], squared) + share(t1, x1[row], squared)
            more = more + share(t2, x2[row], squared) + share(t3, x3[row], squared)
            store(work, (target + j, 0), load(work, (source + j, 0), LANES) + sign * more)
        source = target
    for at in range(whole, len(columns)):
        values, test = train[columns[at]], load(tile, (columns[at], 0), LANES)
        for j in range(len(rows)):
            more = share(test, values[rows[j]], squared)
            store(work, (target + j, 0), load(work, (source + j, 0), LANES) + sign * more)
        source = target


@bare_kernel
def _find_any(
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
    changes: Any,
    bounds: Any,
    signs: Any,
) -> None:
    (n_subsets, n_test, k), shared = out[0].shape, np.intp(BASE)
    for first in range(0, n_test, LANES):
        tile = tiles[first // LANES]
        fill(work, np.intp(LISTS), n_subsets * depth, np.inf)
        for start in range(0, train.shape[1], CHUNK):
            rows, picked = numbers[0, : min(CHUNK, train.shape[1] - start)], numbers[1]
            for j in range(len(rows)):
                rows[j] = start + j
            fill(work, shared, len(rows), 0.0)
            # The base goes through the same loop as a subset's changes, so it compiles once.
            for subset in range(-1, n_subsets):
                columns = base if subset < 0 else changes[bounds[subset] : bounds[subset + 1]]
                own, sign = (
                    (shared, 1.0) if subset < 0 or not len(columns) else (OWN, signs[subset])
                )
                _advance(work, shared, own, rows, tile, train, columns, sign, squared)
                if subset < 0:
                    continue
                best, count = LISTS + subset * depth, 0
                limit = load(work, (best + k - 1, 0), LANES)
                if start == 0:
                    limit = first_limit(work, own, len(rows), best, k)
                limit = limit + 2 * margins[subset]
                for j in range(len(rows)):
                    picked[np.uintp(count)] = j
                    count += as_bits(load(work, (own + j, 0), LANES) <= limit) != 0
                for place in range(count):
                    distance = load(work, (own + picked[place], 0), LANES)
                    store(work, (KEYS + place, 0), key_of(distance, start + picked[place], mask))
                sift(work, best, depth, count)
        for subset in range(n_subsets):
            slots = slice(LISTS + subset * depth, LISTS + (subset + 1) * depth)
            for lane in range(min(LANES, n_test - first)):
                report(
                    work[slots, lane],
                    bits[slots, lane],
                    mask,
                    margins[subset],
                    rule,
                    out,
                    subset,
                    first + lane,
                )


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


@bare_kernel
def _find_step(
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
    (n_subsets, n_test, k), n_groups = out[0].shape, train_changed.shape[1] // LANES
    # This slot holds each test row's furthest k-th distance over the candidates.
    reach_slot = len(work) - 1
    for first in range(0, n_test, LANES):
        tile = tiles[first // LANES]
        fill(work, np.intp(LISTS), len(work) - LISTS, np.inf)
        for start in range(0, train.shape[1], CHUNK):
            size = min(CHUNK, train.shape[1] - start)
            if sign < 0:
                _base_and_peak(work, start, size, tile, train, base, squared)
            else:
                rows = numbers[0, :size]
                for j in range(size):
                    rows[j] = start + j
                fill(work, np.intp(BASE), size, 0.0)
                _advance(work, np.intp(BASE), np.intp(BASE), rows, tile, train, base, 1.0, squared)
            if sign < 0 and start == 0:
                # Removing a column brings every row nearer, so the base's k-th distance bounds all.
                store(
                    work, (reach_slot, 0), first_limit(work, np.intp(BASE), size, np.intp(LISTS), k)
                )
            reach, counts = load(work, (reach_slot, 0), LANES) + 4 * margin, numbers[:, CHUNK]
            for lane in range(LANES):
                counts[lane] = 0
            for j in range(size):
                least = load(work, (BASE + j, 0), LANES)
                if sign < 0:
                    least = least - load(work, (OWN + j, 0), LANES)
                near = as_bits(least <= reach)
                while near:
                    lane = lowest_bit(near)
                    near &= near - 1
                    numbers[lane, counts[lane]] = j
                    counts[lane] += 1
            for lane in range(min(LANES, n_test - first)):
                if counts[lane] == 0:
                    continue
                rows, furthest = numbers[lane, : counts[lane]], zeros(np.float64, 1, LANES)
                for group in range(n_groups):
                    best = LISTS + (lane * n_groups + group) * depth
                    test = load(test_changed, (first + lane, group * LANES), LANES)
                    limit = ordered(
                        load(work, (best + k - 1, 0), LANES),
                        zeros(np.float64, 1, LANES) + work[reach_slot, lane],
                    )[0]
                    for at in range(0, len(rows), 32):
                        part, hits, count, limit = rows[at : at + 32], 0, 0, limit + 3 * margin
                        for place in range(len(part)):
                            j = part[place]
                            values = load(train_changed, (start + j, group * LANES), LANES)
                            distance = work[np.uintp(BASE + j), lane] + sign * share(
                                test, values, squared
                            )
                            store(work, (OWN + place, 0), distance)
                            hits |= np.int64(as_bits(distance <= limit) != 0) << place
                        while hits:
                            place = lowest_bit(hits)
                            hits &= hits - 1
                            key = key_of(
                                load(work, (OWN + place, 0), LANES), start + part[place], mask
                            )
                            store(work, (KEYS + count, 0), key)
                            count += 1
                        if count:
                            sift(work, best, depth, count)
                        limit = ordered(limit, load(work, (best + k - 1, 0), LANES))[0]
                    furthest = ordered(furthest, limit)[1]
                store(work, (KEYS, 0), furthest)
                most = 0.0
                for place in range(LANES):
                    most = max(most, work[KEYS, place])
                work[reach_slot, lane] = most
        for lane in range(min(LANES, n_test - first)):
            for subset in range(n_subsets):
                best = LISTS + (lane * n_groups + subset // LANES) * depth
                slots, place = slice(best, best + depth), subset % LANES
                report(
                    work[slots, place],
                    bits[slots, place],
                    mask,
                    margins[subset],
                    rule,
                    out,
                    subset,
                    first + lane,
                )
