"""Forward and backward search, plain and floating."""

from typing import Any

import numpy as np

from featsweep_algorithms.core.choice import beats, best_first
from featsweep_algorithms.core.parameters import require_count, require_one_of
from featsweep_algorithms.scoring import Subsets
from featsweep_algorithms.search.base import Search
from featsweep_algorithms.search.ledger import Candidate, Ledger
from featsweep_algorithms.search.space import Space


class SequentialSelector(Search):
    """Adds the feature that helps most, or removes the one that helps least, one step at a time.

    Parameters
    ----------
    direction : "forward" or "backward"
        Grow from the fixed features, or shrink from all.
    floating : bool
        After each move, step back for as long as that beats both the current subset and the best
        known one of its size.
    step : int
        How many features a move adds or removes: the best by their single scores.

    See `Search` for the other parameters and the fitted attributes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> SequentialSelector(n_features_to_select=2).fit(X, y).path_["features"].tolist()
    [(3,), (2, 3)]
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_features_to_select: int | float | str = "best",
        direction: str = "forward",
        floating: bool = False,
        step: int = 1,
        max_features: int | float | None = None,
        scoring: Any = None,
        cv: Any = 5,
        fast: bool = True,
        fixed_features: Any = None,
        feature_groups: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_features_to_select = n_features_to_select
        self.direction = direction
        self.floating = floating
        self.step = step
        self.max_features = max_features
        self.scoring = scoring
        self.cv = cv
        self.fast = fast
        self.fixed_features = fixed_features
        self.feature_groups = feature_groups
        self.n_jobs = n_jobs

    def _check(self, space: Space) -> None:
        require_one_of("direction", self.direction, ("forward", "backward"))
        require_count("step", self.step)
        self._check_flag("floating")

    def _count(self, space: Space) -> int:
        n_fixed, n_units = len(space.fixed), space.n_units
        if self.direction == "forward":
            sizes = np.arange(n_fixed, space.largest, self.step)
            ahead, back = n_units - sizes, sizes - n_fixed
        else:
            sizes = np.arange(n_units, space.smallest, -self.step)
            ahead, back = sizes - n_fixed, n_units - sizes
        return int(1 + ahead.sum() + self.floating * back.sum() + (self.step > 1) * len(sizes))

    def _search(self, ledger: Ledger) -> None:
        space, forward = ledger.space, self.direction == "forward"
        start = space.fixed if forward else np.arange(space.n_units)
        goal = space.largest if forward else space.smallest
        walk = _Walk(ledger, remember=self.floating)
        if start.size and (first := walk.visit(start)):
            ledger.keep(first)
        units = start
        while len(units) != goal:
            count = min(self.step, abs(goal - len(units)))
            if len(units) > space.largest:
                count = min(count, len(units) - space.largest)
            current = walk.move(units, space.free, forward, count)
            if current is None:
                raise ledger.failure(f"Every move from {len(units)} features")
            ledger.keep(current)
            if self.floating:
                # What has just moved stays, and two moves from the start are already the best two.
                movable = np.setdiff1d(space.free, np.setxor1d(units, current.units))
                while abs(len(current.units) - len(start)) > 2:
                    back = walk.move(current.units, movable, not forward)
                    if back is None or not _improves(back, current, ledger):
                        break
                    ledger.keep(current := back)
            units = current.units


def _improves(back: Candidate, current: Candidate, ledger: Ledger) -> bool:
    known = ledger.best.get(len(back.units), current)
    return bool(beats(back.score, max(current.score, known.score)))


class _Walk:
    """Moves between neighbouring subsets. If told to `remember`, it scores none of them twice."""

    def __init__(self, ledger: Ledger, remember: bool) -> None:
        self.ledger, self.remember = ledger, remember
        #: By the size of the subsets: each base, the units toggled in it, and their fold scores.
        self.seen: dict[int, list[tuple[np.ndarray, np.ndarray, np.ndarray]]] = {}

    def visit(self, units: np.ndarray) -> Candidate | None:
        """Scores one subset. None if it fails."""
        subsets, folds = self._neighbours(units[1:], units[:1], len(units))
        return None if np.isnan(folds).any() else self.ledger.candidate(subsets, folds, 0)

    def move(
        self, units: np.ndarray, movable: np.ndarray, add: bool, count: int = 1
    ) -> Candidate | None:
        """Adds or removes the best `count` of `movable`. None if every way to do so fails."""
        inside = np.zeros(self.ledger.space.n_units, bool)
        inside[units] = True
        # Removing the highest first lists the subsets in sorted order, which settles ties.
        toggles = movable[~inside[movable]] if add else movable[inside[movable]][::-1]
        subsets, folds = self._neighbours(units, toggles, len(units) + (1 if add else -1), count)
        means = folds.mean(axis=1)
        top = self.ledger.top(subsets, means)
        if top is None:
            return None
        n_scored = np.count_nonzero(~np.isnan(means))
        leaders = best_first(means)[: min(count, n_scored)] if count > 1 else [top]
        # If the leaders fail together, the best one moves alone.
        joint = self.visit(np.setxor1d(units, toggles[leaders])) if len(leaders) > 1 else None
        return joint or self.ledger.candidate(subsets, folds, top)

    def _neighbours(
        self, base: np.ndarray, toggles: np.ndarray, size: int, n_leaders: int = 1
    ) -> tuple[Subsets, np.ndarray]:
        subsets = Subsets(base, toggles, np.arange(len(toggles) + 1))
        folds = np.empty((len(toggles), len(self.ledger.scorer.folds)))
        new = np.ones(len(toggles), bool)
        for old_base, old_toggles, old_folds in self.seen.get(size, ()):
            # Two bases share neighbours only if they are equal or two toggles apart.
            apart = np.setxor1d(base, old_base, assume_unique=True)
            if len(apart) <= 2:
                mine = np.flatnonzero(np.isin(toggles, apart) if apart.size else new)
                twins = apart.sum() - toggles[mine] if apart.size else toggles[mine]
                _, found, theirs = np.intersect1d(twins, old_toggles, True, return_indices=True)
                folds[mine[found]], new[mine[found]] = old_folds[theirs], False
        if new.any():
            folds[new] = self.ledger.score(subsets.take(new), n_leaders).folds
        if self.remember:
            self.seen.setdefault(size, []).append((base, toggles, folds))
        return subsets, folds
