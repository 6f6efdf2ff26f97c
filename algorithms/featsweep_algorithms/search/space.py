"""What a search may choose from: its units, those that are fixed, and the sizes that may win."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from featsweep_algorithms.core.choice import SIZE_RULES
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.indexing import bounds_of
from featsweep_algorithms.core.kinds import positions
from featsweep_algorithms.core.parameters import feature_count
from featsweep_algorithms.scoring.subsets import Subsets


@dataclass(frozen=True, eq=False)
class Space:
    """A unit is a feature, or a group of features that come and go together. Sizes count units.

    Unit u holds the features `members[edges[u]:edges[u + 1]]`, or just feature u if `members` is
    None. Units are in the order of their first features.
    """

    members: np.ndarray | None
    edges: np.ndarray
    fixed: np.ndarray
    free: np.ndarray
    smallest: int
    largest: int

    @property
    def n_units(self) -> int:
        return len(self.edges) - 1

    def features(self, subsets: Subsets) -> Subsets:
        """Subsets of units as subsets of features."""
        return subsets.expanded(self.edges, self.members)


def space_of(names: np.ndarray, size: Any, most: Any, fixed_features: Any, groups: Any) -> Space:
    """Checks a search's `n_features_to_select`, `max_features`, fixed features and groups."""
    unit_of = _units(names, groups)
    n_units = int(unit_of.max()) + 1
    is_fixed = np.zeros(n_units, bool)
    if fixed_features is not None:
        is_fixed[unit_of[_columns(fixed_features, names, "fixed_features")]] = True
    fixed = np.flatnonzero(is_fixed)
    largest = n_units if most is None else feature_count(most, n_units, "max_features")
    if not isinstance(size, str):
        smallest = largest = feature_count(size, n_units)
    elif size in SIZE_RULES:
        smallest = max(1, len(fixed))
    else:
        raise InputError(
            f"n_features_to_select must be a count, a fraction, 'best' or 'one_se', not {size!r}."
        )
    if largest < len(fixed):
        raise InputError(
            f"fixed_features holds {len(fixed)}, but at most {largest} may be selected. "
            "Fixed features count towards the size: ask for more, or fix fewer."
        )
    members = None if n_units == len(names) else np.argsort(unit_of, kind="stable")
    edges = bounds_of(np.bincount(unit_of))
    return Space(members, edges, fixed, np.flatnonzero(~is_fixed), smallest, largest)


def _units(names: np.ndarray, groups: Any) -> np.ndarray:
    """Each feature's unit. A feature that no group lists is a unit by itself."""
    first = np.arange(len(names))
    if groups is None:
        return first
    listed = [_columns(group, names, "Each of feature_groups") for group in _list(groups)]
    times = np.bincount([column for group in listed for column in group], minlength=1)
    if times.max() > 1:
        raise InputError(f"feature_groups lists {str(names[times.argmax()])!r} more than once.")
    for group in filter(None, listed):
        first[group] = min(group)
    return np.unique(first, return_inverse=True)[1]


def _list(value: Any, setting: str = "feature_groups") -> list[Any]:
    if isinstance(value, str | dict) or not np.iterable(value):
        raise InputError(f"{setting} must be a list, not {value!r}.")
    return list(value)


def _columns(columns: Any, names: np.ndarray, setting: str) -> list[int]:
    columns = _list(columns, setting)
    for column in columns:
        if not isinstance(column, str | Integral):
            raise InputError(f"{setting} must hold column names or positions, not {column!r}.")
    return positions(columns, names, setting)
