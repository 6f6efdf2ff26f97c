"""What every reader hands on: a table's cells, split into numbers and words but not yet judged."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from featsweep.data.naming import Header
from featsweep_algorithms.core.errors import InputError

CELLS_PER_BLOCK = 1 << 20
_BYTES_PER_NAME = 200


class Part(NamedTuple):
    """The numbers of some columns. Parts let a million SNPs stay bytes beside a column of reals."""

    columns: np.ndarray
    values: np.ndarray


@dataclass
class Cells:
    """A column is in one of `parts`, in `words`, or in both if it mixes numbers with text."""

    header: Header
    #: What each row is called in messages: its line in the file, or its label in a frame.
    rows: Any
    parts: list[Part]
    #: For each column with text, positions in `vocabulary`; -1 where a cell holds no text.
    words: dict[int, np.ndarray] = field(default_factory=dict)
    vocabulary: pa.Array = field(default_factory=lambda: pa.array([], pa.large_string()))
    #: The decimal mark, if the reader has seen which one is in use.
    decimal: str | None = None
    #: Whether the format marks its own gaps, so that a word such as NA is a label.
    marks_gaps: bool = False
    #: What the format or loader declares.
    target: int | None = None
    class_names: tuple[str, ...] | None = None
    categorical: set[int] = field(default_factory=set)
    numeric: set[int] = field(default_factory=set)
    relevant: list[str] | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def _homes(self) -> np.ndarray:
        homes = np.full((len(self.header.names), 2), -1)
        for number, part in enumerate(self.parts):
            homes[part.columns, 0] = number
            homes[part.columns, 1] = np.arange(len(part.columns))
        return homes

    def numbers(self, column: int) -> np.ndarray | None:
        part, position = self._homes[column]
        return None if part < 0 else self.parts[part].values[:, position]


def narrowest(values: np.ndarray) -> np.dtype:
    """The smallest of uint8, int8, float32 and float64 that holds `values` exactly."""
    if values.dtype in (np.uint8, np.bool_):
        return np.dtype(np.uint8)
    step = max(1, CELLS_PER_BLOCK // max(1, values[:1].size))
    # The first row alone rules out most types, at no cost.
    blocks = [values[:1], *(values[start : start + step] for start in range(1, len(values), step))]
    with np.errstate(invalid="ignore", over="ignore"):
        for kind in (np.uint8, np.int8):
            if all((block.astype(kind) == block).all() for block in blocks):
                return np.dtype(kind)
        if all(((block.astype(np.float32) == block) | (block != block)).all() for block in blocks):
            return np.dtype(np.float32)
    return np.dtype(np.float64)


def narrowed(values: np.ndarray) -> np.ndarray:
    return values.astype(narrowest(values), copy=False)


def require_memory(n_rows: int, n_columns: int, cell_bytes: int) -> None:
    """Refuses a dense matrix of more than a third of the memory, since loading needs copies."""
    size = n_columns * (n_rows * cell_bytes + _BYTES_PER_NAME)
    if size < 1 << 29:
        return
    # It knows the limits of containers and batch jobs, but is slow to import.
    from distributed.system import MEMORY_LIMIT

    if size > MEMORY_LIMIT / 3:
        raise InputError(
            f"{n_rows:,} rows by {n_columns:,} columns need {size / 1e9:,.1f} GB as a dense "
            f"matrix. The limit is a third of this machine's memory, {MEMORY_LIMIT / 3e9:,.1f} GB: "
            "use fewer rows or columns, or a larger machine."
        )
