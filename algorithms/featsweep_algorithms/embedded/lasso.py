"""Follows an L1 path for squared or logistic loss, on scikit-learn's coordinate descent.

Logistic loss takes Newton steps, each a weighted Lasso. Unlike liblinear, that leaves the intercept
unpenalised, starts from the last penalty's answer, and shares no random state between threads.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import lasso_path

from featsweep_algorithms.embedded.logistic import log_losses

#: The solver sees at least this many columns at once.
WORKING_SET = 100
MOST_NEWTON_STEPS = 50
#: Newton steps end when the loss's pull on each weight matches the penalty within this share.
IMBALANCE = 0.01
#: Duality gaps, relative to the response's sum of squares. A Newton step's response can be far
#: larger than the loss that is left, so it needs more than scikit-learn's default.
TOLERANCE, NEWTON_TOLERANCE = 1e-4, 1e-5


def solves_whole(shape: tuple[int, int], logistic: bool) -> bool:
    """Whether the solver gets all the columns, and not a working set."""
    return shape[1] <= max(WORKING_SET, 0 if logistic else shape[0])


def follow_path(
    X: np.ndarray,
    y: np.ndarray,
    rows: np.ndarray,
    logistic: bool,
    penalties: Sequence[float],
    start: np.ndarray,
) -> np.ndarray:
    """The weights, then the intercept, that fit `rows` at each penalty. `start` has that form."""
    y, path = y[rows], np.zeros((len(penalties), len(start)))
    if y.min() == y.max():
        return path
    if not start[:-1].any():
        start = np.append(start[:-1], logit(y.mean()) if logistic else y.mean())
    solve = _logistic if logistic else _squared
    if solves_whole(X.shape, logistic):
        return solve(X.T[:, rows].T, y, penalties, start)

    # Most weights stay zero. Solve for the likeliest columns, until no other wants to move.
    current, errors = start, np.zeros(len(X))

    def pull(columns: np.ndarray, part: np.ndarray) -> np.ndarray:
        linear = part @ current[columns] + current[-1]
        errors[rows] = y - (expit(linear) if logistic else linear)
        return np.abs(errors @ X) / len(rows)

    columns = np.flatnonzero(current[:-1])
    gradient = pull(columns, X.T[columns][:, rows].T)
    for step, penalty in enumerate(penalties):
        columns = np.flatnonzero(current[:-1])
        while True:
            gradient[columns] = np.inf
            size = min(len(gradient), len(columns) + max(WORKING_SET, len(columns) // 2))
            columns = np.sort(np.argpartition(-gradient, size - 1)[:size])
            part, places = X.T[columns].take(rows, axis=1).T, np.append(columns, -1)
            path[step, places] = solve(part, y, [penalty], current[places])[0]
            current = path[step]
            gradient = pull(columns, part)
            if not (np.delete(gradient, columns) > penalty).any():
                break
    return path


def _squared(
    X: np.ndarray,
    y: np.ndarray,
    penalties: Sequence[float],
    start: np.ndarray,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    centre, level = shares @ X, shares @ y
    X, y = np.subtract(X, centre, order="F"), y - level
    if weights is not None:
        X *= np.sqrt(weights)[:, None]
        y *= np.sqrt(weights)
    gram = {"precompute": X.T @ X, "Xy": y @ X} if len(y) > X.shape[1] else {"precompute": False}
    _, slopes, _ = lasso_path(
        X,
        y,
        alphas=np.asarray(penalties),
        coef_init=start[:-1].copy(),
        tol=TOLERANCE if weights is None else NEWTON_TOLERANCE,
        max_iter=100_000,
        check_input=False,
        **gram,
    )
    return np.concatenate([slopes, [level - centre @ slopes]]).T


def _logistic(
    X: np.ndarray, y: np.ndarray, penalties: Sequence[float], start: np.ndarray
) -> np.ndarray:
    def cost(model: np.ndarray, linear: np.ndarray, penalty: float) -> float:
        return log_losses(y, linear).sum() / len(y) + penalty * np.abs(model[:-1]).sum()

    path, model, linear = [], start, X @ start[:-1] + start[-1]
    for penalty in penalties:
        lowest = cost(model, linear, penalty)
        for _ in range(MOST_NEWTON_STEPS):
            chance = expit(linear)
            pull = (y - chance) @ X / (len(y) * penalty)
            if (np.abs(pull - np.sign(model[:-1])) - (model[:-1] == 0)).max() < IMBALANCE:
                break
            curvature = np.maximum(chance * (1 - chance), 1e-6)
            [new] = _squared(X, linear + (y - chance) / curvature, [penalty], model, curvature)
            moved = X @ new[:-1] + new[-1]
            # Far from the answer a Newton step can overshoot.
            while (reached := cost(new, moved, penalty)) > lowest + 1e-12:
                new, moved = (new + model) / 2, (moved + linear) / 2
            gained, model, linear, lowest = lowest - reached, new, moved, reached
            if gained < 1e-12:
                break
        path.append(model)
    return np.array(path)
