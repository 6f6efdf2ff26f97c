"""CPU kernels for the distances from a block of rows to all rows.

A strip has a line for every row of the table and a lane for every row of the block. `own` holds
the block's rows with the lanes last, so one vector serves many pairs and no sum crosses lanes.
The lines to fill come as `spans`, pairs of start and stop, each short enough to stay in cache.

Some arguments pick a form of the kernel when it is compiled: those that are None or True, and the
tuples `lanes` and `depth`, of which only the length counts.
"""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.simd import (
    ROWS,
    absolute,
    cast,
    load,
    load_column,
    load_rows,
    load_tile,
    minimum,
    popcount,
    store_tile,
    transposed,
    where,
    zeros,
)
from featsweep_algorithms.relief.slabs import GAP, PANEL, STEPS, WORDS

#: Columns that `add_fixed` sums before it turns to the strip.
_GROUP = 4 * PANEL
#: The most that `add_fixed` is off by for each column: half a step for each of two values, and a
#: little for the rounding of float64.
FIXED_ERROR = 1.01 / STEPS


@bare_kernel
def turn(out: Any, panels: Any, own: Any) -> None:
    """Copies the rows `own` of (panels, rows, values) into (tiles, panels, values, lanes)."""
    n_tiles, n_panels, _, n_lanes = out.shape
    for panel in range(n_panels):
        for tile in range(n_tiles):
            for lane in range(0, n_lanes, 8):
                rows = load(own, (tile * n_lanes + lane,), 8) * panels.shape[2]
                for f in range(0, panels.shape[2], 8):
                    square = transposed(load_rows(panels, (panel, 0, f), rows))
                    store_tile(out, (tile, panel, f, lane), n_lanes, cast(square, out))


@bare_kernel(inline="always")
def _add_tile(strip: Any, j: int, lane: int, lanes: Any, tile: Any, fresh: bool) -> None:
    if not fresh:
        tile += load_tile(strip, (j, lane), strip.shape[1], lanes)
    store_tile(strip, (j, lane), strip.shape[1], tile)


@bare_kernel
def add_exact(
    strip: Any,
    spans: Any,
    fresh: bool,
    lanes: Any,
    own: Any,
    values: Any,
    scales: Any,
    squared: Any,
    gaps: Any,
) -> None:
    """Adds numeric differences to the strip, or starts it if it is `fresh`."""
    n_panels, _, width = values.shape
    for span in range(len(spans)):
        for panel in range(n_panels):
            scale = scales[panel * PANEL :]
            for tile in range(len(own)):
                for j in range(spans[span, 0], spans[span, 1], ROWS):
                    sums = zeros(np.float64, ROWS, lanes)
                    for f in range(min(PANEL, len(scale))):
                        other = cast(load_column(values, (panel, j, f), width, lanes), np.float64)
                        d = load(own, (tile, panel, f, 0), lanes) - other
                        d = absolute(d) if squared is None else d * d
                        if gaps is not None:
                            d = where(d > 0, d, 0)
                        sums += d * scale[f]
                    _add_tile(strip, j, tile * len(lanes), lanes, sums, fresh and panel == 0)


@bare_kernel(inline="always")
def _add_steps(
    total: Any,
    own: Any,
    tile: int,
    steps: Any,
    j: int,
    width: int,
    first: int,
    count: int,
    lanes: Any,
    gaps: Any,
) -> Any:
    panel, at = first // PANEL, first % PANEL
    for f in range(count):
        a = load(own, (tile, 0, 0, (panel * width + at + f) * len(lanes)), lanes)
        b = load_column(steps, (panel, j, at + f), width, lanes)
        if gaps is None:
            total += minimum(a, b)
        else:
            d = absolute(minimum(a, GAP // 2) - b)
            total = where(d <= STEPS, total + d, total)
    return total


@bare_kernel
def add_fixed(
    strip: Any,
    spans: Any,
    fresh: bool,
    lanes: Any,
    own: Any,
    own_sums: Any,
    steps: Any,
    sums: Any,
    n_columns: int,
    gaps: Any,
) -> None:
    """As `add_exact`, in fixed point: twice the lanes, and fewer instructions for each.

    Without gaps `abs(a - b) = a + b - 2 * min(a, b)`, and the sums of a and b are known.
    """
    for span in range(len(spans)):
        for group in range(0, n_columns, _GROUP):
            stop = min(group + _GROUP, n_columns)
            for tile in range(len(own)):
                lane = tile * len(lanes)
                for j in range(spans[span, 0], spans[span, 1], ROWS):
                    # A group's sum takes 36 bits: the top 32, roughly, and the bottom 32.
                    top = bottom = zeros(np.uint32, ROWS, lanes)
                    for part in range(group, stop, 16):
                        total = zeros(np.uint32, ROWS, lanes)
                        if part + 16 <= stop and steps.shape[2] == PANEL:
                            total = _add_steps(
                                total, own, tile, steps, j, PANEL, part, 16, lanes, gaps
                            )
                        else:
                            count = min(16, stop - part)
                            total = _add_steps(
                                total, own, tile, steps, j, steps.shape[2], part, count, lanes, gaps
                            )
                        top, bottom = top + (total >> 4), bottom + total
                    d = cast(top, np.float64) * 16 + cast(bottom - top * 16, np.float64)
                    d *= (-2 if gaps is None else 1) / STEPS
                    if gaps is None and group == 0:
                        d += load_column(sums, (j,), 1, lanes) + load(own_sums, (lane,), lanes)
                    _add_tile(strip, j, lane, lanes, d, fresh and group == 0)


@bare_kernel
def add_bits(
    strip: Any,
    spans: Any,
    fresh: bool,
    lanes: Any,
    own: Any,
    planes: Any,
    own_present: Any,
    present: Any,
    depth: Any,
    n_columns: int,
) -> None:
    """Adds 1 for each column that both rows have and in which their codes differ.

    `depth` has an entry for each plane. With none, it counts the columns that both rows have.
    """
    n_panels = len(planes)
    for span in range(len(spans)):
        for group in range(0, n_panels, 8):
            for tile in range(len(own)):
                for j in range(spans[span, 0], spans[span, 1], ROWS):
                    counts = zeros(np.uint64, ROWS, lanes)
                    for panel in range(group, min(group + 8, n_panels)):
                        for w in range(min(WORDS, (n_columns + 63) // 64 - panel * WORDS)):
                            bits = zeros(np.uint64, ROWS, lanes) - (0 if len(depth) else 1)
                            for plane in range(len(depth)):
                                other = load_column(
                                    planes, (panel, j, plane, w), len(depth) * WORDS, lanes
                                )
                                bits |= load(own, (tile, panel, plane, w, 0), lanes) ^ other
                            if present is not None:
                                bits &= load(own_present, (tile, panel, 0, w, 0), lanes)
                                bits &= load_column(present, (panel, j, 0, w), WORDS, lanes)
                            counts += popcount(bits)
                    d = cast(cast(counts, np.int32), np.float64)
                    _add_tile(strip, j, tile * len(lanes), lanes, d, fresh and group == 0)


@bare_kernel
def fill_gaps(strip: Any, shared: Any, complete: int, n_features: int) -> None:
    """Scales sums over the `shared` and the `complete` columns up to all columns."""
    for j in range(strip.shape[0]):
        for lane in range(strip.shape[1]):
            strip[j, lane] *= n_features / (shared[j, lane] + complete)
