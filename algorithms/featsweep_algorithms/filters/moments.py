"""The sums that the tests of numbers need, from one pass over a block of columns."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from featsweep_algorithms.core.indexing import flattened
from featsweep_algorithms.core.jit import bare_kernel


class Moments(NamedTuple):
    """Sums by column over the rows that have a value, x, less the column's `origin`.

    Measuring from one of its own values keeps the digits of a column that lies far from zero, and
    makes every sum of a constant column exactly zero.
    """

    origin: np.ndarray
    #: By group and column: the number of rows, and the sum of x.
    sizes: np.ndarray
    sums: np.ndarray
    squares: np.ndarray
    #: For a measured target y: the sums of x times y, of y, and of y squared.
    crossed: np.ndarray


def moments(block: Any, groups: np.ndarray, y: np.ndarray | None = None) -> Moments:
    """`groups` numbers the rows' classes from 0. `block` is dense, CSR or CSC."""
    width, n_groups = block.shape[1], int(groups.max()) + 1
    sizes, sums = np.zeros((2, n_groups, width))
    found = Moments(np.zeros(width), sizes, sums, np.zeros(width), np.zeros((3, width)))
    # What the rows with a gap would add is taken off again.
    found.sizes[:] = np.bincount(groups)[:, None]
    if y is not None:
        found.crossed[1], found.crossed[2] = y.sum(), np.square(y).sum()
    if sparse.issparse(block):
        if not block.has_canonical_format:
            block = block.tocoo().tocsc()
        by_row = block.format == "csr"
        stored = np.bincount(block.indices, minlength=width) if by_row else np.diff(block.indptr)
        # A column that leaves any zero unstored has its origin there.
        if (full := np.flatnonzero(stored == len(groups))).size:
            found.origin[full] = np.fmin.reduce(block[:, full].toarray())
        parts = block.indptr, block.indices, block.data.astype(float, copy=False)
        _add_stored(*found, *parts, by_row, groups, y)
    else:
        _add_dense(*found, *flattened(block.astype(float, copy=False)), groups, y)
    return found


@bare_kernel(inline="always")
def _leave_out(sizes: Any, crossed: Any, row: int, column: int, groups: Any, y: Any) -> None:
    sizes[groups[row], column] -= 1
    if y is not None:
        crossed[1, column] -= y[row]
        crossed[2, column] -= y[row] * y[row]


@bare_kernel
def _add_dense(
    origin: Any,
    sizes: Any,
    sums: Any,
    squares: Any,
    crossed: Any,
    flat: Any,
    stride: int,
    groups: Any,
    y: Any,
) -> None:
    for column in range(len(origin)):
        for row in range(len(groups)):
            origin[column] = flat[row * stride + column]
            if origin[column] == origin[column]:
                break
    for row in range(len(groups)):
        start, own, gaps = np.uint64(row * stride), sums[groups[row]], False
        for column in range(np.uint64(len(origin))):
            x = flat[start + column] - origin[column]
            gaps |= x != x
            x = x if x == x else 0.0
            own[column] += x
            squares[column] += x * x
            if y is not None:
                crossed[0, column] += x * y[row]
        for column in range(len(origin) if gaps else 0):
            if np.isnan(flat[row * stride + column]):
                _leave_out(sizes, crossed, row, column, groups, y)


@bare_kernel
def _add_stored(
    origin: Any,
    sizes: Any,
    sums: Any,
    squares: Any,
    crossed: Any,
    bounds: Any,
    places: Any,
    values: Any,
    by_row: bool,
    groups: Any,
    y: Any,
) -> None:
    for line in range(len(bounds) - 1):
        for at in range(np.uint64(bounds[line]), np.uint64(bounds[line + 1])):
            row, column = (line, np.int64(places[at])) if by_row else (np.int64(places[at]), line)
            x = values[at] - origin[column]
            if x != x:
                _leave_out(sizes, crossed, row, column, groups, y)
                continue
            sums[groups[row], column] += x
            squares[column] += x * x
            if y is not None:
                crossed[0, column] += x * y[row]
