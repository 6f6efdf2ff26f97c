"""LocalValuedRelief with weights from each feature's own values. It needs no distances.

A column is swept in sorted order, up and then down. The rows passed so far sit in a tree over the
target's values, in which a row's hits are one range and its misses the rest. So a column takes
about n log n steps, not n squared.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.shared import Shared, lazy
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.relief.columns import read_floats
from featsweep_algorithms.relief.engine import hit_scale
from featsweep_algorithms.relief.slabs import column_runs

_CELLS_PER_ITEM = 1 << 18


class ByFeature(Shared):
    table: Table
    target: Target
    rows: np.ndarray
    bandwidth: float

    @lazy
    def runs(self) -> list[np.ndarray]:
        width = max(1, _CELLS_PER_ITEM // self.table.n_rows)
        return [
            part
            for run in column_runs(self.table)
            for part in np.split(run, range(width, len(run), width))
        ]

    @lazy
    def leaves(self) -> np.ndarray:
        """For each row: its own leaf, the first of its hits, and the one after their last."""
        y, reach = hit_scale(self.target)
        levels, own = np.unique(y, return_inverse=True)
        return np.stack(
            [own, levels.searchsorted(y - reach, "right"), levels.searchsorted(y + reach)], 1
        )


def feature_sums(fit: ByFeature, executor: Executor) -> np.ndarray:
    sums = np.empty(fit.table.n_features)
    sums[np.concatenate(fit.runs)] = np.concatenate(
        executor.map(sweep_columns, fit, range(len(fit.runs)))
    )
    return sums


def sweep_columns(fit: ByFeature, indices: Sequence[int]) -> list[np.ndarray]:
    scored = np.zeros(fit.table.n_rows, bool)
    scored[fit.rows] = True
    results = []
    for columns in (fit.runs[index] for index in indices):
        values, scales = read_floats(fit.table, columns)
        values = np.ascontiguousarray(values.T)
        sums, discrete = np.empty(len(columns)), bool(fit.table.discrete[columns[0]])
        tree, sides = np.empty((2 * fit.leaves.max(), 3)), np.empty((len(scored), 2, 3))
        _sweep(
            sums,
            values,
            values.argsort(),
            scales,
            discrete,
            fit.leaves,
            scored,
            fit.bandwidth,
            tree,
            sides,
        )
        results.append(sums)
    return results


@bare_kernel(inline="always")
def _seen_from(tree: Any, node: int, x: float, scale: float, discrete: bool) -> Any:
    """A node's rows as (least d, sum of weights, sum of weighted d), seen from the value `x`.

    The nearest has weight 1, so nothing underflows. For a discrete column it is (0, rows with the
    same value, rows with another). A node holds its latest value, and its sums as seen from that.
    """
    last, weight, moment = tree[node, 0], tree[node, 1], tree[node, 2]
    if discrete:
        return (0.0, weight, moment) if x == last else (0.0, 0.0, weight + moment)
    gap = abs(x - last) * scale if weight else np.inf
    return gap, weight, moment + weight * gap if weight else 0.0


@bare_kernel(inline="always")
def _merged(a: Any, b: Any, bandwidth: float) -> Any:
    near, far = (a, b) if a[0] <= b[0] else (b, a)
    fade = 1.0 if near[0] == far[0] else np.exp((near[0] - far[0]) / bandwidth)
    return near[0], near[1] + fade * far[1], near[2] + fade * far[2]


@bare_kernel
def _gathered(
    sums: Any,
    tree: Any,
    low: int,
    high: int,
    x: float,
    scale: float,
    discrete: bool,
    bandwidth: float,
) -> Any:
    """`sums` merged with the leaves from `low` up to `high`."""
    low, high = low + len(tree) // 2, high + len(tree) // 2
    while low < high:
        if low & 1:
            sums = _merged(sums, _seen_from(tree, low, x, scale, discrete), bandwidth)
        if high & 1:
            sums = _merged(sums, _seen_from(tree, high - 1, x, scale, discrete), bandwidth)
        low, high = (low + 1) // 2, high // 2
    return sums


@bare_kernel
def _sweep(
    out: Any,
    values: Any,
    orders: Any,
    scales: Any,
    discrete: bool,
    leaves: Any,
    scored: Any,
    bandwidth: float,
    tree: Any,
    sides: Any,
) -> None:
    n_rows, n_leaves = len(scored), len(tree) // 2
    other = np.exp(-1 / bandwidth)
    for column in range(len(out)):
        scale, total = scales[column], 0.0
        for back in (False, True):
            for node in range(len(tree)):
                tree[node, 0] = tree[node, 1] = tree[node, 2] = 0
            for step in range(n_rows):
                row = orders[column, n_rows - 1 - step if back else step]
                x, own, low, high = (
                    values[column, row],
                    leaves[row, 0],
                    leaves[row, 1],
                    leaves[row, 2],
                )
                if x != x:
                    continue
                for side in range(2 if scored[row] else 0):
                    kept = sides[row, side]
                    sums = (kept[0], kept[1], kept[2]) if back else (np.inf, 0.0, 0.0)
                    for start, stop in (
                        ((0, low), (high, n_leaves)) if side else ((low, high), (0, 0))
                    ):
                        sums = _gathered(sums, tree, start, stop, x, scale, discrete, bandwidth)
                    kept[0], kept[1], kept[2] = _, weight, moment = sums
                    if back and moment > 0:
                        if discrete:
                            weight, moment = (
                                (weight + other * moment, other * moment) if weight else (1.0, 1.0)
                            )
                        total += (2 * side - 1) * moment / weight
                node = own + n_leaves
                while node:
                    sums = _merged(
                        (0.0, 1.0, 0.0), _seen_from(tree, node, x, scale, discrete), bandwidth
                    )
                    tree[node, 0], tree[node, 1], tree[node, 2] = x, sums[1], sums[2]
                    node //= 2
        out[column] = total
