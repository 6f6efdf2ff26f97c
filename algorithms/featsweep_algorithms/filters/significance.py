"""Tests of one feature against the target, all computed by scikit-learn or SciPy.

Each returns rows of (statistic, degrees of freedom, p-value, strength), with a column per feature.
Strength is the correlation that the statistic amounts to, from 0 to 1.
"""

from typing import Any

import numpy as np
from scipy import sparse, special, stats
from sklearn.feature_selection import chi2, f_oneway, r_regression

#: An F above this is a perfect fit, whose size is only rounding.
LARGEST_F = 1e12


def untestable(count: int) -> np.ndarray:
    """The result for features that are constant, or have too few rows."""
    return np.repeat([[0.0], [0.0], [1.0], [0.0]], count, axis=1)


def anova(columns: Any, groups: np.ndarray) -> np.ndarray:
    """Whether each column's mean differs between the groups."""
    order = np.argsort(groups, kind="stable")
    bounds = np.flatnonzero(np.diff(groups[order])) + 1
    if len(bounds) + 1 == len(groups):
        return untestable(columns.shape[1])
    f, _ = f_oneway(*(columns[rows] for rows in np.split(order, bounds)))
    return _from_f(f, len(bounds), len(groups) - len(bounds) - 1)


def regression(columns: Any, y: np.ndarray) -> np.ndarray:
    """Whether each column has a linear relation with y."""
    if len(y) < 3:
        return untestable(columns.shape[1])
    explained = r_regression(columns, y) ** 2
    return _from_f(explained / (1 - explained) * (len(y) - 2), 1, len(y) - 2)


def counts_by_class(columns: Any, classes: np.ndarray) -> np.ndarray:
    """Whether each column's total is shared among the classes in proportion to their sizes."""
    statistic, p_values = chi2(columns, classes)
    freedom = np.full(len(statistic), len(np.unique(classes)) - 1)
    return np.array([statistic, freedom, p_values, np.zeros(len(statistic))])


def independence(labels: np.ndarray, classes: np.ndarray, as_f: bool) -> np.ndarray:
    """Pearson's test on a table of counts. `as_f` divides it by its freedom, to F's scale."""
    counts = stats.contingency.crosstab(labels, classes).count
    statistic, p_value, freedom, _ = stats.chi2_contingency(counts, correction=False)
    cramers_v = np.sqrt(statistic / len(labels) / (min(counts.shape) - 1))
    return np.array([[statistic / freedom if as_f else statistic, freedom, p_value, cramers_v]]).T


def varying(columns: Any) -> np.ndarray:
    """Which columns hold more than one value."""
    if sparse.issparse(columns):
        return (columns.max(axis=0) != columns.min(axis=0)).toarray().ravel()
    # The first few rows settle nearly every column.
    found = (columns[:8] != columns[0]).any(axis=0)
    found[~found] = (columns[:, ~found] != columns[0, ~found]).any(axis=0)
    return found


def _from_f(f: np.ndarray, between: int, within: int) -> np.ndarray:
    # Rounding can push a sum of squares that should be 0 just below it, which flips F's sign.
    f = np.minimum(np.abs(np.nan_to_num(f)), LARGEST_F)
    strength = np.sqrt(f * between / (f * between + within))
    return np.array([f, np.full(len(f), between), special.fdtrc(between, within, f), strength])
