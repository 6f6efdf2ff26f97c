"""Finds features that alone determine the target, as a copy of it under another name does."""

import numpy as np

from featsweep.data.cells import CELLS_PER_BLOCK
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target

_FEWEST_ROWS = 10


def determining(table: Table, target: Target) -> list[str]:
    """A discrete feature does if each of its values has one target value. Any other does if, in
    its order, each class is one run, or a measured target only rises or only falls."""
    if table.n_rows < _FEWEST_ROWS:
        return []
    columns = np.arange(table.n_features)
    # A few rows clear nearly every feature, so that all the rows are seldom needed.
    for size in (16, 128, 4096, table.n_rows):
        rows = _sample(target, size)
        step = max(1, CELLS_PER_BLOCK // len(rows))
        blocks = np.split(columns, range(step, len(columns), step))
        columns = columns[np.concatenate([_consistent(table, target, rows, at) for at in blocks])]
        if not len(columns) or len(rows) == table.n_rows:
            break
    return [
        str(table.names[column])
        for column in columns
        if np.isnan(table.dense[:, column]).mean() <= 0.1
    ]


def _sample(target: Target, size: int) -> np.ndarray:
    rows = np.arange(0, len(target.values), max(1, len(target.values) // size))
    return np.union1d(rows, [target.values.argmin(), target.values.argmax()])


def _consistent(table: Table, target: Target, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    values = np.ascontiguousarray(table.dense[np.ix_(rows, columns)].T)
    order = np.argsort(values, axis=1, kind="stable")
    values = np.take_along_axis(values, order, axis=1)
    # NaN sorts last, so this passes over the gaps.
    steps = np.where(np.isnan(values[:, 1:]), 0, np.diff(target.values[rows][order], axis=1))
    is_function = ~((values[:, 1:] == values[:, :-1]) & (steps != 0)).any(axis=1)
    if target.classes:
        in_order = (steps != 0).sum(axis=1) < len(target.classes)
    else:
        in_order = (steps >= 0).all(axis=1) | (steps <= 0).all(axis=1)
    return is_function & (in_order | table.discrete[columns])
