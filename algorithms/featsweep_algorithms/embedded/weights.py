"""Reads one importance per feature from a model that was fitted on one-hot encoded columns."""

from typing import Any

import numpy as np
from scipy import sparse

from featsweep_algorithms.core.errors import InputError

_WITHOUT = ("KNeighbors", "HistGradientBoosting", "GaussianNB", "MLP")


def weight_norms(coefficients: Any, bounds: np.ndarray) -> np.ndarray:
    """The Euclidean length of each feature's weights, over all its columns and all classes."""
    weights = coefficients.toarray() if sparse.issparse(coefficients) else coefficients
    return np.sqrt(np.add.reduceat(np.square(np.atleast_2d(weights)).sum(axis=0), bounds[:-1]))


def check_importances(model: Any) -> None:
    """Refuses a model that will have no importances, as far as that shows before it is fitted."""
    last = _last_step(model)
    if type(last).__name__.startswith(_WITHOUT) or getattr(last, "kernel", "linear") != "linear":
        raise _no_importances(last)


def model_importances(model: Any, bounds: np.ndarray) -> np.ndarray:
    """From the `coef_` or `feature_importances_` of a model, or of a pipeline's last step."""
    last = _last_step(model)
    weights = getattr(last, "coef_", None)
    found = getattr(last, "feature_importances_", None) if weights is None else weights
    if found is None or np.shape(found)[-1] != bounds[-1]:
        raise _no_importances(last)
    if weights is None:
        return np.add.reduceat(np.asarray(found, float), bounds[:-1])
    return weight_norms(weights, bounds)


def _last_step(model: Any) -> Any:
    return model.steps[-1][1] if hasattr(model, "steps") else model


def _no_importances(model: Any) -> InputError:
    return InputError(
        f"{type(model).__name__} has no coef_ or feature_importances_ with a value per column. "
        "Use a linear or tree model, or tree_importance with importance=permutation."
    )
