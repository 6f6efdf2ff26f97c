"""Grows the entropy tree one level at a time, from columns that are sorted once."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.choice import TOLERANCE
from featsweep_algorithms.core.jit import kernel
from featsweep_algorithms.filters.codes import sorted_rows
from featsweep_algorithms.filters.columns import Columns, column_blocks

#: Rows with gaps are copied down every branch, so a level can hold exponentially many pieces of
#: rows. Beyond this many (or two for each row), the tree stops chasing fractions of a row.
MOST_PIECES = 1 << 15
LIGHTEST_PIECE = 0.05
#: What a node keeps during a pass over one column: the weight of its rows that have a value and of
#: those passed, the last value, the entropy (times weight) that the best split leaves, the values
#: around that split, and whether there is any.
KNOWN, PASSED, LAST, REMAINING, BELOW, ABOVE, SPLITS = range(7)


class Pieces(NamedTuple):
    """Which rows lie in which nodes of one level, and with what weight. They are in row order."""

    row: np.ndarray
    node: np.ndarray
    weight: np.ndarray

    def where(self, kept: np.ndarray) -> "Pieces":
        return Pieces(self.row[kept], self.node[kept], self.weight[kept])

    def counts(self, labels: np.ndarray, n_nodes: int) -> np.ndarray:
        """The weight of each class in each node."""
        n_classes = int(labels.max()) + 1
        cells = self.node * n_classes + labels[self.row]
        return np.bincount(cells, self.weight, n_nodes * n_classes).reshape(n_nodes, n_classes)


class Splitter:
    """Finds the best split of every node of a level. Later levels may not bring rows back."""

    def __init__(self, shared: Columns) -> None:
        self.table, self.labels = shared.table, shared.labels
        n_rows, shape = self.table.n_rows, self.table.shape[::-1]
        self.order, self.values, self.width = np.empty(shape, np.uint32), np.empty(shape), n_rows
        for start, stop in column_blocks(self.table):
            block = shared.read(start, stop)
            self.order[start:stop] = rows = sorted_rows(block)
            self.values[start:stop] = np.take_along_axis(block, rows, axis=1)
        self.terms = np.arange(n_rows + 2) * np.log2(np.maximum(np.arange(n_rows + 2), 1))

    def split(self, pieces: Pieces, n_nodes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's feature (-1: none can split it), gain and threshold (NaN: by value)."""
        feature, found = np.full(n_nodes, -1), np.zeros((n_nodes, 3))
        if len(pieces.row):
            # The kernel pays for each node in every column, so it gets only those that hold rows.
            held = np.bincount(pieces.node, minlength=n_nodes) > 0
            first = np.searchsorted(pieces.row, np.arange(self.table.n_rows + 1))
            columns = self.order, self.values, self.width, self.table.discrete
            rows = first, (np.cumsum(held) - 1)[pieces.node], self.labels[pieces.row], pieces.weight
            counts = pieces.counts(self.labels, n_nodes)[held]
            feature[held], found[held] = _best_splits(*columns, *rows, counts, self.terms)
            self.width = int(np.count_nonzero(np.diff(first)))
        gain, below, above = found.T
        # Between neighbouring floats, the midpoint may round up to the higher one.
        threshold = np.where((middle := below / 2 + above / 2) < above, middle, below)
        threshold[(feature < 0) | self.table.discrete[feature]] = np.nan
        return feature, gain, threshold


def grow(shared: Columns, _: Sequence[None]) -> list[dict[str, Any]]:
    """The tree as arrays over its nodes, level by level.

    `branch` is the value that leads to a node, or 0 and 1 for the sides of its parent's
    `threshold`. `feature` is -1 at a leaf. `trimmed` says whether gaps forced the shortcut.
    """
    table, splitter, n_rows = shared.table, Splitter(shared), shared.table.n_rows
    pieces = Pieces(np.arange(n_rows), np.zeros(n_rows, np.int64), np.ones(n_rows))
    parent, branch = np.array([-1]), np.array([np.nan])
    levels: list[tuple[np.ndarray, ...]] = []
    nodes_above, trimmed = 0, False
    while n_nodes := len(parent):
        counts = pieces.counts(shared.labels, n_nodes)
        minority = np.sort(counts, axis=1)[:, :-1].sum(axis=1)[pieces.node]
        trimmed = trimmed or len(pieces.row) > max(MOST_PIECES, 2 * n_rows)
        impure = (minority >= 1) & (pieces.weight >= LIGHTEST_PIECE) if trimmed else minority > 0
        pieces = pieces.where(impure)
        feature, gain, threshold = splitter.split(pieces, n_nodes)
        depth = np.full(n_nodes, len(levels))
        levels.append((parent, branch, depth, counts, feature, gain, threshold))

        pieces = pieces.where(feature[pieces.node] >= 0)
        value, cut = table.dense[pieces.row, feature[pieces.node]], threshold[pieces.node]
        branches = np.where(np.isnan(value) | np.isnan(cut), value, value > cut).astype(float)
        pieces, parent, branch = _descend(pieces, branches, n_nodes)
        parent += nodes_above
        nodes_above += n_nodes
    names = ("parent", "branch", "depth", "counts", "feature", "gain", "threshold")
    tree = dict(zip(names, map(np.concatenate, zip(*levels, strict=True)), strict=True))
    return [{**tree, "trimmed": trimmed}]


def _descend(
    pieces: Pieces, branches: np.ndarray, n_nodes: int
) -> tuple[Pieces, np.ndarray, np.ndarray]:
    """The next level's pieces, and the parent and branch of each of its nodes."""
    known = ~np.isnan(branches)
    values, ranks = np.unique(branches[known], return_inverse=True)
    keys, child = np.unique(pieces.node[known] * len(values) + ranks, return_inverse=True)
    parent, branch = keys // max(len(values), 1), values[keys % max(len(values), 1)]
    if known.all():
        return Pieces(pieces.row, child, pieces.weight), parent, branch
    weights = np.bincount(child, pieces.weight[known])
    share = weights / np.bincount(parent, weights)[parent]
    first_child = np.searchsorted(parent, np.arange(n_nodes + 1))
    start, copies = first_child[pieces.node], np.diff(first_child)[pieces.node]
    start[known], copies[known] = child, 1
    source = np.repeat(np.arange(len(known)), copies)
    node = start[source] + np.arange(len(source)) - (np.cumsum(copies) - copies)[source]
    weight = pieces.weight[source] * np.where(known[source], 1, share[node])
    return Pieces(pieces.row[source], node, weight), parent, branch


@kernel(inline="always")
def _term(weight: float, terms: np.ndarray) -> float:
    """`w log2 w`, looked up for whole rows."""
    whole = np.int64(weight)
    if whole == weight:
        return terms[np.uint64(whole)]
    return weight * math.log2(weight) if weight > 0 else 0.0


@kernel
def _best_splits(
    order: np.ndarray,
    values: np.ndarray,
    width: int,
    discrete: np.ndarray,
    first: np.ndarray,
    nodes: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    terms: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's best feature (or -1), and its gain and the values on both sides of its cut.

    One pass over a sorted column serves all the nodes. Only the first `width` places of `order` and
    `values` are in use, and rows that have left the tree are squeezed out of them on the way.
    """
    n_nodes, n_classes = counts.shape
    best, found = np.empty(n_nodes, np.int64), np.zeros((n_nodes, 3))
    known, left = np.empty(counts.shape), np.empty(counts.shape)
    total, state = np.zeros(n_nodes), np.empty((n_nodes, 7))
    for node in range(n_nodes):
        best[node] = -1
        for label in range(n_classes):
            total[node] += counts[node, label]

    for feature in range(len(order)):
        rows, column, grouped = order[feature], values[feature], discrete[feature]
        for node in range(n_nodes):
            state[node, KNOWN] = total[node]
            state[node, PASSED] = state[node, SPLITS] = 0.0
            state[node, REMAINING] = 0.0 if grouped else np.inf
            for label in range(n_classes):
                known[node, label], left[node, label] = counts[node, label], 0.0
        size = n_known = 0
        for place in range(width):
            row, value = rows[place], column[place]
            rows[size], column[size] = row, value
            size += first[row] < first[row + 1]
            if np.isnan(value):
                for piece in range(first[row], first[row + 1]):
                    known[nodes[piece], labels[piece]] -= weights[piece]
                    state[nodes[piece], KNOWN] -= weights[piece]
            else:
                n_known = size

        for place in range(n_known):
            row, value = rows[place], column[place]
            for piece in range(first[row], first[row + 1]):
                node = np.uint64(nodes[np.uint64(piece)])  # type: ignore[assignment]
                passed = state[node, PASSED]
                if passed > 0 and value != state[node, LAST]:
                    state[node, SPLITS] = 1.0
                    remaining = _term(passed, terms)
                    for label in range(n_classes):
                        remaining -= _term(left[node, label], terms)
                    if grouped:
                        state[node, REMAINING] += remaining
                        passed = 0.0
                        for label in range(n_classes):
                            left[node, label] = 0.0
                    else:
                        remaining += _term(max(state[node, KNOWN] - passed, 0.0), terms)
                        for label in range(n_classes):
                            right = max(known[node, label] - left[node, label], 0.0)
                            remaining -= _term(right, terms)
                        if remaining < state[node, REMAINING] - TOLERANCE * total[node]:
                            state[node, REMAINING] = remaining
                            state[node, BELOW], state[node, ABOVE] = state[node, LAST], value
                weight = weights[np.uint64(piece)]
                left[node, np.uint32(labels[np.uint64(piece)])] += weight
                state[node, PASSED], state[node, LAST] = passed + weight, value

        for node in range(n_nodes):
            if state[node, SPLITS]:
                saved = _term(max(state[node, KNOWN], 0.0), terms) - state[node, REMAINING]
                for label in range(n_classes):
                    saved -= _term(max(known[node, label], 0.0), terms)
                if grouped:
                    saved -= _term(state[node, PASSED], terms)
                    for label in range(n_classes):
                        saved += _term(left[node, label], terms)
                gain = max(saved / total[node], 0.0)
                if best[node] < 0 or gain > found[node, 0] + TOLERANCE:
                    best[node], found[node, 0] = feature, gain
                    if not grouped:
                        found[node, 1], found[node, 2] = state[node, BELOW], state[node, ABOVE]
    return best, found
