"""Loads a data set from its settings: read the cells, choose the rows, then judge each column."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featsweep.data import ids
from featsweep.data.cells import Cells, Part
from featsweep.data.columns import Column, ColumnReader, Unusable
from featsweep.data.config import DatasetConfig
from featsweep.data.dataset import DROPPED, EMPTY, GROUPS, Dataset
from featsweep.data.features import empty_columns, feature_table, refuse_infinity
from featsweep.data.files import read_file
from featsweep.data.frames import from_frame
from featsweep.data.leaks import determining
from featsweep.data.lexicon import Lexicon, sentinels
from featsweep.data.naming import folded, some
from featsweep.data.notation import number_text
from featsweep.data.roles import Roles, find_roles
from featsweep.data.sources import from_source
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target, as_target

_TOTALS = {
    "total",
    "totals",
    "grandtotal",
    "sum",
    "mean",
    "average",
    "summe",
    "gesamt",
    "合计",
    "总计",
    "合計",
    "합계",
    "총계",
}


def load_dataset(config: DatasetConfig, seed: int, frame: pd.DataFrame | None = None) -> Dataset:
    """The data of `frame`, or else of `config.path`, or else of `config.source`."""
    if frame is not None:
        cells = from_frame(frame, config)
    elif config.path is not None:
        cells = read_file(str(config.path), config)
    elif config.source is not None:
        cells = from_source(config.source, config, seed)
    else:
        raise InputError("There is no data: give --data FILE, or set dataset.path.")
    lexicon, is_data = _prepare(cells, config)
    roles = find_roles(cells, config)
    has_target = is_data & _has_value(cells, lexicon, roles.target)
    if not has_target.any():
        raise InputError(f"The target {cells.header.names[roles.target]!r} has no values.")
    reader = ColumnReader(cells, config, lexicon, _chosen(has_target))
    target = _target(reader, roles)
    groups = None if roles.groups is None else _groups(reader, roles.groups)
    table, left_out = _features(reader, roles)

    facts = _facts(cells, roles, table, target)
    facts["dropped_rows"] = int(is_data.sum() - has_target.sum())
    facts["groups"] = None if groups is None else int(groups.max()) + 1
    facts["left_out"] = left_out
    facts["determine_target"] = leaks = determining(table, target)
    facts["notes"] = cells.notes + reader.notes()
    if leaks:
        verb = "alone determines" if len(leaks) == 1 else "each alone determine"
        facts["notes"].append(
            f"{some(leaks)} {verb} the target. If that is a leak, use dataset.drop."
        )
    relevant = cells.relevant
    if relevant is not None:
        relevant = [name for name in relevant if name not in left_out]
    return Dataset(table, target, groups, None if relevant is None else tuple(relevant), facts)


def load_features(
    config: DatasetConfig,
    path: str | Path,
    names: list[str] | None = None,
    facts: dict[str, Any] | None = None,
) -> pd.DataFrame:
    """The columns called `names` (default: all) of new data, which may lack the target.

    `facts`, of the data set that `config` loaded, settle what a few new rows leave in doubt: whether
    there is a header, which columns hold labels, and where the target stood.
    """
    if facts is not None and config.header is None and config.path is not None:
        config = replace(config, header=facts["header"])
    cells = read_file(path, config)
    lexicon, is_data = _prepare(cells, config)
    header = cells.header
    if facts is not None and header.absent:
        _name_by_position(cells, facts)
    target = {cells.target} | header.present(config.target if facts is None else facts["target"])
    if names is None:
        skipped = (
            target
            | header.present(config.drop)
            | header.present(list(facts["left_out"]) if facts else None)
        )
        columns = [column for column in range(len(header.names)) if column not in skipped]
    else:
        if absent := [name for name in names if not header.present(name)]:
            raise InputError(f"{Path(path).name} lacks the columns {some(map(repr, absent))}.")
        columns = [header.find(name, "path") for name in names]
    labelled = header.present(config.categorical) | cells.categorical
    labelled |= header.present(facts["categorical"] if facts else None)
    reader = ColumnReader(cells, config, lexicon, _chosen(is_data))
    found = {}
    for position, column in enumerate(columns):
        kind = "categorical" if column in labelled else "numeric" if facts else None
        try:
            values, labels = reader.read(
                column, kind, wanted=bool(names or facts) or column in header.present(config.keep)
            )
        except Unusable:
            continue
        name = header.names[column] if names is None else names[position]
        if labels is None:
            refuse_infinity(values[:, None], cells, reader.rows, np.array([column]))
            found[name] = values.astype(float)
        else:
            found[name] = np.array([*labels, None])[np.nan_to_num(values, nan=-1).astype(int)]
    return pd.DataFrame(found)


def _name_by_position(cells: Cells, facts: dict[str, Any]) -> None:
    """Without its target column, a file with no header has the later columns one place early."""
    count, expected = len(cells.header.names), facts["columns"]
    if count == expected - 1:
        cells.header.names = [f"x{at}" for at in range(expected) if f"x{at}" != facts["target"]]
    elif count != expected:
        raise InputError(
            f"The file has no header, so it must have the {expected} columns of the run's data, "
            f"or all but the target. It has {count}."
        )


def _prepare(cells: Cells, config: DatasetConfig) -> tuple[Lexicon, np.ndarray]:
    """What the words of `cells` mean, and which rows are data."""
    if not len(cells.rows):
        raise InputError("The data has no rows.")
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
    if word := _totals_word(cells, lexicon):
        is_data[-1] = False
        cells.notes.append(f"Row {cells.rows[-1]} was skipped as a row of totals: {word!r}.")
    return lexicon, is_data


def _without(values: np.ndarray, gaps: list[float]) -> np.ndarray:
    is_gap = np.isin(values, gaps)
    if not is_gap.any():
        return values
    values = values.astype(np.result_type(values, np.float32))
    values[is_gap] = np.nan
    return values


def _totals_word(cells: Cells, lexicon: Lexicon) -> str | None:
    """The word that opens the last row, if it is one such as Total and stands nowhere above."""
    for column in range(min(3, len(cells.header.names))):
        if _has_value(cells, lexicon, column)[-1]:
            if column not in cells.words or column in cells.categorical:
                return None
            codes = lexicon.codes(column)
            word = lexicon.texts[codes[-1]].as_py()
            alone = codes[-1] not in codes[:-1] and len(codes) > 2
            return word if alone and folded(word).rstrip(":") in _TOTALS else None
    return None


def _has_value(cells: Cells, lexicon: Lexicon, column: int) -> np.ndarray:
    numbers = cells.numbers(column)
    return (
        lexicon.codes(column) >= 0
        if numbers is None or column in cells.words
        else ~np.isnan(numbers)
    )


def _chosen(rows: np.ndarray) -> np.ndarray | slice:
    return slice(None) if rows.all() else np.flatnonzero(rows)


def _target(reader: ColumnReader, roles: Roles) -> Target:
    cells, task, column = reader.cells, reader.config.task, roles.target
    name = cells.header.names[column]
    values, labels = reader.read(column, roles.kind(column), wanted=True, is_target=True)
    if labels is None and column == cells.target and cells.class_names and task != "regression":
        present, values = np.unique(values, return_inverse=True)
        labels = tuple(cells.class_names[int(code)] for code in present)
    if labels is not None:
        if task == "regression":
            raise InputError(f"dataset.task is regression, but the target {name!r} holds labels.")
        if name in labels and np.count_nonzero(values == labels.index(name)) == 1 and len(name) > 1:
            row = np.arange(len(cells.rows))[reader.rows][values == labels.index(name)][0]
            raise InputError(f"{cells.place(row, column)}: the header is repeated. Remove the row.")
        target = as_target(Target(values.astype(np.int64), labels))
    else:
        refuse_infinity(values[:, None], cells, reader.rows, np.array([column]))
        if task == "auto" and column in roles.numeric:
            task = "regression"
        try:
            target = as_target(pd.Series(values.astype(float), name=name), task)
        except InputError as error:
            raise InputError(re.sub(r"\bSet task\b", "Set dataset.task", str(error))) from None
        if target.classes:
            target = replace(
                target, classes=tuple(number_text(float(text)) for text in target.classes)
            )
    if target.classes and len(target.classes) == len(target.values) > 2:
        raise InputError(
            f"The target {name!r} is different in every row, so it has no classes to learn. "
            "Choose another column, or set dataset.task=regression if it holds amounts."
        )
    return target


def _groups(reader: ColumnReader, column: int) -> np.ndarray:
    values, labels = reader.read(column, "categorical", wanted=True)
    if (gaps := np.isnan(values)).any():
        row = np.arange(len(reader.cells.rows))[reader.rows][gaps.argmax()]
        raise InputError(
            f"{reader.cells.place(row, column)}: dataset.groups needs a value in every row."
        )
    if labels is None or len(labels) < 2:
        raise InputError("dataset.groups: all rows are in one group, so none can be held out.")
    return values.astype(np.int64)


def _features(reader: ColumnReader, roles: Roles) -> tuple[Table, dict[str, str]]:
    """The table, and why each other column is not in it."""
    cells = reader.cells
    reasons = dict.fromkeys(empty_columns(cells, reader.rows), EMPTY) | dict.fromkeys(
        roles.drop, DROPPED
    )
    if roles.groups is not None and roles.groups not in reader.cells.header.present(
        reader.config.keep
    ):
        reasons[roles.groups] = GROUPS
    suspects = ids.suspects(cells) - roles.wanted - roles.categorical
    read: dict[int, Column] = {}
    for column in sorted(
        (cells.words.keys() | roles.categorical | suspects) - reasons.keys() - {roles.target}
    ):
        try:
            found = reader.read(column, roles.kind(column), wanted=column in roles.wanted)
            if np.isnan(found.values).all():
                raise Unusable(EMPTY)
            if column in suspects and found.labels is None:
                numbers = found.values if column in cells.words else cells.numbers(column)
                if what := ids.judge(cells, column, numbers):
                    raise Unusable(what)
        except Unusable as unusable:
            reasons[column] = str(unusable)
        else:
            if column in cells.words or found.labels is not None:
                read[column] = found
    header = cells.header
    left_out = {
        header.names[column]: reason
        for column, reason in sorted(reasons.items())
        if reason != EMPTY or header.given[column] or not any(header.given)
    }
    features = np.setdiff1d(np.arange(len(header.names)), [*reasons, roles.target])
    if not len(features):
        why = some(f"{name} ({reason})" for name, reason in left_out.items())
        raise InputError(
            f"No features are left. Left out: {why}. dataset.keep brings a column back."
            if left_out
            else "The data has no column but the target. For a text file, check dataset.separator."
        )
    return feature_table(cells, reader.rows, features, read, roles.numeric), left_out


def _facts(cells: Cells, roles: Roles, table: Table, target: Target) -> dict[str, Any]:
    values, n_discrete = table.dense, int(table.discrete.sum())
    n_missing = np.count_nonzero(np.isnan(values)) if values.dtype.kind == "f" else 0
    sizes = None
    if target.classes:
        sizes = dict(zip(target.classes, np.bincount(target.values).tolist(), strict=True))
    return {
        "rows": table.n_rows,
        "columns": len(cells.header.names),
        "header": not cells.header.absent,
        "features": table.n_features,
        "kinds": {
            "numeric": table.n_features - n_discrete,
            "discrete": n_discrete - len(table.categories),
            "categorical": len(table.categories),
        },
        "categorical": table.names[list(table.categories)].tolist(),
        "missing_share": float(n_missing / values.size),
        "target": cells.header.names[roles.target],
        "task": target.task,
        "class_sizes": sizes,
    }
