"""Grows the entropy tree one level at a time, from columns that are sorted once."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featsweep_algorithms.filters.columns import Columns
from featsweep_algorithms.filters.pieces import Pieces, descend, impure
from featsweep_algorithms.filters.splits import Splitter

#: Rows with gaps are copied down every branch, so a level can hold exponentially many pieces of
#: rows. Beyond this many (or two for each row), the tree stops chasing fractions of a row.
MOST_PIECES = 1 << 15


def grow(shared: Columns, _: Sequence[None]) -> list[dict[str, Any]]:
    """The tree as arrays over its nodes, level by level.

    `branch` is the value that leads to a node, or 0 and 1 for the sides of its parent's
    `threshold`. `feature` is -1 at a leaf. `trimmed` says whether gaps forced the shortcut.
    """
    table, labels, splitter = shared.table, shared.labels, Splitter(shared)
    n_rows, n_classes = table.n_rows, int(labels.max()) + 1
    pieces = Pieces(np.arange(n_rows), np.zeros(n_rows, np.int64), np.ones(n_rows))
    parent, branch = np.array([-1]), np.array([np.nan])
    levels: list[tuple[np.ndarray, ...]] = []
    splits: list[tuple[np.ndarray, ...]] = []
    nodes_above, trimmed = 0, False
    while n_nodes := len(parent):
        cells = pieces.node * n_classes + labels[pieces.row]
        counts = np.bincount(cells, pieces.weight, n_nodes * n_classes).reshape(n_nodes, -1)
        levels.append((parent, branch, np.full(n_nodes, len(levels)), counts))
        trimmed = trimmed or len(pieces.row) > max(MOST_PIECES, 2 * n_rows)
        level = impure(pieces, counts, labels, trimmed)
        feature, gain, threshold = splitter.split(level)
        splits.append((opened := level.opened + nodes_above, feature, gain, threshold))
        values = table.dense[level.pieces.row, feature[level.pieces.node]].astype(float)
        pieces, parent, branch = descend(level.pieces, values, feature, threshold)
        parent, nodes_above = opened[parent], nodes_above + n_nodes
    tree = dict(zip(("parent", "branch", "depth", "counts"), _joined(levels), strict=True))
    opened, *found = _joined(splits)
    at_leaves = {"feature": -1, "gain": 0.0, "threshold": np.nan}
    for (name, blank), values in zip(at_leaves.items(), found, strict=True):
        tree[name] = np.full(nodes_above, blank)
        tree[name][opened] = values
    return [{**tree, "trimmed": trimmed}]


def _joined(levels: list[tuple[np.ndarray, ...]]) -> list[np.ndarray]:
    return [np.concatenate(parts) for parts in zip(*levels, strict=True)]
