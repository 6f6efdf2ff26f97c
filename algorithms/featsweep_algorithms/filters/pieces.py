"""Which rows lie in which nodes of one level of the entropy tree, and where they go next."""

from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel

#: In a level that is trimmed, lighter pieces than this are dropped.
LIGHTEST_PIECE = 0.05


class Pieces(NamedTuple):
    """A row with gaps may lie in several nodes, with a part of its weight. In row order."""

    row: np.ndarray
    node: np.ndarray
    weight: np.ndarray

    @classmethod
    def empty(cls, count: int) -> "Pieces":
        return cls(np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count))


class Level(NamedTuple):
    """The nodes that are left to split, numbered afresh. Node n was node `opened[n]`."""

    pieces: Pieces
    #: Row r has the pieces from `first[r]` up to `first[r + 1]`.
    first: np.ndarray
    #: The weight of each class in each node.
    counts: np.ndarray
    opened: np.ndarray


def impure(pieces: Pieces, counts: np.ndarray, labels: np.ndarray, trimmed: bool) -> Level:
    """Leaves out the nodes of one class; if `trimmed`, those with under a row's worth of others."""
    kept, first = Pieces.empty(len(pieces.row)), np.zeros(len(labels) + 1, np.int64)
    weights, places = np.zeros(counts.shape), np.empty((2, len(counts)), np.int64)
    n_nodes = _keep_impure(*kept, first, weights, places, *pieces, counts, labels, trimmed)
    kept = Pieces(*(part[: first[-1]] for part in kept))
    return Level(kept, first, weights[:n_nodes], places[0, :n_nodes])


def descend(
    pieces: Pieces, values: np.ndarray, feature: np.ndarray, threshold: np.ndarray
) -> tuple[Pieces, np.ndarray, np.ndarray]:
    """The next level's pieces, and the parent and branch of each of its nodes.

    `values` are those that the pieces have of their nodes' `feature`.
    """
    cut = threshold[pieces.node]
    # A gap stays NaN, and sorts last.
    branches = np.where(cut == cut, (values > cut) + 0 * values, values)
    child, first_child = np.empty(len(values), np.int64), np.zeros(len(feature) + 1, np.int64)
    parent, (branch, share) = np.empty(len(values), np.int64), np.zeros((2, len(values)))
    order, last = np.argsort(np.fmin(branches, np.inf)), np.empty(len(feature))
    made = child, first_child, parent, branch, share
    below = Pieces.empty(_make_children(*made, last, *pieces[1:], feature, branches, order))
    _hand_down(*below, *pieces, child, first_child, share)
    return below, parent[: first_child[-1]], branch[: first_child[-1]]


@bare_kernel
def _keep_impure(
    new_row: Any,
    new_node: Any,
    new_weight: Any,
    first: Any,
    new_counts: Any,
    places: Any,
    row: Any,
    node: Any,
    weight: Any,
    counts: Any,
    labels: Any,
    trimmed: bool,
) -> int:
    opened, number, n_nodes, size = places[0], places[1], 0, 0
    for at in range(len(counts)):
        most = minority = 0.0
        for count in counts[at]:
            most, minority = max(most, count), minority + min(most, count)
        is_open = minority >= 1 if trimmed else minority > 0
        opened[n_nodes], number[at] = at, n_nodes if is_open else -1
        n_nodes += is_open
    for at in range(len(row)):
        if number[node[at]] >= 0 and (weight[at] >= LIGHTEST_PIECE or not trimmed):
            new_row[size], new_node[size], new_weight[size] = row[at], number[node[at]], weight[at]
            new_counts[new_node[size], labels[row[at]]] += weight[at]
            first[row[at] + 1] += 1
            size += 1
    for at in range(1, len(first)):
        first[at] += first[at - 1]
    return n_nodes


@bare_kernel
def _make_children(
    child: Any,
    first_child: Any,
    parent: Any,
    branch: Any,
    share: Any,
    last: Any,
    node: Any,
    weight: Any,
    feature: Any,
    branches: Any,
    order: Any,
) -> int:
    """Gives each node a child for each of its branches. Returns how many pieces they will hold.

    A piece's `child` is -1 if it has a gap, and so goes to all children of its node.
    """
    for at in order:
        own, child[at] = node[at], -1
        if feature[own] >= 0 and branches[at] == branches[at]:
            first_child[own + 1] += first_child[own + 1] == 0 or branches[at] != last[own]
            child[at], last[own] = first_child[own + 1] - 1, branches[at]
    for own in range(len(last)):
        first_child[own + 1] += first_child[own]
    size = 0
    for at in range(len(node)):
        if child[at] < 0:
            size += first_child[node[at] + 1] - first_child[node[at]]
            continue
        child[at] += first_child[node[at]]
        parent[child[at]], branch[child[at]] = node[at], branches[at]
        share[child[at]] += weight[at]
        size += 1
    for own in range(len(last)):
        total = 0.0
        for at in range(first_child[own], first_child[own + 1]):
            total += share[at]
        for at in range(first_child[own], first_child[own + 1]):
            share[at] /= total
    return size


@bare_kernel
def _hand_down(
    new_row: Any,
    new_node: Any,
    new_weight: Any,
    row: Any,
    node: Any,
    weight: Any,
    child: Any,
    first_child: Any,
    share: Any,
) -> None:
    size = 0
    for at in range(len(row)):
        whole = child[at] >= 0
        start = child[at] if whole else first_child[node[at]]
        for own in range(start, start + 1 if whole else first_child[node[at] + 1]):
            new_row[size], new_node[size] = row[at], own
            new_weight[size] = weight[at] if whole else weight[at] * share[own]
            size += 1
