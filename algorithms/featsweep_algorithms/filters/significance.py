"""Tests of each feature against the target, computed by scikit-learn where it can.

Every test returns three rows, with a column for each feature: the statistic, its p-value, and the
correlation that it amounts to, from 0 to 1.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse, special
from scipy.stats.contingency import crosstab, expected_freq
from sklearn import config_context
from sklearn.feature_selection import chi2, f_oneway, r_regression

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters.columns import CELLS_PER_BLOCK, Block, Columns, column_blocks

#: An F above this is a perfect fit, whose size is only rounding.
LARGEST_F = 1e12


def significance(table: Table, target: Target, as_counts: bool, executor: Executor) -> np.ndarray:
    """F tests, or chi-squared tests if the numbers are to be taken `as_counts`."""
    # One row shows the format, without cutting the whole fold out on the driver.
    if sparse.issparse(table.take(rows=[0]).values):
        blocks = [(0, table.n_features)]  # Cutting it up would cost more than testing it.
    else:
        # ANOVA copies its block, which should stay in cache. The others cost mostly by the call.
        blocks = column_blocks(table, 1 << (19 if target.is_classes and not as_counts else 23), 64)
    return np.hstack(executor.map(_tested, _Tests(table, target, as_counts), blocks))


class _Tests(Columns):
    as_counts: bool


def _tested(shared: _Tests, blocks: Sequence[Block]) -> list[np.ndarray]:
    # The table is checked already, and a column with a gap is meant to come out as NaN.
    unchecked = config_context(assume_finite=True, skip_parameter_validation=True)
    with unchecked, np.errstate(all="ignore"):
        return [_test_block(shared, *block) for block in blocks]


def _test_block(shared: _Tests, start: int, stop: int) -> np.ndarray:
    values = shared.table.values
    block = sparse.csr_array(values) if sparse.issparse(values) else values[:, start:stop]
    found = _test_numbers(shared, block)
    gappy = np.flatnonzero(np.isnan(found[0]))
    width = max(1, CELLS_PER_BLOCK // block.shape[0])
    for first in range(0, len(gappy), width):
        columns = gappy[first : first + width]
        part = shared.matrix[:, start + columns]
        part = part.toarray() if sparse.issparse(part) else part
        found[:, columns] = _test_gappy(shared, part.astype(float, copy=False))
    for column in shared.table.categories:
        if start <= column < stop:
            found[:, [column - start]] = _test_text(shared, shared.read(column, column + 1)[0])
    return np.where(np.isnan(found), _untestable(1), found)


def _test_numbers(shared: _Tests, columns: Any) -> np.ndarray:
    found, y, varies = _untestable(columns.shape[1]), shared.target.values, _varying(columns)
    if not varies.any():
        return found
    columns = columns if varies.all() else columns[:, np.flatnonzero(varies)]
    columns = columns.astype(float, copy=False)
    if shared.as_counts:
        found[:2, varies] = chi2(columns, y)
    else:
        test = _anova if shared.target.is_classes else _regression
        found[:, varies] = test(_near_zero(columns), y)
    return found


def _test_gappy(shared: _Tests, columns: np.ndarray) -> np.ndarray:
    """The same tests from masked sums: scikit-learn would need a call for each column."""
    known, y = ~np.isnan(columns), shared.target.values
    size = known.sum(axis=0)
    values = np.where(known, columns, 0)
    centred = (values - values.sum(axis=0) / size) * known
    if shared.target.is_classes:
        members = sparse.csr_array((np.ones(len(y)), (y, np.arange(len(y)))))
        sizes = members @ known
        freedom = np.count_nonzero(sizes, axis=0) - 1
        # The sum of squares between the classes.
        explained = np.nansum(np.square(members @ centred) / sizes, axis=0)
    else:
        y = np.where(known, y[:, None] - y[known.argmax(axis=0)], 0)
        y = (y - y.sum(axis=0) / size) * known
        freedom, explained = 1, np.square((y * centred).sum(axis=0)) / np.square(y).sum(axis=0)
    if shared.as_counts:
        statistic = explained / (values.sum(axis=0) / size)
        found = np.array([statistic, special.chdtrc(freedom, statistic), np.zeros(len(size))])
    else:
        within, residual = size - freedom - 1, np.square(centred).sum(axis=0) - explained
        found = _from_f(explained / freedom / (residual / within), freedom, within)
    varies = np.fmin.reduce(columns, axis=0) < np.fmax.reduce(columns, axis=0)
    testable = varies & (freedom > 0) & (shared.as_counts | (size > freedom + 1))
    return np.where(testable, found, np.nan)


def _test_text(shared: _Tests, codes: np.ndarray) -> np.ndarray:
    known = ~np.isnan(codes)
    labels, y = codes[known], shared.target.values[known]
    if not len(y) or y.min() == y.max() or labels.min() == labels.max():
        return _untestable(1)
    if shared.target.is_classes:
        return _independence(labels, y, shared.as_counts)
    return _anova((y - y[0])[:, None], labels)


def _untestable(count: int) -> np.ndarray:
    """The result for features that are constant, or have too few rows."""
    return np.repeat([[0.0], [1.0], [0.0]], count, axis=1)


def _varying(columns: Any) -> np.ndarray:
    """Which columns hold a gap, or more than one value."""
    if sparse.issparse(columns):
        filled = np.bincount(columns.indices[columns.data != 0], minlength=columns.shape[1])
        found, full = filled > 0, np.flatnonzero(filled >= columns.shape[0])
        if full.size:
            found[full] = _varying(columns[:, full].toarray())
        return found
    # The first few rows settle nearly every column.
    found = (columns[:16] != columns[0]).any(axis=0)
    found[~found] = (columns[:, ~found] != columns[0, ~found]).any(axis=0)
    return found


def _near_zero(columns: Any) -> Any:
    """Shifts columns that lie far from zero, like timestamps: their squares lose their digits."""
    if sparse.issparse(columns):
        return columns
    far = np.abs(columns[0]) > 100 * np.ptp(columns[:16], axis=0)
    return columns - np.where(far, columns[0], 0) if far.any() else columns


def _anova(columns: Any, groups: np.ndarray) -> np.ndarray:
    order = np.argsort(groups, kind="stable")
    bounds = np.flatnonzero(np.diff(groups[order])) + 1
    if len(bounds) + 1 == len(groups):
        return _untestable(columns.shape[1])
    f, _ = f_oneway(*(columns[rows] for rows in np.split(order, bounds)))
    return _from_f(f, len(bounds), len(groups) - len(bounds) - 1)


def _regression(columns: Any, y: np.ndarray) -> np.ndarray:
    if len(y) < 3:
        return _untestable(columns.shape[1])
    explained = r_regression(columns, y, force_finite=False) ** 2
    return _from_f(explained / (1 - explained) * (len(y) - 2), 1, len(y) - 2)


def _from_f(f: np.ndarray, between: Any, within: Any) -> np.ndarray:
    # Rounding can push a sum of squares that should be 0 just below it, which flips F's sign.
    f = np.minimum(np.abs(f), LARGEST_F)
    strength = np.sqrt(f * between / (f * between + within))
    return np.array([f, special.fdtrc(between, within, f), strength])


def _independence(labels: np.ndarray, classes: np.ndarray, as_counts: bool) -> np.ndarray:
    """Pearson's test. Beside F tests, its statistic is divided by its freedom, to F's scale."""
    counts = crosstab(labels, classes).count
    expected, freedom = expected_freq(counts), np.prod(np.subtract(counts.shape, 1))
    statistic = (np.square(counts - expected) / expected).sum()
    cramers_v = np.sqrt(statistic / len(labels) / (min(counts.shape) - 1))
    shown = statistic if as_counts else statistic / freedom
    return np.array([[shown], [special.chdtrc(freedom, statistic)], [cramers_v]])
