"""What a rule works with: a block of rows, their distances, and means over their neighbours."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from featsweep_algorithms.relief.columns import read_floats
from featsweep_algorithms.relief.neighbours import LANES, TIE, Deal, Lists, keep_nearest
from featsweep_algorithms.relief.slabs import STEPS

if TYPE_CHECKING:
    from featsweep_algorithms.relief.engine import Fit

#: `exp(-x)` is a normal float64 up to here.
_UNDERFLOW = 650


class Block:
    """Some rows to score. Matrices have a line for each row of the table and a column for each of
    `rows`, and are arrays of `xp`: NumPy, or CuPy on a GPU. Means come back summed over the block.

    `rows` is padded with repeats, whose distances are all NaN, so they have no neighbours.
    """

    def __init__(self, fit: "Fit", rows: np.ndarray) -> None:
        self.fit, self.table, self.backend = fit, fit.prepared.table, fit.prepared.backend
        self.xp = self.backend.xp
        self.size = len(rows)
        self.rows = np.concatenate([rows, np.full(-self.size % LANES, rows[-1])])

    @cached_property
    def distances(self) -> Any:
        """D. It is NaN for a row and itself, and for rows that share no feature."""
        return self.strip()

    @cached_property
    def hits(self) -> Any:
        """Whether two rows share a class, or have targets less than a standard deviation apart."""
        y = self.xp.asarray(self.fit.y)
        return abs(y[:, None] - y[self.rows]) < self.fit.reach

    @cached_property
    def moments(self) -> tuple[Any, Any]:
        """The mean and the population deviation of each row's distances."""
        _, mean, variance = self.backend.moments(self.distances)
        return mean, self.xp.sqrt(variance)

    def closer(self, radius: Any) -> Any:
        """The hits and the misses with D below `radius`: a number, or one for each row."""
        return self._between(-np.inf, radius * (1 - TIE))

    def farther(self, radius: Any) -> Any:
        """The hits and the misses with D above `radius`."""
        return self._between(radius * (1 + TIE), np.inf)

    def weighted(self, weights: Any) -> Any:
        """All hits and all misses, weighted by a matrix."""
        return self.backend.weighted(self.closer(np.inf), weights)

    def nearest(self, k: int, per_class: bool = False, among: Any = None) -> Lists:
        """The k nearest rows: one list, or one for each of `fit.class_shares`.

        `among` is a matrix that says which rows may be chosen.
        """
        k = min(k, self.table.n_rows)
        deal = self.fit.deal(k, per_class)
        starts, rows = None, None
        if self.fit.prepared.screened and among is None:
            starts, rows = self._candidates(self.strip(rough=True), k, deal, self._rough_error())
        # Where the screen lets many through, a whole strip is cheaper than pair after pair.
        if starts is not None and len(rows) < self.table.n_rows * self.size / 3:
            distances = self.backend.pairs(self.rows[self._lanes(starts)], rows)
        else:
            strip = (
                self.distances if among is None else self.xp.where(among, self.distances, np.nan)
            )
            starts, rows = self._candidates(strip, k, deal, 0.0)
            distances = self.backend.to_host(strip[rows, self._lanes(starts)])
        weights = np.empty(len(rows))
        keep_nearest(starts, rows, weights, distances, np.empty(k))
        totals = np.minimum(np.diff(starts), k).astype(float)
        return Lists(starts, rows[: starts[-1]].copy(), weights[: starts[-1]], totals)

    def owners(self, lists: Lists) -> np.ndarray:
        """For each entry of `lists`, the row whose neighbour it is."""
        return self.rows[self._lanes(lists.starts)]

    def mean(
        self, neighbours: Any, shares: Any = (1,), factors: Any = None, alike: bool = False
    ) -> np.ndarray:
        """Each feature's mean d over each list, times the list's share.

        `shares` has an entry for each of a row's lists, or a line of those for each row. With
        `factors`, one for each neighbour, it is the mean of d times that; with `alike`, of 1 - d.
        """
        every_share = np.empty((len(self.rows), np.shape(shares)[-1]))
        every_share[:] = shares
        tops = None if factors is None else factors * neighbours.weights
        differences, ones = self.backend.means(
            self.rows, neighbours, tops, every_share.ravel(), self.fit.squared
        )
        return ones - differences if alike else differences

    def contrast(self, neighbours: Any, alike: bool = False) -> np.ndarray:
        """The mean over the misses minus the mean over the hits."""
        return self.mean(neighbours, (-1, 1), alike=alike)

    def fading_contrast(self, scale: Any) -> np.ndarray:
        """`contrast` over all rows with the weights `exp(-D / scale)`, however small those are."""
        xp, hits = self.xp, self.hits
        costs = xp.fmin(self.distances, np.inf)
        least = [xp.where(side, costs, np.inf).min(axis=0) for side in (hits, ~hits)]
        with np.errstate(invalid="ignore"):
            costs -= xp.where(hits, *least)
            costs /= scale
        weights = xp.exp(-costs)
        update = np.zeros(self.table.n_features)
        if self.backend.slabs.n_complete() < len(update):
            # A weight too small for float64 still counts for a feature that all nearer rows lack.
            steep = ((costs > _UNDERFLOW) & (costs < np.inf)).any(axis=0)
            if steep.any():
                weights[:, steep] = 0
                parts = (steep, costs[:, steep].T, hits[:, steep].T)
                self._add_steep(update, *map(self.backend.to_host, parts))
        return update + self.contrast(self.weighted(weights))

    def strip(self, rough: bool = False, first: int = 0) -> Any:
        """`distances` to the rows from `first` on, which must not be past the block's first row."""
        strip = self.backend.strip(self.rows, self.fit.squared, rough, first)
        strip[self.rows - first, np.arange(len(self.rows))] = np.nan
        strip[:, self.size :] = np.nan
        return strip

    def _between(self, low: Any, high: Any) -> Any:
        y, lanes = self.fit.y, self.xp.zeros(len(self.rows))
        limits = (lanes + low, lanes + high)
        return self.backend.between(self.distances, *limits, y, y[self.rows], self.fit.reach)

    def _lanes(self, starts: np.ndarray) -> np.ndarray:
        counts = np.diff(starts[:: (len(starts) - 1) // len(self.rows)])
        return np.repeat(np.arange(len(self.rows)), counts)

    def _rough_error(self) -> float:
        """How far a rough distance can be from the true one.

        Two values, each rounded by half a step, are off by one step at most; gaps scale a sum up
        to all columns. Each addition in float32 rounds a sum of at most twice the columns by 2^-24
        of it, and there are fewer than four for every 128 columns and every slab.
        """
        table, slabs = self.table, self.backend.slabs
        gaps = slabs.n_complete() < table.n_features
        rounded = table.n_features - (0 if gaps else np.count_nonzero(table.discrete))
        additions = 4 * (table.n_features / 128 + len(slabs.runs) + 2)
        return rounded / STEPS + additions * table.n_features * 2.0**-23

    def _candidates(self, strip: Any, k: int, deal: Deal, error: float) -> Any:
        """Lists that are sure to hold the k nearest and their ties, and hold few other rows.

        The k-th lowest of a group's slot minima is reached by k rows, so no neighbour is farther.
        """
        minima = self.backend.minima(strip, deal)[:-1].reshape(-1, deal.width, len(self.rows))
        bounds = self.xp.full((len(deal.large), len(self.rows)), np.inf, strip.dtype)
        bounds[deal.large] = (self.xp.sort(minima, axis=1)[:, k - 1] + 2 * error) * (1 + 2 * TIE)
        return self.backend.within(strip, deal.groups, bounds)

    def _add_steep(self, update: np.ndarray, steep: Any, costs: Any, hits: Any) -> None:
        """`fading_contrast` for a few rows, with the weights of each feature scaled apart."""
        for columns in self.backend.slabs.runs:
            values, scale = read_floats(self.table, columns)
            for row, row_costs, row_hits in zip(self.rows[steep], costs, hits, strict=True):
                for sign, side in ((-1, row_hits), (1, ~row_hits)):
                    d = np.minimum(abs(values[side] - values[row]) * scale, 1)
                    cost = np.where(d >= 0, np.fmin(row_costs[side, None], np.inf), np.inf)
                    with np.errstate(invalid="ignore"):
                        weights = np.exp(cost.min(axis=0, initial=np.inf) - cost)
                    update[columns] += sign * np.nansum(weights * d, 0) / np.fmax(weights.sum(0), 1)
