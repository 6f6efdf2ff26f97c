"""CPU kernels for accumulation: each feature's mean difference between a row and its neighbours.

Both add `shares[l]` times the mean of list l to `out[0]`. Where there are gaps, a mean runs over
the neighbours that have the feature, and `out[1]` gains `shares[l]` wherever there was one.
`tops` stand in for the weights in the numerator. No sum crosses lanes, so equal columns get equal
bits wherever they stand.
"""

from typing import Any

import numpy as np

from featsweep_algorithms.core.jit import kernel
from featsweep_algorithms.relief.distances import differing
from featsweep_algorithms.relief.simd import absolute, cast, load, store, where, zeros
from featsweep_algorithms.relief.slabs import PANEL, WORDS

#: Lists whose partial sums are held at once.
BATCH = 256
_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)


@kernel(inline="always")
def _add_mean(out: Any, column: int, share: float, sums: Any, totals: Any) -> None:
    mean = where(totals > 0, sums / totals * share, 0)
    store(out, (0, column), load(out, (0, column), PANEL) + mean)
    seen = load(out, (1, column), PANEL)
    store(out, (1, column), where(totals > 0, seen + share, seen))


@kernel
def add_numeric_means(
    out: Any,
    owners: Any,
    starts: Any,
    rows: Any,
    weights: Any,
    tops: Any,
    totals: Any,
    shares: Any,
    values: Any,
    partial: Any,
    cursors: Any,
    stretch: int,
    squared: Any,
    gaps: Any,
) -> None:
    """The differences are not yet scaled. All lists pass through `stretch` rows before the next."""
    n_panels, n_rows = values.shape[:2]
    for panel in range(n_panels):
        column = panel * PANEL
        for first in range(0, len(owners), BATCH):
            for begin in range(0, n_rows, stretch):
                for at in range(min(BATCH, len(owners) - first)):
                    place = first + at
                    e, stop = starts[place], starts[place + 1]
                    sums = counts = zeros(np.float64, 1, PANEL)
                    if begin:
                        e, sums = cursors[at], load(partial, (at, 0, 0), PANEL)
                        counts = load(partial, (at, 1, 0), PANEL)
                    own = cast(load(values, (panel, owners[place], 0), PANEL), np.float64)
                    while e < stop and rows[np.uint64(e)] < begin + stretch:
                        other = load(values, (panel, rows[np.uint64(e)], 0), PANEL)
                        d = own - cast(other, np.float64)
                        d = absolute(d) if squared is None else d * d
                        top = d if tops is None else d * tops[np.uint64(e)]
                        if gaps is None:
                            sums += top
                        else:
                            weight = 1.0 if weights is None else weights[np.uint64(e)]
                            sums = where(d == d, sums + top, sums)
                            counts = where(d == d, counts + weight, counts)
                        e += 1
                    if begin + stretch < n_rows:
                        cursors[at] = e
                        store(partial, (at, 0, 0), sums)
                        store(partial, (at, 1, 0), counts)
                    elif gaps is not None:
                        _add_mean(out, column, shares[place], sums, counts)
                    elif totals[place] > 0:
                        mean = sums * (shares[place] / totals[place])
                        store(out, (0, column), load(out, (0, column), PANEL) + mean)


@kernel(inline="always")
def _add_two(counter: Any, level: int, a: Any, b: Any) -> Any:
    """A full adder for 512 columns: adds two bits to one digit, and returns the carries."""
    digit = load(counter, (level, 0), WORDS)
    store(counter, (level, 0), digit ^ a ^ b)
    return (a & b) | (digit & (a ^ b))


@kernel
def _add_counts(
    sums: Any,
    own: int,
    rows: Any,
    start: int,
    stop: int,
    weights: Any,
    factor: float,
    planes: Any,
    present: Any,
    depth: Any,
    panel: int,
    width: int,
    counter: Any,
) -> None:
    """Adds `factor` times its weight to `sums`, in each column where a neighbour is `differing`.

    Neighbours of equal weight are first counted in binary: `counter[b]` is digit b of 512 counts.
    """
    nothing = zeros(np.uint64, 1, WORDS)
    while start < stop:
        end, weight = stop, factor
        if weights is not None:
            end, weight = start + 1, factor * weights[start]
            while end < stop and weights[end] == weights[start]:
                end += 1
        n_digits = 0
        while (end - start) >> n_digits:
            store(counter, (n_digits, 0), nothing)
            n_digits += 1
        while start < end:
            if start + 4 <= end:
                a = differing(planes, present, depth, panel, own, rows[start])
                b = differing(planes, present, depth, panel, own, rows[start + 1])
                c = differing(planes, present, depth, panel, own, rows[start + 2])
                d = differing(planes, present, depth, panel, own, rows[start + 3])
                carry = _add_two(counter, 1, _add_two(counter, 0, a, b), _add_two(counter, 0, c, d))
                start, lowest = start + 4, 2
            else:
                carry = differing(planes, present, depth, panel, own, rows[start])
                start, lowest = start + 1, 0
            for level in range(lowest, n_digits):
                carry = _add_two(counter, level, carry, nothing)
        for column in range(0, width, PANEL):
            bits = load(_BITS, (column & 63,), PANEL)
            count = zeros(np.float64, 1, PANEL)
            for level in range(n_digits):
                is_set = (bits & counter[level, column >> 6]) > 0
                count = where(is_set, count + (1 << level), count)
            store(sums, (column,), load(sums, (column,), PANEL) + count * weight)


@kernel
def add_bit_means(
    out: Any,
    owners: Any,
    starts: Any,
    rows: Any,
    weights: Any,
    tops: Any,
    totals: Any,
    shares: Any,
    planes: Any,
    present: Any,
    depth: Any,
    n_columns: int,
    partial: Any,
    counter: Any,
) -> None:
    sums, counts = partial[0], partial[1]
    for panel in range(planes.shape[0]):
        first = panel * 64 * WORDS
        width, means = min(64 * WORDS, n_columns - first), out[0, first:]
        for place in range(len(owners)):
            own, start, stop, share = owners[place], starts[place], starts[place + 1], shares[place]
            if not totals[place] > 0:
                continue
            if present is None:
                factor = share / totals[place]
                _add_counts(
                    means,
                    own,
                    rows,
                    start,
                    stop,
                    tops,
                    factor,
                    planes,
                    None,
                    depth,
                    panel,
                    width,
                    counter,
                )
            else:
                _add_counts(
                    sums,
                    own,
                    rows,
                    start,
                    stop,
                    tops,
                    1.0,
                    planes,
                    present,
                    depth,
                    panel,
                    width,
                    counter,
                )
                _add_counts(
                    counts,
                    own,
                    rows,
                    start,
                    stop,
                    weights,
                    1.0,
                    planes,
                    present,
                    (),
                    panel,
                    width,
                    counter,
                )
                for column in range(0, width, PANEL):
                    _add_mean(
                        out,
                        first + column,
                        share,
                        load(sums, (column,), PANEL),
                        load(counts, (column,), PANEL),
                    )
                    store(sums, (column,), zeros(np.float64, 1, PANEL))
                    store(counts, (column,), zeros(np.float64, 1, PANEL))
