"""Solves `gram[S, S] @ coefficients = sides[S]` for many subsets S, by updating their base."""

from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel, inner_kernel
from featsweep_algorithms.scoring.subsets import Subsets

_REORDER = {"contract", "reassoc"}


class Solved(NamedTuple):
    """By subset: the test rows' projections, `sides.T @ coefficients`, and the inverse's trace.

    With a unit diagonal, that trace measures collinearity. It is infinite for a singular subset.
    """

    projections: np.ndarray
    products: np.ndarray
    inflation: np.ndarray


class Gram:
    """`gram` is columns by columns, `sides` is outputs by columns, and `test` is rows by columns.

    `ignored` columns get no coefficient. Projections start from `level`, a column of outputs.
    """

    def __init__(
        self,
        gram: np.ndarray,
        sides: np.ndarray,
        test: np.ndarray,
        ignored: np.ndarray,
        level: Any = 0.0,
    ) -> None:
        self.variances, self.level = gram.diagonal(), level
        flat = ~(self.variances > 1e-200)
        self.scale = np.where(ignored | flat, 0, self.variances**-0.5)
        self.gram = gram * self.scale * self.scale[:, None]
        np.fill_diagonal(self.gram, ignored | ~flat)
        self.sides = np.multiply(sides, self.scale, order="C")
        self.test = np.ascontiguousarray(test.T)
        self.test *= self.scale[:, None]
        #: Each column's largest test value, in its own deviations.
        self.reach = np.maximum(self.test.max(axis=1), -self.test.min(axis=1))

    def solve(self, subsets: Subsets) -> Solved:
        n_subsets, n_outputs = len(subsets), len(self.sides)
        solved = Solved(
            np.full((n_subsets, n_outputs, self.test.shape[1]), self.level),
            np.zeros((n_subsets, n_outputs, n_outputs)),
            np.empty(n_subsets),
        )
        base, changes = subsets.base, subsets.changes
        # Once eliminated, column c is what the base's columns make of column c. Their own columns
        # hold their inverse, and the last ones, made of `sides`, hold their coefficients.
        used, places = subsets.used, subsets.compact
        links = np.concatenate([self.gram[base].take(used, axis=1), self.sides[:, base].T], axis=1)
        _solve(
            self.gram,
            self.sides,
            self.test,
            links,
            base,
            places.base,
            changes,
            places.changes,
            subsets.bounds,
            subsets.removals,
            *solved,
            np.empty(len(self.gram) + 3),
            np.empty(len(self.gram), np.int64),
            np.arange(len(self.gram)),
            np.empty((most := subsets.n_changes.max(initial=0), most + n_outputs)),
        )
        return solved


@inner_kernel(fastmath=_REORDER)
def _eliminate(rows: Any, size: int, width: int, pivots: Any) -> float:
    """Gauss-Jordan on the top left of `rows`: the `pivots` columns become their own inverse, and
    the others are multiplied by it. Returns its trace: infinite unless it is positive definite.
    """
    for i in range(size):
        own, pivot = rows[i], rows[i, pivots[i]]
        if not pivot > 1e-13:
            return np.inf
        own[pivots[i]], pivot = 1.0, 1 / pivot
        for j in range(width):
            own[j] *= pivot
        for other in range(size):
            if other != i:
                row = rows[other]
                factor, row[pivots[i]] = row[pivots[i]], 0.0
                for j in range(width):
                    row[j] -= factor * own[j]
    trace = 0.0
    for i in range(size):
        trace += rows[i, pivots[i]]
    return trace


@inner_kernel(fastmath=_REORDER)
def _project(test: Any, sides: Any, columns: Any, weights: Any, out: Any, products: Any) -> None:
    """Adds `weights @ test[columns]` to `out`, and `sides[:, columns] @ weights` to `products`.

    `weights` is padded with three zeros.
    """
    last = len(columns) - 1
    for i in range(0, len(columns), 4):
        t0, t1 = test[columns[i]], test[columns[min(i + 1, last)]]
        t2, t3 = test[columns[min(i + 2, last)]], test[columns[min(i + 3, last)]]
        w0, w1, w2, w3 = weights[i], weights[i + 1], weights[i + 2], weights[i + 3]
        for row in range(len(out)):
            out[row] += w0 * t0[row] + w1 * t1[row] + w2 * t2[row] + w3 * t3[row]
    for output in range(len(products)):
        for i in range(len(columns)):
            products[output] += sides[output, columns[i]] * weights[i]


@bare_kernel(fastmath=_REORDER)
def _solve(
    gram: Any,
    sides: Any,
    test: Any,
    links: Any,
    base: Any,
    base_places: Any,
    changes: Any,
    places: Any,
    bounds: Any,
    removals: Any,
    projections: Any,
    products: Any,
    inflation: Any,
    weights: Any,
    columns: Any,
    counting: Any,
    block: Any,
) -> None:
    """The last four arguments are scratch space, but for `counting`: 0, 1, 2 and so on."""
    n_base, n_outputs = len(base), len(sides)
    first_side, base_trace = (
        links.shape[1] - n_outputs,
        _eliminate(links, n_base, links.shape[1], base_places),
    )
    for subset in range(len(inflation)):
        start, stop = bounds[subset], bounds[subset + 1]
        moved, at, size = changes[start:stop], places[start:stop], stop - start
        removing = size > 0 and removals[start]
        # The small system for the changes: the base's inverse there, or what the base leaves over.
        for i in range(size):
            own = 0
            while removing and base[own] != moved[i]:
                own += 1
            for j in range(size + n_outputs):
                place = at[j] if j < size else first_side + j - size
                if removing:
                    block[i, j] = links[own, place]
                    continue
                rest = gram[moved[i], moved[j]] if j < size else sides[j - size, moved[i]]
                for b in range(n_base):
                    rest -= gram[moved[i], base[b]] * links[b, place]
                block[i, j] = rest
        trace = _eliminate(block, size, size + n_outputs, counting)
        if removing and trace < np.inf:
            trace = 0.0  # It is as accurate as the base that it starts from.
        for b in range(0 if removing else n_base):
            for i in range(size):
                for j in range(size):
                    trace += links[b, at[i]] * block[i, j] * links[b, at[j]]
        inflation[subset] = base_trace + trace
        for output in range(n_outputs):
            count = 0
            for b in range(n_base):
                weight, stays = links[b, first_side + output], True
                for i in range(size):
                    weight -= links[b, at[i]] * block[i, size + output]
                    stays &= base[b] != moved[i]
                columns[count], weights[count] = base[b], weight
                count += stays
            for i in range(0 if removing else size):
                columns[count], weights[count] = moved[i], block[i, size + output]
                count += 1
            weights[count] = weights[count + 1] = weights[count + 2] = 0.0
            out, product = projections[subset, output], products[subset, output]
            _project(test, sides, columns[:count], weights, out, product)
