"""A search's view of the scorer: try subsets, learn the best, and keep the record."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsweep_algorithms.core.choice import beats, leaders
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.scoring import Scores, Subsets, SubsetScorer
from featsweep_algorithms.search.archive import Archive
from featsweep_algorithms.search.space import Space


@dataclass(frozen=True, eq=False)
class Candidate:
    """A scored subset. `units` and `features` are sorted."""

    units: np.ndarray
    features: np.ndarray
    folds: np.ndarray
    score: float

    def wins_over(self, other: "Candidate") -> bool:
        """The higher score wins; then fewer features; then the first in sorted order."""
        if beats(self.score, other.score) or beats(other.score, self.score):
            return self.score > other.score
        mine, theirs = self.features.tolist(), other.features.tolist()
        return (len(mine), mine) < (len(theirs), theirs)


class Ledger:
    """Scores subsets of `space`'s units, archives them, and holds the best of each size."""

    def __init__(
        self, scorer: SubsetScorer, space: Space, executor: Executor, expected: int
    ) -> None:
        self.scorer, self.space, self.executor = scorer, space, executor
        self.archive = Archive()
        self.best: dict[int, Candidate] = {}
        self._expected, self._n_failed = expected, 0
        self._error: str | None = None

    def score(self, subsets: Subsets, n_leaders: int = 1) -> Scores:
        """Scores and archives `subsets`, of which the search will take the best `n_leaders`."""
        features = self.space.features(subsets)
        scores = self.look_ahead(features)
        self.scorer.confirm(features, scores, self.executor, n_leaders)
        self.record(subsets, scores)
        return scores

    def look_ahead(self, features: Subsets) -> Scores:
        """Scores subsets of features, and leaves no record."""
        if self._expected and len(features) > 1:
            # How many items a subset makes is known only once there is a batch to cut up.
            self.executor.expect(self._expected * self.scorer.n_items(features) // len(features))
            self._expected = 0
        return self.scorer.score(features, self.executor)

    def record(self, subsets: Subsets, scores: Scores) -> None:
        self.archive.append(self.space.features(subsets), scores)
        errors = list(filter(None, scores.errors))
        self._n_failed += len(errors)
        self._error = errors[0] if errors else self._error

    def candidate(self, subsets: Subsets, folds: np.ndarray, place: int) -> Candidate:
        features = self.space.features(subsets.take(slice(place, place + 1)))[0]
        return Candidate(subsets[place], features, folds[place].copy(), folds[place].mean())

    def top(self, subsets: Subsets, means: np.ndarray) -> int | None:
        """The place of the best of `subsets`, which are in sorted order. None if all failed."""
        if not (tied := leaders(means)).size:
            return None
        if self.space.members is not None:
            return int(tied[self.space.features(subsets.take(tied)).sizes.argmin()])
        return int(tied[0])

    def keep(self, candidate: Candidate) -> None:
        """Puts `candidate` on the path, unless a better one of its size is there."""
        size = len(candidate.units)
        if size not in self.best or candidate.wins_over(self.best[size]):
            self.best[size] = candidate

    def failures(self) -> list[str]:
        """A sentence about the subsets that failed, if any did."""
        note = f"{self._n_failed:,} of the subsets tried failed and were passed over. {self._error}"
        return [note] if self._n_failed else []

    def failure(self, what: str) -> InputError:
        return InputError(f"{what} failed. {self._error}")


def path_frame(best: dict[int, Candidate]) -> pd.DataFrame:
    # One atomic copy, because another thread may be searching.
    sizes, path = zip(*sorted(best.copy().items()), strict=True) if best else ((), ())
    return pd.DataFrame(
        {
            "size": np.array(sizes, np.int64),
            "features": pd.Series([tuple(c.features.tolist()) for c in path], dtype=object),
            "score": np.array([c.score for c in path], float),
            "fold_scores": pd.Series([tuple(c.folds.tolist()) for c in path], dtype=object),
        }
    )
