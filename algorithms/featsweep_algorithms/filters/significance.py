"""Tests of each feature against the target, on the rows that have a value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters.columns import Block, Columns, column_blocks
from featsweep_algorithms.filters.moments import Moments, moments

#: An F above this is a perfect fit, whose size is only rounding.
LARGEST_F = 1e12


class Tests(NamedTuple):
    """One value for each feature. A feature that is constant, or has too few rows, has all 0."""

    statistic: np.ndarray
    #: The correlation that it amounts to, from 0 to 1.
    strength: np.ndarray
    #: The degrees of freedom. Where `within` is 0, the statistic is a chi-squared over `unit`.
    between: np.ndarray
    within: np.ndarray
    unit: np.ndarray

    def p_values(self) -> np.ndarray:
        found, is_f = np.ones(len(self.statistic)), self.within > 0
        found[is_f] = special.fdtrc(self.between[is_f], self.within[is_f], self.statistic[is_f])
        counted = ~is_f & (self.between > 0)
        found[counted] = special.chdtrc(
            self.between[counted], (self.statistic * self.unit)[counted]
        )
        return found

    @property
    def are_alike(self) -> bool:
        """Whether all tests have the same freedom, so that p-values follow the statistics."""
        freedom = np.array(self[2:])[:, self.between > 0]
        return bool((freedom == freedom[:, :1]).all())


def significance(table: Table, target: Target, as_counts: bool, executor: Executor) -> Tests:
    """F tests, or chi-squared tests if the numbers are to be taken `as_counts`."""
    # Cutting up a sparse table would cost more than testing it.
    blocks = [(0, table.n_features)] if table.is_sparse else column_blocks(table, 1 << 21, 64)
    return Tests(*np.hstack(executor.map(_tested, _Tested(table, target, as_counts), blocks)))


class _Tested(Columns):
    as_counts: bool


def _tested(shared: _Tested, blocks: Sequence[Block]) -> list[np.ndarray]:
    with np.errstate(all="ignore"):
        return [_test_block(shared, *block) for block in blocks]


def _test_block(shared: _Tested, start: int, stop: int) -> np.ndarray:
    values, y = shared.table.values, shared.target.values
    block = values if sparse.issparse(values) else values[:, start:stop]
    if not shared.target.is_classes:
        found = _regression(moments(block, np.zeros(len(y), np.int64), y - y.mean()))
    else:
        found = (_counts if shared.as_counts else _anova)(moments(block, y))
    for column in shared.table.categories:
        if start <= column < stop:
            found[:, [column - start]] = _test_text(shared, shared.read(column, column + 1)[0])
    return found


def _between(found: Moments) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each column's number of rows, its mean, and its sum of squares between groups, with that
    sum's freedom."""
    size = found.sizes.sum(axis=0)
    mean = found.sums.sum(axis=0) / size
    squares = np.square(found.sums - found.sizes * mean) / np.maximum(found.sizes, 1)
    return size, mean, squares.sum(axis=0), (found.sizes > 0).sum(axis=0) - 1


def _anova(found: Moments) -> np.ndarray:
    size, mean, explained, freedom = _between(found)
    return _from_squares(explained, found.squares - size * mean**2, freedom, size - freedom - 1)


def _regression(found: Moments) -> np.ndarray:
    [size], [total], (products, of_y, squares_of_y) = found.sizes, found.sums, found.crossed
    spread = squares_of_y - of_y**2 / size
    explained = np.square(products - total * of_y / size) / spread
    # On the rows that a column has, the target may be constant but for rounding.
    freedom = (spread > 1e-13 * squares_of_y.max()) * 1
    return _from_squares(explained, found.squares - total**2 / size, freedom, size - 2)


def _from_squares(
    explained: np.ndarray, total: np.ndarray, between: np.ndarray, within: np.ndarray
) -> np.ndarray:
    # Rounding can push a sum of squares that should be 0 just below it, which flips F's sign.
    f = np.minimum(np.abs(explained / between / ((total - explained) / within)), LARGEST_F)
    strength = np.sqrt(f * between / (f * between + within))
    tests = [f, strength, between, within, np.zeros(len(f))]
    return np.where((total > 0) & (between > 0) & (within > 0), tests, 0)


def _counts(found: Moments) -> np.ndarray:
    """scikit-learn's `chi2`: a column's total in each class, against that class's share of rows."""
    _, mean, explained, freedom = _between(found)
    nothing = np.zeros(len(mean))
    tests = [explained / (mean + found.origin), nothing, freedom, nothing, nothing + 1]
    return np.where((found.squares > 0) & (freedom > 0), tests, 0)


def _test_text(shared: _Tested, codes: np.ndarray) -> np.ndarray:
    known = ~np.isnan(codes)
    labels, y = codes[known].astype(np.int64), shared.target.values[known]
    if not len(y) or y.min() == y.max() or labels.min() == labels.max():
        return np.zeros((len(Tests._fields), 1))
    if not shared.target.is_classes:
        return _anova(moments(y[:, None], labels))
    # Pearson's test. Beside F tests, its statistic is divided by its freedom, to F's scale.
    n_classes = y.max() + 1
    counts = np.bincount(labels * n_classes + y, minlength=(labels.max() + 1) * n_classes)
    counts = counts.reshape(-1, n_classes)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = counts.sum(axis=1, keepdims=True) * (counts.sum(axis=0) / len(y))
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    statistic = (np.square(counts - expected) / expected).sum()
    cramers_v = np.sqrt(statistic / len(labels) / (min(counts.shape) - 1))
    unit = 1 if shared.as_counts else freedom
    return np.array([[statistic / unit, cramers_v, freedom, 0, unit]]).T
