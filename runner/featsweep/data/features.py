"""Which columns are features, and why the others are not."""

import numpy as np

from featsweep.data import ids
from featsweep.data.cells import Cells
from featsweep.data.columns import Column, ColumnReader, Unusable
from featsweep.data.dataset import DROPPED, EMPTY, GROUPS
from featsweep.data.matrix import feature_table
from featsweep.data.roles import Roles
from featsweep.words import some
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.table import Table


def read_features(reader: ColumnReader, roles: Roles) -> tuple[Table, dict[str, str]]:
    """The table, and why each other column is not in it."""
    cells, header = reader.cells, reader.cells.header
    reasons = dict.fromkeys(_empty_columns(cells, reader.rows), EMPTY)
    reasons |= dict.fromkeys(roles.drop, DROPPED)
    if roles.groups is not None and roles.groups not in header.present(reader.config.keep):
        reasons[roles.groups] = GROUPS
    suspects = ids.suspects(cells) - roles.wanted - roles.categorical
    # Columns of plain numbers, of which there may be a million, are never visited one by one.
    special = cells.words.keys() | roles.categorical
    read: dict[int, Column] = {}
    for column in sorted((special | suspects) - reasons.keys() - {roles.target}):
        try:
            found = _usable(reader, roles, column, column in suspects)
        except Unusable as unusable:
            reasons[column] = str(unusable)
        else:
            if column in special:
                read[column] = found
    # An empty column with no name either is only a stray separator.
    has_names = any(header.given)
    left_out = {
        header.names[column]: reason
        for column, reason in sorted(reasons.items())
        if reason != EMPTY or header.given[column] or not has_names or cells.target is not None
    }
    features = np.setdiff1d(np.arange(len(header.names)), [*reasons, roles.target])
    if not len(features):
        why = some(f"{name} ({reason})" for name, reason in left_out.items())
        raise InputError(
            f"No features are left. Left out: {why}. dataset.keep brings a column back."
            if left_out
            else "The data has no column but the target. For a text file, check dataset.separator."
        )
    return feature_table(reader, features, read, roles.numeric), left_out


def _usable(reader: ColumnReader, roles: Roles, column: int, suspect: bool) -> Column:
    found = reader.read(column, roles.kind(column), wanted=column in roles.wanted)
    if np.isnan(found.values).all():
        raise Unusable(EMPTY)
    if suspect and found.labels is None:
        # Dropping the rows without a target leaves holes in a row number, so look at all rows.
        cells = reader.cells
        numbers = None if column in cells.words else cells.numbers(column)
        if what := ids.judge(cells, column, found.values if numbers is None else numbers):
            raise Unusable(what)
    return found


def _empty_columns(cells: Cells, rows: np.ndarray | slice) -> set[int]:
    """The columns of plain numbers that have none in `rows`."""
    found: set[int] = set()
    for columns, values in cells.parts:
        at = np.arange(len(columns))
        for row in np.arange(len(values))[rows][:32]:
            at = at[np.isnan(values[row, at])]
        found.update(int(columns[one]) for one in at if np.isnan(values[rows, one]).all())
    return found - cells.words.keys()
