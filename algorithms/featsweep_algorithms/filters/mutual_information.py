"""Mutual information with the target: counted for codes, estimated from neighbours for numbers."""

from collections.abc import Sequence
from typing import Any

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
    blocks = column_blocks(table, min(1 << 15, 32 * table.n_rows), narrowest=1)
    return np.concatenate(executor.map(_estimated, shared, blocks))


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


def _estimated(shared: _Neighbours, blocks: Sequence[Block]) -> list[np.ndarray]:
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return [_estimate_block(shared, *block) for block in blocks]


def _estimate_block(shared: _Neighbours, start: int, stop: int) -> np.ndarray:
    values, discrete = shared.read(start, stop), shared.table.discrete[start:stop]
    scores, known = np.zeros(stop - start), ~np.isnan(values)
    varies = np.fmin.reduce(values, axis=1) < np.fmax.reduce(values, axis=1)
    plain = varies & ~discrete & known.all(axis=1)
    if plain.any():
        scores[plain] = _estimate(shared, values[plain].T, shared.target.values, False)
    for column in np.flatnonzero(varies & ~plain).tolist():
        if discrete[column] and shared.target.is_classes:
            [[scores[column]]] = _counted(shared, [(start + column, start + column + 1)])
        else:
            x, y = values[column, known[column], None], shared.target.values[known[column]]
            [nats] = _estimate(shared, x, y, bool(discrete[column]))
            scores[column] = nats * known[column].mean()
    return scores


def _estimate(shared: _Neighbours, X: np.ndarray, y: np.ndarray, discrete: bool) -> np.ndarray:
    is_classes = shared.target.is_classes
    if discrete or is_classes:
        lacks_neighbours = len(np.unique(X if discrete else y)) == len(y)
    else:
        lacks_neighbours = len(y) <= shared.n_neighbors
    if lacks_neighbours:
        return np.zeros(X.shape[1])
    estimate = mutual_info_classif if is_classes else mutual_info_regression
    jitter = _SameJitter(shared.seed)
    return estimate(
        X, y, discrete_features=discrete, n_neighbors=shared.n_neighbors, random_state=jitter
    )


class _SameJitter(np.random.RandomState):
    """Gives every column the noise that it would get alone, whatever stands beside it."""

    def standard_normal(self, size: Any = None) -> Any:
        if np.size(size) < 2:
            return super().standard_normal(size)
        return np.broadcast_to(super().standard_normal((size[0], 1)), size)
