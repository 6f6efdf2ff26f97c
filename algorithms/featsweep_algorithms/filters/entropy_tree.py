"""Ranks features by how near the root an entropy tree first uses them."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from featsweep_algorithms.core.choice import best_first
from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.kinds import Discrete
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters.columns import Columns, binned_target_notes
from featsweep_algorithms.filters.growth import grow

TRIMMED = (
    "Missing values made the full tree too large, so its lower levels ignore small fractions of "
    "rows. The upper levels, which decide the top of the ranking, are exact."
)


class EntropyTree(Ranker):
    """Grows a tree by information gain. A feature first used at depth d scores `2 ** -d`.

    Discrete features branch on every value, and numeric ones at their best midpoint. A row that
    lacks the value goes down all branches in part. Unused features score 0, and equal scores rank
    by the total gain of their splits, weighted by rows. `tree_` has a row for each node.

    Parameters
    ----------
    n_features_to_select : a count or a fraction.
    discrete : "auto", "all", "none", or the names or positions of the discrete columns.
    task : "auto", "classification" or "regression" (the target is cut into five ranges).
    n_jobs : accepted like every selector's; one tree grows on one core.

    Examples
    --------
    >>> X = pd.DataFrame({"sky": ["sun", "sun", "rain", "rain"], "wind": [3.5, 8.5, 2.5, 9.5]})
    >>> print(EntropyTree(1).fit(X, ["out", "in", "in", "in"]).export_text())
    all rows (4): split on sky
    |   sky = rain (2): in
    |   sky = sun (2): split on wind
    |   |   wind <= 6 (1): out
    |   |   wind > 6 (1): in
    """

    def __init__(
        self,
        n_features_to_select: float = 10,
        *,
        discrete: Discrete = "auto",
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.discrete = discrete
        self.task = task
        self.n_jobs = n_jobs

    def export_text(self) -> str:
        """The tree, with one line for each node."""
        check_is_fitted(self)
        return "\n".join(self.tree_["text"])

    def details(self) -> dict[str, pd.DataFrame]:
        return {"tree": self.tree_}

    def notes(self) -> list[str]:
        return self._notes

    @property
    def tree_(self) -> pd.DataFrame:
        """The nodes in reading order. `feature` is what a node splits on, and empty at a leaf."""
        nodes = self._nodes
        children: list[list[int]] = [[] for _ in nodes["parent"]]
        for node, parent in enumerate(nodes["parent"][1:].tolist(), 1):
            children[parent].append(node)
        rows: list[dict[str, Any]] = []
        waiting = [(0, -1)]
        while waiting:
            node, parent = waiting.pop()
            waiting += [(child, len(rows)) for child in reversed(children[node])]
            rows.append({"node": len(rows), "parent": parent, **self._describe(node)})
        return pd.DataFrame(rows)

    def _describe(self, node: int) -> dict[str, Any]:
        depth, counts, feature = (self._nodes[key][node] for key in ("depth", "counts", "feature"))
        name = "" if feature < 0 else str(self._names[feature])
        label = int(counts.argmax())
        majority = self._classes[label] if self._classes else f"target range {label + 1}"
        condition, outcome = self._condition(node), majority if feature < 0 else f"split on {name}"
        return {
            "depth": depth,
            "condition": condition,
            "rows": counts.sum(),
            "majority": majority,
            "feature": name,
            "threshold": self._nodes["threshold"][node],
            "gain": self._nodes["gain"][node],
            "text": f"{'|   ' * depth}{condition} ({round(counts.sum(), 3):.12g}): {outcome}",
        }

    def _condition(self, node: int) -> str:
        parent, branch = self._nodes["parent"][node], self._nodes["branch"][node]
        if parent < 0:
            return "all rows"
        feature, threshold = self._nodes["feature"][parent], self._nodes["threshold"][parent]
        if not np.isnan(threshold):
            return f"{self._names[feature]} {'>' if branch else '<='} {threshold:.12g}"
        labels = self._categories.get(feature)
        return f"{self._names[feature]} = {labels[int(branch)] if labels else f'{branch:.12g}'}"

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        [nodes] = executor.map(grow, Columns(table, target), [None])
        self._nodes, self._names, self._categories = nodes, table.names, table.categories
        self._classes = target.classes
        self._notes = binned_target_notes(target) + [TRIMMED] * nodes["trimmed"]
        splits = nodes["feature"] >= 0
        features, scores = nodes["feature"][splits], np.zeros(table.n_features)
        np.maximum.at(scores, features, 0.5 ** nodes["depth"][splits])
        weighted = nodes["gain"] * nodes["counts"].sum(axis=1) / table.n_rows
        self.total_gain_ = np.bincount(features, weighted[splits], table.n_features).astype(float)
        return scores

    def _order(self, scores: np.ndarray) -> np.ndarray:
        by_gain = best_first(self.total_gain_)
        return by_gain[np.argsort(-scores[by_gain], kind="stable")]
