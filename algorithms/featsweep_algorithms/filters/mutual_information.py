"""Mutual information with the target: counted for codes, estimated from neighbours for numbers."""

from collections.abc import Sequence

import numpy as np
from sklearn import config_context
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters.codes import level_codes
from featsweep_algorithms.filters.columns import Block, Columns, column_blocks
from featsweep_algorithms.filters.counting import count_rows, information


def mutual_information(
    table: Table, target: Target, n_neighbors: int, seed: int, executor: Executor
) -> np.ndarray:
    """In nats, on the rows that have a value, times their share."""
    if target.is_classes and table.discrete.all():
        return np.concatenate(executor.map(_counted, Columns(table, target), column_blocks(table)))
    shared = _Neighbours(table, target, n_neighbors, seed)
    return np.array(executor.map(_estimated, shared, range(table.n_features)))


class _Neighbours(Columns):
    releases_gil = False
    n_neighbors: int
    seed: int


def _counted(shared: Columns, blocks: Sequence[Block]) -> list[np.ndarray]:
    sums = (
        count_rows(shared.encode(*block, level_codes), shared.classes, shared.terms)
        for block in blocks
    )
    return [information(counted, shared.terms) * np.log(2) for counted in sums]


def _estimated(shared: _Neighbours, features: Sequence[int]) -> list[float]:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return [_estimate(shared, feature) for feature in features]


def _estimate(shared: _Neighbours, feature: int) -> float:
    """One column to a call, so that its jitter does not depend on the columns beside it."""
    discrete, is_classes = bool(shared.table.discrete[feature]), shared.target.is_classes
    if discrete and is_classes:
        return float(_counted(shared, [(feature, feature + 1)])[0][0])
    [column] = shared.read(feature, feature + 1)
    known = ~np.isnan(column)
    x, y = column[known], shared.target.values[known]
    if len(x) <= (1 if discrete or is_classes else shared.n_neighbors) or x.min() == x.max():
        return 0.0
    if (discrete or is_classes) and len(np.unique(x if discrete else y)) == len(x):
        return 0.0  # No row has a neighbour in its own group.
    estimate = mutual_info_classif if is_classes else mutual_info_regression
    [nats] = estimate(
        x[:, None],
        y,
        discrete_features=discrete,
        n_neighbors=shared.n_neighbors,
        random_state=shared.seed,
    )
    return float(nats * known.mean())
