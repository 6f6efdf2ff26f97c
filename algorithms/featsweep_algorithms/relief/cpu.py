"""The CPU back end: distances and accumulation over a table's slabs."""

import math
from collections.abc import Sequence
from threading import local
from typing import Any

import numpy as np

from featsweep_algorithms.core.table import Table
from featsweep_algorithms.relief import distances, means, neighbours
from featsweep_algorithms.relief.distances import LANES_32, LANES_64
from featsweep_algorithms.relief.neighbours import LANES, Deal, Lists
from featsweep_algorithms.relief.simd import ROWS
from featsweep_algorithms.relief.slabs import PANEL, WORDS, Slabs, aligned

#: Rows of a numeric panel that long lists pass through together: half of an L2 cache.
_STRETCH = 1024


class Cpu:
    """`own` is always a block's rows, padded to a multiple of `LANES`.

    Arrays that it returns are the calling thread's scratch space, reused by its next block.
    """

    xp: Any = np

    def __init__(self, table: Table, screened: bool) -> None:
        self.slabs = Slabs(table, screened)
        self.n_rows, self.n_features = table.shape
        self._thread = local()

    @staticmethod
    def block_rows(n_rows: int, n_scored: int, cost: float) -> int:
        """How many rows an item scores, where a pair costs as much as `cost` numeric columns."""
        # A strip should fit the cache, and an item last under a second but repay its overhead.
        most = min(256, (1 << 21) / n_rows, 2e10 / (n_rows * cost))
        wanted = max(n_scored / 16, 2e7 / (n_rows * cost))
        return LANES * max(1, int(min(most, wanted)) // LANES)

    def to_host(self, array: Any) -> np.ndarray:
        return array

    def strip(self, own: np.ndarray, squared: bool, rough: bool = False, first: int = 0) -> Any:
        """D to the rows from `first` on, as (table rows, `own`). NaN where no feature is shared.

        A `rough` strip is in float32, with numeric differences on the 12-bit scale.
        """
        complete = self.slabs.n_complete() / self.n_features
        shape = (self.n_rows + -self.n_rows % ROWS, len(own))
        strip = self._scratch("strip", shape, np.float32 if rough else np.float64)
        strip[first:] = 0
        if complete < 1:
            shared = self._scratch("shared", shape, strip.dtype)
            shared[first:] = complete
        for slab in self.slabs:
            width, gaps = len(slab.columns), _flag(slab.present is not None)
            present = (self._across("present", slab.present, own) if gaps else None, slab.present)
            if slab.planes is not None:
                bits = (self._across("own", slab.planes, own), slab.planes)
                distances.add_bits(strip, *bits, *present, _depth(slab.planes), width, first, 1.0)
            elif rough:
                steps = self._across("own", slab.steps, own, LANES_32)
                sums = slab.step_sums
                distances.add_steps(strip, steps, sums[own], slab.steps, sums, width, gaps)
            else:
                numbers = (self._across("own", slab.values, own, dtype=float), slab.values)
                scales = slab.scales**2 if squared else slab.scales
                distances.add_numeric(strip, *numbers, scales, width, first, _flag(squared), gaps)
            if gaps:
                distances.add_bits(
                    shared, *present, *present, (), width, first, 1 / self.n_features
                )
        if complete < 1:
            with np.errstate(invalid="ignore"):
                strip[first : self.n_rows] /= shared[first : self.n_rows]
        return strip[first : self.n_rows]

    def pairs(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """D between each row of `left` and its partner in `right`."""
        sums = np.zeros(len(left))
        shared = np.full(len(left), self.slabs.n_complete() / self.n_features)
        for slab in self.slabs:
            if slab.planes is None:
                distances.add_numeric_pairs(sums, left, right, slab.values, slab.scales)
            else:
                bits = (slab.planes, slab.present, _depth(slab.planes))
                distances.add_bit_pairs(sums, left, right, *bits, 1.0)
            if slab.present is not None:
                bits = (slab.present, slab.present, ())
                distances.add_bit_pairs(shared, left, right, *bits, 1 / self.n_features)
        return sums / shared

    def moments(self, strip: np.ndarray) -> np.ndarray:
        """Each lane's count, mean and variance."""
        out = np.empty((3, strip.shape[1]))
        neighbours.moments(out, strip)
        return out

    def minima(self, strip: np.ndarray, deal: Deal) -> np.ndarray:
        """The least distance in each lane among the rows of each slot."""
        minima = self._scratch("minima", (deal.n_slots, strip.shape[1]), strip.dtype)
        minima.fill(np.inf)
        neighbours.lower_minima(minima, strip, deal.slots)
        return minima

    def within(self, strip: Any, groups: np.ndarray, bounds: Any) -> tuple[np.ndarray, np.ndarray]:
        """The starts and rows of a list for each lane and group: the rows within its bound."""
        starts = np.zeros(bounds.size + 2, np.int64)
        rows = self._scratch("rows", (strip.size,), np.int32)
        found = self._scratch("found", (strip.size, 2), np.int32)
        neighbours.list_within(starts, rows, found, strip, groups, bounds)
        return starts[:-1], rows[: starts[-1]]

    def between(self, strip: Any, low: Any, high: Any, y: Any, own_y: Any, reach: float) -> Any:
        """Each lane's hits and misses with a distance strictly between `low` and `high`."""
        n_rows, n_lanes = strip.shape
        marks = aligned((-(-n_rows // 64), 2, n_lanes), np.uint64)
        neighbours.mark_between(marks, strip, low, high, y, own_y, reach)
        return marks

    def weighted(self, marks: np.ndarray, matrix: np.ndarray) -> Lists:
        """The rows that `between` marked, with their weights from `matrix`."""
        starts, rows, _, totals = self._listed(marks)
        weights = np.empty(len(rows))
        neighbours.read_weights(weights, totals, starts, rows, matrix)
        return Lists(starts, rows.copy(), weights, totals)

    def means(self, own: Any, lists: Any, tops: Any, shares: Any, squared: bool) -> np.ndarray:
        """For each feature, the sums of `shares` times the lists' means of d, and of 1."""
        if not isinstance(lists, Lists):
            lists = self._listed(lists)
        starts, rows, weights, totals = lists
        owners = np.repeat(own, len(totals) // len(own))
        common = (owners, starts, rows, weights, weights if tops is None else tops, totals, shares)
        result = np.empty((2, self.n_features))
        for slab in self.slabs:
            width, gaps = len(slab.columns), _flag(slab.present is not None)
            out = aligned((2, width + -width % PANEL), float)
            out[0], out[1] = 0, 0 if gaps else shares[totals > 0].sum()
            if slab.planes is None:
                partial = self._scratch("partial", (means.BATCH, 2, PANEL), float)
                cursors = np.empty(means.BATCH, np.int64)
                long = len(rows) / len(totals) > self.n_rows / 64
                stretch = _STRETCH if long else slab.values.shape[1]
                means.add_numeric_means(
                    out, *common, slab.values, partial, cursors, stretch, _flag(squared), gaps
                )
                out[0] *= slab.scales.ravel() ** (2 if squared else 1)
            else:
                partial = self._scratch("partial", (2, 64 * WORDS), float)
                partial.fill(0)
                bits = (slab.planes, slab.present, _depth(slab.planes), width)
                counter = self._scratch("counter", (32, WORDS), np.uint64)
                means.add_bit_means(out, *common, *bits, partial, counter)
            result[:, slab.columns] = out[:, :width]
        return result

    def _listed(self, marks: np.ndarray) -> Lists:
        starts = np.zeros(marks[0].size + 1, np.int64)
        rows = self._scratch("marked", (32 * marks.size,), np.int32)
        neighbours.list_marks(starts, rows, marks)
        return Lists(starts, rows[: starts[-1]], None, np.diff(starts).astype(float))

    def _across(
        self, name: str, panels: Any, own: np.ndarray, lanes: int = LANES_64, dtype: Any = None
    ) -> np.ndarray:
        """The rows `own` of `panels` as (tiles, panels, ..., lanes)."""
        tiles = panels.take(own.reshape(-1, lanes), axis=1)
        tiles = tiles.transpose(1, 0, *range(3, tiles.ndim), 2)
        across = self._scratch(name, tiles.shape, dtype or tiles.dtype)
        across[...] = tiles
        return across

    def _scratch(self, name: str, shape: Sequence[int], dtype: Any) -> np.ndarray:
        """Fresh memory costs a fault for each page, which is more than most kernels spend on it."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        held = vars(self._thread)
        if name not in held or len(held[name]) < size:
            held[name] = aligned((size,), np.uint8)
        return held[name][:size].view(dtype).reshape(shape)


def _flag(value: bool) -> bool | None:
    """numba compiles a kernel apart for None, with the other branch left out."""
    return value or None


def _depth(planes: np.ndarray) -> tuple[int, ...]:
    """The length of a tuple is known when a kernel is compiled, so its loop unrolls."""
    return (0,) * planes.shape[2]
