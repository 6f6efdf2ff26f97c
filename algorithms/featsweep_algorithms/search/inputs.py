"""Checks the arguments of a search's `fit`, and puts them in the scorer's form."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.model_selection import check_cv
from sklearn.utils import get_tags

from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target


def labels_of(y: Any, target: Target) -> np.ndarray:
    """The user's own labels, which a scorer's `pos_label` or `class_weight` may name."""
    if isinstance(y, Target) or not target.is_classes:
        return target.values
    return np.asarray(pd.Series(np.asarray(y).ravel()).infer_objects())


def folds_of(cv: Any, y: np.ndarray, groups: Any, classifier: bool) -> tuple[Any, ...]:
    rows = np.arange(len(y))
    try:
        splits = check_cv(cv, y, classifier=classifier).split(rows[:, None], y, groups)
        folds = tuple((rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in splits)
    except (ValueError, IndexError) as error:
        raise InputError(f"cv cannot split these {len(y)} rows: {error}") from None
    if not folds:
        raise InputError("cv gave no folds. A generator is used up by one fit: pass a list.")
    return folds


def weights_of(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, float)
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight must have shape ({n_rows},), not {weights.shape}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise InputError("Sample weights must be finite and not negative, and not all zero.")
    return weights


def may_take_gaps(estimator: Any) -> bool:
    """False only where it is certain. A pipeline's tags do not show that it imputes."""
    if estimator is None:
        return False
    if not type(estimator).__module__.startswith("sklearn."):
        return True
    wraps = any("__" in name for name in estimator.get_params())
    return wraps or get_tags(estimator).input_tags.allow_nan


def refuse_gaps(table: Table) -> None:
    """Every subset with such a column would fail, so the search would quietly leave it out."""
    values = table.values
    if values.dtype.kind != "f":
        return
    if sparse.issparse(values):
        cells = values.tocoo()
        columns = np.unique(cells.col[np.isnan(cells.data)])
    else:
        columns = np.flatnonzero(np.isnan(values.min(axis=0)))
    for column in columns.tolist():
        if column not in table.categories:
            raise InputError(
                f"Column {str(table.names[column])!r} has missing values (NaN), which the "
                "estimator does not take. Use make_pipeline(SimpleImputer(), estimator)."
            )
