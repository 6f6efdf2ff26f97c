"""Preparation: the table in slabs of columns of one kind, laid out for the kernels.

A slab is an array of panels, and a panel holds a few columns of every row, row after row. Kernels
sweep one panel at a time, so the part of the table in use stays in cache.
"""

import math
from collections.abc import Iterator, Sequence
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.indexing import flattened
from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.simd import ROWS
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.relief.columns import (
    Limits,
    Numbers,
    read_codes,
    read_limits,
    read_numbers,
    read_raw,
)

#: Numeric columns in a panel.
PANEL = 64
#: 64-bit words in a panel of bits, so it has 512 columns.
WORDS = 8
#: Fixed-point values run from 0 to this, so that 16 of them fit in a 32-bit sum.
STEPS = (1 << 28) - 1
#: A gap in fixed point. Like half of it, it is more than `STEPS` away from every value.
GAP = 1 << 30

NUMERIC_CELLS = 1 << 20
DISCRETE_CELLS = 1 << 22
#: Slabs stay in memory up to 1.6 times the input's size plus this; the rest are rebuilt when read.
SPARE_BYTES = 200 << 20


class Slab(NamedTuple):
    """Some `columns` in one of three forms. Rows are padded with zeros to a multiple of `ROWS`.

    "bits": `data` is (panels, rows, planes, WORDS), and plane b holds bit b of each code.
    "exact": `data` is (panels, rows, PANEL or fewer), in the input's own type.
    "fixed": as "exact", rounded to `STEPS`; `sums` has each row's total, over `STEPS`.
    """

    form: str
    columns: np.ndarray
    data: Any
    #: (panels, rows, 1, WORDS): a bit for each cell that has a value. None if all have.
    present: Any
    #: What turns a numeric column's differences into d.
    scales: Any = None
    sums: Any = None

    @property
    def depth(self) -> tuple[int, ...]:
        """The number of planes, as a kernel knows it when it is compiled: a tuple's length."""
        return (0,) * self.data.shape[2]


class Slabs:
    """A table's slabs. Threads that ask for them at the same time share the work of building."""

    def __init__(self, table: Table) -> None:
        self.table, self.runs = table, column_runs(table)
        self.room = 1.6 * table.values.size * table.values.dtype.itemsize + SPARE_BYTES
        self._kept: dict[tuple[int, str], Slab | None] = {}
        self._gaps: dict[int, bool] = {}
        self._limits: dict[int, Limits] = {}
        self._locks = [Lock() for _ in self.runs]

    def each(self, form: str) -> Iterator[Slab]:
        """All slabs in order, the numeric ones in `form`."""
        return (self._kept[key] or self._build(*key) for key in self._survey(form))

    def n_complete(self, form: str) -> int:
        """How many columns are in slabs without gaps."""
        return sum(
            len(self.runs[index]) for index, _ in self._survey(form) if not self._gaps[index]
        )

    def _survey(self, form: str) -> list[tuple[int, str]]:
        discrete = self.table.discrete
        keys = [
            (index, "bits" if discrete[run[0]] else form) for index, run in enumerate(self.runs)
        ]
        for wait in (False, True):
            for key, lock in zip(keys, self._locks, strict=True):
                if key not in self._kept and lock.acquire(blocking=wait):
                    try:
                        if key not in self._kept:
                            self._kept[key] = self._keep(self._build(*key))
                    finally:
                        lock.release()
        return keys

    def _keep(self, slab: Slab) -> Slab | None:
        self.room -= sum(part.nbytes for part in slab[2:] if part is not None)
        return slab if self.room >= 0 else None

    def _build(self, index: int, form: str) -> Slab:
        columns = self.runs[index]
        raw = read_raw(self.table, columns)
        if form == "bits":
            slab = _bit_slab(columns, raw)
        else:
            limits = self._limits[index] = self._limits.get(index) or read_limits(raw)
            slab = _numeric_slab(form, columns, read_numbers(raw, limits))
        self._gaps[index] = slab.present is not None
        return slab


def column_runs(table: Table) -> list[np.ndarray]:
    """The columns of each slab."""
    runs = []
    for columns, cells, panel in (
        (np.flatnonzero(~table.discrete), NUMERIC_CELLS, PANEL),
        (np.flatnonzero(table.discrete), DISCRETE_CELLS, 64 * WORDS),
    ):
        width = panel * max(1, cells // table.n_rows // panel)
        runs += [columns[start : start + width] for start in range(0, len(columns), width)]
    return runs


def aligned(shape: Sequence[int], dtype: Any) -> np.ndarray:
    """An empty array that starts on a cache line, and that a vector may read past the end of."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    # NumPy asks Linux for huge pages, which are far cheaper to fault in, but only whole ones count.
    unit = 64 if size < 1 << 20 else 1 << 21
    memory = np.empty(size + 2 * unit + 8 * PANEL, np.uint8)
    start = -memory.__array_interface__["data"][0] % unit
    return memory[start : start + size].view(dtype).reshape(shape)


def _blank_panels(n_rows: int, n_columns: int, depth: int, width: int, dtype: Any) -> np.ndarray:
    panels = aligned((-(-n_columns // width), n_rows + -n_rows % ROWS, depth, width), dtype)
    panels[:, n_rows:] = panels[n_columns // width :] = 0
    return panels


def _panels(matrix: np.ndarray, width: int) -> np.ndarray:
    """`matrix` as (panels, rows, `width`)."""
    n_rows, n_columns = matrix.shape
    whole, rest = divmod(n_columns, width)
    panels = _blank_panels(n_rows, n_columns, 1, width, matrix.dtype)[:, :, 0]
    part = panels[:, :n_rows]
    part[:whole] = matrix[:, : whole * width].reshape(n_rows, whole, width).swapaxes(0, 1)
    part[whole:, :, :rest] = matrix[:, whole * width :]
    return panels


def _bit_panels(codes: np.ndarray, n_planes: int = 1) -> np.ndarray:
    """The lowest `n_planes` bits of each code, as (panels, rows, planes, WORDS)."""
    n_rows, n_columns = codes.shape
    panels = _blank_panels(n_rows, -(-n_columns // 8), n_planes, 8 * WORDS, np.uint8)
    for first in range(0, n_planes, 8):
        digits = (
            codes.view(np.uint8)
            if n_planes <= 8 and codes.itemsize == 1
            else (codes >> first).astype(np.uint8)
        )
        _pack_bits(panels, first, *flattened(digits), n_rows, n_columns)
    return panels.view(np.uint64)


@bare_kernel
def _pack_bits(panels: Any, first: int, flat: Any, stride: int, n_rows: int, width: int) -> None:
    """Spreads bytes over up to eight planes from `first`, with no copy of them in between."""
    ones, gather = np.uint64(0x0101010101010101), np.uint64(0x0102040810204080)
    n_planes = min(8, panels.shape[2] - first)
    for row in range(n_rows):
        for byte in range(np.uint64((width + 7) // 8)):
            start, eight = np.uint64(row * stride + 8 * np.int64(byte)), np.uint64(0)
            count = width - 8 * np.int64(byte)
            if count >= 8:  # With a fixed count this is one load.
                for k in range(8):
                    eight |= np.uint64(flat[start + np.uint64(k)]) << np.uint64(8 * k)
            else:
                for k in range(count):
                    eight |= np.uint64(flat[start + np.uint64(k)]) << np.uint64(8 * k)
            panel, place = divmod(np.uint64(byte), np.uint64(8 * WORDS))
            for plane in range(n_planes):
                # The product moves the low bit of each of the eight bytes into the top byte.
                bits = ((eight >> np.uint64(plane)) & ones) * gather >> np.uint64(56)
                panels[panel, np.uint64(row), np.uint64(first + plane), place] = bits


def _bit_slab(columns: np.ndarray, raw: np.ndarray) -> Slab:
    codes, levels, present = read_codes(raw)
    # Each number of planes is a kernel to compile, so there are few to choose from.
    n_planes = next(count for count in (2, 4, 8, 16, 32) if levels.max() <= 1 << count)
    flags = None if present is None else _bit_panels(present)
    return Slab("bits", columns, _bit_panels(codes, n_planes), flags)


def _numeric_slab(form: str, columns: np.ndarray, numbers: Numbers) -> Slab:
    values, low, scale, flags = numbers
    present = None if flags is None else _bit_panels(flags)
    # A narrow table is not padded to a whole panel: vectors run on into the next row instead.
    width = min(PANEL, len(columns) + -len(columns) % 16)
    if form == "exact":
        return Slab(form, columns, _panels(values, width), present, scale)
    steps = _blank_panels(len(values), len(columns), 1, width, np.uint32)[:, :, 0]
    sums = np.zeros(steps.shape[1])
    _round_to_steps(steps, sums[: len(values)], *flattened(values), low, scale * STEPS)
    return Slab(form, columns, steps, present, np.full(len(columns), 1 / STEPS), sums / STEPS)


@bare_kernel
def _round_to_steps(steps: Any, sums: Any, flat: Any, stride: int, low: Any, scale: Any) -> None:
    for row in range(len(sums)):
        total = np.int64(0)
        for panel in range(len(steps)):
            first = np.uint64(panel * PANEL)
            for f in range(np.uint64(min(PANEL, len(low) - panel * PANEL))):
                step = (flat[np.uint64(row * stride) + first + f] - low[first + f]) * scale[
                    first + f
                ]
                rounded = np.int32(step + 0.5 if step == step else GAP)
                steps[panel, row, f] = rounded
                total += rounded
        sums[row] = total
