"""Importances from a random forest, or from another model."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.parameters import require_count, require_one_of, seed_of, seeded
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.embedded.forest import Modelled, impurity_importances
from featsweep_algorithms.embedded.permutation import Shuffled, permutation_importances
from featsweep_algorithms.embedded.training import check_folds, check_model, dealt_folds
from featsweep_algorithms.embedded.weights import check_importances


class TreeImportance(Ranker):
    """Ranks features by how much a forest relies on them.

    Parameters
    ----------
    n_features_to_select : a count or a fraction.
    importance : "impurity" (the share of the impurity that a feature's splits remove) or
        "permutation" (how much shuffling it raises the Brier score, or lowers R², on unseen rows).
    n_estimators : trees in the default forest, which tries the root of the columns at a node.
    estimator : a model to use in place of that forest. Permutation works with any model.
    cv : for permutation, a number of stratified folds, a splitter, or (train, test) rows.
    n_repeats : for permutation, shuffles of each feature in each fold.
    random_state : seeds the shuffles, and a model that has no seed of its own.
    task : "auto", "classification" or "regression".
    n_jobs : local cores to use; all by default. It never changes the result.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> TreeImportance(2, random_state=0).fit(X, y).get_support(indices=True).tolist()
    [2, 3]
    """

    def __init__(
        self,
        n_features_to_select: float = 10,
        *,
        importance: str = "impurity",
        n_estimators: int = 100,
        estimator: Any = None,
        cv: Any = 3,
        n_repeats: int = 3,
        random_state: Any = None,
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.importance = importance
        self.n_estimators = n_estimators
        self.estimator = estimator
        self.cv = cv
        self.n_repeats = n_repeats
        self.random_state = random_state
        self.task = task
        self.n_jobs = n_jobs

    def check(self, table: Table, target: Target) -> None:
        require_one_of("importance", self.importance, ("impurity", "permutation"))
        require_count("n_estimators", self.n_estimators)
        require_count("n_repeats", self.n_repeats)
        check_folds(self.cv)
        check_model(self.estimator, target)
        if self.importance == "impurity":
            check_importances(self.estimator)

    def _reads_kinds(self) -> bool:
        return False

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        seed = seed_of(self.random_state)
        if self.estimator is None:
            forest = RandomForestClassifier if target.is_classes else RandomForestRegressor
            model = forest(self.n_estimators, max_features="sqrt")
        else:
            model = clone(self.estimator)
        # Several workers may fit the same fold, and must get the same model.
        model = seeded(model, seed)
        if self.importance == "impurity":
            return impurity_importances(Modelled(table, target, model), executor)
        folds = dealt_folds(self.cv, target)
        shared = Shuffled(table, target, model, folds, int(self.n_repeats), seed)
        return permutation_importances(shared, executor)
