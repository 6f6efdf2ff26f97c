"""Accumulation on the CPU: puts a block's neighbours in the form that each kernel reads."""

from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.indexing import as_index
from featsweep_algorithms.relief import means, neighbours
from featsweep_algorithms.relief.neighbours import Lists
from featsweep_algorithms.relief.scratch import Scratch
from featsweep_algorithms.relief.slabs import PANEL, STEPS, WORDS, Slab, Slabs


def _listed(marks: np.ndarray, scratch: Scratch) -> Lists:
    starts = np.zeros(marks[0].size + 1, np.int64)
    rows = scratch.empty("rows", (32 * marks.size + 16,), np.int32)
    neighbours.list_marks(starts, rows, marks)
    return Lists(starts, rows[: starts[-1]], None, np.diff(starts).astype(float))


class _Bundles(NamedTuple):
    """See `means.add_numeric_means`."""

    places: np.ndarray
    rows: np.ndarray
    fillers: np.ndarray
    tops: np.ndarray | None = None
    weights: np.ndarray | None = None


class Tally:
    """One call of `Cpu.means`. Lists and bundles are each made when a slab first needs them."""

    def __init__(self, scratch: Scratch, own: Any, near: Any, tops: Any, shares: Any) -> None:
        self.scratch, self.near, self.shares = scratch, near, shares
        self.marked = not isinstance(near, Lists)
        self.tops = near.weights if tops is None and not self.marked else tops
        totals = np.bitwise_count(near).sum(axis=0).T.ravel() if self.marked else near.totals
        self.owners = np.repeat(own, len(totals) // len(own))
        self.filled, self.divisors = totals > 0, np.where(totals > 0, totals, 1.0)
        self._lists: Any = None if self.marked else near
        self._bundles: Any = None

    def over(self, slabs: Slabs, form: str, squared: bool) -> np.ndarray:
        result = np.empty((2, slabs.table.n_features))
        result[1] = self.shares[self.filled].sum()
        for slab in slabs.each(form):
            width, lines = len(slab.columns), 1 if slab.present is None else 2
            out = self.scratch.zeros("out", (2, width + -width % PANEL))
            if slab.form == "bits":
                self._add_bits(out, slab)
            else:
                self._add_numeric(out, slab, squared)
                out[0, :width] *= slab.scales**2 if squared else slab.scales
            result[:lines, as_index(slab.columns)] = out[:lines, :width]
        return result

    def _add_bits(self, out: np.ndarray, slab: Slab) -> None:
        self._lists = self._lists or _listed(self.near, self.scratch)
        lists = (self.owners, *self._lists[:3], self.tops, self.divisors, self.shares)
        bits = (slab.data, slab.present, slab.depth, len(slab.columns))
        partial = self.scratch.zeros("partial", (1, 2, 64 * WORDS))
        counter = self.scratch.empty("counter", (32, WORDS), np.uint64)
        means.add_bit_means(out, *lists, *bits, partial, counter)

    def _add_numeric(self, out: np.ndarray, slab: Slab, squared: bool) -> None:
        self._bundles = self._bundles or (self._bundled() if self.marked else self._single())
        places, rows, _, tops, _ = self._bundles
        lanes = (0,) * (16 if slab.data.shape[2] == 16 else PANEL)
        gaps = None if slab.present is None else self._gaps(slab, len(lanes))
        shares = self.shares if gaps else self.shares / self.divisors
        bundles = (self.owners, places, rows, (0,) * rows.shape[1], tops, shares)
        like = slab.data if slab.form == "fixed" else out
        means.add_numeric_means(out, *bundles, slab.data, lanes, like, squared or None, gaps)

    def _bundled(self) -> _Bundles:
        most = 5 * self.near.size + 16
        places, fillers = self.scratch.empty("places", (2, most), np.int32)
        rows = self.scratch.empty("bundles", (most, 8), np.int32)
        count = neighbours.bundle_marks(places, rows.ravel(), fillers, self.near, self.owners)
        return _Bundles(places[:count], rows[:count], fillers[:count])

    def _single(self) -> _Bundles:
        """Each entry as a bundle of its own, since weights may all differ."""
        starts, rows, weights, totals = self.near
        places = np.repeat(np.arange(len(totals), dtype=np.int32), np.diff(starts))
        return _Bundles(places, rows[:, None], np.zeros_like(rows), self.tops, weights)

    def _gaps(self, slab: Slab, n_lanes: int) -> means.Gaps:
        places, _, fillers, _, weights = self._bundles
        last = np.zeros(len(self.owners), np.int64)
        np.maximum.at(last, places, np.arange(len(places)))
        return means.Gaps(
            STEPS if slab.form == "fixed" else np.inf,
            np.ones(len(places)) if weights is None else weights,
            fillers,
            last,
            self.scratch.zeros("partial", (min(len(last), means.OPEN), 2, n_lanes)),
        )
