"""The kernel that finds each test row's nearest training rows, for a block of subsets.

Each lane of a vector is one test row, so no step looks across lanes. A key is a distance with its
training row in the lowest bits, so that sorting keys carries the rows along.
"""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import kernel
from featsweep_algorithms.relief.simd import (
    absolute,
    as_bits,
    load,
    lowest_bit,
    store,
    view,
    where,
    zeros,
)

LANES = 8
#: Training rows are taken in chunks whose distances fit the first-level cache.
_CHUNK = 256
# Where things lie in the work array, in vectors. Each subset's sorted list of keys comes last.
_BASE, _OWN, _KEYS, _LISTS = 0, _CHUNK, 2 * _CHUNK, 3 * _CHUNK
# These kernels allocate nothing, so their calls need not count references.
_bare = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def tiles_of(test: np.ndarray) -> np.ndarray:
    """Rows by columns as tiles by columns by lanes. The last row fills the last tile."""
    n_tiles = -(-len(test) // LANES)
    padded = test.take(np.arange(n_tiles * LANES), axis=0, mode="clip")
    return padded.reshape(n_tiles, LANES, -1).swapaxes(1, 2).copy()


def find(
    train: np.ndarray,
    tiles: np.ndarray,
    kinds: np.ndarray,
    subsets: Any,
    margins: np.ndarray,
    squared: bool,
    n_rivals: int,
    spare: int,
    found: np.ndarray,
    distances: np.ndarray,
) -> np.ndarray:
    """Fills `found` (subsets by test rows by k) and, unless it is empty, `distances`.

    `train` is columns by rows. Returns where rows within `margins` of the last place could change
    the answer: the majority among `n_rivals` classes or, if that is 0, the neighbours' `kinds`.
    Ties are followed at least `spare` rows past that place.
    """
    depth = (found.shape[2] + spare + 3) // 4 * 4
    room = np.empty((_LISTS + len(subsets) * depth + 1) * LANES)
    # No vector should straddle a cache line.
    work = room[-room.ctypes.data % 64 // 8 :][: len(room) - LANES].reshape(-1, LANES)
    signs = np.sign(subsets.sizes - len(subsets.base)).astype(float)
    doubt = np.zeros(found.shape[:2], bool)
    _find(
        train,
        tiles,
        kinds,
        subsets.base,
        subsets.changes,
        subsets.bounds,
        signs,
        margins,
        squared,
        depth,
        work,
        work.view(np.int64),
        np.empty(_CHUNK, np.uint32),
        np.empty((2, n_rivals), np.int64),
        found,
        distances,
        doubt,
    )
    return doubt


@_bare
def _share(test: Any, value: float, squared: bool) -> Any:
    gap = test - value
    return gap * gap if squared else absolute(gap)


@_bare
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
            more = _share(t0, x0[row], squared) + _share(t1, x1[row], squared)
            more = more + _share(t2, x2[row], squared) + _share(t3, x3[row], squared)
            store(work, (target + j, 0), load(work, (source + j, 0), LANES) + sign * more)
        source = target
    for at in range(whole, len(columns)):
        values, test = train[columns[at]], load(tile, (columns[at], 0), LANES)
        for j in range(len(rows)):
            more = _share(test, values[rows[j]], squared)
            store(work, (target + j, 0), load(work, (source + j, 0), LANES) + sign * more)
        source = target


@_bare
def _ordered(one: Any, other: Any) -> Any:
    return where(one < other, one, other), where(one > other, one, other)


@_bare
def _sift(work: Any, best: int, depth: int, count: int) -> None:
    """Merges `count` keys into the sorted list at `best`, four places of it at a time."""
    for level in range(best, best + depth, 4):
        b0, b1 = load(work, (level, 0), LANES), load(work, (level + 1, 0), LANES)
        b2, b3 = load(work, (level + 2, 0), LANES), load(work, (level + 3, 0), LANES)
        for slot in range(_KEYS, _KEYS + count):
            b0, key = _ordered(b0, load(work, (slot, 0), LANES))
            b1, key = _ordered(b1, key)
            b2, key = _ordered(b2, key)
            b3, key = _ordered(b3, key)
            store(work, (slot, 0), key)
        store(work, (level, 0), b0)
        store(work, (level + 1, 0), b1)
        store(work, (level + 2, 0), b2)
        store(work, (level + 3, 0), b3)


@_bare
def _fill(work: Any, start: int, count: int, value: float) -> None:
    for slot in range(start, start + count):
        store(work, (slot, 0), zeros(np.float64, 1, LANES) + value)


@_bare
def _first_limit(
    work: Any,
    source: int,
    count: int,
    test: Any,
    values: Any,
    sign: float,
    squared: bool,
    best: int,
    k: int,
) -> Any:
    """A bound on the k-th distance: the k-th least among the minima of interleaved groups."""
    depth = (k + 3) // 4 * 4
    groups = min(2 * depth, _CHUNK)
    for group in range(0, groups, 2):
        even = odd = zeros(np.float64, 1, LANES) + np.inf
        for j in range(group, count - 1, groups):
            more = _share(test, values[np.uintp(j)], squared)
            even, _ = _ordered(even, load(work, (source + j, 0), LANES) + sign * more)
            more = _share(test, values[np.uintp(j + 1)], squared)
            odd, _ = _ordered(odd, load(work, (source + j + 1, 0), LANES) + sign * more)
        store(work, (_KEYS + group, 0), even)
        store(work, (_KEYS + group + 1, 0), odd)
    _sift(work, best, depth, groups)
    limit = load(work, (best + k - 1, 0), LANES)
    _fill(work, best, depth, np.inf)
    return limit


@_bare
def _pick(
    work: Any,
    source: int,
    rows: Any,
    test: Any,
    values: Any,
    sign: float,
    squared: bool,
    limit: Any,
    mask: int,
) -> int:
    """Applies the last column, and makes keys of the rows that are within `limit` in any lane."""
    count = 0
    for start in range(0, len(rows), 64):
        part, hits = rows[start : start + 64], 0
        for j in range(len(part)):
            more = _share(test, values[part[j]], squared)
            distance = load(work, (source + start + j, 0), LANES) + sign * more
            hits = hits + hits + (as_bits(distance <= limit) != 0)
        while hits:
            j = len(part) - 1 - lowest_bit(hits)
            hits &= hits - 1
            row = part[np.uintp(j)]
            more = _share(test, values[row], squared)
            distance = load(work, (source + start + j, 0), LANES) + sign * more
            bits = view(where(distance > 1e-300, distance, 1e-300), np.int64)
            store(work, (_KEYS + count, 0), view((bits & ~mask) | row, np.float64))
            count += 1
    return count


@_bare
def _is_harmless(
    keys: Any, bits: Any, mask: int, k: int, margin: float, kinds: Any, counts: Any
) -> bool:
    """Whether every choice among the rows tied for the k-th place gives one answer."""
    sure = end = 0
    for place in range(len(keys)):
        sure += keys[place] < keys[k] - margin
        end += keys[place] <= keys[k - 1] + margin
    ends, free, n_rivals = end < len(keys), k - sure, counts.shape[1]
    if n_rivals == 0:
        for place in range(sure, end):
            ends &= kinds[bits[place] & mask] == kinds[bits[sure] & mask]
        return ends
    votes, tied = counts[0], counts[1]
    for label in range(n_rivals):
        votes[label], tied[label] = 0, 0 if ends else free
    for place in range(end):
        counts[np.intp(place >= sure), np.intp(kinds[bits[place] & mask])] += 1
    leader, floor = 0, -1
    for label in range(n_rivals):
        least = votes[label] + (max(0, free - (end - sure - tied[label])) if ends else 0)
        if least > floor:
            leader, floor = label, least
    for label in range(n_rivals):
        most = votes[label] + min(free, tied[label])
        if label != leader and (most > floor or (most == floor and label < leader)):
            return False
    return True


@kernel(_nrt=False)
def _find(
    train: Any,
    tiles: Any,
    kinds: Any,
    base: Any,
    changes: Any,
    bounds: Any,
    signs: Any,
    margins: Any,
    squared: bool,
    depth: int,
    work: Any,
    bits: Any,
    numbers: Any,
    counts: Any,
    found: Any,
    distances: Any,
    doubt: Any,
) -> None:
    n_subsets, n_test, k = found.shape
    n_train, mask, only_adds = train.shape[1], 1, len(base) > 0
    while mask < n_train:
        mask = 2 * mask + 1
    for subset in range(n_subsets):
        only_adds &= signs[subset] >= 0
    for first in range(0, n_test, LANES):
        tile, reach = tiles[first // LANES], zeros(np.float64, 1, LANES)
        _fill(work, np.intp(_LISTS), n_subsets * depth, np.inf)
        for start in range(0, n_train, _CHUNK):
            rows = numbers[: min(_CHUNK, n_train - start)]
            for j in range(len(rows)):
                rows[j] = start + j
            shared = np.intp(_BASE)
            _fill(work, shared, len(rows), 0.0)
            _advance(work, shared, shared, rows, tile, train, base, 1.0, squared)
            if only_adds and start:
                # More columns only push a row away, so one that is out of reach stays so.
                live = 0
                for j in range(len(rows)):
                    distance = load(work, (_BASE + j, 0), LANES)
                    store(work, (_BASE + live, 0), distance)
                    rows[live] = start + j
                    live += as_bits(distance <= reach) != 0
                if live == 0:
                    continue
                rows = rows[:live]
            reach = zeros(np.float64, 1, LANES)
            for subset in range(n_subsets):
                columns, sign = changes[bounds[subset] : bounds[subset + 1]], signs[subset]
                source, last = shared, columns[-1] if len(columns) else 0
                if len(columns) > 1:
                    source = _OWN
                    _advance(work, shared, source, rows, tile, train, columns[:-1], sign, squared)
                test, values, best = (
                    load(tile, (last, 0), LANES),
                    train[last],
                    _LISTS + subset * depth,
                )
                limit, margin = load(work, (best + k - 1, 0), LANES), 2 * margins[subset]
                if start == 0:
                    limit = _first_limit(
                        work, source, len(rows), test, values, sign, squared, best, k
                    )
                count = _pick(work, source, rows, test, values, sign, squared, limit + margin, mask)
                if count:
                    _sift(work, best, depth, count)
                reach = _ordered(reach, load(work, (best + k - 1, 0), LANES) + margin)[1]
        for subset in range(n_subsets):
            best, margin = _LISTS + subset * depth, margins[subset]
            for lane in range(min(LANES, n_test - first)):
                keys, tags = work[best : best + depth, lane], bits[best : best + depth, lane]
                for place in range(k):
                    found[subset, first + lane, place] = tags[place] & mask
                for place in range(distances.shape[2]):
                    distances[subset, first + lane, place] = keys[place]
                if keys[k] <= keys[k - 1] + margin:
                    doubt[subset, first + lane] = not _is_harmless(
                        keys, tags, mask, k, margin, kinds, counts
                    )
