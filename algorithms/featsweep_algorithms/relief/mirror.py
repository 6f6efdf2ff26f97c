"""Halves the work on distances where it can: D(i, j) is D(j, i), bit for bit."""

from collections import defaultdict
from threading import Lock
from typing import Any

import numpy as np

#: Lines of a strip that are finished together, while they are in cache.
_LINES = 128


def spans_of(ranges: list[tuple[int, int]]) -> np.ndarray:
    """Ranges of lines cut into short spans, as rows of start and stop."""
    return np.array(
        [
            (at, min(at + _LINES, stop))
            for start, stop in ranges
            for at in range(start, stop, _LINES)
        ]
    )


class Mirror:
    """Holds what finished blocks know of the blocks that this process has not begun.

    Blocks are `size` consecutive rows, named by their first. They may come in any order or not at
    all, so this is only a cache: what does not fit the back end's room is computed twice.
    """

    def __init__(self, backend: Any, size: int) -> None:
        self._backend, self._size = backend, size
        self._waiting = set(range(0, backend.n_rows, size))
        # The most tiles wait when half of the blocks are done.
        count = min((len(self._waiting) + 1) ** 2 // 4, backend.mirror_room // (8 * size * size))
        self._tiles, self._free = backend.empty((count, size, size)), list(range(count))
        self._held: dict[int, dict[int, int]] = defaultdict(dict)
        self._lock = Lock()

    def begin(self, block: int) -> list[tuple[int, int]]:
        """The ranges of lines that this block must compute. `exchange` will fill in the others."""
        with self._lock:
            self._waiting.discard(block)
            known = sorted(self._held[block])
        starts, stops = (
            [0, *(other + self._size for other in known)],
            [*known, self._backend.n_rows],
        )
        return [(start, stop) for start, stop in zip(starts, stops, strict=True) if start < stop]

    def exchange(self, block: int, strip: Any) -> None:
        with self._lock:
            known = self._held.pop(block, {})
        for other, slot in known.items():
            lines = strip[other : other + self._size]
            lines[:] = self._tiles[slot, : len(lines), : lines.shape[1]]
        with self._lock:
            self._free += known.values()
            wanted = sorted(self._waiting)[: len(self._free)]
            slots = [self._free.pop() for _ in wanted]
        for other, slot in zip(wanted, slots, strict=True):
            self._backend.transpose(self._tiles[slot], strip[other : other + self._size])
        with self._lock:
            for other, slot in zip(wanted, slots, strict=True):
                if other in self._waiting:
                    self._held[other][block] = slot
                else:
                    self._free.append(slot)
