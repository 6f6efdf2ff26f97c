"""The fast model of nearest neighbours: subsets share the distances of their base."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils.extmath import weighted_mode

from featsweep_algorithms.scoring import nearest, polls
from featsweep_algorithms.scoring.metrics import EPS, Prediction, Response
from featsweep_algorithms.scoring.model import Fold, Model, is_number, sets_only
from featsweep_algorithms.scoring.subsets import Subsets
from featsweep_algorithms.scoring.ties import Referee

_POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}
#: How far a weight of 1 / distance may be from scikit-learn's, relative to itself.
_WEIGHT_ERROR = 1e-10


def _power(estimator: Any) -> Any:
    return estimator.p if estimator.metric == "minkowski" else _POWERS.get(estimator.metric)


class Neighbors(Model):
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
        return 0.03 * pairs * n_base, 50 * n_test + pairs * (0.06 + 0.03 * n_changes)

    def __init__(self, estimator: Any, fold: Fold) -> None:
        self.fold, self.k = fold, int(estimator.n_neighbors)
        self.squared = bool(_power(estimator) == 2)
        self.weighted = estimator.weights == "distance"
        self.by_column = np.ascontiguousarray(fold.train.T)
        self.referee = Referee(estimator, fold, self.by_column, self.squared)
        n_tiles, width = -(-len(fold.test) // nearest.LANES), fold.test.shape[1]
        padded = fold.test.take(np.arange(n_tiles * nearest.LANES), axis=0, mode="clip")
        self.tiles = padded.reshape(n_tiles, -1, width).swapaxes(1, 2).copy().reshape(n_tiles, -1)
        size = np.maximum(np.abs(self.by_column).max(axis=1), np.abs(fold.test).max(axis=0))
        #: The most that each column can add to a distance, or to the norms that make one.
        self.reach = (2 * size) ** (1 + self.squared)
        self.y = fold.y.astype(float)
        #: Tied rows can stand in for each other if this is equal. With weights, none can.
        self.kinds = np.arange(len(self.y), dtype=float) if self.weighted else self.y

    def predict(self, subsets: Subsets, response: Response) -> Prediction | None:
        if len(self.fold.train) < self.k:
            return None
        found, doubt = self._find(subsets, response)
        if self.weighted:
            return self._weighted(subsets, response, found, doubt)
        unsure = self.referee.settle(subsets, doubt, found)
        if response == "values":
            return Prediction(
                self.y[found].mean(axis=2), self.k * EPS * np.abs(self.y).max(), unsure
            )
        if response == "labels":
            labels = np.empty(doubt.shape, np.int64)
            polls.elect(found, self.fold.y, np.zeros(self.fold.n_classes, np.int64), labels)
            return Prediction(labels, unsure=unsure)
        shares = self._votes(found, np.ones(found.shape)) / self.k
        return Prediction(shares[:, -1] if response == "ranks" else shares, unsure=unsure)

    def _find(self, subsets: Subsets, response: Response) -> tuple[np.ndarray, np.ndarray]:
        n_train, n_test, n_changes = (
            len(self.fold.train),
            len(self.fold.test),
            np.diff(subsets.bounds),
        )
        removes = subsets.sizes < len(subsets.base)
        # Rounding here and in scikit-learn, and the low bits that hold the row's number.
        rounding = EPS * (4 * (len(subsets.base) + n_changes + 4) + 4 * n_train)
        margins = rounding * subsets.totals(self.reach, touched=True) + 1e-280
        depth = (self.k + 2 + 3) // 4 * 4
        found = np.empty((len(subsets), n_test, self.k), np.uint32)
        doubt = np.zeros((len(subsets), n_test), bool)
        by_majority = response == "labels" and not self.weighted
        votes, room = np.empty((2, self.fold.n_classes * by_majority), np.int64)
        picked, rows = np.empty((2, 257), np.uint32)
        nearest.FIND[self.squared](
            self.by_column,
            self.tiles,
            self.kinds,
            subsets.base.astype(np.uint32),
            subsets.changes.astype(np.uint32),
            subsets.bounds,
            removes,
            margins,
            nearest.scratch(len(subsets), depth),
            picked,
            rows,
            np.empty(depth, np.uint32),
            votes,
            room,
            found,
            doubt,
        )
        return found, doubt

    def _votes(self, found: np.ndarray, weights: np.ndarray) -> np.ndarray:
        votes = np.zeros((len(found), self.fold.n_classes, found.shape[1]))
        polls.tally(found, weights, self.fold.y, votes)
        return votes

    def _weighted(
        self, subsets: Subsets, response: Response, found: np.ndarray, doubt: np.ndarray
    ) -> Prediction:
        fold, distances = self.fold, np.empty(found.shape)
        polls.measure(fold.train, fold.test, *subsets.listed(), self.squared, found, distances)
        if self.squared:
            # Brute force expands the square, which loses the distances that are small beside norms.
            brute = self.referee.is_brute(subsets.sizes)[:, None]
            if brute.any():
                norms = (fold.test**2) @ subsets.masks(fold.test.shape[1]).T
                doubt |= brute & (distances[:, :, 0] <= 1e-4 * norms.T)
            np.sqrt(distances, out=distances)
        unsure = self.referee.settle(subsets, doubt, found, distances)
        weights = _weights(distances)
        if response == "values":
            values = np.einsum("srk,srk->sr", self.y[found], weights) / np.einsum(
                "srk->sr", weights
            )
            error = _WEIGHT_ERROR * np.ptp(self.y) / 10 + self.k * EPS * np.abs(self.y).max()
            return Prediction(values, error, unsure)
        votes = self._votes(found, weights)
        if response == "labels":
            rivals = votes >= (1 - _WEIGHT_ERROR) * votes.max(axis=1, keepdims=True)
            labels, close = rivals.argmax(axis=1), rivals.sum(axis=1) > 1
            if close.any():
                unsure |= self.referee.settle(subsets, close & ~doubt, found, distances)
                winners, _ = weighted_mode(fold.y[found[close]], _weights(distances[close]), axis=1)
                labels[close] = winners.ravel()
            return Prediction(labels, unsure=unsure)
        shares = votes / votes.sum(axis=1, keepdims=True)
        # Neighbours at no distance each weigh exactly one, and a lone class gets exactly all.
        exact = (distances.min(axis=2) == 0)[:, None] | ((votes > 0).sum(axis=1) == 1)[:, None]
        error = np.where(exact, 0, _WEIGHT_ERROR * shares)
        if response == "ranks":
            return Prediction(shares[:, -1], error[:, -1], unsure)
        return Prediction(shares, error, unsure)


def _weights(distances: np.ndarray) -> np.ndarray:
    """One over the distance; but if any neighbours are at no distance, only they count."""
    weights = 1 / distances
    touching = np.isinf(weights)
    if touching.any():
        rows = touching.any(axis=-1)
        weights[rows] = touching[rows]
    return weights
