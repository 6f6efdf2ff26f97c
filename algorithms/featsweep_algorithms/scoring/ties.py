"""Asks scikit-learn which of several equally near rows it takes, for as few rows as possible."""

from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.neighbors import BallTree, KDTree, NearestNeighbors

from featsweep_algorithms.scoring.model import Fold
from featsweep_algorithms.scoring.replay import replay
from featsweep_algorithms.scoring.subsets import Subsets

#: scikit-learn's `algorithm="auto"` builds a k-d tree on up to this many columns.
_MOST_TREE_COLUMNS = 15


def is_brute(estimator: Any, n_train: int, n_columns: Any) -> Any:
    """Whether scikit-learn would search by brute force, and not with a tree."""
    if estimator.algorithm != "auto":
        return np.full(np.shape(n_columns), estimator.algorithm == "brute")
    return (n_columns > _MOST_TREE_COLUMNS) | (estimator.n_neighbors >= n_train // 2)


class Referee:
    def __init__(self, estimator: Any, fold: Fold, by_column: np.ndarray, squared: bool) -> None:
        self.fold, self.by_column, self.squared = fold, by_column, squared
        self.k, self.leaf_size = estimator.n_neighbors, estimator.leaf_size
        self.estimator = estimator
        #: Whether a tree search compares just the distances between the values that we have.
        self.is_direct = estimator.algorithm != "ball_tree" and not fold.alone
        self.seconds = 0.0
        self.metric = "euclidean" if squared else "manhattan"

    def is_brute(self, n_columns: Any) -> Any:
        return is_brute(self.estimator, len(self.fold.train), n_columns)

    def settle(
        self, subsets: Subsets, doubt: np.ndarray, found: np.ndarray, distances: Any = None
    ) -> None:
        """Rewrites the rows in `doubt`."""
        start = perf_counter()
        for place in np.flatnonzero(doubt.any(axis=1)).tolist():
            columns, rows = subsets[place], np.flatnonzero(doubt[place])
            if self.fold.alone and len(columns) == 1:
                # NumPy sums a lone column in another order, and a tie hangs on the last bit.
                answer = self._ask(*self.fold.alone(columns), rows, is_whole=False)
            elif distances is None and self._can_replay[columns].all():
                answer = None, self._replay(columns, rows)
            else:
                train, test = (part.take(columns, 1) for part in (self.fold.train, self.fold.test))
                answer = self._ask(train, test, rows, self._whole[columns].all())
            found[place, rows] = answer[1]
            if distances is not None:
                distances[place, rows] = answer[0]
        self.seconds += perf_counter() - start

    @cached_property
    def _whole(self) -> np.ndarray:
        """Which columns hold numbers whose sums of products are exact."""
        parts = self.fold.train, self.fold.test
        return np.all([((np.rint(p) == p) & (abs(p) < 2**14)).all(axis=0) for p in parts], axis=0)

    @cached_property
    def _can_replay(self) -> np.ndarray:
        # With leaves of a row or two, scikit-learn's tree need not be a full one.
        return self._whole & (self.estimator.algorithm != "ball_tree" and self.leaf_size > 2)

    def _replay(self, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
        n_train = len(self.fold.train)
        order, spans, boxes = np.arange(n_train), np.array([[0], [n_train]]), np.empty((2, 0, 0))
        if not self.is_brute(len(columns)):
            with config_context(assume_finite=True):
                tree = KDTree(self.fold.train.take(columns, axis=1), self.leaf_size, self.metric)
            _, order, nodes, boxes = tree.get_arrays()
            spans = np.array([nodes["idx_start"], nodes["idx_end"]])
        asked, back = _distinct(self.fold.test[rows].take(columns, axis=1))
        found = np.empty((len(asked), self.k), np.int64)
        room = np.empty(n_train), np.empty(self.k), np.empty(64, np.int64), np.empty(64)
        replay(self.by_column, columns, asked, self.squared, order, spans, boxes, found, room)
        return found[back]

    def _ask(
        self, train: np.ndarray, test: np.ndarray, rows: np.ndarray, is_whole: bool
    ) -> tuple[Any, np.ndarray]:
        brute = self.is_brute(train.shape[1])
        rounds = brute and self.squared and not is_whole
        asked, back = _in_their_places(test, rows) if rounds else _distinct(test[rows])
        with config_context(assume_finite=True, skip_parameter_validation=True):
            if brute:
                search = NearestNeighbors(n_neighbors=self.k, algorithm="brute", metric=self.metric)
                distances, found = search.fit(train).kneighbors(asked)
            else:
                tree = BallTree if self.estimator.algorithm == "ball_tree" else KDTree
                distances, found = tree(train, self.leaf_size, self.metric).query(asked, self.k)
        return distances[back], found[back]


def _distinct(test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The different rows, and each row's place among them."""
    as_bytes = test.view(np.dtype((np.void, 8 * test.shape[1]))).ravel()
    _, first, back = np.unique(as_bytes, return_index=True, return_inverse=True)
    return test[first], back


def _in_their_places(test: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As few chunks as hold `rows`, each at the place that it has in its own; and those places.

    Brute force multiplies a chunk of test rows at a time. The product may round a row differently
    at another place, or in the shorter chunk at the end.
    """
    size = get_config()["pairwise_dist_chunk_size"]
    in_chunks = len(test) // size * size
    if not in_chunks or not get_config()["enable_cython_pairwise_dist"]:
        return test, rows
    wanted, n_early = np.zeros(in_chunks, bool), rows.searchsorted(in_chunks)
    wanted[early := rows[:n_early]] = True
    chunks = wanted.reshape(-1, size).cumsum(axis=0)
    places, n_packed = (chunks.ravel()[early] - 1) * size + early % size, chunks[-1].max() * size
    asked = np.concatenate([test[:n_packed], test[in_chunks : len(test) * (n_early < len(rows))]])
    asked[places] = test[early]
    return asked, np.concatenate([places, rows[n_early:] - in_chunks + n_packed])
