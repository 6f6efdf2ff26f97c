"""Reads one importance per feature from a model that was fitted on one-hot encoded columns."""

from typing import Any

import numpy as np
from scipy import sparse

from featsweep_algorithms.core.errors import InputError


def weight_norms(coefficients: Any, bounds: np.ndarray) -> np.ndarray:
    """The Euclidean length of each feature's weights, over all its columns and all classes."""
    weights = coefficients.toarray() if sparse.issparse(coefficients) else coefficients
    return np.sqrt(np.add.reduceat(np.square(np.atleast_2d(weights)).sum(axis=0), bounds[:-1]))


def model_importances(model: Any, bounds: np.ndarray) -> np.ndarray:
    """From the `coef_` or `feature_importances_` of a model, or of a pipeline's last step."""
    last = model.steps[-1][1] if hasattr(model, "steps") else model
    weights = getattr(last, "coef_", None)
    found = getattr(last, "feature_importances_", None) if weights is None else weights
    if found is None or np.shape(found)[-1] != bounds[-1]:
        raise InputError(
            f"{type(last).__name__} has no coef_ or feature_importances_ with one value for each "
            "column. Use a linear or tree model."
        )
    if weights is None:
        return np.add.reduceat(np.asarray(found, float), bounds[:-1])
    return weight_norms(weights, bounds)
