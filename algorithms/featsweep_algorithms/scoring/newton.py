"""Kernels that fit an L2-penalised logistic regression by Newton's method.

`data` is columns by rows and `weights` is outputs by columns. Two classes have one output.
"""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import inner_kernel, kernel

_REORDER = {"reassoc", "contract"}


@kernel(fastmath=_REORDER, no_cpython_wrapper=True)
def _loss(data: Any, y: Any, shares: Any, penalties: Any, weights: Any, chances: Any) -> float:
    """The objective at `weights`. Fills `chances` (outputs by rows)."""
    np.dot(weights, data, chances)
    n_outputs, n_rows = chances.shape
    loss = 0.0
    for row in range(n_rows):
        if n_outputs == 1:
            logit = chances[0, row]
            odds = np.exp(-abs(logit))
            chances[0, row] = (1.0 if logit > 0 else odds) / (1 + odds)
            loss += shares[row] * (np.log(1 + odds) + max(logit, 0.0) - y[row] * logit)
            continue
        top, total, own = -np.inf, 0.0, chances[y[row], row]
        for output in range(n_outputs):
            top = max(top, chances[output, row])
        for output in range(n_outputs):
            chances[output, row] = np.exp(chances[output, row] - top)
            total += chances[output, row]
        for output in range(n_outputs):
            chances[output, row] /= total
        loss += shares[row] * (np.log(total) + top - own)
    for output in range(n_outputs):
        for column in range(len(penalties)):
            loss += 0.5 * penalties[column] * weights[output, column] ** 2
    return loss


@kernel(fastmath=_REORDER, no_cpython_wrapper=True)
def _curvature(
    data: Any, shares: Any, penalties: Any, chances: Any, scaled: Any, block: Any, hessian: Any
) -> None:
    """Fills the Hessian's lower triangle."""
    n_outputs, (width, n_rows) = len(chances), data.shape
    for one in range(n_outputs):
        for other in range(one + 1):
            same = 1.0 if one == other else 0.0
            for column in range(width):
                for row in range(n_rows):
                    bend = shares[row] * chances[one, row] * (same - chances[other, row])
                    scaled[column, row] = bend * data[column, row]
            np.dot(scaled, data.T, block)
            for i in range(width):
                # Moving every class alike changes nothing, so the loss is flat that way and the
                # gradient never points there. Any curvature will do, and makes it solvable.
                block[i, i] += same * penalties[i] + (n_outputs > 1) / n_outputs
                for j in range(width):
                    hessian[one * width + i, other * width + j] = block[i, j]


@inner_kernel(fastmath=_REORDER)
def _factor(matrix: Any) -> bool:
    """Cholesky's lower triangle, in place. False if the matrix is not positive definite."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for inner in range(j):
                rest -= matrix[i, inner] * matrix[j, inner]
            if i == j and not rest > 0:
                return False
            matrix[i, j] = np.sqrt(rest) if i == j else rest / matrix[j, j]
    return True


@kernel(fastmath=_REORDER, no_cpython_wrapper=True)
def _fit(
    data: Any,
    y: Any,
    shares: Any,
    penalties: Any,
    weights: Any,
    chances: Any,
    scaled: Any,
    block: Any,
    factor: Any,
    step: Any,
) -> bool:
    """Moves `weights` to the optimum, and leaves the Hessian's Cholesky triangle in `factor`."""
    n_outputs, width = weights.shape
    size, flat = len(step), weights.reshape(-1)
    loss, progress, stale = _loss(data, y, shares, penalties, weights, chances), np.inf, True
    for _ in range(100):
        if stale:
            _curvature(data, shares, penalties, chances, scaled, block, factor)
            if not _factor(factor):
                return False
        previous, progress = progress, 0.0
        for i in range(size):
            output, column = i // width, i % width
            label, slope = output + (n_outputs == 1), penalties[column] * flat[i]
            for row in range(len(y)):
                slope += (
                    shares[row] * (chances[output, row] - (y[row] == label)) * data[column, row]
                )
            for j in range(i):
                slope -= factor[i, j] * step[j]
            step[i] = slope / factor[i, i]
            progress += step[i] ** 2
        for i in range(size - 1, -1, -1):
            step[i] /= factor[i, i]
            for j in range(i):
                step[j] -= factor[i, j] * step[i]
            flat[i] -= step[i]
        if progress < (1e-12 if stale else 1e-16):
            return True
        # Near the optimum the Hessian hardly moves, and it is the dear part.
        stale = progress > 1e-5 or progress > 1e-2 * previous
        before, loss = loss, _loss(data, y, shares, penalties, weights, chances)
        for _ in range(40):
            if loss <= before + 1e-14:
                break
            for i in range(size):
                step[i] /= 2
                flat[i] += step[i]
            loss, stale = _loss(data, y, shares, penalties, weights, chances), True
    return False


@kernel(fastmath=_REORDER)
def fit_each(
    train: Any,
    test: Any,
    y: Any,
    shares: Any,
    penalties: Any,
    columns: Any,
    bounds: Any,
    starts: Any,
    logits: Any,
    leverage: Any,
    curvatures: Any,
) -> None:
    """Fits each subset of columns from its `starts` (outputs by columns), which it overwrites.

    `leverage` gets each test row's squared length under the inverse Hessian, and `curvatures` the
    traces of the Hessian and its inverse. A subset that does not converge is left as it was.
    """
    n_outputs, n_rows, n_test = len(starts), len(y), test.shape[1]
    for subset in range(len(bounds) - 1):
        own = columns[bounds[subset] : bounds[subset + 1]]
        width, size = len(own), len(own) * n_outputs
        data, scaled = np.empty((width, n_rows)), np.empty((width, n_rows))
        weights, costs = np.empty((n_outputs, width)), np.empty(width)
        for place in range(width):
            costs[place] = penalties[own[place]]
            for row in range(n_rows):
                data[place, row] = train[own[place], row]
            for output in range(n_outputs):
                weights[output, place] = starts[output, bounds[subset] + place]
        factor, chances = np.empty((size, size)), np.empty((n_outputs, n_rows))
        block, step = np.empty((width, width)), np.empty(size)
        if not _fit(data, y, shares, costs, weights, chances, scaled, block, factor, step):
            continue
        steep = flat = 0.0
        inverse, image = np.zeros((size, size)), np.empty(n_test)
        for i in range(size):
            inverse[i, i] = 1.0
            for j in range(i):
                for inner in range(j + 1):
                    inverse[i, inner] -= factor[i, j] * inverse[j, inner]
            for j in range(i + 1):
                inverse[i, j] /= factor[i, i]
                steep += factor[i, j] ** 2
                flat += inverse[i, j] ** 2
            output, column = i // width, own[i % width]
            weight = starts[output, bounds[subset] + i % width] = weights[output, i % width]
            for row in range(n_test):
                logits[subset, output, row] += weight * test[column, row]
            for first in range(0, i + 1, width):
                for row in range(n_test):
                    image[row] = 0.0
                for j in range(first, min(first + width, i + 1)):
                    for row in range(n_test):
                        image[row] += inverse[i, j] * test[own[j - first], row]
                for row in range(n_test):
                    leverage[subset, row] += image[row] ** 2
        curvatures[0, subset], curvatures[1, subset] = steep, flat
