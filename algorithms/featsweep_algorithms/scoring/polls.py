"""Kernels that turn lists of nearest rows into weights and votes."""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel, kernel


@kernel(fastmath={"reassoc", "contract"})
def measure(
    train: Any,
    test: Any,
    base: Any,
    changes: Any,
    bounds: Any,
    squared: bool,
    expands: Any,
    rough: Any,
    found: Any,
    distances: Any,
    doubt: Any,
) -> None:
    """Sums the `rough` rows' distances afresh, so that small ones are accurate and zero is exact.

    Where scikit-learn `expands` the square, it loses a distance that is small beside the norms. Its
    own figure must then be used, so the row is put in `doubt`.
    """
    inside = np.zeros(train.shape[1])
    for column in base:
        inside[column] = 1
    for subset in range(found.shape[0]):
        own = changes[bounds[subset] : bounds[subset + 1]]
        for column in own:
            inside[column] = 1 - inside[column]
        for row in range(found.shape[1]):
            if not rough[subset, row]:
                continue
            for place in range(found.shape[2]):
                other, total, norm = train[found[subset, row, place]], 0.0, 0.0
                for column in range(len(inside)):
                    gap = inside[column] * abs(test[row, column] - other[column])
                    total += gap * gap if squared else gap
                    norm += inside[column] * test[row, column] ** 2
                distances[subset, row, place] = total
                doubt[subset, row] |= expands[subset] and total <= 1e-4 * norm
        for column in own:
            inside[column] = 1 - inside[column]


@bare_kernel
def weigh(distances: Any, weights: Any) -> None:
    """One over the distance; but if any neighbours are at no distance, only they count."""
    for row in range(len(distances)):
        touching = False
        for place in range(distances.shape[1]):
            weights[row, place] = 1 / distances[row, place]
            touching |= weights[row, place] == np.inf
        for place in range(distances.shape[1] if touching else 0):
            weights[row, place] = weights[row, place] == np.inf


@bare_kernel
def elect(found: Any, y: Any, votes: Any, labels: Any) -> None:
    """The commonest class among each row's neighbours; the lowest of several. `votes` is zeros."""
    for subset in range(found.shape[0]):
        for row in range(found.shape[1]):
            first, agreed = y[found[subset, row, 0]], True
            for place in range(1, found.shape[2]):
                agreed &= y[found[subset, row, place]] == first
            labels[subset, row] = first
            if agreed:
                continue
            lead = 0
            for place in range(found.shape[2]):
                label = y[found[subset, row, place]]
                votes[label] += 1
                lead = max(lead, (votes[label] << 32) - label)
            for place in range(found.shape[2]):
                votes[y[found[subset, row, place]]] = 0
            labels[subset, row] = -lead & 0xFFFFFFFF


@bare_kernel
def tally(found: Any, weights: Any, y: Any, votes: Any) -> None:
    """Adds each neighbour's weight to its class, in `votes` of subsets by classes by rows."""
    for subset in range(found.shape[0]):
        for row in range(found.shape[1]):
            for place in range(found.shape[2]):
                votes[subset, y[found[subset, row, place]], row] += weights[subset, row, place]


@bare_kernel
def lead(votes: Any, error: float, labels: Any, close: Any) -> None:
    """Each row's leading class, and whether another is within the relative `error` of it."""
    for subset in range(votes.shape[0]):
        for row in range(votes.shape[2]):
            first = second = 0.0
            for label in range(votes.shape[1]):
                vote = votes[subset, label, row]
                if vote > first:
                    labels[subset, row] = label
                first, second = max(first, vote), max(second, min(first, vote))
            close[subset, row] = second >= (1 - error) * first
