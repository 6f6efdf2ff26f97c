"""The GPU back end. Its methods do what those of `Cpu` do, on CuPy arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any

import numpy as np

from featsweep_algorithms.core.table import Table
from featsweep_algorithms.relief.card import Batch, Card, CardSlabs
from featsweep_algorithms.relief.mirror import spans_of
from featsweep_algorithms.relief.neighbours import LANES, Deal, Lists
from featsweep_algorithms.relief.slabs import STEPS

#: The most sums, one for each list and column, that are held at once.
SUMS = 1 << 26
#: One block fills the card, and several at once would fill its memory.
_turn = RLock()


class Cuda:
    few_lanes = LANES

    def __init__(self, table: Table) -> None:
        self.card = Card()
        self.xp, self.mirror_room = self.card.xp, self.card.room
        self.slabs = CardSlabs(table, self.card)
        self.n_rows, self.n_features = table.shape

    @staticmethod
    def block_rows(n_rows: int, n_scored: int, cost: float) -> int:
        # A strip takes at most 1 GB, and about a second on a large card.
        return LANES * max(1, int(min(2048, (1 << 27) / n_rows, 5e12 / (n_rows * cost))) // LANES)

    @contextmanager
    def working(self) -> Iterator[None]:
        with _turn, self.card.current():
            yield

    def empty(self, shape: tuple[int, ...]) -> Any:
        return self.xp.empty(shape)

    def to_host(self, array: Any) -> np.ndarray:
        return self.xp.asnumpy(array)

    def strip(self, own: np.ndarray, form: str, squared: bool, ranges: Any, name: str) -> Any:
        xp, complete = self.xp, self.slabs.n_complete(form)
        strip, shared = xp.empty((self.n_rows, len(own))), None
        lines = xp.asarray(own, np.int32), xp.asarray(spans_of(ranges), np.int32)
        for place, batch in enumerate(self.slabs.batches(form)):
            self._add_distances(strip, *lines, batch, squared, False, place == 0)
            if batch.gaps:
                fresh, shared = shared is None, xp.empty_like(strip) if shared is None else shared
                self._add_distances(shared, *lines, batch, False, True, fresh)
        if shared is not None:
            for start, stop in ranges:
                strip[start:stop] *= self.n_features / (shared[start:stop] + complete)
        return strip

    def transpose(self, tile: Any, lines: Any) -> None:
        tile[: lines.shape[1], : len(lines)] = lines.T

    def moments(self, strip: Any) -> Any:
        out = self.xp.empty((3, strip.shape[1]))
        self.card.launch("moments", (strip.shape[1] // 16,), 1024, out, strip, *strip.shape)
        return out

    def minima(self, strip: Any, deal: Deal) -> Any:
        minima = self.xp.full((deal.n_slots, strip.shape[1]), np.inf)
        self._by_word("lower_minima", strip.shape[1], minima, strip, self.xp.asarray(deal.slots))
        return minima

    def within(self, strip: Any, groups: np.ndarray, bounds: Any) -> tuple[np.ndarray, np.ndarray]:
        xp, room = self.xp, 32 * bounds.size
        while True:
            found, counter = xp.empty(room, np.int64), xp.zeros(1, np.int64)
            limits = (xp.asarray(groups), len(bounds), bounds)
            self._by_word(
                "find_within", strip.shape[1], found, counter, np.int64(room), strip, *limits
            )
            if (count := int(counter[0])) <= room:
                break
            room = count
        found = self.to_host(xp.sort(found[:count]))
        return found.searchsorted(np.arange(bounds.size + 1) << 32), found.astype(np.int32)

    def mark(self, strip: Any, radii: Any, sign: float, y: Any, own_y: Any, reach: float) -> Any:
        xp, n_words, n_lanes = self.xp, -(-self.n_rows // 64), strip.shape[1]
        marks, margins = (
            xp.empty((n_words, 2, n_lanes), np.uint64),
            xp.full((n_words, n_lanes), np.inf),
        )
        self._by_word(
            "mark",
            n_lanes,
            marks,
            margins,
            strip,
            radii,
            sign,
            xp.asarray(y),
            xp.asarray(own_y),
            reach,
        )
        return marks, margins.min(axis=0)

    def weighted(self, marks: Any, matrix: Any) -> Lists:
        xp, (n_words, _, n_lanes) = self.xp, marks.shape
        counts, totals = xp.empty(marks.size, np.int64), xp.empty((2 * n_lanes, n_words))
        self._by_word("count_marks", n_lanes, counts, marks)
        ends = counts.cumsum()
        rows = xp.empty(int(ends[-1]), np.int32)
        weights = None if matrix is None else xp.empty(len(rows))
        matrix = None if matrix is None else xp.ascontiguousarray(matrix, float)
        self._by_word("list_marks", n_lanes, rows, weights, totals, ends, marks, matrix)
        starts = xp.concatenate([xp.zeros(1, np.int64), ends[n_words - 1 :: n_words]])
        return Lists(starts, rows, weights, self.to_host(totals.sum(axis=1)))

    def means(self, own: Any, form: str, squared: bool, near: Any, tops: Any, shares: Any) -> Any:
        xp = self.xp
        starts, rows, weights, totals = (
            near if isinstance(near, Lists) else self.weighted(near, None)
        )
        owners = xp.asarray(np.repeat(own, len(totals) // len(own)), np.int32)
        lists = (len(totals), owners, xp.asarray(starts), xp.asarray(rows))
        weights = None if weights is None else xp.asarray(weights)
        tops = weights if tops is None else xp.asarray(tops)
        whole_shares = xp.asarray(shares / np.where(totals > 0, totals, 1))
        result = np.empty((2, self.n_features))
        result[1] = shares[totals > 0].sum()
        for batch in self.slabs.batches(form):
            out = xp.empty((1 + batch.gaps, len(batch.data), batch.places))
            step = min(max(1, SUMS // (len(totals) * batch.places)), 8000)
            for start in range(0, len(batch.data), step):
                panels = slice(start, start + step)
                sums = self._sums(batch, panels, lists, tops, squared, False)
                if batch.gaps:
                    counts = self._sums(batch, panels, lists, weights, False, True)
                    sums = xp.where(counts > 0, sums / counts, 0)
                    out[1, panels] = (xp.asarray(shares) @ (counts > 0)).reshape(-1, batch.places)
                factors = xp.asarray(shares) if batch.gaps else whole_shares
                out[0, panels] = (factors @ sums).reshape(-1, batch.places)
            if batch.form == "bits" and weights is None:
                out = out.reshape(len(out), -1, 32, 16).swapaxes(2, 3)
            by_place, used = self.to_host(out.reshape(len(out), -1)), batch.columns >= 0
            by_place[0] *= batch.scales**2 if squared else batch.scales
            result[: len(out), batch.columns[used]] = by_place[:, used]
        return result

    def _add_distances(
        self,
        strip: Any,
        own: Any,
        spans: Any,
        batch: Batch,
        squared: bool,
        counting: bool,
        fresh: bool,
    ) -> None:
        scales, unit, offset = (
            None,
            1 / STEPS if batch.form == "fixed" and not counting else 1.0,
            0.0,
        )
        if batch.form == "exact":
            scales = self.xp.asarray(batch.scales ** (1 + squared))
        if counting and batch.form != "bits":
            # The zeros that fill up a numeric panel look like values that both rows have.
            offset = float((batch.columns >= 0).sum() - len(batch.data) * batch.width)
        panels = (
            batch.data,
            batch.present,
            len(batch.data),
            batch.width,
            scales,
            unit,
            offset,
            fresh,
        )
        grid = (-(-len(own) // 64), len(spans))
        macros = batch.macros(squared, counting)
        self.card.launch("distances", grid, 256, strip, len(own), own, spans, *panels, **macros)

    def _sums(
        self, batch: Batch, panels: slice, lists: Any, weights: Any, squared: bool, counting: bool
    ) -> Any:
        """For each list and each place in `panels`, the weighted sum of differences, or of 1."""
        data, present = batch.data[panels], batch.present[panels]
        sums = self.xp.empty((lists[0], len(data) * batch.places))
        name, places = (
            ("list_counts", 512) if batch.form == "bits" and weights is None else ("list_sums", 64)
        )
        grid = (-(-lists[0] // 32), sums.shape[1] // places)
        macros = batch.macros(squared, counting, weights is not None)
        self.card.launch(
            name, grid, 1024, sums, *lists, weights, data, present, batch.width, **macros
        )
        return sums

    def _by_word(self, name: str, n_lanes: int, *arguments: Any) -> None:
        """Launches a thread for each lane and each 64 lines."""
        blocks = -(-(-(-self.n_rows // 64) * n_lanes) // 256)
        self.card.launch(name, (blocks,), 256, self.n_rows, n_lanes, *arguments)
