"""CPU kernels for distances: from a block of rows to all rows, and between listed pairs.

A strip has a line for every row of the table and a lane for every row of the block. `own` holds
the block's rows with the lanes last, so one vector serves many pairs and no sum crosses lanes.
An argument that is None or True picks a form of the kernel when it is compiled.
"""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import kernel
from featsweep_algorithms.relief.simd import (
    ROWS,
    WIDE,
    absolute,
    cast,
    excess,
    load,
    load_column,
    load_tile,
    popcount,
    store_tile,
    total,
    view,
    where,
    zeros,
)
from featsweep_algorithms.relief.slabs import PANEL, STEPS, WORDS

#: Lanes in a tile of 64-bit values and of 32-bit values: as many as the registers hold.
LANES_64, LANES_32 = (32, 32) if WIDE else (8, 16)
#: Lines of the strip, and panels, to finish before moving on. They fit the L2 and L1 caches.
_LINES, _DEPTH = 256, 4
_HALF_LANES, _PAIRS = 2 * LANES_32, PANEL // 2


@kernel
def add_numeric(
    strip: Any, own: Any, values: Any, scales: Any, width: int, first: int, squared: Any, gaps: Any
) -> None:
    """Adds the differences in `width` numeric columns, for the lines from `first` on."""
    n_panels, n_rows = values.shape[:2]
    stride = strip.shape[1]
    for start in range(first, n_rows, _LINES):
        for group in range(0, n_panels, 2):
            for tile in range(own.shape[0]):
                for j in range(start, min(start + _LINES, n_rows), ROWS):
                    sums = load_tile(strip, (j, tile * LANES_64), stride, LANES_64)
                    for panel in range(group, min(group + 2, n_panels)):
                        for f in range(min(PANEL, width - panel * PANEL)):
                            other = load_column(values, (panel, j, f), PANEL, LANES_64)
                            d = load(own, (tile, panel, f, 0), LANES_64) - cast(other, np.float64)
                            d = absolute(d) if squared is None else d * d
                            if gaps is not None:
                                d = where(d > 0, d, 0)
                            sums += d * scales[panel, f]
                    store_tile(strip, (j, tile * LANES_64), stride, sums)


@kernel
def add_steps(
    strip: Any, own: Any, own_sums: Any, steps: Any, sums: Any, width: int, gaps: Any
) -> None:
    """Adds numeric differences on the 12-bit scale: each is off by at most `1 / STEPS`.

    Without gaps it uses `abs(a - b) = 2 * max(a - b, 0) - a + b`, which takes two instructions.
    """
    n_panels, n_rows, n_copies = steps.shape[:3]
    stride, apart = strip.shape[1], n_copies * _PAIRS
    for start in range(0, n_rows, _LINES):
        for group in range(0, n_panels, _DEPTH):
            for tile in range(own.shape[0]):
                for j in range(start, min(start + _LINES, n_rows), ROWS):
                    wide = zeros(np.uint32, ROWS, LANES_32)
                    for panel in range(group, min(group + _DEPTH, n_panels)):
                        narrow = zeros(np.uint16, ROWS, _HALF_LANES)
                        for pair in range(min(_PAIRS, (width + 1) // 2 - panel * _PAIRS)):
                            a = load(own, (tile, panel, 0, pair, 0), LANES_32)
                            b = load_column(steps, (panel, j, n_copies - 1, pair), apart, LANES_32)
                            narrow += excess(view(a, np.uint16), view(b, np.uint16))
                            if gaps is not None:
                                a = load(own, (tile, panel, 1, pair, 0), LANES_32)
                                b = load_column(steps, (panel, j, 0, pair), apart, LANES_32)
                                narrow += excess(view(b, np.uint16), view(a, np.uint16))
                        both = view(narrow, np.uint32)
                        wide += (both & 0xFFFF) + (both >> 16)
                    lane = tile * LANES_32
                    d = cast(view(wide, np.int32), np.float32) * (
                        (2 if gaps is None else 1) / STEPS
                    )
                    if gaps is None and group == 0:
                        d += load_column(sums, (j,), 1, LANES_32) - load(
                            own_sums, (lane,), LANES_32
                        )
                    store_tile(
                        strip, (j, lane), stride, load_tile(strip, (j, lane), stride, LANES_32) + d
                    )


@kernel
def add_bits(
    strip: Any,
    own: Any,
    planes: Any,
    own_present: Any,
    present: Any,
    depth: Any,
    width: int,
    first: int,
    unit: float,
) -> None:
    """Adds `unit` for each column that both rows have and in which their codes differ.

    `depth` is a tuple with an entry for each plane. With none, it counts the columns that both have.
    """
    n_panels, n_rows = planes.shape[:2]
    stride, apart = strip.shape[1], len(depth) * WORDS
    for start in range(first, n_rows, _LINES):
        for group in range(0, n_panels, _DEPTH):
            for tile in range(own.shape[0]):
                for j in range(start, min(start + _LINES, n_rows), ROWS):
                    counts = zeros(np.uint64, ROWS, LANES_64)
                    for panel in range(group, min(group + _DEPTH, n_panels)):
                        for w in range(min(WORDS, (width + 63) // 64 - panel * WORDS)):
                            bits = zeros(np.uint64, ROWS, LANES_64) - (0 if len(depth) else 1)
                            for plane in range(len(depth)):
                                other = load_column(planes, (panel, j, plane, w), apart, LANES_64)
                                bits |= load(own, (tile, panel, plane, w, 0), LANES_64) ^ other
                            if present is not None:
                                bits &= load(own_present, (tile, panel, 0, w, 0), LANES_64)
                                bits &= load_column(present, (panel, j, 0, w), WORDS, LANES_64)
                            counts += popcount(bits)
                    place = (j, tile * LANES_64)
                    d = cast(cast(counts, np.int32), strip) * unit
                    store_tile(strip, place, stride, load_tile(strip, place, stride, LANES_64) + d)


@kernel
def add_numeric_pairs(out: Any, left: Any, right: Any, values: Any, scales: Any) -> None:
    """Adds the numeric differences between the rows `left[e]` and `right[e]` to `out[e]`."""
    for panel in range(values.shape[0]):
        scale = load(scales, (panel, 0), PANEL)
        for e in range(len(out)):
            a = cast(load(values, (panel, left[e], 0), PANEL), np.float64)
            d = absolute(a - cast(load(values, (panel, right[e], 0), PANEL), np.float64))
            out[e] += total(where(d > 0, d, 0) * scale)


@kernel(inline="always")
def differing(planes: Any, present: Any, depth: Any, panel: int, i: int, j: int) -> Any:
    """The bits that `add_bits` counts, for one panel of one pair."""
    bits = zeros(np.uint64, 1, WORDS) - (0 if len(depth) else 1)
    for b in range(len(depth)):
        bits |= load(planes, (panel, i, b, 0), WORDS) ^ load(planes, (panel, j, b, 0), WORDS)
    if present is not None:
        bits &= load(present, (panel, i, 0, 0), WORDS) & load(present, (panel, j, 0, 0), WORDS)
    return bits


@kernel
def add_bit_pairs(
    out: Any, left: Any, right: Any, planes: Any, present: Any, depth: Any, unit: float
) -> None:
    for panel in range(planes.shape[0]):
        for e in range(len(out)):
            bits = differing(planes, present, depth, panel, left[e], right[e])
            out[e] += total(popcount(bits)) * unit
