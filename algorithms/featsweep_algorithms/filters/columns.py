"""Cuts a table into blocks of columns, the unit of work of every filter."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from featsweep_algorithms.core.shared import Shared, lazy
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters.codes import quantile_codes
from featsweep_algorithms.filters.counting import Pivot, as_pivot, entropy_terms

Block = tuple[int, int]
#: A block and its working copies stay in cache.
CELLS_PER_BLOCK = 1 << 18
TARGET_BINS = 5


def column_blocks(table: Table, cells: int = CELLS_PER_BLOCK, narrowest: int = 8) -> list[Block]:
    """The starts and stops of even blocks. Very narrow ones would read a tall table too often."""
    count = math.ceil(table.n_features / max(narrowest, cells // table.n_rows))
    return list(pairwise(table.n_features * block // count for block in range(count + 1)))


def binned_target_notes(target: Target) -> list[str]:
    """What to tell a user whose measurements were counted as classes."""
    note = f"Entropy needs classes, so the target was cut into {TARGET_BINS} equally full ranges."
    return [] if target.is_classes else [note]


class Columns(Shared):
    """A table read by columns, and its target as classes."""

    table: Table
    target: Target

    @lazy
    def matrix(self) -> Any:
        values = self.table.values
        return sparse.csc_array(values) if sparse.issparse(values) else values

    @lazy
    def labels(self) -> np.ndarray:
        if self.target.is_classes:
            return self.target.values.astype(np.int32)
        return quantile_codes(np.array([self.target.values]), TARGET_BINS)[0]

    @lazy
    def classes(self) -> Pivot:
        return as_pivot(self.labels)

    @lazy
    def terms(self) -> np.ndarray:
        return entropy_terms(self.table.n_rows)

    def read(self, start: int, stop: int) -> np.ndarray:
        """A float64 copy of some columns, with one row for each."""
        block = self.matrix[:, start:stop]
        return np.array((block.toarray() if sparse.issparse(block) else block).T, float, order="C")
