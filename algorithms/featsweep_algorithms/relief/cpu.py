"""The CPU back end: distances and accumulation over a table's slabs."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from featsweep_algorithms.core.simd import ROWS, WIDE
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.relief import distances, neighbours
from featsweep_algorithms.relief.mirror import spans_of
from featsweep_algorithms.relief.neighbours import FEW_LANES, LANES, Deal
from featsweep_algorithms.relief.scratch import Scratch
from featsweep_algorithms.relief.slabs import Slabs, aligned
from featsweep_algorithms.relief.tally import Tally
from featsweep_algorithms.relief.weighted import Weighted, weighted_means


class Cpu:
    """`own` is always a block's rows, padded. `form` is that of the numeric slabs to use.

    A strip is the calling thread's scratch space: the next one of the same `name` replaces it.
    """

    xp: Any = np
    few_lanes = FEW_LANES
    #: Bytes for the `Mirror`.
    mirror_room = 128 << 20

    def __init__(self, table: Table) -> None:
        self.slabs = Slabs(table)
        self.n_rows, self.n_features = table.shape
        self.scratch = Scratch()

    @staticmethod
    def block_rows(n_rows: int, n_scored: int, cost: float) -> int:
        """How many rows an item scores, where a pair costs as much as `cost` numeric columns."""
        # A strip should fit the cache, and an item last under a second but repay its overhead.
        most = min(256, (1 << 21) / n_rows, 2e10 / (n_rows * cost))
        wanted = max(n_scored / 15, 2e7 / (n_rows * cost))
        return LANES * max(1, int(min(most, wanted)) // LANES)

    def working(self) -> AbstractContextManager[None]:
        """The context in which a block is scored."""
        return nullcontext()

    def empty(self, shape: Sequence[int]) -> np.ndarray:
        return aligned(shape, float)

    def to_host(self, array: Any) -> np.ndarray:
        return array

    def strip(self, own: np.ndarray, form: str, squared: bool, ranges: Any, name: str) -> Any:
        """D as (table rows, `own`), set on the lines in `ranges`. NaN if no feature is shared."""
        complete = self.slabs.n_complete(form)
        shape = (self.n_rows + -self.n_rows % ROWS, len(own))
        strip, shared = self.scratch.empty(name, shape, float), None
        lanes = _lanes(own)
        spans = spans_of(ranges)
        for place, slab in enumerate(self.slabs.each(form)):
            width, gaps = len(slab.columns), slab.present is not None or None
            where = (strip, spans, place == 0, lanes)
            present = (
                gaps and self.scratch.across("present", slab.present, own, lanes),
                slab.present,
            )
            if slab.form == "bits":
                bits = (self.scratch.across("own", slab.data, own, lanes), slab.data)
                distances.add_bits(*where, *bits, *present, slab.depth, width)
            elif slab.form == "exact":
                values = (self.scratch.across("own", slab.data, own, lanes, float), slab.data)
                scales = slab.scales**2 if squared else slab.scales
                distances.add_exact(*where, *values, scales, squared or None, gaps)
            else:
                halves = (0,) * (LANES if WIDE else 16)
                steps = (
                    self.scratch.across("own", slab.data, own, halves),
                    slab.sums[own],
                    slab.data,
                )
                distances.add_fixed(
                    strip, spans, place == 0, halves, *steps, slab.sums, width, gaps
                )
            if gaps:
                fresh, shared = shared is None, self.scratch.empty("shared", shape, float)
                distances.add_bits(shared, spans, fresh, lanes, *present, *present, (), width)
        if shared is not None:
            for lines in (slice(*limits) for limits in ranges):
                distances.fill_gaps(strip[lines], shared[lines], complete, self.n_features)
        return strip[: self.n_rows]

    def transpose(self, tile: np.ndarray, lines: np.ndarray) -> None:
        """Fills the top left of a square `tile` with some lines of a strip, transposed."""
        distances.turn(
            tile[None, None], lines[None], np.minimum(np.arange(len(tile)), len(lines) - 1)
        )

    def moments(self, strip: np.ndarray) -> np.ndarray:
        """Each lane's count, mean and sum of squared deviations."""
        out = np.zeros((3, strip.shape[1]))
        neighbours.moments(out, strip, _lanes(strip[0]))
        return out

    def side_minima(self, strip: Any, y: Any, own_y: Any, reach: float) -> np.ndarray:
        """Each lane's least distance to a hit, and to a miss. Infinity where there is none."""
        least = np.full((2, len(own_y)), np.inf)
        neighbours.lower_sides(least, strip, _lanes(own_y), y, own_y, reach)
        return least

    def minima(self, strip: np.ndarray, deal: Deal) -> np.ndarray:
        """The least distance in each lane among the rows of each slot."""
        minima = self.scratch.empty("minima", (deal.n_slots, strip.shape[1]), float)
        minima.fill(np.inf)
        neighbours.lower_minima(minima, strip, deal.slots)
        return minima

    def within(self, strip: Any, groups: np.ndarray, bounds: Any) -> tuple[np.ndarray, np.ndarray]:
        """The starts and rows of a list for each lane and group: the rows within its bound."""
        starts = np.zeros(bounds.size + 2, np.int64)
        rows = self.scratch.empty("rows", (strip.size,), np.int32)
        found = self.scratch.empty("found", (strip.size, 2), np.int32)
        neighbours.list_within(starts, rows, found, strip, groups, bounds)
        return starts[:-1], rows[: starts[-1]].copy()

    def mark(self, strip: Any, radii: Any, sign: float, y: Any, own_y: Any, reach: float) -> Any:
        """The marks and the margins of `neighbours.mark`."""
        n_rows, n_lanes = strip.shape
        marks, margins = (
            aligned((-(-n_rows // 64), 2, n_lanes), np.uint64),
            np.full(n_lanes, np.inf),
        )
        neighbours.mark(marks, margins, strip, _lanes(radii), radii, sign, y, own_y, reach)
        return marks, margins

    def weighted(self, marks: np.ndarray, matrix: np.ndarray) -> Weighted:
        """The marked rows, with their weights from `matrix`."""
        return Weighted(marks, np.ascontiguousarray(matrix, float))

    def means(self, own: Any, form: str, squared: bool, near: Any, tops: Any, shares: Any) -> Any:
        """For each feature, the sums of `shares` times the lists' means of d, and of 1.

        `near` is `Lists`, marks or `Weighted`. `tops` replace the weights of lists in numerators.
        """
        if isinstance(near, Weighted):
            return weighted_means(self.slabs, self.scratch, own, squared, near, shares)
        return Tally(self.scratch, own, near, tops, shares).over(self.slabs, form, squared)


def _lanes(own: np.ndarray) -> tuple[int, ...]:
    """As many lanes of float64 as the registers hold tiles of."""
    return (0,) * (LANES if WIDE and len(own) % LANES == 0 else FEW_LANES)
