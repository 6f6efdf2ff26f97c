"""Grows a scikit-learn forest in batches of trees, each the same as in the whole forest."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone

from featsweep_algorithms.core.encoding import Design, one_hot, standardised
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.parameters import seed_of
from featsweep_algorithms.core.shared import lazy
from featsweep_algorithms.embedded.training import Training
from featsweep_algorithms.embedded.weights import model_importances

TREES_PER_ITEM = 10
#: If its root looks at fewer cells, a tree is mostly Python, and threads get in each other's way.
FEWEST_CELLS = 2_000


def is_forest(model: Any) -> bool:
    return type(model) in (
        ensemble.RandomForestClassifier,
        ensemble.RandomForestRegressor,
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
    )


class Modelled(Training):
    model: Any

    @lazy
    def design(self) -> Design:  # type: ignore[override]
        """A forest needs no scaling, and finds its own way round gaps."""
        if not is_forest(self.model):
            return one_hot(standardised(self.table))
        matrix, bounds = one_hot(self.table)
        if sparse.issparse(matrix) and np.isnan(matrix.sum()):
            matrix = matrix.toarray()
        if sparse.issparse(matrix):
            matrix = sparse.csc_array(matrix, dtype=np.float32, copy=True).sorted_indices()
            matrix.indices, matrix.indptr = np.int32(matrix.indices), np.int32(matrix.indptr)
            return Design(matrix, bounds)
        return Design(np.asfortranarray(matrix, np.float32), bounds)


def impurity_importances(shared: Modelled, executor: Executor) -> np.ndarray:
    """The model's own importances, summed over each feature's columns."""
    model = shared.model
    if not is_forest(model):
        return executor.map(_whole_model, shared, [None])[0]
    total, seed = model.n_estimators, seed_of(model.random_state)
    cells = shared.table.n_rows * shared.table.n_features**0.5
    size = TREES_PER_ITEM if cells >= FEWEST_CELLS else total
    items = [(seed, first, min(size, total - first)) for first in range(0, total, size)]
    summed = np.sum(executor.map(_batches, shared, items), axis=0)
    return summed / (summed.sum() or 1)


def _whole_model(shared: Modelled, _: Sequence[None]) -> list[np.ndarray]:
    matrix, bounds = shared.design
    return [model_importances(clone(shared.model).fit(matrix.copy(), shared.target.values), bounds)]


def _batches(shared: Modelled, items: Sequence[tuple[int, int, int]]) -> list[np.ndarray]:
    (matrix, bounds), results = shared.design, []
    for seed, first, count in items:
        # A forest draws one seed for each tree: skip those of the trees before this batch.
        seeds = np.random.RandomState(seed)
        seeds.randint(np.iinfo(np.int32).max, size=first)
        forest = clone(shared.model).set_params(
            n_estimators=count, random_state=seeds, n_jobs=None, oob_score=False
        )
        forest.fit(matrix, shared.target.values)
        summed = np.sum([tree.feature_importances_ for tree in forest.estimators_], axis=0)
        results.append(np.add.reduceat(summed, bounds[:-1]))
    return results
