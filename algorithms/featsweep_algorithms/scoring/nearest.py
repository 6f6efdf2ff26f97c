"""Finds each test row's nearest training rows, for a block of subsets.

A base's distances are worked out once for a tile of eight test rows, a chunk of training rows at a
time, and each subset adds or subtracts its own columns, starting from the subset before it if it
extends that. Each lane of a vector is one test row.
"""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.simd import as_bits, load, store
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
    report,
    sift,
    widened,
    workspace,
)
from featsweep_algorithms.scoring.steps import find_step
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
            find_step(*common, *changed, signs[0], margins.max())
        else:
            extends, new = subsets.chained
            _find_any(*common, new.changes, new.bounds, signs, extends)
        return out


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
    extends: Any,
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
                own, sign = (OWN, signs[subset]) if subset >= 0 and signs[subset] else (shared, 1.0)
                source = own if subset >= 0 and extends[subset] else shared
                advance(work, source, own, rows, tile, train, columns, sign, squared)
                if subset < 0:
                    continue
                best, count = LISTS + subset * depth, 0
                limit = load(work, (best + k - 1, 0), LANES)
                if start == 0:
                    limit = first_limit(work, own, len(rows), best, k)
                limit = widened(limit, margins[subset], mask, 2.0)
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
