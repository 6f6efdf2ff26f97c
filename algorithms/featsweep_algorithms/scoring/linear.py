"""The fast models that rest on one Gram matrix: least squares, ridge and linear discriminants."""

from typing import Any

import numpy as np

from featsweep_algorithms.scoring.gram import Gram
from featsweep_algorithms.scoring.metrics import EPS, Prediction, Response
from featsweep_algorithms.scoring.model import Fold, Model, from_logits, is_number, sets_only
from featsweep_algorithms.scoring.subsets import Subsets


class _GramModel(Model):
    widest = 1024
    gram: Gram
    #: How far each column's mean is from zero, in its own deviations.
    offsets: np.ndarray

    @staticmethod
    def nanoseconds(n_train: int, n_test: int, n_base: int, n_changes: Any) -> tuple[float, Any]:
        each = 300 + n_test * (1 + 0.05 * (n_base + n_changes)) + 0.3 * n_changes**3.0
        return 5e4 + 0.2 * n_base**3, each

    def _error(self, subsets: Subsets, inflation: np.ndarray, size: Any) -> np.ndarray:
        """How far projections of about `size` may be from the estimator's, by subset."""
        reach = 1 + np.sqrt(subsets.touched(self.gram.reach**2))
        offset = np.sqrt(subsets.touched(self.offsets**2) * inflation)
        return 2 * EPS * size * (reach * (4 + inflation) + 16 * offset)


def _exact_constants(fold: Fold) -> np.ndarray:
    """Constant columns that centre to exactly zero. Others leave noise that a solver may fit."""
    first = fold.train[0]
    exact = (
        first == 0 if fold.weights is not None else (first == np.rint(first)) & (abs(first) < 1e6)
    )
    exact[exact] = (fold.train[:, exact] == first[exact]).all(axis=0)
    return exact


class LeastSquares(_GramModel):
    @staticmethod
    def covers(estimator: Any) -> bool:
        known = {"fit_intercept", "copy_X", "tol", "n_jobs", "alpha", "solver", "random_state"}
        return (
            sets_only(estimator, known)
            and isinstance(estimator.fit_intercept, bool)
            and is_number(estimator.tol)
            and is_number(getattr(estimator, "alpha", 0))
            and getattr(estimator, "solver", "auto") in ("auto", "cholesky", "svd")
        )

    def __init__(self, estimator: Any, fold: Fold) -> None:
        y = fold.y[None]
        if fold.n_classes:
            # RidgeClassifier regresses on +1 for a class and -1 for the rest.
            y = np.where(y == np.arange(fold.n_classes == 2, fold.n_classes)[:, None], 1.0, -1.0)
        self.n_train = len(fold.y)
        total = self.n_train if fold.weights is None else fold.weights.sum()
        shares = np.full(self.n_train, 1 / total) if fold.weights is None else fold.weights / total
        means, levels = shares @ fold.train, (y @ shares)[:, None]
        ignored = np.zeros(len(means), bool)
        if not estimator.fit_intercept:
            means, levels = 0 * means, 0 * levels
        elif not hasattr(estimator, "alpha"):
            ignored = _exact_constants(fold) | fold.spare
        centred, test = (np.subtract(part, means, out=part) for part in (fold.train, fold.test))
        sides = ((y - levels) * shares) @ centred
        self.level, self.spread = np.abs(levels).max(), np.sqrt((y - levels) ** 2 @ shares).max()
        if fold.weights is not None:
            centred *= np.sqrt(fold.weights)[:, None]
        self.ridge = getattr(estimator, "alpha", 0) / total
        gram = centred.T @ centred / total + self.ridge * np.eye(len(means))
        self.gram = Gram(gram, sides, test, ignored, levels)
        self.offsets = means * self.gram.scale
        # LinearRegression drops singular values below this share of the largest.
        self.cutoff = 1e-12 if hasattr(estimator, "alpha") else max(estimator.tol, 1e-12)

    def predict(self, subsets: Subsets, response: Response) -> Prediction | None:
        if response == "probabilities":
            return None
        solved = self.gram.solve(subsets)
        total = subsets.touched(self.gram.variances)
        # The estimator works on unscaled columns, so it meets the condition of those.
        condition = solved.inflation * total * subsets.peaks(self.gram.scale**2)
        error = self._error(subsets, solved.inflation, self.spread) + 4 * EPS * self.level
        if self.ridge:
            # With more columns than rows, Ridge solves the dual problem.
            dual = subsets.sizes > self.n_train
            error += dual * EPS * self.spread * total / self.ridge
        else:
            error += EPS * self.spread * np.sqrt(condition)
        unsure = ~(condition * self.cutoff**2 < 0.5)
        if response != "values":
            return from_logits(solved.projections, error[:, None], unsure, response)
        return Prediction(solved.projections[:, 0], error[:, None], unsure)


class Discriminant(_GramModel):
    @staticmethod
    def covers(estimator: Any) -> bool:
        return sets_only(estimator, {"tol", "store_covariance"}) and is_number(estimator.tol, 1e-8)

    def __init__(self, estimator: Any, fold: Fold) -> None:
        members = fold.y == np.arange(fold.n_classes)[:, None]
        n_train, counts = len(fold.y), members.sum(axis=1)
        means, self.priors = (members @ fold.train) / counts[:, None], counts / n_train
        centre = self.priors @ means
        centred = fold.train - means[fold.y]
        ignored = _exact_constants(fold) | fold.spare
        self.gram = Gram(centred.T @ centred / n_train, means - centre, fold.test - centre, ignored)
        self.offsets = np.abs(means).max(axis=0) * self.gram.scale
        self.cutoff, self.enough_rows = estimator.tol**2, n_train > fold.n_classes

    def predict(self, subsets: Subsets, response: Response) -> Prediction | None:
        if not self.enough_rows:
            return None
        solved = self.gram.solve(subsets)
        squares = solved.products.diagonal(axis1=1, axis2=2)
        logits = solved.projections
        logits += (np.log(self.priors) - squares / 2)[:, :, None]
        size = np.sqrt(np.abs(squares).max(axis=1))
        error = self._error(subsets, solved.inflation, 2 * size) + 16 * EPS * (1 + size**2)
        # The estimator drops weak directions, first within the classes and then between them.
        unsure = ~(solved.inflation * self.cutoff < 0.5) | ~(size > 1e-6) | ~(error < 1e-3)
        if len(self.priors) == 2:
            logits = logits[:, 1:] - logits[:, :1]
        else:
            unsure |= self._drops_a_direction(subsets, solved.products, unsure)
        return from_logits(logits, error[:, None], unsure, response)

    def _drops_a_direction(self, subsets: Subsets, products: np.ndarray, skip: np.ndarray) -> Any:
        roots = np.sqrt(self.priors)
        between = np.where(skip[:, None, None], 1, products * roots * roots[:, None])
        strengths = np.linalg.eigvalsh(between)
        rank = np.minimum(subsets.totals(self.gram.scale > 0).astype(int), len(roots) - 1)
        return strengths[np.arange(len(rank)), -rank] <= 2 * self.cutoff * strengths[:, -1]
