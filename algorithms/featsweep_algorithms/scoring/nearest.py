"""Finds each test row's nearest training rows, for a block of subsets.

A base's distances are worked out once for a tile of eight test rows, a chunk of training rows at a
time, and each subset adds or subtracts its own columns, starting from the subset before it if it
extends that. Each lane of a vector is one test row.
"""

from functools import cached_property
from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.simd import as_bits, load, minimum, store, where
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
    share,
    sift,
    widened,
    workspace,
)
from featsweep_algorithms.scoring.steps import find_step
from featsweep_algorithms.scoring.subsets import Subsets

#: The rows found, their distances, and doubt: see `Finder.find`.
Found = tuple[np.ndarray, np.ndarray, np.ndarray]


def share_seen(n_train: int, n_columns: Any) -> Any:
    """Roughly what share of the rows a search meets if they are sorted along one of its columns.

    It is 1 where sorting would not pay, since it leaves nothing to share between subsets.
    """
    share = 2.5 * (5 / n_train) ** (1 / np.maximum(n_columns, 1)) + 2 * CHUNK / n_train
    return np.where(share * (2 + n_columns) < 1.6, share, 1)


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
        self.by_column, self.tiles = np.ascontiguousarray(train.T), _tiled(test)
        self.depth, self.mask = (k + spare + 3) // 4 * 4, (1 << len(train).bit_length()) - 1

    def find(self, subsets: Subsets, margins: np.ndarray, n_rivals: int, measured: bool) -> Found:
        """By subset and test row: the k nearest rows, their distances if `measured`, and doubt.

        There is doubt if rows within `margins` of the last place could change the majority among
        `n_rivals` classes or, if that is 0, the neighbours' kinds.
        """
        narrow = share_seen(len(self.train), subsets.sizes) < 1
        if not narrow.any():
            return self._together(subsets, margins, n_rivals, measured)
        out = self._blank(len(subsets), measured)
        if (rest := np.flatnonzero(~narrow)).size:
            found = self._together(subsets.take(rest), margins[rest], n_rivals, measured)
            for whole, part in zip(out, found, strict=True):
                whole[rest] = part
        for place in np.flatnonzero(narrow).tolist():
            rows, found = self._in_order(subsets[place], margins[place, None], n_rivals, measured)
            for whole, [part] in zip(out, found, strict=True):
                whole[place, rows] = part
        return out

    def _together(
        self, subsets: Subsets, margins: np.ndarray, n_rivals: int, measured: bool
    ) -> Found:
        signs = np.sign(subsets.sizes - len(subsets.base)).astype(float)
        out = self._blank(len(subsets), measured)
        rest = self._arguments(margins, self.kinds, n_rivals, out)
        common = self.by_column, self.tiles, subsets.base, *rest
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
            _find_any(*common, new.changes, new.bounds, signs, extends, np.empty(0, np.int64))
        return out

    def _in_order(
        self, columns: np.ndarray, margin: np.ndarray, n_rivals: int, measured: bool
    ) -> tuple[np.ndarray, Found]:
        """One subset, with all rows sorted along its widest column; and the test rows' order."""
        columns = columns[np.argsort(-self._spreads[columns], kind="stable")]
        order, rows = self.by_column[columns[0]].argsort(), self.test[:, columns[0]].argsort()
        train = self.by_column[columns].take(order, axis=1)
        tiles = _tiled(self.test[rows[:, None], columns])
        homes = np.minimum(train[0].searchsorted(tiles[:, 0, 0]), len(order) - 1) // CHUNK
        out, own = self._blank(1, measured), np.arange(len(columns))
        rest = self._arguments(margin, self.kinds[order], n_rivals, out)
        subset = own, np.array([0, len(own)]), np.ones(1), np.zeros(1, bool)
        _find_any(train, tiles, own[:0], *rest, *subset, homes)
        return rows, (order[out[0]], out[1], out[2])

    @cached_property
    def _spreads(self) -> np.ndarray:
        return self.by_column.std(axis=1)

    def _blank(self, n_subsets: int, measured: bool) -> Found:
        shape = (n_subsets, len(self.test))
        rows, distances = (
            np.empty((*shape, self.k), np.uint32),
            np.empty((*shape, self.k * measured)),
        )
        return rows, distances, np.zeros(shape, bool)

    def _arguments(self, margins: np.ndarray, kinds: np.ndarray, n_rivals: int, out: Found) -> Any:
        """Those that both kernels take after the data and the base."""
        work = workspace(len(margins) + LANES, self.depth)
        room = work, work.view(np.int64), np.empty((LANES, CHUNK + 1), np.uint32)
        rule = kinds, np.empty((2, n_rivals), np.int64)
        return margins, self.squared, self.depth, self.mask, *room, rule, out


def _tiled(test: np.ndarray) -> np.ndarray:
    """As tiles by columns by lanes. The last row fills the last tile up."""
    n_tiles = -(-len(test) // LANES)
    padded = test.take(np.arange(n_tiles * LANES), axis=0, mode="clip")
    return padded.reshape(n_tiles, LANES, -1).swapaxes(1, 2).copy()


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
    homes: Any,
) -> None:
    """With `homes` there is one subset, and its first column is sorted. A tile starts at its home
    chunk, and goes up and down in turn until that column alone puts the rest too far away.
    """
    (n_subsets, n_test, k), shared = out[0].shape, np.intp(BASE)
    for first in range(0, n_test, LANES):
        tile = tiles[first // LANES]
        fill(work, np.intp(LISTS), n_subsets * depth, np.inf)
        home, turn, passed_over = homes[first // LANES] if len(homes) else 0, -1, 0
        while passed_over < 2:
            turn, passed_over = turn + 1, passed_over + 1
            start = CHUNK * (home + (turn + 1) // 2 if turn % 2 else home - turn // 2)
            if not 0 <= start < train.shape[1]:
                continue
            rows, picked = numbers[0, : min(CHUNK, train.shape[1] - start)], numbers[1]
            if len(homes):
                test, low, high = load(tile, (0, 0), LANES), train[0, start], start + len(rows) - 1
                edge = where(test < low, low, minimum(test, train[0, high]))
                limit = widened(load(work, (LISTS + k - 1, 0), LANES), margins[0], mask, 2.0)
                if as_bits(share(test, edge, squared) <= limit) == 0:
                    continue
            passed_over = 0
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
                if turn == 0:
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
