"""Sorted lists of nearest rows, eight side by side in the lanes of vectors.

A key is a distance with its training row in the lowest bits, so sorting keys carries the rows
along. `work` is an array of vectors, and a list is `depth` of them in a row.
"""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import inner_kernel
from featsweep_algorithms.core.simd import absolute, load, store, view, where, zeros

LANES = 8
#: Training rows are taken in chunks whose distances fit the first-level cache.
CHUNK = 256
#: Where things lie in `work`: a chunk's base distances, others of its own, new keys, the lists.
BASE, OWN, KEYS, LISTS = 0, CHUNK, 2 * CHUNK, 3 * CHUNK
#: A step of a kernel, which becomes part of it.
step = inner_kernel(forceinline=True)


def workspace(n_lists: int, depth: int) -> np.ndarray:
    """An array of vectors, none of which straddles a cache line."""
    room = np.empty((LISTS + n_lists * depth + 1) * LANES)
    return room[-room.ctypes.data % 64 // 8 :][: len(room) - LANES].reshape(-1, LANES)


@step
def share(one: Any, other: Any, squared: bool) -> Any:
    """What one column adds to a distance."""
    gap = one - other
    return gap * gap if squared else absolute(gap)


@step
def advance(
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


@step
def ordered(one: Any, other: Any) -> Any:
    return where(one < other, one, other), where(one > other, one, other)


@step
def key_of(distance: Any, row: int, mask: int) -> Any:
    # Rounding may leave a distance below zero, and a tagged zero would be a subnormal number.
    bits = view(where(distance > 1e-300, distance, 1e-300), np.int64)
    return view((bits & ~mask) | row, np.float64)


@step
def widened(distance: Any, margin: float, mask: int, times: float) -> Any:
    """`distance` plus `times` its doubt: `margin`, a short sum's rounding, and the tag's bits."""
    return distance * (1 + times * (4 * mask + 512) * 2.0**-52) + times * margin


@step
def fill(work: Any, start: int, count: int, value: float) -> None:
    for slot in range(start, start + count):
        store(work, (slot, 0), zeros(np.float64, 1, LANES) + value)


@step
def sift(work: Any, best: int, depth: int, count: int) -> None:
    """Merges `count` new keys into the list at `best`, four places of it at a time."""
    for level in range(best, best + depth, 4):
        b0, b1 = load(work, (level, 0), LANES), load(work, (level + 1, 0), LANES)
        b2, b3 = load(work, (level + 2, 0), LANES), load(work, (level + 3, 0), LANES)
        for slot in range(KEYS, KEYS + count):
            b0, key = ordered(b0, load(work, (slot, 0), LANES))
            b1, key = ordered(b1, key)
            b2, key = ordered(b2, key)
            b3, key = ordered(b3, key)
            store(work, (slot, 0), key)
        store(work, (level, 0), b0)
        store(work, (level + 1, 0), b1)
        store(work, (level + 2, 0), b2)
        store(work, (level + 3, 0), b3)


@step
def first_limit(work: Any, source: int, count: int, best: int, k: int) -> Any:
    """A bound on the k-th of `count` distances: the k-th least of interleaved groups' minima.

    It borrows the empty list at `best`.
    """
    depth = (k + 3) // 4 * 4
    groups = min(2 * depth, CHUNK)
    for group in range(0, groups, 2):
        even = odd = zeros(np.float64, 1, LANES) + np.inf
        for slot in range(source + group, source + count - 1, groups):
            even, _ = ordered(even, load(work, (slot, 0), LANES))
            odd, _ = ordered(odd, load(work, (slot + 1, 0), LANES))
        store(work, (KEYS + group, 0), even)
        store(work, (KEYS + group + 1, 0), odd)
    sift(work, best, depth, groups)
    limit = load(work, (best + k - 1, 0), LANES)
    fill(work, best, depth, np.inf)
    return limit


@step
def report(
    keys: Any, tags: Any, mask: int, margin: float, rule: Any, out: Any, subset: int, row: int
) -> None:
    """Writes one lane's list, given as numbers and as bits, to the rows, distances and doubts."""
    found, distances, doubt = out
    k = found.shape[2]
    for place in range(k):
        found[subset, row, place] = tags[place] & mask
    for place in range(distances.shape[2]):
        distances[subset, row, place] = keys[place]
    margin = widened(keys[k - 1], margin, mask, 1.0) - keys[k - 1]
    if keys[k] <= keys[k - 1] + margin:
        doubt[subset, row] = not _is_harmless(keys, tags, mask, k, margin, rule[0], rule[1])


@inner_kernel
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
