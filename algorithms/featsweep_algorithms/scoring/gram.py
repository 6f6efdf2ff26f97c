"""Solves `gram[S, S] @ coefficients = sides[S]` for many subsets S, by updating their base."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from featsweep_algorithms.core.jit import kernel
from featsweep_algorithms.scoring.subsets import Subsets


class Solved(NamedTuple):
    """By subset: the test rows' projections, `sides.T @ coefficients`, and the inverse's trace.

    With a unit diagonal, that trace measures collinearity. It is infinite for a singular subset.
    """

    projections: np.ndarray
    products: np.ndarray
    inflation: np.ndarray


class Gram:
    """`centred` and `test` are rows by columns; `sides` is columns by outputs.

    The matrix is `centred.T @ centred` plus `ridge` on the diagonal. `ignored` columns get no
    coefficient.
    """

    def __init__(
        self,
        centred: np.ndarray,
        sides: np.ndarray,
        test: np.ndarray,
        ignored: np.ndarray,
        ridge: float = 0.0,
    ) -> None:
        gram = centred.T @ centred
        self.variances = gram.diagonal() + ridge
        #: Columns with no spread have no solution, unless they are ignored.
        self.flat = ~ignored & ~(self.variances > 1e-200)
        self.scale = np.where(ignored | self.flat, 0, self.variances**-0.5)
        self.gram = gram * self.scale * self.scale[:, None]
        np.fill_diagonal(self.gram, 1)
        self.sides = sides * self.scale[:, None]
        self.test = np.multiply(test.T, self.scale[:, None], order="C")
        self.reach = np.maximum(self.test.max(axis=1), -self.test.min(axis=1))

    def solve(self, subsets: Subsets) -> Solved | None:
        """None if the base is singular."""
        base, moved = subsets.base, np.unique(subsets.changes)
        inverse = _inverse(self.gram[base[:, None], base])
        if inverse is None:
            return None
        # The base's solution, and the matrix after its columns have been swept out of the others.
        coefficients = inverse @ self.sides[base]
        across = self.gram[base[:, None], moved]
        links = inverse @ across
        swept = self.gram[moved[:, None], moved] - across.T @ links
        sides = self.sides[moved] - across.T @ coefficients
        tests = self.test[moved]
        inside = np.isin(moved, base, assume_unique=True)
        if inside.any():
            places = base.searchsorted(moved[inside])
            swept[inside] = links[places]
            swept[:, inside] = links[places].T
            links[:, inside] = -inverse[:, places]
            swept[np.ix_(inside, inside)] = links[places][:, inside]
            sides[inside], tests[inside] = coefficients[places], 0
        base_test = self.test[base]
        tests -= links.T @ base_test
        growth = links.T @ links + np.diag(~inside)
        n_subsets, n_outputs = len(subsets), self.sides.shape[1]
        solved = Solved(
            np.empty((n_subsets, n_outputs, self.test.shape[1])),
            np.tile(self.sides[base].T @ coefficients, (n_subsets, 1, 1)),
            np.empty(n_subsets),
        )
        most = int(np.diff(subsets.bounds).max())
        _update(
            swept,
            growth,
            sides,
            tests,
            coefficients.T @ base_test,
            inside,
            moved.searchsorted(subsets.changes),
            subsets.bounds,
            np.empty(most * most),
            *solved,
        )
        # A removal is only as accurate as the base that it starts from.
        solved.inflation[:] = inverse.trace() + np.maximum(solved.inflation, 0)
        if self.flat.any():
            solved.inflation[subsets.totals(self.flat) > 0] = np.inf
        return solved


def _inverse(matrix: np.ndarray) -> np.ndarray | None:
    if not matrix.size:
        return matrix
    factor, failed = lapack.dpotrf(matrix)
    if failed:
        return None
    half = lapack.dtrtri(factor)[0]
    return half @ half.T


@kernel(fastmath={"contract", "reassoc"})
def _update(
    swept: Any,
    growth: Any,
    sides: Any,
    tests: Any,
    start: Any,
    inside: Any,
    changes: Any,
    bounds: Any,
    room: Any,
    projections: Any,
    products: Any,
    inflation: Any,
) -> None:
    n_outputs, n_test = start.shape
    for subset in range(len(bounds) - 1):
        moved = changes[bounds[subset] : bounds[subset + 1]]
        size = len(moved)
        block = room[: size * size].reshape((size, size))
        for i in range(size):
            for j in range(size):
                block[i, j] = swept[moved[i], moved[j]]
        # Gauss-Jordan in place. Additions have positive pivots, and removals negative ones.
        trace = 0.0
        for i in range(size):
            pivot = block[i, i]
            if not (-pivot if inside[moved[i]] else pivot) > 1e-13:
                trace, pivot = np.inf, 1.0
            block[i, i] = 1.0
            for j in range(size):
                block[i, j] /= pivot
            for other in range(size):
                if other != i:
                    factor, block[other, i] = block[other, i], 0.0
                    for j in range(size):
                        block[other, j] -= factor * block[i, j]
        if trace == 0:
            for i in range(size):
                for j in range(size):
                    trace += block[i, j] * growth[moved[i], moved[j]]
        inflation[subset] = trace
        for output in range(n_outputs):
            out = projections[subset, output]
            for row in range(n_test):
                out[row] = start[output, row]
            for i in range(size):
                step, test = 0.0, tests[moved[i]]
                for j in range(size):
                    step += block[i, j] * sides[moved[j], output]
                for row in range(n_test):
                    out[row] += step * test[row]
                for other in range(n_outputs):
                    products[subset, output, other] += step * sides[moved[i], other]
