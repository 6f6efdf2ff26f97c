"""The CPU back end: distances and accumulation over a table's slabs."""

import math
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from threading import local
from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.simd import ROWS, WIDE
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.relief import distances, means, neighbours
from featsweep_algorithms.relief.columns import as_index
from featsweep_algorithms.relief.means import Gaps
from featsweep_algorithms.relief.mirror import spans_of
from featsweep_algorithms.relief.neighbours import FEW_LANES, LANES, Deal, Lists
from featsweep_algorithms.relief.slabs import PANEL, STEPS, WORDS, Slab, Slabs, aligned


class _Bundles(NamedTuple):
    """See `means.add_numeric_means`."""

    places: np.ndarray
    rows: np.ndarray
    tops: np.ndarray | None
    weights: np.ndarray | None
    fillers: np.ndarray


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
        self._thread = local()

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

    def to_host(self, array: Any) -> np.ndarray:
        return array

    def strip(self, own: np.ndarray, form: str, squared: bool, ranges: Any, name: str) -> Any:
        """D as (table rows, `own`), set on the lines in `ranges`. NaN if no feature is shared."""
        complete = self.slabs.n_complete(form)
        shape = (self.n_rows + -self.n_rows % ROWS, len(own))
        strip, shared = self._scratch(name, shape, float), None
        lanes = _lanes(own)
        spans = spans_of(ranges)
        for place, slab in enumerate(self.slabs.each(form)):
            width, gaps = len(slab.columns), _flag(slab.present is not None)
            where = (strip, spans, place == 0, lanes)
            present = (gaps and self._across("present", slab.present, own, lanes), slab.present)
            if slab.form == "bits":
                bits = (self._across("own", slab.data, own, lanes), slab.data)
                distances.add_bits(*where, *bits, *present, _depth(slab), width)
            elif slab.form == "exact":
                values = (self._across("own", slab.data, own, lanes, float), slab.data)
                scales = slab.scales**2 if squared else slab.scales
                distances.add_exact(*where, *values, scales, _flag(squared), gaps)
            else:
                halves = (0,) * (LANES if WIDE else 16)
                steps = (self._across("own", slab.data, own, halves), slab.sums[own], slab.data)
                distances.add_fixed(
                    strip, spans, place == 0, halves, *steps, slab.sums, width, gaps
                )
            if gaps:
                fresh, shared = shared is None, self._scratch("shared", shape, float)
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

    def minima(self, strip: np.ndarray, deal: Deal) -> np.ndarray:
        """The least distance in each lane among the rows of each slot."""
        minima = self._scratch("minima", (deal.n_slots, strip.shape[1]), float)
        minima.fill(np.inf)
        neighbours.lower_minima(minima, strip, deal.slots)
        return minima

    def within(self, strip: Any, groups: np.ndarray, bounds: Any) -> tuple[np.ndarray, np.ndarray]:
        """The starts and rows of a list for each lane and group: the rows within its bound."""
        starts = np.zeros(bounds.size + 2, np.int64)
        rows = self._scratch("rows", (strip.size,), np.int32)
        found = self._scratch("found", (strip.size, 2), np.int32)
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

    def weighted(self, marks: np.ndarray, matrix: np.ndarray) -> Lists:
        """The marked rows, with their weights from `matrix`."""
        starts, rows, _, totals = self._listed(marks)
        weights = np.empty(len(rows))
        neighbours.read_weights(weights, totals, starts, rows, matrix)
        return Lists(starts, rows.copy(), weights, totals)

    def means(self, own: Any, form: str, squared: bool, near: Any, tops: Any, shares: Any) -> Any:
        """For each feature, the sums of `shares` times the lists' means of d, and of 1.

        `near` is `Lists` or marks. `tops`, if given, replace its weights in the numerators.
        """
        marked = not isinstance(near, Lists)
        totals = np.bitwise_count(near).sum(axis=0).T.ravel() if marked else near.totals
        owners = np.repeat(own, len(totals) // len(own))
        divisors = np.where(totals > 0, totals, 1.0)
        lists = cache(lambda: self._listed(near) if marked else near)
        bundles = cache(lambda: self._bundled(near, owners) if marked else self._single(near, tops))
        result = np.empty((2, self.n_features))
        result[1] = shares[totals > 0].sum()
        for slab in self.slabs.each(form):
            width, gaps = len(slab.columns), slab.present is not None
            out = self._zeros("out", (2, width + -width % PANEL))
            if slab.form == "bits":
                starts, rows, weights, _ = lists()
                entries = (starts, rows, weights, weights if tops is None else tops)
                bits = (slab.data, slab.present, _depth(slab), width)
                work = (
                    self._zeros("partial", (1, 2, 64 * WORDS)),
                    self._scratch("counter", (32, WORDS), np.uint64),
                )
                means.add_bit_means(out, owners, *entries, divisors, shares, *bits, *work)
            else:
                places, rows, own_tops = bundles()[:3]
                extra = self._gaps(slab, bundles(), shares) if gaps else None
                like = slab.data if slab.form == "fixed" else out
                numbers = (
                    own_tops,
                    shares if gaps else shares / divisors,
                    slab.data,
                    like,
                    _flag(squared),
                    extra,
                )
                means.add_numeric_means(out, owners, places, rows, (0,) * rows.shape[1], *numbers)
                out[0, :width] *= slab.scales**2 if squared else slab.scales
            result[: 1 + gaps, as_index(slab.columns)] = out[: 1 + gaps, :width]
        return result

    def _listed(self, marks: np.ndarray) -> Lists:
        starts = np.zeros(marks[0].size + 1, np.int64)
        rows = self._scratch("rows", (32 * marks.size + 16,), np.int32)
        neighbours.list_marks(starts, rows, marks)
        return Lists(starts, rows[: starts[-1]], None, np.diff(starts).astype(float))

    def _bundled(self, marks: np.ndarray, owners: np.ndarray) -> _Bundles:
        most = 5 * marks.size + 16
        places, fillers = self._scratch("places", (2, most), np.int32)
        rows = self._scratch("bundles", (most, 8), np.int32)
        count = neighbours.bundle_marks(places, rows.ravel(), fillers, marks, owners)
        return _Bundles(places[:count], rows[:count], None, None, fillers[:count])

    def _single(self, lists: Any, tops: Any) -> _Bundles:
        """Each entry as a bundle of its own, since weights may all differ."""
        starts, rows, weights, totals = lists
        places = np.repeat(np.arange(len(totals), dtype=np.int32), np.diff(starts))
        order: Any = slice(None)
        if len(totals) <= means.OPEN and len(rows) > 64 * len(totals):
            # As in `bundle_marks`, long lists keep pace with one another for the cache's sake.
            order = np.argsort((rows >> 7).astype(np.uint16), kind="stable")
        tops = weights if tops is None else tops
        return _Bundles(
            places[order], rows[order, None], tops[order], weights[order], np.zeros_like(rows)
        )

    def _gaps(self, slab: Slab, bundles: _Bundles, shares: np.ndarray) -> Gaps:
        partial = self._zeros("partial", (min(len(shares), means.OPEN), 2, PANEL))
        last = np.zeros(len(shares), np.int64)
        np.maximum.at(last, bundles.places, np.arange(len(bundles.places)))
        weights = np.ones(len(bundles.places)) if bundles.weights is None else bundles.weights
        largest = STEPS if slab.form == "fixed" else np.inf
        return Gaps(largest, weights, bundles.fillers, last, partial)

    def _across(
        self, name: str, panels: Any, own: np.ndarray, lanes: Any, dtype: Any = None
    ) -> Any:
        """The rows `own` of `panels` as (tiles, panels, ..., lanes)."""
        n_panels, n_rows, *inner = panels.shape
        shape = (len(own) // len(lanes), n_panels)
        across = self._scratch(name, (*shape, *inner, len(lanes)), dtype or panels.dtype)
        distances.turn(
            across.reshape(*shape, -1, len(lanes)), panels.reshape(n_panels, n_rows, -1), own
        )
        return across

    def _zeros(self, name: str, shape: Sequence[int]) -> np.ndarray:
        array = self._scratch(name, shape, float)
        array.fill(0)
        return array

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


def _lanes(own: np.ndarray) -> tuple[int, ...]:
    """As many lanes of float64 as the registers hold tiles of."""
    return (0,) * (LANES if WIDE and len(own) % LANES == 0 else FEW_LANES)


def _depth(slab: Slab) -> tuple[int, ...]:
    return (0,) * slab.data.shape[2]
