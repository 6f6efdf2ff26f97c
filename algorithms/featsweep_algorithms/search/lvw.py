"""The Las Vegas Wrapper of Liu and Setiono."""

import hashlib
import math
from numbers import Real
from time import monotonic
from typing import Any

import numpy as np

from featsweep_algorithms.core.choice import beats
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.indexing import bounds_of
from featsweep_algorithms.core.parameters import require_count, seed_of
from featsweep_algorithms.scoring import Scores, Subsets
from featsweep_algorithms.search.base import Search
from featsweep_algorithms.search.ledger import Ledger
from featsweep_algorithms.search.space import Space

_SUBSETS_PER_RECORD = 256


class LVW(Search):
    """Draws random subsets, and accepts one that scores higher, or equally with fewer features.

    It starts from all features. With `max_features`, or a number as `n_features_to_select`, it
    draws only the sizes that may be chosen.

    Parameters
    ----------
    patience : int or None
        Stop after this many draws in a row without an acceptance.
    time_limit : float or None
        Stop after about this many seconds, with the best subset so far.
    max_draws : int or None
        Stop after this many draws. A timed run's `n_draws_` here, with no `time_limit`, replays it.
    random_state : int, RandomState or None
        Draw i depends only on this seed and on i.

    Attributes
    ----------
    n_draws_ : int
        How many draws were judged.

    See `Search` for the other parameters and fitted attributes.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> LVW(max_draws=20, random_state=0).fit(X, y).n_draws_
    20
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_features_to_select: int | float | str = "best",
        patience: int | None = 100,
        time_limit: float | None = None,
        max_draws: int | None = None,
        random_state: Any = None,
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
        self.patience = patience
        self.time_limit = time_limit
        self.max_draws = max_draws
        self.random_state = random_state
        self.max_features = max_features
        self.scoring = scoring
        self.cv = cv
        self.fast = fast
        self.fixed_features = fixed_features
        self.feature_groups = feature_groups
        self.n_jobs = n_jobs

    def _check(self, space: Space) -> None:
        limit = self.time_limit
        if self.patience is None and limit is None and self.max_draws is None:
            raise InputError("LVW would never stop: set patience, time_limit or max_draws.")
        if self.patience is not None:
            require_count("patience", self.patience)
        if self.max_draws is not None:
            require_count("max_draws", self.max_draws, least=0)
        if isinstance(self.random_state, Real):
            require_count("random_state", self.random_state, least=0)
        if limit is not None and (
            isinstance(limit, bool) or not isinstance(limit, Real) or not 0 <= limit < math.inf
        ):
            raise InputError(f"time_limit must be a number of seconds or None, not {limit!r}.")

    def _count(self, space: Space) -> int:
        # Acceptances put the end off; a timed run has no count until it is over.
        by_patience = None if self.patience is None else 2 * self.patience
        return 1 + min((n for n in (by_patience, self.max_draws) if n is not None), default=1000)

    def _search(self, ledger: Ledger) -> None:
        space = ledger.space
        deadline = monotonic() + (math.inf if self.time_limit is None else self.time_limit)
        patience = math.inf if self.patience is None else self.patience
        most = math.inf if self.max_draws is None else self.max_draws
        seed = seed_of(self.random_state)
        judge = _Judge(ledger)
        if space.largest == space.n_units:
            judge.judge([space.free])
        else:
            most = max(most, 1)
        drawn = misses = 0
        while misses < patience and drawn < most:
            if monotonic() >= deadline and (ledger.best or drawn):
                break
            # No more than are sure to be judged, so looking ahead never changes what is tried.
            count = int(min(patience - misses, most - drawn, self._look_ahead(ledger)))
            for accepted in judge.judge([_draw(space, seed, drawn + i) for i in range(count)]):
                misses = 0 if accepted else misses + 1
            drawn += count
        judge.flush()
        self.n_draws_ = drawn

    def _look_ahead(self, ledger: Ledger) -> int:
        """How many draws to score at once: enough to fill the cores, and to end on time."""
        scorer, space = ledger.scorer, ledger.space
        if scorer.is_fast:
            # A fast model's items are blocks of draws, so they must not depend on the workers.
            return int(np.clip(0.1 / scorer.fast_side.seconds(space.largest), 2, 64))
        if self.time_limit is None:
            return _SUBSETS_PER_RECORD
        return math.ceil(2 * ledger.executor.slots / len(scorer.folds))


def _draw(space: Space, seed: int, number: int) -> np.ndarray:
    """The free units of one draw: first a size, uniformly, then a subset of that size."""
    rng = np.random.default_rng([seed, number])
    picks = rng.integers(space.smallest, space.largest + 1) - len(space.fixed)
    return np.sort(rng.choice(space.free, picks, replace=False))


class _Judge:
    """Scores draws side by side, and judges them in order."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.size, self.score = 0, -math.inf
        self.seen: set[bytes] = set()
        self.unrecorded: list[tuple[np.ndarray, Scores]] = []

    def judge(self, draws: list[np.ndarray]) -> list[bool]:
        """Which draws are accepted. One that was seen before is not scored again, and cannot be."""
        ledger, accepted = self.ledger, [False] * len(draws)
        new = [place for place, draw in enumerate(draws) if self._is_new(draw)]
        if not new:
            return accepted
        subsets = self._subsets([draws[place] for place in new])
        features = ledger.space.features(subsets)
        scores = ledger.look_ahead(features)
        for row, size in enumerate(subsets.sizes.tolist()):
            one = scores.take(slice(row, row + 1))
            if one.means[0] >= self.score - ledger.scorer.leeway(self.score):
                ledger.scorer.confirm(features.take(slice(row, row + 1)), one, ledger.executor)
            score = one.means[0]
            if not np.isnan(score):
                if size not in ledger.best or beats(score, ledger.best[size].score):
                    ledger.best[size] = ledger.candidate(subsets, scores.folds, row)
                if beats(score, self.score) or (size < self.size and not beats(self.score, score)):
                    self.size, self.score, accepted[new[row]] = size, score, True
            # The record is cut at fixed places, wherever looking ahead cut the draws.
            self.unrecorded.append((draws[new[row]], one))
            if len(self.unrecorded) == _SUBSETS_PER_RECORD:
                self.flush()
        return accepted

    def flush(self) -> None:
        if self.unrecorded:
            draws, parts = zip(*self.unrecorded, strict=True)
            self.ledger.record(self._subsets(list(draws)), Scores.joined(parts))
            self.unrecorded = []

    def _is_new(self, draw: np.ndarray) -> bool:
        known = len(self.seen)
        self.seen.add(hashlib.blake2b(draw.tobytes(), digest_size=16).digest())
        return len(self.seen) > known

    def _subsets(self, draws: list[np.ndarray]) -> Subsets:
        bounds = bounds_of([len(draw) for draw in draws])
        return Subsets(self.ledger.space.fixed, np.concatenate(draws), bounds)
