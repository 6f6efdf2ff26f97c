"""The fast model of nearest neighbours: subsets share the distances of their base."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.extmath import weighted_mode

from featsweep_algorithms.scoring import polls
from featsweep_algorithms.scoring.metrics import EPS, Prediction, Response
from featsweep_algorithms.scoring.model import Fold, Model, is_number, sets_only
from featsweep_algorithms.scoring.nearest import Finder, share_seen
from featsweep_algorithms.scoring.subsets import Subsets
from featsweep_algorithms.scoring.ties import Referee, is_brute

_POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}
#: How far a weight of 1 / distance may be from scikit-learn's, relative to itself.
_WEIGHT_ERROR = 1e-10
#: The same where only the winning class matters.
_VOTE_ERROR = 1e-5


def _power(estimator: Any) -> Any:
    return estimator.p if estimator.metric == "minkowski" else _POWERS.get(estimator.metric)


def _spare(fold: Fold) -> int:
    """How far past the k-th row to follow ties. Copies of a row make long, harmless ones."""
    prints = fold.train @ np.sqrt(np.arange(2, 2 + fold.train.shape[1]) + 0.5)
    copies = len(prints) / len(np.unique(prints))
    return int(7 + 2 * copies) if 1.2 < copies < 12 else 2


class Neighbors(Model):
    chains = True

    @staticmethod
    def covers(estimator: Any) -> bool:
        known = {"n_neighbors", "weights", "algorithm", "leaf_size", "metric", "p", "n_jobs"}
        counts = (estimator.n_neighbors, estimator.leaf_size)
        return (
            sets_only(estimator, known)
            and all(isinstance(count, Integral) and is_number(count, 1) for count in counts)
            and estimator.n_neighbors <= 200
            and estimator.weights in ("uniform", "distance", None)
            and estimator.algorithm in ("auto", "brute", "kd_tree", "ball_tree")
            and isinstance(estimator.metric, str)
            and is_number(estimator.p, 1)
            and _power(estimator) in (1, 2)
        )

    @staticmethod
    def nanoseconds(n_train: int, n_test: int, n_base: int, n_changes: Any) -> tuple[float, Any]:
        pairs = n_train * n_test
        # A base is reckoned dear, which keeps a step's candidates together to share shortlists.
        return pairs * (0.03 * n_base + (n_base > 0)), 50 * n_test + pairs * (
            0.06 + 0.03 * n_changes
        )

    @staticmethod
    def estimator_nanoseconds(estimator: Any, n_train: int, n_test: int, n_columns: Any) -> Any:
        # With very many rows and few columns, a tree beats looking at every pair.
        tree = 1e6 + 1500 * n_train + 1000 * n_test * 1.8 ** np.minimum(n_columns, 30)
        seen = share_seen(n_train, n_columns)
        return np.where(is_brute(estimator, n_train, n_columns), np.inf, tree / seen)

    def __init__(self, estimator: Any, fold: Fold) -> None:
        self.fold, self.k = fold, int(estimator.n_neighbors)
        self.squared = bool(_power(estimator) == 2)
        self.weighted = estimator.weights == "distance"
        self.y = fold.y.astype(float)
        # With weights, no tied row can stand in for another.
        kinds = np.arange(len(self.y), dtype=float) if self.weighted else self.y
        self.finder = Finder(fold.train, fold.test, kinds, self.k, _spare(fold), self.squared)
        self.referee = Referee(estimator, fold, self.finder.by_column, self.squared)
        size = np.maximum(np.abs(self.finder.by_column).max(axis=1), np.abs(fold.test).max(axis=0))
        #: The most that each column can add to a distance, or to the norms that make one.
        self.reach = (2 * size) ** (1 + self.squared)

    @property
    def seconds_with_gil(self) -> float:
        return self.referee.seconds

    def predict(self, subsets: Subsets, response: Response) -> Prediction | None:
        if len(self.fold.train) < self.k:
            return None
        margins = self._margins(subsets)
        if self.weighted:
            return self._weighted(subsets, response, margins)
        n_rivals = self.fold.n_classes if response == "labels" else 0
        found, _, doubt = self.finder.find(subsets, margins, n_rivals, measured=False)
        self.referee.settle(subsets, doubt, found)
        if response == "values":
            return Prediction(self.y[found].mean(axis=2), self.k * EPS * np.abs(self.y).max())
        if response == "labels":
            labels = np.empty(doubt.shape, np.int64)
            polls.elect(found, self.fold.y, np.zeros(self.fold.n_classes, np.int64), labels)
            return Prediction(labels)
        shares = self._votes(found, np.ones(found.shape)) / self.k
        return Prediction(shares[:, -1] if response == "ranks" else shares)

    def _margins(self, subsets: Subsets) -> np.ndarray:
        """How far our distances and scikit-learn's may differ, however small they are."""
        n_terms = len(subsets.base) + subsets.n_changes
        margins = 4 * EPS * (n_terms + 4) * subsets.touched(self.reach)
        if self.referee.is_direct:
            # Where neither side subtracts sums, a short one is accurate relative to itself.
            direct = ~self.referee.is_brute(subsets.sizes) & (subsets.sizes == n_terms)
            margins[direct & (n_terms <= 64)] = 0
        return margins + 1e-280

    def _votes(self, found: np.ndarray, weights: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(found), self.fold.n_classes, found.shape[1]))
        polls.tally(found, weights, self.fold.y, votes)
        return votes

    def _weighted(self, subsets: Subsets, response: Response, margins: np.ndarray) -> Prediction:
        fold = self.fold
        found, distances, doubt = self.finder.find(subsets, margins, 0, measured=True)
        allowed = _VOTE_ERROR if response == "labels" else _WEIGHT_ERROR
        allowed -= 4 * EPS * self.finder.mask
        rough = distances[:, :, 0] * allowed < 4 * margins[:, None]
        if rough.any():
            expands = self.referee.is_brute(subsets.sizes) & self.squared
            polls.measure(
                fold.train,
                fold.test,
                subsets.base,
                subsets.changes,
                subsets.bounds,
                self.squared,
                expands,
                rough,
                found,
                distances,
                doubt,
            )
        if self.squared:
            np.sqrt(distances, out=distances)
        self.referee.settle(subsets, doubt, found, distances)
        weights = _weights(distances)
        if response == "values":
            values = np.einsum("srk,srk->sr", self.y[found], weights) / np.einsum(
                "srk->sr", weights
            )
            error = _WEIGHT_ERROR * np.ptp(self.y) / 10 + self.k * EPS * np.abs(self.y).max()
            return Prediction(values, error)
        votes = self._votes(found, weights)
        if response == "labels":
            labels, close = np.empty(doubt.shape, np.int64), np.empty(doubt.shape, bool)
            polls.lead(votes, _VOTE_ERROR, labels, close)
            if close.any():
                self.referee.settle(subsets, close & ~doubt, found, distances)
                winners, _ = weighted_mode(fold.y[found[close]], _weights(distances[close]), axis=1)
                labels[close] = winners.ravel()
            return Prediction(labels)
        shares = votes / votes.sum(axis=1, keepdims=True)
        # Neighbours at no distance each weigh exactly one, and a lone class gets exactly all.
        exact = (distances.min(axis=2) == 0)[:, None] | ((votes > 0).sum(axis=1) == 1)[:, None]
        error = np.where(exact, 0, _WEIGHT_ERROR * shares)
        if response == "ranks":
            return Prediction(shares[:, -1], error[:, -1])
        return Prediction(shares, error)


def _weights(distances: np.ndarray) -> np.ndarray:
    weights, k = np.empty(distances.shape), distances.shape[-1]
    polls.weigh(distances.reshape(-1, k), weights.reshape(-1, k))
    return weights
