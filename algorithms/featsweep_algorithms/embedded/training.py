"""What the rankers that fit a model have in common: its matrix, its folds and its checks."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import check_cv

from featsweep_algorithms.core.encoding import Design, one_hot, standardised
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.parameters import require_count
from featsweep_algorithms.core.shared import Shared, lazy
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target

Fold = tuple[np.ndarray, np.ndarray]


class Training(Shared):
    table: Table
    target: Target

    @lazy
    def design(self) -> Design:
        """The table with gaps filled, numbers standardised and text one-hot encoded."""
        return one_hot(standardised(self.table))


def check_folds(cv: Any) -> None:
    """`cv` must be a number of folds, a splitter, or a list of (train, test) rows."""
    if isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, list | tuple)):
        require_count("cv", cv, 2)


def dealt_folds(cv: Any, target: Target) -> tuple[Fold, ...]:
    """A splitter's folds, or `cv` folds that are dealt rows in turn, in the target's order.

    Dealing stratifies classes and measurements alike, and works for classes of any size.
    """
    y = target.values
    if not isinstance(cv, Integral):
        splits = check_cv(cv).split(np.empty((len(y), 1)), y)
        return tuple((np.asarray(train), np.asarray(test)) for train, test in splits)
    count, fold = min(int(cv), len(y)), np.empty(len(y), np.int64)
    fold[np.argsort(y, kind="stable")] = np.arange(len(y)) % count
    return tuple((np.flatnonzero(fold != f), np.flatnonzero(fold == f)) for f in range(count))


def check_model(model: Any, target: Target) -> None:
    """A user's `estimator`, if there is one, must suit the task."""
    if model is None:
        return
    if isinstance(model, type) or not hasattr(model, "get_params"):
        raise InputError(f"estimator must be a scikit-learn estimator or None, not {model!r}.")
    if is_regressor(model) if target.is_classes else is_classifier(model):
        wanted = "classifier" if target.is_classes else "regressor"
        raise InputError(
            f"The task is {target.task}, which {type(model).__name__} does not do. "
            f"Give a {wanted} as the selector's estimator, or set task."
        )


def modelled_classes(target: Target) -> np.ndarray:
    """The classes that get a model of their own against the rest. Two classes need only one."""
    present = np.unique(target.values)
    return present[1:] if len(present) == 2 else present


class Linear(Training):
    @lazy
    def responses(self) -> np.ndarray:
        """One row for each model: the measurements, or 1 for its class and 0 for the rest."""
        y = self.target.values
        return (
            y == modelled_classes(self.target)[:, None] if self.target.is_classes else y[None]
        ) * 1.0

    @property
    def layout(self) -> dict[str, np.ndarray]:
        """Each feature's `bounds` in the design, and each column's label code (-1: a number)."""
        bounds = self.design.bounds
        levels = np.full(bounds[-1], -1)
        for feature in self.table.categories:
            column = self.table.dense[:, feature]
            if (codes := np.unique(column[~np.isnan(column)])).size:
                levels[bounds[feature] : bounds[feature + 1]] = codes
        return {"bounds": bounds, "levels": levels}
