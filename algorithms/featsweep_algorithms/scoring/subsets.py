"""Many subsets in little memory, in a form that shows what they have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from featsweep_algorithms.core.indexing import bounds_of, spans


@dataclass(frozen=True, eq=False)
class Subsets:
    """Subset i is `base` (sorted) with each of `changes[bounds[i]:bounds[i + 1]]` toggled.

    A step of a sequential search is one base with a change for each candidate, so it takes memory
    in proportion to the number of features, and a fast scorer works the base out once. One
    subset's changes either all add or all remove.
    """

    base: np.ndarray
    changes: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, subsets: Sequence[Sequence[int]]) -> "Subsets":
        """Subsets that are listed in full."""
        bounds = bounds_of([len(subset) for subset in subsets])
        changes = np.fromiter(chain.from_iterable(subsets), np.int64, bounds[-1])
        return cls(changes[:0], changes, bounds)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, place: int) -> np.ndarray:
        """The sorted positions in one subset."""
        changes = self.changes[self.bounds[place] : self.bounds[place + 1]]
        return np.setxor1d(self.base, changes, assume_unique=True)

    def take(self, places: slice | np.ndarray) -> "Subsets":
        starts, stops = self.bounds[:-1][places], self.bounds[1:][places]
        return Subsets(self.base, self.changes[spans(starts, stops)], bounds_of(stops - starts))

    @cached_property
    def removals(self) -> np.ndarray:
        """Which changes take something out of the base."""
        return self.base.searchsorted(self.changes, "right") > self.base.searchsorted(self.changes)

    @cached_property
    def sizes(self) -> np.ndarray:
        removed = np.bincount(self._owners[self.removals], minlength=len(self))
        return len(self.base) + self.n_changes - 2 * removed

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum of `values` over each subset. Removals subtract, so use it for counts."""
        terms = np.where(self.removals, -1.0, 1.0) * values[self.changes]
        return values[self.base].sum() + np.bincount(self._owners, terms, len(self))

    def touched(self, values: np.ndarray) -> np.ndarray:
        """The sum of `values` over the base and each subset's additions."""
        owners, added = self._additions
        return values[self.base].sum() + np.bincount(owners, values[added], len(self))

    def peaks(self, values: np.ndarray) -> np.ndarray:
        """The largest of `values`, none of them negative, in each subset."""
        peak = values[self.base].max(initial=0)
        peaks, changed = np.full(len(self), peak), values[self.changes]
        np.maximum.at(peaks, self._owners, changed)
        for place in self._owners[self.removals & (changed == peak)]:
            peaks[place] = values[self[place]].max(initial=0)
        return peaks

    @cached_property
    def used(self) -> np.ndarray:
        """Every position in the base or in a change, sorted."""
        return np.flatnonzero(np.bincount(np.concatenate([self.base, self.changes])))

    @cached_property
    def compact(self) -> "Subsets":
        """The same subsets as places in `used`."""
        place = self.used.searchsorted
        return Subsets(place(self.base), place(self.changes), self.bounds)

    @cached_property
    def n_changes(self) -> np.ndarray:
        return self.bounds[1:] - self.bounds[:-1]

    @cached_property
    def chained(self) -> tuple[np.ndarray, "Subsets"]:
        """Which subsets hold all the changes of the one before, as the tops of a ranking do; and
        every subset's changes without those."""
        extends = np.zeros(len(self), bool)
        if (np.diff(self.n_changes) <= 0).all():
            return extends, self
        width = self.changes.max() + 1
        cells = self._owners * width + self.changes
        repeated = np.isin(cells - width, cells, assume_unique=True)
        n_repeated = np.bincount(self._owners[repeated], minlength=len(self))
        extends[1:] = (n_repeated[1:] == self.n_changes[:-1]) & (n_repeated[1:] > 0)
        new = self.changes[~(repeated & extends[self._owners])]
        return extends, Subsets(self.base, new, bounds_of(self.n_changes - n_repeated * extends))

    @cached_property
    def _additions(self) -> tuple[np.ndarray, np.ndarray]:
        return self._owners[~self.removals], self.changes[~self.removals]

    @cached_property
    def _owners(self) -> np.ndarray:
        return np.repeat(np.arange(len(self)), self.n_changes)

    def expanded(self, edges: np.ndarray, members: np.ndarray | None = None) -> "Subsets":
        """The same subsets with each position p replaced by `members[edges[p]:edges[p + 1]]`."""
        if members is None and edges[-1] == len(edges) - 1:
            return self
        base = spans(edges[self.base], edges[self.base + 1])
        starts, stops = edges[self.changes], edges[self.changes + 1]
        changes = spans(starts, stops)
        if members is not None:
            base, changes = np.sort(members[base]), members[changes]
        return Subsets(base, changes, bounds_of(stops - starts)[self.bounds])

    @cached_property
    def listed(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted positions of every subset, end to end, and each subset's bounds in them."""
        width = 1 + max(self.base.max(initial=0), self.changes.max(initial=0))
        if self.removals.all():
            kept = np.ones((len(self), len(self.base)), bool)
            kept[self._owners, self.base.searchsorted(self.changes)] = False
            return np.broadcast_to(self.base, kept.shape)[kept], bounds_of(self.sizes)
        starts = np.arange(len(self)) * width
        changed = starts[self._owners] + self.changes
        cells = np.setxor1d(np.add.outer(starts, self.base).ravel(), changed, assume_unique=True)
        return cells % width, bounds_of(self.sizes)
