"""Asks scikit-learn which of several equally near rows it takes, for as few rows as possible."""

from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.neighbors import BallTree, KDTree, NearestNeighbors

from featsweep_algorithms.scoring.model import Fold
from featsweep_algorithms.scoring.subsets import Subsets

#: scikit-learn's `algorithm="auto"` builds a k-d tree on up to this many columns.
_MOST_TREE_COLUMNS = 15


def is_brute(estimator: Any, n_train: int, n_columns: Any) -> Any:
    """Whether scikit-learn would search by brute force, and not with a tree."""
    if estimator.algorithm != "auto":
        return np.full(np.shape(n_columns), estimator.algorithm == "brute")
    return (n_columns > _MOST_TREE_COLUMNS) | (estimator.n_neighbors >= n_train // 2)


class Referee:
    def __init__(self, estimator: Any, fold: Fold, squared: bool) -> None:
        self.fold, self.squared = fold, squared
        self.k, self.leaf_size = estimator.n_neighbors, estimator.leaf_size
        self.estimator = estimator
        #: Whether a tree search compares just the distances between the values that we have.
        self.is_direct = estimator.algorithm != "ball_tree" and not fold.prepared
        self.seconds = 0.0
        self.metric = "euclidean" if squared else "manhattan"

    def is_brute(self, n_columns: Any) -> Any:
        return is_brute(self.estimator, len(self.fold.train), n_columns)

    def settle(
        self, subsets: Subsets, doubt: np.ndarray, found: np.ndarray, distances: Any = None
    ) -> np.ndarray:
        """Rewrites the rows in `doubt`. Returns the subsets that must go to the estimator."""
        unsure = np.zeros(len(subsets), bool)
        for place in np.flatnonzero(doubt.any(axis=1)).tolist():
            columns, rows = subsets[place], np.flatnonzero(doubt[place])
            if self.fold.prepared and len(columns) == 1:
                # NumPy sums a lone column in another order, and a tie hangs on the last bit.
                unsure[place] = True
                continue
            start = perf_counter()
            lengths, found[place, rows] = self._ask(columns, rows)
            self.seconds += perf_counter() - start
            if distances is not None:
                distances[place, rows] = lengths
        return unsure

    def _ask(self, columns: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        train, test = self.fold.train.take(columns, axis=1), self.fold.test.take(columns, axis=1)
        brute = self.is_brute(len(columns))
        if brute and self.squared and not (_is_whole(train) and _is_whole(test)):
            # A matrix product may round a row differently in other company.
            asked, back = test, rows
        else:
            test = test[rows]
            as_bytes = test.view(np.dtype((np.void, 8 * len(columns)))).ravel()
            _, first, back = np.unique(as_bytes, return_index=True, return_inverse=True)
            asked = test[first]
        with config_context(assume_finite=True, skip_parameter_validation=True):
            if brute:
                search = NearestNeighbors(n_neighbors=self.k, algorithm="brute", metric=self.metric)
                distances, found = search.fit(train).kneighbors(asked)
            else:
                tree = BallTree if self.estimator.algorithm == "ball_tree" else KDTree
                distances, found = tree(train, self.leaf_size, self.metric).query(asked, self.k)
        return distances[back], found[back]


def _is_whole(values: np.ndarray) -> bool:
    """Whether sums of products of these values are exact."""
    return bool((np.rint(values) == values).all() and np.abs(values).max() < 2**16)
