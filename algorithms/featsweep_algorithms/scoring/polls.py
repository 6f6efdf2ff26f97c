"""Kernels that turn lists of nearest rows into distances and votes."""

from typing import Any

from featsweep_algorithms.core.jit import kernel


@kernel(fastmath={"reassoc", "contract"})
def measure(
    train: Any, test: Any, columns: Any, bounds: Any, squared: bool, found: Any, distances: Any
) -> None:
    """Each neighbour's distance (or its square), summed afresh so that a zero is exact."""
    for subset in range(found.shape[0]):
        for row in range(found.shape[1]):
            for place in range(found.shape[2]):
                other, total = train[found[subset, row, place]], 0.0
                for column in columns[bounds[subset] : bounds[subset + 1]]:
                    gap = abs(test[row, column] - other[column])
                    total += gap * gap if squared else gap
                distances[subset, row, place] = total


@kernel
def elect(found: Any, y: Any, votes: Any, labels: Any) -> None:
    """The commonest class among each row's neighbours; the lowest of several. `votes` is zeros."""
    for subset in range(found.shape[0]):
        for row in range(found.shape[1]):
            lead = 0
            for place in range(found.shape[2]):
                label = y[found[subset, row, place]]
                votes[label] += 1
                lead = max(lead, (votes[label] << 32) - label)
            for place in range(found.shape[2]):
                votes[y[found[subset, row, place]]] = 0
            labels[subset, row] = -lead & 0xFFFFFFFF


@kernel
def tally(found: Any, weights: Any, y: Any, votes: Any) -> None:
    """Adds each neighbour's weight to its class, in `votes` of subsets by classes by rows."""
    for subset in range(found.shape[0]):
        for row in range(found.shape[1]):
            for place in range(found.shape[2]):
                votes[subset, y[found[subset, row, place]], row] += weights[subset, row, place]
