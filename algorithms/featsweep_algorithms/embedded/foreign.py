"""Runs somebody else's selector or score function as one of ours."""

from collections.abc import Sequence
from functools import partial
from inspect import signature
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.impute import SimpleImputer
from sklearn.utils import InputTags, get_tags

from featsweep_algorithms.core.choice import best_first
from featsweep_algorithms.core.encoding import one_hot
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.parameters import feature_count, seed_of
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.shared import Shared
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.embedded.weights import weight_norms

DEFAULT_COUNT = 10


class Foreign(Ranker):
    """Adapts a third-party selector, a model with importances, or a score function `f(X, y)`.

    It gets unscaled float64 columns, with text one-hot encoded. A text feature has the score of its
    best label, and is kept if any label is. Gaps are filled with medians unless the selector's
    scikit-learn tags allow NaN.

    Parameters
    ----------
    selector : an unfitted estimator, or a function that returns scores or (scores, p-values).
    n_features_to_select : a count or a fraction. None keeps what the selector itself keeps, or the
        top 10 if it only scores.
    task : "auto", "classification" or "regression".
    random_state : seeds a score function that has a `random_state` parameter left at None.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.feature_selection import VarianceThreshold
    >>> Foreign(VarianceThreshold(0.6)).fit(*load_iris(return_X_y=True)).get_support().tolist()
    [True, False, True, False]
    """

    def __init__(
        self,
        selector: Any,
        n_features_to_select: float | None = None,
        *,
        task: str = "auto",
        random_state: Any = None,
    ) -> None:
        self.selector = selector
        self.n_features_to_select = n_features_to_select
        self.task = task
        self.random_state = random_state

    @property
    def sizes_itself(self) -> bool:
        """Whether the selector decides how many features to keep. It is known before `fit`."""
        # Boruta has only `transform` to show for it; skrebate's merely cuts a ranking at a count.
        has = partial(hasattr, self.selector)
        return has("get_support") or (has("transform") and not has("n_features_to_select"))

    def check(self, table: Table, target: Target) -> None:
        if isinstance(self.selector, type):
            raise InputError(f"Give an instance of {self.selector.__name__}, not the class.")
        if not hasattr(self.selector, "fit") and not callable(self.selector):
            raise InputError(
                f"A selector needs a fit method or must be a function f(X, y): {self.selector!r}."
            )

    def notes(self) -> list[str]:
        return ["Missing numbers were filled with medians for this selector."] * self._filled

    def _reads_kinds(self) -> bool:
        return False

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        seed = seed_of(self.random_state) if _lacks_seed(self.selector) else None
        [found] = executor.map(_fit, _Fit(table, target, self.selector), [seed])
        scores, self._support, self._filled = found
        self._only_support = scores is None
        return self._support.astype(float) if scores is None else scores

    def _n_wanted(self, n_features: int) -> int:
        own = self.n_features_to_select is None
        return n_features if own else super()._n_wanted(n_features)

    def _order(self, scores: np.ndarray) -> np.ndarray:
        order = best_first(scores)
        if self._support is None:
            return order
        return order[np.argsort(~self._support[order], kind="stable")]

    def _n_eligible(self) -> int:
        own = self.n_features_to_select is None
        if self._support is not None and (own or self._only_support):
            return int(self._support.sum())
        if own:
            size = getattr(self.selector, "n_features_to_select", None) or DEFAULT_COUNT
            return feature_count(size, self.n_features_in_)
        return self.n_features_in_


class _Fit(Shared):
    table: Table
    target: Target
    selector: Any


def _lacks_seed(selector: Any) -> bool:
    if hasattr(selector, "fit"):
        return False
    parameter = signature(selector).parameters.get("random_state")
    return parameter is not None and parameter.default is None


def _fit(fit: _Fit, seeds: Sequence[int | None]) -> list[tuple[Any, Any, bool]]:
    [seed] = seeds
    selector, y = fit.selector, fit.target.values.copy()
    tags = get_tags(selector).input_tags if hasattr(selector, "__sklearn_tags__") else InputTags()
    matrix, bounds = one_hot(fit.table)
    # Always a copy: the selector may write to it.
    X = (matrix.toarray() if sparse.issparse(matrix) and not tags.sparse else matrix).astype(float)
    filled = not tags.allow_nan and bool(np.isnan(X.sum()))
    if filled:
        X = SimpleImputer(strategy="median", keep_empty_features=True).fit_transform(X)
    if hasattr(selector, "fit"):
        fitted = clone(selector, safe=False)
        fitted.fit(X, y)
        scores, support = _scores_of(fitted, X.shape[1]), _support_of(fitted)
    else:
        scores = selector(X, y) if seed is None else selector(X, y, random_state=seed)
        scores, support = scores[0] if isinstance(scores, tuple) else scores, None
    name = getattr(selector, "__name__", type(selector).__name__)
    if scores is None and support is None:
        raise InputError(
            f"{name} gave no scores. A function must return them; a selector's fit must set "
            "feature_importances_, scores_, ranking_ or support_."
        )
    for values in (scores, support):
        if values is not None and np.shape(values) != (X.shape[1],):
            raise InputError(
                f"{name} must give one value for each of {X.shape[1]} columns, "
                f"not an array of shape {np.shape(values)}."
            )
    if scores is not None:
        scores = np.fmax.reduceat(np.asarray(scores, float), bounds[:-1])
    if support is not None:
        support = np.logical_or.reduceat(np.asarray(support, bool), bounds[:-1])
    return [(scores, support, filled)]


def _scores_of(fitted: Any, n_columns: int) -> Any:
    for name in ("feature_importances_", "scores_", "variances_"):
        if hasattr(fitted, name):
            return getattr(fitted, name)
    if hasattr(fitted, "ranking_"):
        return -np.asarray(fitted.ranking_, float)
    if hasattr(fitted, "coef_"):
        return weight_norms(fitted.coef_, np.arange(n_columns + 1))
    # SelectFromModel keeps its scores in the model that it fitted.
    inner = getattr(fitted, "estimator_", None)
    return (
        _scores_of(inner, n_columns) if getattr(inner, "n_features_in_", 0) == n_columns else None
    )


def _support_of(fitted: Any) -> Any:
    return (
        fitted.get_support()
        if hasattr(fitted, "get_support")
        else getattr(fitted, "support_", None)
    )
