"""What shuffling each feature does to a forest's predictions, for all features in one walk.

A row takes its usual path down a tree. Only where a shuffled value would send it the other way is
there anything more to follow, which is at a few of the features on that path.
"""

from typing import Any

import numpy as np

from featsweep_algorithms.core.indexing import bounds_of
from featsweep_algorithms.core.jit import bare_kernel, inner_kernel

#: Rows go through the trees in groups, with about this many changes of predictions between them.
_CHANGES_AT_ONCE = 1 << 19
#: The columns of `links`: a node's children, the one that a gap goes to, and what it splits on.
LEFT, RIGHT, GAP, COLUMN = range(4)


def forest_rises(
    forest: Any, X: np.ndarray, shuffle: np.ndarray, truth: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """For each feature, the rise in the summed squared error against `truth` (rows by outputs).

    Row r of `truth` is about row `r % len(X)`, and takes shuffled values from row `shuffle[r]`.
    """
    trees = [member.tree_ for member in forest.estimators_]
    roots = bounds_of([tree.node_count for tree in trees])
    links = np.concatenate([_links(tree, root) for tree, root in zip(trees, roots, strict=False)])
    nodes, columns = (links, np.concatenate([tree.threshold for tree in trees])), links[:, COLUMN]
    values = np.concatenate([tree.value[:, 0] for tree in trees]) / len(trees)
    # Features that no tree uses keep a rise of zero, and take no room.
    feature_of = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
    used = np.unique(feature_of[columns[columns >= 0]])
    walk = nodes, values, roots, used.searchsorted(feature_of), X
    rises, n_outputs = np.zeros(len(bounds) - 1), truth.shape[1]
    step = max(1, _CHANGES_AT_ONCE // max(1, len(used) * n_outputs))
    for start in range(0, len(truth), step):
        errors = -truth[start : start + step]
        changes = np.zeros((len(errors), len(used), n_outputs))
        _walk(errors, changes, start, shuffle, *walk, np.full(len(used), -1))
        rises[used] += np.einsum("rfo,rfo->f", changes, changes + 2 * errors[:, None])
    return rises


def _links(tree: Any, root: int) -> np.ndarray:
    left, right = tree.children_left + root, tree.children_right + root
    gap = np.where(tree.missing_go_to_left, left, right)
    return np.column_stack([left, right, gap, tree.feature]).astype(np.int32)


@inner_kernel(forceinline=True)
def _next(nodes: Any, at: int, value: float) -> int:
    links, thresholds = nodes
    return links[np.uint64(at), GAP if value != value else np.int64(value > thresholds[at])]


@inner_kernel
def _leaf(nodes: Any, at: int, feature_of: Any, feature: int, own: Any, other: Any) -> int:
    """Where a row ends from node `at`, if it has its `own` values but for `feature`."""
    links = nodes[0]
    while links[at, COLUMN] >= 0:
        column = np.uint32(links[at, COLUMN])
        at = _next(nodes, at, other[column] if feature_of[column] == feature else own[column])
    return at


@bare_kernel
def _walk(
    errors: Any,
    changes: Any,
    first: int,
    shuffle: Any,
    nodes: Any,
    values: Any,
    roots: Any,
    feature_of: Any,
    X: Any,
    left_at: Any,
) -> None:
    """Adds the trees' predictions to `errors`, and what each shuffle makes of them to `changes`."""
    for tree in range(len(roots) - 1):
        for row in range(len(errors)):
            own, other, at = X[(first + row) % len(X)], X[shuffle[first + row]], roots[tree]
            usual, visit = _leaf(nodes, at, feature_of, -1, own, other), tree * len(errors) + row
            for output in range(values.shape[1]):
                errors[row, output] += values[usual, output]
            while at != usual:
                column, feature = nodes[0][at, COLUMN], feature_of[nodes[0][at, COLUMN]]
                at, detour = _next(nodes, at, own[column]), _next(nodes, at, other[column])
                if detour != at and left_at[feature] != visit:
                    left_at[feature] = visit
                    leaf = _leaf(nodes, detour, feature_of, feature, own, other)
                    for output in range(values.shape[1]):
                        changes[row, feature, output] += (
                            values[leaf, output] - values[usual, output]
                        )
