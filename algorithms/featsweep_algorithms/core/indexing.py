"""Positions in arrays: as slices, as bounds, and in runs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided


def spans(starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """`range(start, stop)` for each pair, end to end."""
    lengths = stops - starts
    return np.repeat(stops - np.cumsum(lengths), lengths) + np.arange(lengths.sum())


def bounds_of(lengths: Any) -> np.ndarray:
    """Where runs of these lengths start and end when they are laid end to end."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def runs(weights: np.ndarray, most: float) -> Iterator[slice]:
    """Cuts a list into runs whose weights add up to `most`; a heavier entry stands alone."""
    ends = np.cumsum(weights)
    start = 0
    while start < len(ends):
        limit = ends[start] - weights[start] + most
        stop = max(start + 1, int(np.searchsorted(ends, limit, "right")))
        yield slice(start, stop)
        start = stop


def as_index(positions: np.ndarray) -> Any:
    """Rising positions as a slice if they are consecutive, which is far quicker to index with."""
    consecutive = positions[-1] - positions[0] == len(positions) - 1
    return slice(positions[0], positions[-1] + 1) if consecutive else positions


def flattened(values: np.ndarray) -> tuple[np.ndarray, int]:
    """A flat array (a view, where that can be) with row r at `r * stride`, and that stride.

    The compiler vectorises a loop over this, but not over a strided view.
    """
    if values.strides[1] != values.itemsize or values.strides[0] <= 0 or not values.flags.aligned:
        values = np.array(values, order="C")
    stride = values.strides[0] // values.itemsize
    size = stride * (len(values) - 1) + values.shape[1]
    return as_strided(values, (size,), (values.itemsize,), writeable=False), stride
