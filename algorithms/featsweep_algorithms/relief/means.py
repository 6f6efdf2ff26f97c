"""CPU kernels for accumulation: each feature's mean difference between a row and its neighbours.

Both add `shares[l]` times the mean of list l to `out[0]`. Where there are gaps, a mean runs over
the neighbours that have the feature, and `out[1]` gains `shares[l]` wherever there was one.
`tops` stand in for the weights in the numerator. No sum crosses lanes, so equal columns get equal
bits wherever they stand.
"""

from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.jit import bare_kernel, inner_kernel
from featsweep_algorithms.core.simd import (
    absolute,
    as_mask,
    cast,
    load,
    minimum,
    prefetch,
    store,
    where,
    zeros,
)
from featsweep_algorithms.relief.slabs import GAP, PANEL, STEPS, WORDS

#: The most lists that are ever part-way through: the hits and the misses of the largest block.
OPEN = 512


class Gaps(NamedTuple):
    """What a numeric slab with gaps needs besides."""

    largest: float
    #: For each bundle: its weight, and how many of its rows only fill it up.
    weights: np.ndarray
    fillers: np.ndarray
    #: For each list: its last bundle.
    last: np.ndarray
    #: (OPEN, 2, lanes) zeros, for the sums of weighted differences and of weights.
    partial: np.ndarray


@bare_kernel(inline="always")
def _add_to(array: Any, index: Any, lanes: Any, row: Any) -> None:
    store(array, index, load(array, index, lanes) + row)


@bare_kernel(inline="always")
def _take_mean(
    out: Any, column: int, share: float, partial: Any, place: int, at: int, lanes: Any
) -> None:
    """Adds the ratio of a list's partial sums to `out`, and clears them for the next list."""
    sums, counts = load(partial, (place, 0, at), lanes), load(partial, (place, 1, at), lanes)
    nothing = zeros(np.float64, 1, lanes)
    _add_to(out, (0, column), lanes, where(counts > 0, sums / counts * share, 0))
    _add_to(out, (1, column), lanes, where(counts > 0, share, nothing))
    store(partial, (place, 0, at), nothing)
    store(partial, (place, 1, at), nothing)


@bare_kernel
def add_numeric_means(
    out: Any,
    owners: Any,
    places: Any,
    rows: Any,
    length: Any,
    tops: Any,
    shares: Any,
    values: Any,
    lanes: Any,
    like: Any,
    squared: Any,
    gaps: Any,
) -> None:
    """Works through bundles: `rows[b]` are up to 16 neighbours of one weight from list `places[b]`,
    filled up with the list's owner. Bundles of one length leave no branch to mispredict.
    `lanes` has an entry for each column of a panel that is read.

    Differences are summed in the type of `like`, and are not yet scaled. Without `gaps`, `shares`
    are already divided by the lists' totals. With them, a difference above `largest` is from a gap.
    """
    for panel in range(len(values)):
        means = zeros(np.float64, 1, lanes)
        for b in range(len(places)):
            place = np.uint32(places[b])
            own = cast(load(values, (panel, owners[place], 0), lanes), like)
            sums = counts = zeros(like, 1, lanes)
            # A lone row comes up again in the next panel; bundles move on to the next 128 rows.
            ahead = (
                values.shape[1] + rows[b, 0] if len(length) == 1 else (rows[b, 0] | 127) + b % 128
            )
            prefetch(values, (panel, ahead, 0), lanes)
            if gaps is not None and gaps.largest == STEPS:
                own = minimum(own, GAP // 2)
            for e in range(len(length)):
                d = own - cast(load(values, (panel, rows[b, e], 0), lanes), like)
                d = absolute(d) if squared is None else d * d
                if gaps is None:
                    sums += d
                else:
                    sums = where(d <= gaps.largest, sums + d, sums)
                    counts = where(d <= gaps.largest, counts + 1, counts)
            top = 1.0 if tops is None else tops[b]
            if gaps is None:
                means += cast(sums, np.float64) * (top * shares[place])
            else:
                slot = place % OPEN
                counts = where(counts > 0, counts - gaps.fillers[b], counts)
                _add_to(gaps.partial, (slot, 0, 0), lanes, cast(sums, np.float64) * top)
                _add_to(
                    gaps.partial, (slot, 1, 0), lanes, cast(counts, np.float64) * gaps.weights[b]
                )
                if b == gaps.last[place]:
                    _take_mean(out, panel * PANEL, shares[place], gaps.partial, slot, 0, lanes)
        _add_to(out, (0, panel * PANEL), lanes, means)


@bare_kernel(inline="always")
def _run(weights: Any, start: int, stop: int) -> Any:
    """Where the entries from `start` on stop having one weight, and that weight."""
    if weights is None:
        return stop, 1.0
    end = start + 1
    while end < stop and weights[end] == weights[start]:
        end += 1
    return end, weights[start]


@bare_kernel(inline="always")
def _add_two(counter: Any, level: int, a: Any, b: Any) -> Any:
    """A full adder for 512 columns: adds two bits to one digit, and returns the carries."""
    digit = load(counter, (level, 0), WORDS)
    store(counter, (level, 0), digit ^ a ^ b)
    return (a & b) | (digit & (a ^ b))


@bare_kernel(inline="always")
def _differing(planes: Any, present: Any, depth: Any, panel: int, i: int, j: int) -> Any:
    """The bits that `distances.add_bits` counts, for one panel of one pair."""
    bits = zeros(np.uint64, 1, WORDS) - (0 if len(depth) else 1)
    for b in range(len(depth)):
        bits |= load(planes, (panel, i, b, 0), WORDS) ^ load(planes, (panel, j, b, 0), WORDS)
    if present is not None:
        bits &= load(present, (panel, i, 0, 0), WORDS) & load(present, (panel, j, 0, 0), WORDS)
    return bits


@inner_kernel
def _add_counts(
    sums: Any,
    width: int,
    factor: float,
    own: int,
    rows: Any,
    weights: Any,
    start: int,
    stop: int,
    planes: Any,
    present: Any,
    depth: Any,
    panel: int,
    counter: Any,
) -> None:
    """Adds `factor` times its weight to `sums`, in each column where a neighbour is `_differing`.

    Neighbours of equal weight are first counted in binary: `counter[b]` is digit b of 512 counts.
    """
    nothing = zeros(np.uint64, 1, WORDS)
    while start < stop:
        end, weight = _run(weights, start, stop)
        n_digits = 0
        while (end - start) >> n_digits:
            store(counter, (n_digits, 0), nothing)
            n_digits += 1
        while start < end:
            if start + 8 <= end:
                twos = fours = carry = nothing
                # Eight at a time, only one carry reaches the higher digits.
                for pair in range(4):
                    e = np.uint64(start + 2 * pair)
                    a = _differing(planes, present, depth, panel, own, rows[e])
                    b = _differing(planes, present, depth, panel, own, rows[e + np.uint64(1)])
                    carry = _add_two(counter, 0, a, b)
                    if pair % 2 == 0:
                        twos = carry
                    elif pair == 1:
                        fours = _add_two(counter, 1, twos, carry)
                    else:
                        carry = _add_two(counter, 2, fours, _add_two(counter, 1, twos, carry))
                start, lowest = start + 8, 3
            else:
                carry = _differing(planes, present, depth, panel, own, rows[start])
                start, lowest = start + 1, 0
            for level in range(lowest, n_digits):
                carry = _add_two(counter, level, carry, nothing)
        for word in range((width + 63) // 64):
            counts = zeros(np.float64, 1, PANEL)
            for level in range(n_digits):
                counts = where(as_mask(counter[level, word]), counts + (1 << level), counts)
            _add_to(sums, (word * PANEL,), PANEL, counts * (factor * weight))


@bare_kernel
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
    sums, counts = partial[0, 0], partial[0, 1]
    for panel in range(len(planes)):
        first = panel * 64 * WORDS
        width, means = min(64 * WORDS, n_columns - first), out[0, first:]
        for place in range(len(owners)):
            own, start, stop, share = owners[place], starts[place], starts[place + 1], shares[place]
            if present is None:
                _add_counts(
                    means,
                    width,
                    share / totals[place],
                    own,
                    rows,
                    tops,
                    start,
                    stop,
                    planes,
                    None,
                    depth,
                    panel,
                    counter,
                )
            else:
                _add_counts(
                    sums,
                    width,
                    1.0,
                    own,
                    rows,
                    tops,
                    start,
                    stop,
                    planes,
                    present,
                    depth,
                    panel,
                    counter,
                )
                _add_counts(
                    counts,
                    width,
                    1.0,
                    own,
                    rows,
                    weights,
                    start,
                    stop,
                    planes,
                    present,
                    (),
                    panel,
                    counter,
                )
                for at in range(0, width, PANEL):
                    _take_mean(out, first + at, share, partial, 0, at, PANEL)
