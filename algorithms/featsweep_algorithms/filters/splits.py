"""Finds the best split of every node on one level of the entropy tree."""

import math
from typing import Any

import numpy as np

from featsweep_algorithms.core.choice import TOLERANCE
from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.filters.codes import level_codes, sorted_rows
from featsweep_algorithms.filters.columns import Columns, column_blocks
from featsweep_algorithms.filters.pieces import Level

#: What a node keeps during a pass over one column: the weight of its rows that have a value and of
#: those passed, the last value, the entropy (times weight) that the best cut leaves, and the values
#: around that cut.
KNOWN, PASSED, LAST, REMAINING, BELOW, ABOVE = range(6)


class Splitter:
    """Holds discrete columns as codes and numeric ones sorted. No level may bring a row back."""

    def __init__(self, shared: Columns) -> None:
        table, self.labels, self.width = shared.table, shared.labels, shared.table.n_rows
        self.discrete, self.numeric = (
            np.flatnonzero(table.discrete),
            np.flatnonzero(~table.discrete),
        )
        self.codes = np.empty((len(self.discrete), table.n_rows), np.int32)
        self.values = np.empty((len(self.numeric), table.n_rows))
        self.order = np.empty(self.values.shape, np.uint32)
        for limits in column_blocks(table):
            block, is_discrete = shared.read(*limits), table.discrete[slice(*limits)]
            if is_discrete.any():
                at = slice(*self.discrete.searchsorted(limits))
                self.codes[at] = level_codes(block[is_discrete]) + 1
            if not is_discrete.all():
                at, block = slice(*self.numeric.searchsorted(limits)), block[~is_discrete]
                self.order[at] = rows = sorted_rows(block)
                self.values[at] = np.take_along_axis(block, rows, axis=1)
        self.n_codes = self.codes.max(axis=1) + 1
        self.cells = np.zeros((self.n_codes.max(initial=0) + 1, self.labels.max() + 1))
        counts = np.arange(table.n_rows + 2)
        self.terms = counts * np.log2(np.maximum(counts, 1))

    def split(self, level: Level) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each node's feature (-1: none can split it), gain and threshold (NaN: by value)."""
        (row, node, weight), first, counts, _ = level
        best, found = np.full(len(counts), -1), np.zeros((2, len(counts)))
        common = best, found, counts.sum(axis=1), self.terms, node, self.labels[row], weight
        if len(self.discrete):
            room = np.empty((2, len(row)), np.uint32), np.empty(len(row))
            bounds = np.zeros(len(counts) + 2, np.int64)
            columns = self.discrete, self.codes, self.n_codes
            _branch(*common, row, *columns, self.cells, bounds, *room)
        if len(self.numeric):
            sides, state = np.empty((2, *counts.shape)), np.empty((len(counts), 6))
            numbers = self.numeric, self.order, self.values, self.width
            self.width = _cut(*common, first, counts, *numbers, sides, state)
        return best, found[0], found[1]


@bare_kernel(inline="always")
def _term(weight: float, terms: Any) -> float:
    """`w log2 w`, looked up for whole rows."""
    whole = np.int64(weight)
    if whole == weight:
        return terms[np.uint64(whole)]
    return weight * math.log2(weight) if weight > 0 else 0.0


@bare_kernel(inline="always")
def _offer(best: Any, found: Any, node: int, feature: int, gain: float, threshold: float) -> None:
    """Keeps the higher gain, and of two equal ones the lower column."""
    lead = max(gain, 0.0) - found[0, node]
    if best[node] < 0 or lead > TOLERANCE or (lead >= -TOLERANCE and feature < best[node]):
        best[node], found[0, node], found[1, node] = feature, max(gain, 0.0), threshold


@bare_kernel
def _branch(
    best: Any,
    found: Any,
    totals: Any,
    terms: Any,
    nodes: Any,
    labels: Any,
    weights: Any,
    rows: Any,
    features: Any,
    codes: Any,
    n_codes: Any,
    cells: Any,
    bounds: Any,
    by_node: Any,
    weight: Any,
) -> None:
    """Offers each node a branch for every value of each discrete feature. Code 0 is a gap.

    `cells`, by code and class, and `bounds` come as zeros. The last line of `cells` is spare.
    """
    row, label, known = by_node[0], by_node[1], cells[-1]
    for node in nodes:
        bounds[node + 2] += 1
    for node in range(2, len(bounds)):
        bounds[node] += bounds[node - 1]
    for piece in range(len(nodes)):
        at = bounds[nodes[piece] + 1]
        row[at], label[at], weight[at] = rows[piece], labels[piece], weights[piece]
        bounds[nodes[piece] + 1] += 1
    for column in range(len(features)):
        code_of, count = codes[column], n_codes[column]
        for node in range(len(best)):
            start, stop = np.uint64(bounds[node]), np.uint64(bounds[node + 1])
            low, high = np.uint32(0xFFFFFFFF), np.uint32(0)
            for at in range(start, stop):
                code = np.uint32(code_of[row[at]])
                low, high = min(low, np.uint32(code - 1)), max(high, code)
            if low + 1 >= high:
                continue
            for at in range(start, stop):
                cells[np.uint32(code_of[row[at]]), label[at]] += weight[at]
            saved = size = 0.0
            # Visit whichever are fewer, the codes or the pieces: ids have very many codes.
            n_pieces = bounds[node + 1] - bounds[node]
            for place in range(min(count, n_pieces)):
                value = place if count <= n_pieces else code_of[row[bounds[node] + place]]
                branch = 0.0
                for one in range(len(known)):
                    part, cells[value, one] = cells[value, one] if value else 0.0, 0.0
                    saved, branch = saved + _term(part, terms), branch + part
                    known[one] += part
                saved, size = saved - _term(branch, terms), size + branch
            for one in range(len(known)):
                saved, known[one] = saved - _term(known[one], terms), 0.0
            gain = (saved + _term(size, terms)) / totals[node]
            _offer(best, found, node, features[column], gain, np.nan)


@bare_kernel
def _cut(
    best: Any,
    found: Any,
    totals: Any,
    terms: Any,
    nodes: Any,
    labels: Any,
    weights: Any,
    first: Any,
    counts: Any,
    features: Any,
    order: Any,
    values: Any,
    width: int,
    sides: Any,
    state: Any,
) -> int:
    """Offers each node the best cut of each numeric feature, in one pass over its sorted column.

    Only the first `width` places of `order` and `values` are in use. Rows that have left the tree
    are squeezed out of them on the way, and it returns the width that is left.
    """
    (n_nodes, n_classes), known, left, size = counts.shape, sides[0], sides[1], 0
    for feature in range(len(order)):
        rows, column = order[feature], values[feature]
        for node in range(n_nodes):
            state[node, KNOWN], state[node, PASSED] = totals[node], 0.0
            state[node, REMAINING] = np.inf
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
            for piece in range(np.uint64(first[row]), np.uint64(first[row + 1])):
                at = np.uint64(nodes[piece])
                passed = state[at, PASSED]
                if passed > 0 and value != state[at, LAST]:
                    remaining = _term(passed, terms)
                    remaining += _term(max(state[at, KNOWN] - passed, 0.0), terms)
                    for label in range(n_classes):
                        remaining -= _term(left[at, label], terms)
                        remaining -= _term(max(known[at, label] - left[at, label], 0.0), terms)
                    if remaining < state[at, REMAINING] - TOLERANCE * totals[at]:
                        state[at, REMAINING] = remaining
                        state[at, BELOW], state[at, ABOVE] = state[at, LAST], value
                left[at, np.uint32(labels[piece])] += weights[piece]
                state[at, PASSED], state[at, LAST] = passed + weights[piece], value
        for node in range(n_nodes):
            if state[node, REMAINING] < np.inf:
                saved = _term(max(state[node, KNOWN], 0.0), terms) - state[node, REMAINING]
                for label in range(n_classes):
                    saved -= _term(max(known[node, label], 0.0), terms)
                below, above = state[node, BELOW], state[node, ABOVE]
                # Between neighbouring floats, the midpoint may round up to the higher one.
                middle = below / 2 + above / 2
                threshold = middle if middle < above else below
                _offer(best, found, node, features[feature], saved / totals[node], threshold)
    return size
