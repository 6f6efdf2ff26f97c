"""Gathers the feature columns into one `Table`."""

from dataclasses import replace

import numpy as np

from featsweep.data.cells import CELLS_PER_BLOCK, Cells, narrowest, require_memory
from featsweep.data.columns import Column, ColumnReader
from featsweep_algorithms.core.indexing import as_index
from featsweep_algorithms.core.intake import as_table
from featsweep_algorithms.core.table import Table

# Below this, float32 saves nothing worth a second set of compiled kernels.
_FEWEST_CELLS_FOR_FLOAT32 = 1 << 20


def feature_table(
    reader: ColumnReader, features: np.ndarray, read: dict[int, Column], numeric: set[int]
) -> Table:
    """The `features`, which are in `read` or else are plain numbers in the parts of the cells.

    Type and layout follow from the values alone, so equal data gives equal bytes from any format.
    """
    cells = reader.cells
    values = _matrix(cells, reader.rows, features, read)
    reader.refuse_infinity(values, features)
    table = as_table(values)
    categories = {
        int(np.searchsorted(features, column)): found.labels
        for column, found in sorted(read.items())
        if found.labels is not None
    }
    discrete = table.discrete & ~np.isin(features, list(numeric))
    discrete[list(categories)] = True
    names = np.array([cells.header.names[column] for column in features.tolist()], str)
    return replace(table, names=names, discrete=discrete, categories=categories)


def _matrix(
    cells: Cells, rows: np.ndarray | slice, features: np.ndarray, read: dict[int, Column]
) -> np.ndarray:
    plain = np.setdiff1d(features, list(read))
    pieces = [(np.array([column]), found.values[:, None]) for column, found in read.items()]
    for columns, values in cells.parts:
        if (at := np.flatnonzero(np.isin(columns, plain))).size:
            values = values[:, as_index(at)]
            pieces.append((columns[at], values[rows]))
    n_rows = len(pieces[0][1])
    kind = _common_type([values for _, values in pieces], n_rows * len(features))
    require_memory(n_rows, len(features), kind.itemsize)
    if len(pieces) == 1:
        return np.ascontiguousarray(pieces[0][1], kind)
    matrix = np.empty((n_rows, len(features)), kind)
    places = [as_index(np.searchsorted(features, columns)) for columns, _ in pieces]
    step = max(1024, CELLS_PER_BLOCK // 16 // len(features))
    for start in range(0, n_rows, step):
        for place, (_, values) in zip(places, pieces, strict=True):
            matrix[start : start + step, place] = values[start : start + step]
    return matrix


def _common_type(pieces: list[np.ndarray], n_cells: int) -> np.dtype:
    kind = np.result_type(*{narrowest(values) for values in pieces})
    if kind == np.int16 and max(values.max() for values in pieces) <= 127:
        return np.dtype(np.int8)
    if kind.itemsize == 1:
        return kind
    small = kind.itemsize <= 4 and n_cells >= _FEWEST_CELLS_FOR_FLOAT32
    return np.dtype(np.float32 if small else np.float64)
