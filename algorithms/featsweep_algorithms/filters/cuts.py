"""Cuts numeric features where they best separate the classes."""

import math

import numpy as np

from featsweep_algorithms.core.choice import TOLERANCE
from featsweep_algorithms.core.jit import bare_kernel, inner_kernel
from featsweep_algorithms.filters.codes import sorted_rows


def cut_codes(values: np.ndarray, labels: np.ndarray, terms: np.ndarray, mdl: bool) -> np.ndarray:
    """Each value's interval: one best cut, or as many as Fayyad and Irani's test accepts."""
    codes = np.full(values.shape, -1, np.int32)
    n_rows, counts = values.shape[1], np.zeros((2, labels.max() + 1), np.int64)
    room = np.empty(n_rows), np.empty(n_rows, np.uint32), np.empty(n_rows + 1, np.int64), counts
    # None leaves the test out of the compiled code.
    _cut(values, sorted_rows(values), labels, terms, mdl or None, codes, room)
    return codes


@bare_kernel
def _cut(
    values: np.ndarray,
    order: np.ndarray,
    labels: np.ndarray,
    terms: np.ndarray,
    mdl: bool | None,
    codes: np.ndarray,
    room: tuple[np.ndarray, ...],
) -> None:
    n_rows, (column, classes, stops, counts) = values.shape[1], room
    for feature in range(len(values)):
        rows, known = order[feature], 0
        for place in range(n_rows):
            column[place], classes[place] = values[feature, rows[place]], labels[rows[place]]
            known += not np.isnan(column[place])
        # `stops` is a stack of the intervals still to judge, with the leftmost on top.
        start, code, top, stops[0] = 0, 0, 0, known
        while top >= 0:
            stop, cut = stops[top], 0
            if mdl is not None or stop - start == known:
                cut, candidates = _best_cut(column[start:stop], classes[start:stop], counts, terms)
                if mdl is not None:
                    cut *= cut and _pays(classes[start:stop], cut, candidates, counts, terms)
            if cut:
                top += 1
                stops[top] = start + cut
            else:
                for place in range(start, stop):
                    codes[feature, rows[place]] = code
                start, code, top = stop, code + 1, top - 1


@inner_kernel
def _best_cut(
    column: np.ndarray, classes: np.ndarray, counts: np.ndarray, terms: np.ndarray
) -> tuple[int, int]:
    """How many rows lie left of the first best cut (0: no cut), and how many cuts there are."""
    left, right, size = counts[0], counts[1], len(column)
    for label in range(len(left)):
        left[label] = right[label] = 0
    for label in classes:
        right[label] += 1
    margin = np.int64(TOLERANCE * size * terms[2] / 2)
    best, lowest, candidates, moved = 0, np.int64(1) << 62, 0, 0
    for cut in range(1, size):
        label = classes[cut - 1]
        moved += terms[left[label] + 1] - terms[left[label]]
        moved += terms[right[label] - 1] - terms[right[label]]
        left[label] += 1
        right[label] -= 1
        if column[cut] != column[cut - 1]:
            candidates += 1
            remaining = terms[cut] + terms[size - cut] - moved
            if remaining < lowest - margin:
                best, lowest = cut, remaining
    return best, candidates


@inner_kernel
def _pays(
    classes: np.ndarray, cut: int, candidates: int, counts: np.ndarray, terms: np.ndarray
) -> bool:
    """Whether the cut saves more bits than it takes to describe."""
    size = len(classes)
    whole, present = _entropy(classes, counts[0], terms)
    left, on_left = _entropy(classes[:cut], counts[0], terms)
    right, on_right = _entropy(classes[cut:], counts[0], terms)
    saved = size * whole - cut * left - (size - cut) * right
    # log2(3^k - 2), in a form that cannot overflow.
    choices = present * math.log2(3.0) + math.log2(1 - 2 * 3.0 ** -float(present))
    cost = math.log2(candidates) + choices - present * whole + on_left * left + on_right * right
    return saved > max(cost, 0.0)


@inner_kernel
def _entropy(classes: np.ndarray, counts: np.ndarray, terms: np.ndarray) -> tuple[float, int]:
    """The entropy of `classes` in bits, and how many different ones there are."""
    for label in range(len(counts)):
        counts[label] = 0
    for label in classes:
        counts[label] += 1
    total, present = terms[len(classes)], 0
    for count in counts:
        total -= terms[count]
        present += count > 0
    return total / (terms[2] / 2 * len(classes)), present
