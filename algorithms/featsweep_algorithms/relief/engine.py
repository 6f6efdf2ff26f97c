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
from featsweep_algorithms.relief.cuda import Cuda
from featsweep_algorithms.relief.mirror import Mirror
from featsweep_algorithms.relief.neighbours import TIE, Deal, deal_out

#: Numeric differences in a fit from which it uses fixed point, and the cost of a pair from which
#: a distance is dearer to compute than to copy.
LARGE, MIRRORED = 1e8, 256
#: A block's share of the sums behind the scores. It is pickled, so it must be importable.
Rule = Callable[[Block], np.ndarray]
BACKENDS: dict[str, Any] = {"cpu": Cpu, "cuda": Cuda}


class Prepared(Shared):
    """A table on a device."""

    table: Table
    device: str

    @lazy
    def backend(self) -> Any:
        return BACKENDS[self.device](self.table)


class Fit(Shared):
    """`rows` are the rows to score. With `squared`, d is squared, in D too."""

    prepared: Prepared
    target: Target
    rows: np.ndarray
    rule: Rule
    squared: bool = False

    @property
    def gathers(self) -> bool:  # type: ignore[override]
        """Threads share the slabs and the mirror. With GPUs, each process has a card of its own."""
        return self.prepared.device == "cpu"

    @lazy
    def n_numeric(self) -> int:
        return int(np.count_nonzero(~self.prepared.table.discrete))

    @lazy
    def cost(self) -> float:
        """What a pair of rows costs, in numeric columns. Bits are cheap, and choosing adds some."""
        return self.n_numeric + (self.prepared.table.n_features - self.n_numeric) / 16 + 16

    @lazy
    def block_rows(self) -> int:
        """It follows from the table's shape alone, so items are the same on any cluster."""
        backend = BACKENDS[self.prepared.device]
        return backend.block_rows(self.prepared.table.n_rows, len(self.rows), self.cost)

    @lazy
    def large(self) -> bool:
        """Whether there are enough numeric differences to repay a copy in fixed point."""
        return (
            len(self.rows) * self.prepared.table.n_rows * self.n_numeric > LARGE
            and not self.squared
        )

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

    def mirror(self, form: str) -> Mirror | None:
        """None unless all rows are scored."""
        if len(self.rows) < self.prepared.table.n_rows or self.cost < MIRRORED:
            return None
        return self.remember(
            f"mirror {form}", lambda: Mirror(self.prepared.backend, self.block_rows)
        )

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
    with fit.prepared.backend.working():
        return [fit.rule(Block(fit, fit.rows[start:stop])) for start, stop in blocks]


def total(fit: Fit, executor: Executor) -> np.ndarray:
    """The sum of the rule over all blocks."""
    n_scored, size = len(fit.rows), fit.block_rows
    blocks = [(start, min(start + size, n_scored)) for start in range(0, n_scored, size)]
    first, *rest = executor.map(apply_rule, fit, blocks)
    return sum(rest, first)
