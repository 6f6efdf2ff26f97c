"""Ridge regression, for measurements and for classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featsweep_algorithms.core.choice import best_first
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.embedded.penalised import Penalised
from featsweep_algorithms.embedded.training import Linear


class L2Selector(Penalised):
    """Ranks features by their ridge weights on standardised columns.

    The penalty is chosen by leave-one-out squared error. The result is that of scikit-learn's
    `RidgeCV` or `RidgeClassifierCV`, with the whole path kept in `coef_path_`.

    Parameters
    ----------
    n_features_to_select : a count or a fraction.
    penalties : how many values of scikit-learn's `alpha` to try, or a list of them.
    task : "auto", "classification" or "regression".
    n_jobs : accepted like every selector's; one decomposition runs on one core.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> L2Selector(3).fit(X, y).get_feature_names_out().tolist()
    ['bmi', 's1', 's5']
    """

    def __init__(
        self,
        n_features_to_select: float = 10,
        *,
        penalties: int | Sequence[float] = 20,
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.penalties = penalties
        self.task = task
        self.n_jobs = n_jobs

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        [found] = executor.map(_ridge_paths, Linear(table, target), [self._grid()])
        # Relative losses, so that what counts as a tie does not depend on the target's unit.
        relative = found["losses"] / found["losses"].min()
        return self._keep(table, target, found, int(best_first(-relative)[0]))


def _ridge_paths(problem: Linear, grids: Sequence[int | np.ndarray]) -> list[dict[str, Any]]:
    """Every penalty's weights and leave-one-out error, from one eigendecomposition.

    `RidgeCV` makes the same decomposition but discards the path, which would cost a second one.
    """
    [grid] = grids
    X = problem.design.matrix
    if problem.table.categories:
        X = X - X.mean(axis=0)
    Y = problem.responses.T * (2 if problem.target.is_classes else 1)  # As far apart as -1 and 1.
    Y = Y - Y.mean(axis=0)
    wide = X.shape[1] > len(X)
    spectrum, basis = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    spectrum = np.maximum(spectrum, 0)
    if isinstance(grid, int):
        grid = max(spectrum[-1], 1) * np.geomspace(10, 1e-5, grid)

    axes = basis if wide else X @ basis
    damping = 1 / (spectrum[:, None] + grid)
    # (axis, penalty and model): the solution along the eigenvectors.
    solved = (damping[:, :, None] * (axes.T @ Y)[:, None]).reshape(len(spectrum), -1)
    stretch = spectrum[:, None] if wide else 1
    errors = ((stretch * solved).T @ axes.T).reshape(len(grid), -1, len(X))
    errors -= np.ascontiguousarray(Y.T)
    errors /= (1 - 1 / len(X) - (stretch * damping).T @ np.square(axes.T))[:, None]
    losses = np.vecdot(errors, errors).mean(axis=1) / len(X)
    weights = (basis @ solved).T @ X if wide else (basis @ solved).T
    path = np.ascontiguousarray(weights).reshape(len(grid), -1, X.shape[1])
    path[:, :, ~X.any(axis=0)] = 0
    return [{"penalties": grid, "path": path, "losses": losses, **problem.layout}]
