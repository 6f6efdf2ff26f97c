"""How much worse a fitted model predicts held-out rows when one feature is shuffled."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.embedded.forest import Modelled, is_forest
from featsweep_algorithms.embedded.training import Fold

#: Features in one item. A forest's are cheap, since only the trees that use one are asked again.
FOREST_BLOCK, OTHER_BLOCK = 2000, 20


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
    width = FOREST_BLOCK if is_forest(shared.model) else OTHER_BLOCK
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
    held_out = matrix[test].toarray() if sparse.issparse(matrix) else matrix[test]
    # All the repeats are stacked, so that one call predicts them.
    X, y = (
        np.tile(held_out, (shared.n_repeats, 1)),
        np.tile(shared.target.values[test], shared.n_repeats),
    )
    X = np.ascontiguousarray(X)
    draws = np.random.default_rng([shared.seed, fold])
    shuffle = np.concatenate([draws.permutation(len(test)) for _ in range(shared.n_repeats)])
    if shared.target.is_classes:
        truth, unit = y[:, None] == model.classes_, 1.0
    else:
        truth, unit = y, shared.target.values.var()

    members = model.estimators_ if is_forest(model) else [model]
    users = np.ones((len(members), X.shape[1]), bool)
    if is_forest(model):
        users[:] = False
        for tree, uses in zip(members, users, strict=True):
            uses[tree.tree_.feature[tree.tree_.feature >= 0]] = True

    def predict(member: Any) -> np.ndarray:
        unchecked = {} if member is model else {"check_input": False}
        if not shared.target.is_classes:
            return member.predict(X, **unchecked)
        if hasattr(member, "predict_proba"):
            return member.predict_proba(X, **unchecked)
        return (member.predict(X)[:, None] == model.classes_) * 1.0

    intact = [predict(member) for member in members]
    error = sum(intact) / len(members) - truth
    rises = np.zeros(stop - start)
    for feature in range(start, stop):
        columns = slice(bounds[feature], bounds[feature + 1])
        if (asked := np.flatnonzero(users[:, columns].any(axis=1))).size:
            original = X[:, columns].copy()
            X[:, columns] = original[shuffle]
            change = sum(predict(members[one]) - intact[one] for one in asked) / len(members)
            X[:, columns] = original
            rises[feature - start] = (change * (2 * error + change)).sum() / len(X) / unit
    return rises
