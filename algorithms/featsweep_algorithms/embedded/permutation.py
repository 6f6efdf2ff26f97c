"""How much worse a fitted model predicts held-out rows when one feature is shuffled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.embedded.detours import forest_rises
from featsweep_algorithms.embedded.forest import Modelled, is_forest
from featsweep_algorithms.embedded.training import Fold

#: Features in one item. A forest does all of its own at once.
BLOCK = 20


class Shuffled(Modelled):
    folds: tuple[Fold, ...]
    n_repeats: int
    seed: int

    def fitted(self, fold: int) -> Any:
        train = self.folds[fold][0]
        return self.remember(
            f"model {fold}",
            lambda: clone(self.model).fit(self.design.matrix[train], self.target.values[train]),
        )


def permutation_importances(shared: Shuffled, executor: Executor) -> np.ndarray:
    """The mean rise, over folds and repeats, in the Brier score or the unexplained variance."""
    count, n_folds = shared.table.n_features, len(shared.folds)
    width = count if is_forest(shared.model) else BLOCK
    # Folds alternate, so that workers start on different models.
    items = [
        (fold, start, min(start + width, count))
        for start in range(0, count, width)
        for fold in range(n_folds)
    ]
    rises = np.zeros(count)
    for (_, start, stop), rise in zip(items, executor.map(_rises, shared, items), strict=True):
        rises[start:stop] += rise
    return rises / n_folds


def _rises(shared: Shuffled, items: Sequence[tuple[int, int, int]]) -> list[np.ndarray]:
    return [_block_rises(shared, *item) for item in items]


def _block_rises(shared: Shuffled, fold: int, start: int, stop: int) -> np.ndarray:
    model, test, (matrix, bounds) = shared.fitted(fold), shared.folds[fold][1], shared.design
    X = np.ascontiguousarray(matrix[test].toarray() if sparse.issparse(matrix) else matrix[test])
    # All the repeats are stacked, so that one call predicts them.
    y = np.tile(shared.target.values[test], shared.n_repeats)[:, None]
    draws = np.random.default_rng([shared.seed, fold])
    shuffle = np.concatenate([draws.permutation(len(test)) for _ in range(shared.n_repeats)])
    is_classes = shared.target.is_classes
    truth = (y == model.classes_) * 1.0 if is_classes else y
    unit = len(y) * (1.0 if is_classes else shared.target.values.var())
    if is_forest(model):
        return forest_rises(model, X, shuffle, truth, bounds) / unit
    X = np.tile(X, (shared.n_repeats, 1))

    def predict() -> np.ndarray:
        if is_classes and hasattr(model, "predict_proba"):
            return model.predict_proba(X)
        predicted = model.predict(X).reshape(-1, 1)
        return (predicted == model.classes_) * 1.0 if is_classes else predicted

    intact, rises = predict(), np.zeros(stop - start)
    for feature in range(start, stop):
        columns = slice(bounds[feature], bounds[feature + 1])
        original = X[:, columns].copy()
        X[:, columns] = original[shuffle]
        change = predict() - intact
        X[:, columns] = original
        rises[feature - start] = (change * (2 * (intact - truth) + change)).sum() / unit
    return rises
