"""Cuts a table into blocks of columns, the unit of work of every filter."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from featsweep_algorithms.core.kinds import MOST_LEVELS
from featsweep_algorithms.core.shared import Shared, lazy
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters.codes import level_codes, quantile_codes
from featsweep_algorithms.filters.counting import Pivot, as_pivot, entropy_terms

Block = tuple[int, int]
Cut = Callable[[np.ndarray], np.ndarray]
#: A block and its working copies stay in cache.
CELLS_PER_BLOCK = 1 << 17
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
        return np.array(self._block(start, stop).T, float, order="C")

    def encode(self, start: int, stop: int, cut: Cut) -> np.ndarray:
        """The codes of some columns: of their values if they are discrete, and else from `cut`."""
        discrete = self.table.discrete[start:stop]
        if discrete.all() and self.matrix.dtype.kind in "iu":
            # Genotypes and the like are nearly codes already. Bytes are the quickest to transpose.
            block = self._block(start, stop).copy("K")
            if int(block.max()) - int(lowest := block.min()) < MOST_LEVELS:
                shifted = block.astype(np.uint8) - lowest.astype(np.uint8)
                return shifted.T.astype(np.int32, order="C")
        values = self.read(start, stop)
        if discrete.all() or not discrete.any():
            return level_codes(values) if discrete[0] else cut(values)
        codes = np.empty(values.shape, np.int32)
        codes[discrete], codes[~discrete] = level_codes(values[discrete]), cut(values[~discrete])
        return codes

    def _block(self, start: int, stop: int) -> np.ndarray:
        block = self.matrix[:, start:stop]
        return block.toarray() if sparse.issparse(block) else block
