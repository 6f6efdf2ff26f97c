"""Runs a rule over blocks of rows, wherever the executor puts them, and sums the results."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.shared import Shared, lazy
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.relief.block import Block
from featsweep_algorithms.relief.cpu import Cpu
from featsweep_algorithms.relief.neighbours import TIE, Deal, deal_out

#: A block's share of the sums behind the scores. It is pickled, so it must be importable.
Rule = Callable[[Block], np.ndarray]


def backend_for(device: str) -> Any:
    if device == "cpu":
        return Cpu
    from featsweep_algorithms.relief.cuda import Cuda

    return Cuda


class Prepared(Shared):
    """A table on a device. `screened` adds the 12-bit copy that speeds up `Block.nearest`."""

    table: Table
    device: str
    screened: bool

    @lazy
    def backend(self) -> Any:
        return backend_for(self.device)(self.table, self.screened)


class Fit(Shared):
    """`rows` are the rows to score. With `squared`, d is squared, in D too."""

    prepared: Prepared
    target: Target
    rows: np.ndarray
    rule: Rule
    squared: bool = False

    @lazy
    def y(self) -> np.ndarray:
        return hit_scale(self.target)[0]

    @lazy
    def reach(self) -> float:
        return hit_scale(self.target)[1]

    @lazy
    def classes(self) -> np.ndarray:
        """Each row's class, counting only those that have rows."""
        return np.unique(self.target.values, return_inverse=True)[1]

    @lazy
    def class_shares(self) -> np.ndarray:
        return np.bincount(self.classes) / len(self.classes)

    def deal(self, k: int, per_class: bool) -> Deal:
        def build() -> Deal:
            return deal_out(self.classes if per_class else np.zeros(len(self.y), np.int64), k)

        return self.remember(f"deal {k} {per_class}", build)


def hit_scale(target: Target) -> tuple[np.ndarray, float]:
    """The target as numbers from 0 up, and how close two must be for their rows to be hits."""
    if target.is_classes:
        return target.values.astype(float), 0.5
    y = np.ldexp(target.values, -np.frexp(abs(target.values).max())[1])
    y -= y.min()
    return y, float(y.std(ddof=1)) * (1 - TIE)


def apply_rule(fit: Fit, blocks: Sequence[tuple[int, int]]) -> list[np.ndarray]:
    return [fit.rule(Block(fit, fit.rows[start:stop])) for start, stop in blocks]


def total(fit: Fit, executor: Executor) -> np.ndarray:
    """The sum of the rule over all blocks. Their size follows from the table's shape alone."""
    table, n_scored = fit.prepared.table, len(fit.rows)
    n_discrete = np.count_nonzero(table.discrete)
    # What a pair costs, in numeric columns: bits are far cheaper, and choosing neighbours is not free.
    cost = table.n_features - n_discrete + n_discrete / 32 + 16
    size = backend_for(fit.prepared.device).block_rows(table.n_rows, n_scored, cost)
    blocks = [(start, min(start + size, n_scored)) for start in range(0, n_scored, size)]
    first, *rest = executor.map(apply_rule, fit, blocks)
    return sum(rest, first)
