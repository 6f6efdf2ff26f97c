"""The Lasso, and L1-penalised logistic regression."""

import math
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn import config_context

from featsweep_algorithms.core.choice import SIZE_RULES, choose_size
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.parameters import require_one_of
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.embedded.lasso import WORKING_SET, follow_path, solves_whole
from featsweep_algorithms.embedded.logistic import log_losses
from featsweep_algorithms.embedded.penalised import Penalised
from featsweep_algorithms.embedded.training import (
    Fold,
    Linear,
    check_folds,
    dealt_folds,
    modelled_classes,
)
from featsweep_algorithms.embedded.weights import weight_norms

#: On a wide table the path is followed this many penalties at a time.
STAGE = 4


class L1Selector(Penalised):
    """Ranks features by their Lasso or L1 logistic weights on standardised columns.

    Inner folds choose the penalty. Several classes are fitted one against the rest, with one
    penalty. Features with no weight rank by where on the path they first have one. `n_zero_` counts
    the weights that are exactly zero, which may be none.

    Parameters
    ----------
    n_features_to_select : a count or a fraction.
    penalties : how many to try, or a list of them. They weigh the L1 norm against the mean loss,
        like `Lasso`'s `alpha`; logistic regression's `C` is `1 / (penalty * rows)`.
    cv : a number of stratified folds, a splitter, or a list of (train, test) rows.
    rule : "best" (the lowest loss) or "one_se" (the strongest penalty within a standard error).
    task : "auto", "classification" or "regression".
    n_jobs : local cores to use; all by default. It never changes the result.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 30))
    >>> selector = L1Selector(2).fit(X, X[:, 4] - 2 * X[:, 7])
    >>> selector.get_support(indices=True).tolist(), selector.n_zero_
    ([4, 7], 28)
    """

    def __init__(
        self,
        n_features_to_select: float = 10,
        *,
        penalties: int | Sequence[float] = 20,
        cv: Any = 5,
        rule: str = "best",
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.penalties = penalties
        self.cv = cv
        self.rule = rule
        self.task = task
        self.n_jobs = n_jobs

    def check(self, table: Table, target: Target) -> None:
        super().check(table, target)
        check_folds(self.cv)
        require_one_of("rule", self.rule, SIZE_RULES)

    def notes(self) -> list[str]:
        stopped = (
            f"The path ends after {len(self.penalties_)} penalties, where the inner folds' loss "
            "was rising. List the penalties to follow it further."
        )
        return super().notes() + [stopped] * self._stopped

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        grid = self._grid()
        folds = dealt_folds(self.cv, target) if isinstance(grid, int) or len(grid) > 1 else ()
        every_row = np.arange(table.n_rows)
        problem = _Folded(table, target, ((every_row, every_row), *folds))
        [survey] = executor.map(_survey, problem, [None])
        n_columns, self._pull = len(survey["levels"]), survey["pull"]
        if isinstance(grid, int):
            weakest = 1e-3 if table.n_rows > n_columns else 1e-2
            # A hair above the first entry, so that rounding cannot leave a weight there.
            penalties = (survey["strongest"] or 1) * (1 + 1e-9) * np.geomspace(1, weakest, grid)
        else:
            penalties = grid
        for path, losses in _stages(problem, n_columns, penalties, executor):
            # Past the best penalty, the dense end of the path is the slow part and decides nothing.
            dense = isinstance(grid, int) and np.count_nonzero(path[-1]) > WORKING_SET
            if dense and losses.mean(axis=1).argmin() < len(path) - 2:
                break
        self._stopped = len(path) < len(penalties)
        losses = losses if folds else np.full((1, 1), np.nan)
        unit = 1 if target.is_classes else target.values.var()
        found = {"penalties": penalties[: len(path)], "path": path, "losses": losses.mean(axis=1)}
        return self._keep(table, target, survey | found, choose_size(self.rule, -losses / unit))

    def _order(self, scores: np.ndarray) -> np.ndarray:
        sizes = np.array([weight_norms(weights, self._bounds) for weights in self.coef_path_])
        entered = sizes.any(axis=0)
        entry = np.where(entered, (sizes > 0).argmax(axis=0), len(sizes))
        size = np.where(entered, sizes[entry % len(sizes), np.arange(len(scores))], self._pull)
        waiting = np.lexsort((-size, entry))
        by_weight = super()._order(scores)
        return np.concatenate([by_weight[scores[by_weight] > 0], waiting[scores[waiting] == 0]])


class _Folded(Linear):
    #: The first has every row; it gives the path that is kept.
    folds: tuple[Fold, ...]


def _stages(
    problem: _Folded, n_columns: int, penalties: np.ndarray, executor: Executor
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the path so far, (penalty, model, column), and its losses, (penalty, inner fold)."""
    target, n_folds = problem.target, len(problem.folds)
    n_models = len(modelled_classes(target)) if target.is_classes else 1
    fits = list(product(range(n_folds), range(n_models)))
    starts = [(np.array([n_columns]), np.zeros(1))] * len(fits)
    path = np.zeros((len(penalties), n_models, n_columns + 1))
    losses = np.zeros((len(penalties), n_folds))
    whole = solves_whole((problem.table.n_rows, n_columns), target.is_classes)
    length = len(penalties) if whole else STAGE
    executor.expect(len(fits) * math.ceil(len(penalties) / length))
    for first in range(0, len(penalties), length):
        stage = slice(first, first + length)
        items = [(*fit, penalties[stage], *start) for fit, start in zip(fits, starts, strict=True)]
        results = executor.map(_follow, problem, items)
        for (fold, model), (places, values, loss) in zip(fits, results, strict=True):
            losses[stage, fold] += loss
            if fold == 0:
                path[stage, model, places] += values  # Adding turns the solver's -0 into 0.
        starts = [(places, values[-1]) for places, values, _ in results]
        yield path[: stage.stop, :, :-1], losses[: stage.stop, 1:]


def _survey(problem: _Folded, _: Sequence[None]) -> list[dict[str, Any]]:
    """How hard the loss pulls on each feature while all weights are zero."""
    X, bounds = problem.design
    errors = problem.responses - problem.responses.mean(axis=1, keepdims=True)
    gradient = errors @ X / len(X)
    strongest = float(np.abs(gradient).max())
    return [{"pull": weight_norms(gradient, bounds), "strongest": strongest, **problem.layout}]


def _follow(problem: _Folded, items: Sequence[tuple[Any, ...]]) -> list[Any]:
    """For a stretch of one fold's path: the places in use, their values, and the test losses."""
    X, logistic, results = problem.design.matrix, problem.target.is_classes, []
    for fold, model, penalties, places, values in items:
        (train, test), y = problem.folds[fold], problem.responses[model]
        start = np.zeros(X.shape[1] + 1)
        start[places] = values
        with config_context(assume_finite=True, skip_parameter_validation=True):
            path = follow_path(X, y, train, logistic, penalties, start)
        used = np.flatnonzero(path[:, :-1].any(axis=0))
        linear = path[:, used] @ X.T[used].take(test, axis=1) + path[:, -1:]
        loss = log_losses(y[test], linear) if logistic else np.square(y[test] - linear)
        places = np.append(used, X.shape[1])
        results.append((places, path.take(places, axis=1), loss.mean(axis=1)))
    return results
