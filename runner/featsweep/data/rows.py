"""Which rows are data, and which of their cells are gaps."""

import re

import numpy as np

from featsweep.config.dataset import DatasetConfig
from featsweep.data.cells import Cells, Part
from featsweep.data.lexicon import Lexicon, sentinels
from featsweep.data.naming import folded
from featsweep.words import some
from featsweep_algorithms.core.errors import InputError

_TOTALS = re.compile(
    r"((grand|sub)?totals?|sum|mean|average|summe|gesamt|合计|总计|合計|합계|총계):?"
)


def prepare(cells: Cells, config: DatasetConfig) -> tuple[Lexicon, np.ndarray]:
    """What the words of `cells` mean, and which rows are data."""
    if not len(cells.rows) or not cells.header.names:
        raise InputError("The data has no rows or no columns.")
    if gaps := sentinels(config):
        cells.parts[:] = [Part(at, _without(values, gaps)) for at, values in cells.parts]
    header = cells.header
    if header.absent:
        cells.notes.append(f"No header: columns are x0 to {header.names[-1]}, by position.")
    if header.repeated:
        cells.notes.append(
            f"Duplicate column names, told apart by (2), (3), ...: {some(header.repeated)}."
        )
    lexicon = Lexicon(cells, config)
    is_data = np.ones(len(cells.rows), bool)
    if len(cells.rows) > 3 and (_is_called_total(cells, lexicon) or _sums_the_rest(cells)):
        is_data[-1] = False
        cells.notes.append(f"Row {cells.rows[-1]} was skipped as a row of totals.")
    return lexicon, is_data


def _without(values: np.ndarray, gaps: list[float]) -> np.ndarray:
    is_gap = np.isin(values, gaps)
    if not is_gap.any():
        return values
    values = values.astype(np.result_type(values, np.float32))
    values[is_gap] = np.nan
    return values


def _is_called_total(cells: Cells, lexicon: Lexicon) -> bool:
    """Whether the last row opens with a word such as Total, which stands nowhere above it."""
    for column in range(min(3, len(cells.header.names))):
        if has_value(cells, lexicon, column)[-1]:
            if column not in cells.words or column in cells.categorical:
                return False
            codes = lexicon.codes(column)
            word = folded(lexicon.texts[codes[-1]].as_py())
            return bool(_TOTALS.fullmatch(word)) and codes[-1] not in codes[:-1]
    return False


def _sums_the_rest(cells: Cells) -> bool:
    """Whether each number in the last row is the sum of its column, too often to be chance."""
    telling = 0
    for _, values in cells.parts:
        for column in values.T[:20]:
            if not np.isfinite(column[-1]):
                continue
            above = column[:-1][np.isfinite(column[:-1])].astype(float)
            if not np.isclose(above.sum(), column[-1], rtol=1e-4):
                return False
            telling += int(np.count_nonzero(above) > 2)
    return telling >= 2


def has_value(cells: Cells, lexicon: Lexicon, column: int) -> np.ndarray:
    numbers = cells.numbers(column)
    return (
        lexicon.codes(column) >= 0
        if numbers is None or column in cells.words
        else ~np.isnan(numbers)
    )


def chosen(rows: np.ndarray) -> np.ndarray | slice:
    """A mask as an index that copies nothing if it takes every row."""
    return slice(None) if rows.all() else np.flatnonzero(rows)
