"""Preparation: the table in slabs of columns of one kind, laid out for the kernels.

A slab is an array of panels, and a panel holds a few columns of every row, row after row. Kernels
sweep one panel at a time, so the part of the table in use stays in cache.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import kernel
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.relief.columns import read_codes, read_numbers, read_raw
from featsweep_algorithms.relief.simd import ROWS, cast, load, store, total, where

#: Numeric columns in a panel.
PANEL = 32
#: 64-bit words in a panel of bits, so it has 512 columns.
WORDS = 8
#: The top of the 12-bit scale that screens distances: 16 differences fit in a 16-bit sum.
STEPS = 4095

NUMERIC_CELLS = 1 << 20
DISCRETE_CELLS = 1 << 22
#: Slabs stay in memory up to 1.6 times the input's size plus this; the rest are rebuilt when read.
SPARE_BYTES = 200 << 20


@dataclass
class Slab:
    """Either `values` and `scales` (numeric) or `planes` (discrete) is set.

    Rows are padded to a multiple of `ROWS`, and columns to whole panels, with zeros.
    """

    columns: np.ndarray
    #: (panels, rows, 1, WORDS): a bit for each cell that has a value. None if all have.
    present: np.ndarray | None
    #: (panels, rows, planes, WORDS): plane b holds bit b of each code.
    planes: np.ndarray | None = None
    #: (panels, rows, PANEL), in the input's own type, and (panels, PANEL).
    values: np.ndarray | None = None
    scales: np.ndarray | None = None
    #: (panels, rows, 1 or 2, PANEL / 2): values from 0 to `STEPS`, two to a 32-bit word. A gap is 0,
    #: and `STEPS` in the second copy, which only a slab with gaps has.
    steps: np.ndarray | None = None
    #: Each row's sum of `steps`, divided by `STEPS`.
    step_sums: np.ndarray | None = None

    @property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in vars(self).values() if part is not None)


class Slabs:
    """A table's slabs. Threads that ask for them at the same time share the work of building."""

    def __init__(self, table: Table, screened: bool) -> None:
        self.table, self.screened = table, screened
        self.runs = column_runs(table)
        matrix = table.values
        self._room = 1.6 * matrix.size * matrix.dtype.itemsize + SPARE_BYTES
        self._kept: dict[int, Slab] = {}
        self._gaps: dict[int, bool] = {}
        self._locks = [Lock() for _ in self.runs]

    def n_complete(self) -> int:
        """How many columns are in slabs without gaps. The first call builds the slabs."""
        for wait in (False, True):
            for index, lock in enumerate(self._locks):
                if index not in self._gaps and lock.acquire(blocking=wait):
                    try:
                        if index not in self._gaps:
                            self._survey(index)
                    finally:
                        lock.release()
        return sum(len(run) for index, run in enumerate(self.runs) if not self._gaps[index])

    def __iter__(self) -> Iterator[Slab]:
        return (self._kept.get(index) or self._build(index) for index in range(len(self.runs)))

    def _survey(self, index: int) -> None:
        slab = self._build(index)
        if (kept := self._keep(slab)) is not None:
            self._kept[index] = kept
        self._gaps[index] = slab.present is not None

    def _keep(self, slab: Slab) -> Slab | None:
        size = slab.nbytes
        self._room -= size
        return slab if self._room >= 0 else None

    def _build(self, index: int) -> Slab:
        columns = self.runs[index]
        raw = read_raw(self.table, columns)
        if self.table.discrete[columns[0]]:
            return _discrete_slab(columns, raw)
        return _numeric_slab(columns, raw, self.screened)


def column_runs(table: Table) -> list[np.ndarray]:
    """The columns of each slab."""
    runs = []
    for columns, cells, panel in (
        (np.flatnonzero(~table.discrete), NUMERIC_CELLS, PANEL),
        (np.flatnonzero(table.discrete), DISCRETE_CELLS, 64 * WORDS),
    ):
        width = panel * max(2, cells // table.n_rows // panel)
        runs += [columns[start : start + width] for start in range(0, len(columns), width)]
    return runs


def aligned(shape: Sequence[int], dtype: Any) -> np.ndarray:
    """An empty array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -memory.__array_interface__["data"][0] % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def _panels(matrices: Sequence[np.ndarray], width: int) -> np.ndarray:
    """Matrices of one shape as (panels, rows, matrices, `width`)."""
    n_rows, n_columns = matrices[0].shape
    whole, rest = divmod(n_columns, width)
    shape = (whole + bool(rest), n_rows + -n_rows % ROWS, len(matrices), width)
    panels = aligned(shape, matrices[0].dtype)
    panels[:, n_rows:] = panels[whole:] = 0
    for place, matrix in enumerate(matrices):
        part = panels[:, :n_rows, place]
        part[:whole] = matrix[:, : whole * width].reshape(n_rows, whole, width).swapaxes(0, 1)
        part[whole:, :, :rest] = matrix[:, whole * width :]
    return panels


def _bit_panels(flags: Iterator[np.ndarray]) -> np.ndarray:
    packed = [np.packbits(np.ascontiguousarray(part), 1, "little") for part in flags]
    return _panels(packed, 8 * WORDS).view(np.uint64)


def _discrete_slab(columns: np.ndarray, raw: np.ndarray) -> Slab:
    codes, levels, present = read_codes(raw)
    codes = np.ascontiguousarray(codes)
    # Each number of planes is a kernel to compile, so there are few to choose from.
    n_planes = next(count for count in (2, 4, 8, 16, 32) if levels.max() <= 1 << count)
    planes = _bit_panels(codes & (1 << plane) != 0 for plane in range(n_planes))
    return Slab(columns, None if present is None else _bit_panels(iter([present])), planes)


def _numeric_slab(columns: np.ndarray, raw: np.ndarray, screened: bool) -> Slab:
    matrix, low, scale, present = read_numbers(raw)
    values = _panels([matrix], PANEL)[:, :, 0]
    lows, scales = np.zeros((2, len(values), PANEL))
    lows.flat[: len(columns)], scales.flat[: len(columns)] = low, scale
    slab = Slab(columns, None if present is None else _bit_panels(iter([present])))
    slab.values, slab.scales = values, scales
    if screened:
        steps = aligned((*values.shape[:2], 1 if present is None else 2, PANEL), np.uint16)
        sums = np.zeros(values.shape[1])
        _round_to_steps(steps, sums, values, lows, scales)
        slab.steps, slab.step_sums = steps.view(np.uint32), (sums / STEPS).astype(np.float32)
    return slab


@kernel
def _round_to_steps(steps: Any, sums: Any, values: Any, lows: Any, scales: Any) -> None:
    for panel in range(values.shape[0]):
        low, scale = load(lows, (panel, 0), PANEL), load(scales, (panel, 0), PANEL) * STEPS
        for row in range(values.shape[1]):
            value = cast(load(values, (panel, row, 0), PANEL), np.float64)
            step = (value - low) * scale + 0.5
            bottom = cast(where(step > 0, step, 0), np.int32)
            store(steps, (panel, row, 0, 0), cast(bottom, np.uint16))
            sums[row] += total(bottom)
            if steps.shape[2] == 2:
                top = cast(where(step < STEPS, step, STEPS), np.int32)
                store(steps, (panel, row, 1, 0), cast(top, np.uint16))
