"""scikit-learn's default logistic regression, without its cost for each fit and each step.

It gives SciPy's L-BFGS the same loss, start and limits, so it takes the same steps to the same
weights, but for rounding.
"""

import numpy as np
from scipy.optimize import minimize

_LIMITS = {"maxiter": 1000, "maxls": 50, "gtol": 1e-4, "ftol": 64 * np.finfo(float).eps}


def logistic_weights(X: np.ndarray, members: np.ndarray) -> np.ndarray:
    """`members` has a row of 0 and 1 for each class, or one row for two. So has the result."""
    n_rows, n_models = len(X), len(members)

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        model = flat.reshape(n_models, -1)
        weights, gradient = model[:, :-1], np.empty_like(model)
        linear = weights @ X.T + model[:, -1:]
        if n_models == 1:
            loss, chances = log_losses(members, linear).sum(), np.tanh(linear / 2) / 2 + 0.5
        else:
            linear -= linear.max(axis=0)
            chances = np.exp(linear)
            totals = chances.sum(axis=0)
            loss = np.log(totals).sum() - np.vdot(members, linear)
            chances /= totals
        errors = chances - members
        gradient[:, :-1], gradient[:, -1] = errors @ X + weights, errors.sum(axis=1)
        return (loss + np.vdot(weights, weights) / 2) / n_rows, gradient.ravel() / n_rows

    start = np.zeros(n_models * (X.shape[1] + 1))
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=_LIMITS)
    return found.x.reshape(n_models, -1)[:, :-1]


def log_losses(y: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Each row's logistic loss, in nats."""
    return np.maximum(linear, 0) + np.log1p(np.exp(-np.abs(linear))) - y * linear
