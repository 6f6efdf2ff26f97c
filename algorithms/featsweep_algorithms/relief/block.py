"""What a rule works with: a block of rows, their distances, and means over their neighbours."""

from typing import TYPE_CHECKING, Any

import numpy as np

from featsweep_algorithms.core.shared import Shared, lazy
from featsweep_algorithms.relief.columns import read_floats
from featsweep_algorithms.relief.distances import FIXED_ERROR
from featsweep_algorithms.relief.neighbours import LANES, TIE, Deal, Lists, keep_nearest

if TYPE_CHECKING:
    from featsweep_algorithms.relief.engine import Fit

#: `exp(-x)` is a normal float64 up to here.
_UNDERFLOW = 650


class Block(Shared):
    """Some rows to score. Matrices have a line for each row of the table and a column for each of
    `rows`, and are arrays of `xp`: NumPy, or CuPy on a GPU. Means come back summed over the block.

    On a large table `nearest`, `closer` and `farther` start from distances in fixed point, whose
    error is bounded. The rows for which that error could change a neighbour are done again in
    float64, as a block that is `settling`.
    """

    fit: "Fit"
    scored: np.ndarray
    settling: bool = False

    @property
    def backend(self) -> Any:
        return self.fit.prepared.backend

    @property
    def xp(self) -> Any:
        return self.backend.xp

    @lazy
    def rows(self) -> np.ndarray:
        """`scored`, padded with repeats. Those have NaN for distances, and so no neighbours."""
        padding = -len(self.scored) % (self.backend.few_lanes if self.settling else LANES)
        return np.concatenate([self.scored, np.full(padding, self.scored[-1])])

    @lazy
    def distances(self) -> Any:
        """D in float64. It is NaN for a row and itself, and for rows that share no feature."""
        return self.strip()

    @lazy
    def moments(self) -> tuple[Any, Any]:
        """The mean and the population deviation of each row's distances."""
        return self._moments(self.distances)

    @lazy
    def hits(self) -> Any:
        """Whether two rows share a class, or have targets less than a standard deviation apart."""
        if self.fit.target.is_classes and self.xp is np:
            classes = self.fit.classes.astype(np.int32)
            return classes[:, None] == classes[self.rows]
        y = self.xp.asarray(self.fit.y)
        return abs(y[:, None] - y[self.rows]) < self.fit.reach

    def closer(self, radius: float | None = None, deviations: float = 0.0) -> Any:
        """The hits and misses with D below `radius`, or else `deviations` below the row's mean."""
        return self._beyond(-1.0, radius, deviations)

    def farther(self, radius: float | None = None, deviations: float = 0.0) -> Any:
        """The hits and misses with D above `radius`, or else `deviations` above the row's mean."""
        return self._beyond(1.0, radius, deviations)

    def weighted(self, weights: Any) -> Any:
        """All hits and all misses, weighted by a matrix."""
        return self.backend.weighted(self.closer(np.inf), weights)

    def nearest(self, k: int, per_class: bool = False, among: Any = None) -> Lists:
        """The k nearest rows: one list, or one for each of `fit.class_shares`.

        `among` is a matrix that says which rows may be chosen.
        """
        k = min(k, self.backend.n_rows)
        deal = self.fit.deal(k, per_class)
        if self._form == "fixed" and among is None:
            lists = self._nearest(self._rough, k, deal, 2 * self._error)
            tied = np.diff(lists.starts) > k
            close = np.flatnonzero(tied.reshape(len(self.rows), -1).any(axis=1))
            if not len(close):
                return lists
            if (part := self._settling(close)) is not None:
                self._rough[:, close] = part.distances[:, : len(close)]
                return self._nearest(self._rough, k, deal, 0.0)
        strip = self.distances if among is None else self.xp.where(among, self.distances, np.nan)
        return self._nearest(strip, k, deal, 0.0)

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
            self.rows, self._form, self.fit.squared, neighbours, tops, every_share.ravel()
        )
        return ones - differences if alike else differences

    def contrast(self, neighbours: Any, alike: bool = False) -> np.ndarray:
        """The mean over the misses minus the mean over the hits."""
        return self.mean(neighbours, (-1, 1), alike=alike)

    def nearest_contrast(self) -> np.ndarray:
        """`contrast` of the nearest hit and the nearest miss, with any rows that tie with them."""
        if self.xp is not np:
            hit, miss = self.nearest(1, among=self.hits), self.nearest(1, among=~self.hits)
            return self.mean(miss) - self.mean(hit)
        # Masks of the whole strip are cheap only on a GPU.
        y = self.fit.y
        marks, of_misses = (
            self.backend.mark(self.distances, radii, -1.0, y, y[self.rows], self.fit.reach)[0]
            for radii in self._least() * (1 + TIE) + 1e-300
        )
        marks[:, 1] = of_misses[:, 1]
        return self.contrast(marks)

    def fading_contrast(self, scale: Any) -> np.ndarray:
        """`contrast` over all rows with the weights `exp(-D / scale)`, however small those are."""
        xp, hits = self.xp, self.hits
        costs = xp.fmin(self.distances, np.inf)
        if xp is np:
            least = self._least()
        else:
            least = [xp.where(side, costs, np.inf).min(axis=0) for side in (hits, ~hits)]
        with np.errstate(invalid="ignore"):
            costs -= xp.where(hits, *least)
            costs /= scale
        weights = xp.exp(-costs)
        update = np.zeros(self.backend.n_features)
        if self.backend.slabs.n_complete("exact") < len(update):
            # A weight too small for float64 still counts for a feature that all nearer rows lack.
            steep = ((costs > _UNDERFLOW) & (costs < np.inf)).any(axis=0)
            if steep.any():
                weights[:, steep] = 0
                parts = (steep, costs[:, steep].T, hits[:, steep].T)
                self._add_steep(update, *map(self.backend.to_host, parts))
        return update + self.contrast(self.weighted(weights))

    def strip(self, form: str = "exact", first: int | None = None) -> Any:
        """`distances` to the rows from `first` on, which must not be past the block's first row."""
        mirror = None if self.settling or first is not None else self.fit.mirror(form)
        ranges = mirror.begin(int(self.rows[0])) if mirror else [(first or 0, self.backend.n_rows)]
        name = "settling" if self.settling else "strip"
        strip = self.backend.strip(self.rows, form, self.fit.squared, ranges, name)
        if mirror:
            mirror.exchange(int(self.rows[0]), strip)
        strip[self.rows, np.arange(len(self.rows))] = np.nan
        strip[:, len(self.scored) :] = np.nan
        return strip[first:]

    @property
    def _form(self) -> str:
        """Once a block has needed `distances` in float64, it stays with float64."""
        rough = self.fit.large and not self.settling and "distances" not in vars(self)
        return "fixed" if rough else "exact"

    @lazy
    def _rough(self) -> Any:
        return self.strip("fixed")

    @lazy
    def _rough_moments(self) -> tuple[Any, Any]:
        return self._moments(self._rough)

    @lazy
    def _error(self) -> float:
        """The most that a rough distance is off by. Gaps scale a sum up to all columns."""
        gaps = self.backend.slabs.n_complete("fixed") < self.backend.n_features
        return FIXED_ERROR * (self.backend.n_features if gaps else self.fit.n_numeric)

    def _least(self) -> Any:
        """On the CPU: each row's distance to its nearest hit, and below to its nearest miss."""
        y = self.fit.y
        return self.backend.side_minima(self.distances, y, y[self.rows], self.fit.reach)

    def _moments(self, strip: Any) -> tuple[Any, Any]:
        count, mean, squares = self.backend.moments(strip)
        return mean, self.xp.sqrt(squares / self.xp.maximum(count, 1))

    def _settling(self, close: np.ndarray) -> "Block | None":
        """The rows with close calls; None if those are most rows, and all had better be redone."""
        few = len(close) <= len(self.scored) / 2
        return Block(self.fit, self.rows[close], settling=True) if few else None

    def _beyond(
        self, sign: float, radius: float | None, deviations: float, exact: bool = False
    ) -> Any:
        rough = self._form == "fixed" and not exact
        strip, error, y = self._rough if rough else self.distances, 1.0, self.fit.y
        if radius is None:
            mean, deviation = self._rough_moments if rough else self.moments
            # A mean and a deviation are off by no more than the distances that they come from.
            radii, error = mean + sign * deviations * deviation, 2 + abs(deviations)
        else:
            radii = self.xp.full(len(self.rows), float(radius))
        marks, margins = self.backend.mark(
            strip, radii * (1 + sign * TIE), sign, y, y[self.rows], self.fit.reach
        )
        if rough and len(
            close := np.flatnonzero(self.backend.to_host(margins) <= error * self._error)
        ):
            if (part := self._settling(close)) is None:
                return self._beyond(sign, radius, deviations, exact=True)
            marks[:, :, close] = part._beyond(sign, radius, deviations)[:, :, : len(close)]
        return marks

    def _lanes(self, starts: np.ndarray) -> np.ndarray:
        counts = np.diff(starts[:: (len(starts) - 1) // len(self.rows)])
        return np.repeat(np.arange(len(self.rows)), counts)

    def _nearest(self, strip: Any, k: int, deal: Deal, slack: float) -> Lists:
        # The k-th lowest of a group's slot minima is reached by k rows, so no neighbour is farther.
        minima = self.backend.minima(strip, deal)[:-1].reshape(-1, deal.width, len(self.rows))
        bounds = self.xp.full((len(deal.large), len(self.rows)), np.inf)
        bounds[np.flatnonzero(deal.large)] = (
            abs(self.xp.sort(minima, axis=1)[:, k - 1]) + slack
        ) * (1 + 2 * TIE)
        starts, rows = self.backend.within(strip, deal.groups, bounds)
        distances, weights = (
            self.backend.to_host(strip[rows, self._lanes(starts)]),
            np.empty(len(rows)),
        )
        keep_nearest(starts, rows, weights, distances, np.empty(k), slack)
        totals = np.minimum(np.diff(starts), k).astype(float)
        return Lists(starts, rows[: starts[-1]], weights[: starts[-1]], totals)

    def _add_steep(self, update: np.ndarray, steep: Any, costs: Any, hits: Any) -> None:
        """`fading_contrast` for a few rows, with the weights of each feature scaled apart."""
        for columns in self.backend.slabs.runs:
            values, scale = read_floats(self.fit.prepared.table, columns)
            for row, row_costs, row_hits in zip(self.rows[steep], costs, hits, strict=True):
                for sign, side in ((-1, row_hits), (1, ~row_hits)):
                    d = np.minimum(abs(values[side] - values[row]) * scale, 1)
                    cost = np.where(d >= 0, np.fmin(row_costs[side, None], np.inf), np.inf)
                    with np.errstate(invalid="ignore"):
                        weights = np.exp(cost.min(axis=0, initial=np.inf) - cost)
                    update[columns] += sign * np.nansum(weights * d, 0) / np.fmax(weights.sum(0), 1)
