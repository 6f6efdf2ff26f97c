"""The fast model of logistic regression: Newton steps, started from the base's solution."""

from numbers import Integral
from typing import Any

import numpy as np

from featsweep_algorithms.scoring.metrics import Prediction, Response
from featsweep_algorithms.scoring.model import Fold, Model, from_logits, is_number, sets_only
from featsweep_algorithms.scoring.newton import fit_each
from featsweep_algorithms.scoring.subsets import Subsets

#: Past this many coefficients, the estimator's own solver is the quicker.
_MOST_COEFFICIENTS = 256
#: L-BFGS stops when a step improves the loss by less than this, whatever its `tol`.
_STALL = 1.5e-14


class Logistic(Model):
    """Finds the optimum itself, so it stands only for a solver that would also get there."""

    tolerance = 1e-6

    @staticmethod
    def covers(estimator: Any) -> bool:
        known = {"C", "tol", "max_iter", "solver", "fit_intercept", "class_weight", "random_state"}
        return (
            sets_only(estimator, known | {"l1_ratio"})
            and is_number(estimator.l1_ratio, 0, 0)
            and is_number(estimator.C, 1e-10, 1e10)
            and is_number(estimator.tol, 0, 1e-8)
            and isinstance(estimator.max_iter, Integral)
            and isinstance(estimator.fit_intercept, bool)
            and estimator.solver in ("lbfgs", "newton-cg", "newton-cholesky")
            and estimator.class_weight in (None, "balanced")
        )

    @staticmethod
    def nanoseconds(n_train: int, n_test: int, n_base: int, n_changes: Any) -> tuple[float, Any]:
        def fit(size: Any) -> Any:
            return n_train * (100 + 2 * size + 0.15 * np.minimum(size, _MOST_COEFFICIENTS) ** 2)

        return 2 * fit(n_base), fit(n_base + n_changes)

    def __init__(self, estimator: Any, fold: Fold) -> None:
        weights = np.ones(len(fold.y)) if fold.weights is None else fold.weights
        counts = np.bincount(fold.y, weights, fold.n_classes)
        self.usable = bool(counts.all())
        if estimator.class_weight == "balanced":
            weights = weights * (counts.sum() / (fold.n_classes * counts))[fold.y]
        self.estimator, self.y, self.shares = estimator, fold.y, weights / weights.sum()
        self.n_outputs = 1 if fold.n_classes == 2 else fold.n_classes
        # The intercept is one more column, after the others, and has no penalty.
        width = fold.train.shape[1]
        self.intercept = np.array([width] if estimator.fit_intercept else [], np.int64)
        self.penalties = np.append(np.full(width, 1 / (estimator.C * weights.sum())), 0)
        self.train, self.test = (
            np.ascontiguousarray(np.vstack([part.T, np.ones(len(part))]))
            for part in (fold.train, fold.test)
        )

    def predict(self, subsets: Subsets, response: Response) -> Prediction | None:
        small = subsets.sizes * self.n_outputs <= _MOST_COEFFICIENTS
        if not (self.usable and small.any()):
            return None
        weights = np.zeros((self.n_outputs, len(self.penalties)))
        base = np.append(subsets.base, self.intercept)
        if len(subsets.base) and len(subsets.base) * self.n_outputs <= _MOST_COEFFICIENTS:
            weights[:, base] = self._fit(base, np.array([0, len(base)]), weights)[0]
        columns, bounds = Subsets(base, subsets.changes, subsets.bounds).take(small).listed
        _, logits, leverage, (steep, flat) = self._fit(columns, bounds, weights)
        # How far above the optimum the solver may stop, and what that does to a row. The factors
        # are two to three times the worst seen in trials of L-BFGS; a mean over rows errs less.
        roughness = np.sqrt(steep * flat)
        shortfall = _STALL * roughness + self.estimator.tol**2 * flat
        error = (1 if response != "probabilities" else 0.3) * np.sqrt(shortfall[:, None] * leverage)
        # The solver's steps grow with the root of the condition number, until it gives up.
        unsure = ~(1.4 * roughness + 5 < min(self.estimator.max_iter, 4000))
        places = np.cumsum(small) - 1
        unsure = unsure[places] | ~small
        return from_logits(logits[places], error[places], unsure, response, self.tolerance)

    def _fit(self, columns: np.ndarray, bounds: np.ndarray, start: np.ndarray) -> tuple[Any, ...]:
        n_subsets, n_test = len(bounds) - 1, self.test.shape[1]
        weights, logits = start.take(columns, axis=1), np.zeros((n_subsets, self.n_outputs, n_test))
        leverage, curvatures = np.zeros((n_subsets, n_test)), np.full((2, n_subsets), np.nan)
        fit_each(
            self.train,
            self.test,
            self.y,
            self.shares,
            self.penalties,
            columns,
            bounds,
            weights,
            logits,
            leverage,
            curvatures,
        )
        return weights, logits, leverage, curvatures
