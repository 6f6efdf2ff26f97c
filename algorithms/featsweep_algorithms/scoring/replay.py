"""Follows scikit-learn's own search for neighbours, on whole numbers, where it cannot round.

Which tied rows it keeps then depends only on the order in which it meets them, and on its heap.
"""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel, inner_kernel


@inner_kernel
def _push(heap: Any, rows: Any, distance: float, row: int) -> None:
    """Replaces the top of a max-heap. Of two equal children, the left one rises."""
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap) and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= distance:
            break
        heap[place], rows[place] = heap[child], rows[child]
        place = child
    heap[place], rows[place] = distance, row


@inner_kernel(fastmath={"reassoc", "contract"})
def _to_box(point: Any, boxes: Any, node: int, squared: bool) -> float:
    total = 0.0
    for column in range(len(point)):
        below, above = (
            boxes[0, node, column] - point[column],
            point[column] - boxes[1, node, column],
        )
        gap = below if below > 0 else above if above > 0 else 0.0
        total += gap * gap if squared else gap
    return total


@bare_kernel(fastmath={"contract"})
def replay(
    by_column: Any,
    columns: Any,
    test: Any,
    squared: bool,
    order: Any,
    spans: Any,
    boxes: Any,
    found: Any,
    room: Any,
) -> None:
    """Fills `found` (test rows by k) from a full binary tree, depth first and nearer child first.

    Node i holds the rows `order[spans[0, i]:spans[1, i]]`, inside `boxes[0, i]` to `boxes[1, i]`.
    Brute force is a tree of one node.
    """
    distances, heap, nodes, gaps = room
    for query in range(len(test)):
        point = test[query]
        for row in range(len(distances)):
            distances[row] = 0.0
        for place in range(len(columns)):
            values, value = by_column[columns[place]], point[place]
            for row in range(len(distances)):
                gap = abs(values[row] - value)
                distances[row] += gap * gap if squared else gap
        for place in range(len(heap)):
            heap[place] = np.inf
        nodes[0], gaps[0], waiting = 0, 0.0, 1
        while waiting:
            waiting -= 1
            node = nodes[waiting]
            left = 2 * node + 1
            if gaps[waiting] > heap[0]:
                continue
            if left >= spans.shape[1]:
                for place in range(spans[0, node], spans[1, node]):
                    if distances[order[place]] < heap[0]:
                        _push(heap, found[query], distances[order[place]], order[place])
                continue
            one, other = (
                _to_box(point, boxes, left, squared),
                _to_box(point, boxes, left + 1, squared),
            )
            nodes[waiting], gaps[waiting] = left + (one <= other), max(one, other)
            nodes[waiting + 1], gaps[waiting + 1] = left + (one > other), min(one, other)
            waiting += 2
