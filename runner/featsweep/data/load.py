"""Loads a data set from its settings: read the cells, choose the rows, then judge each column."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featsweep.data.cells import Cells
from featsweep.data.columns import ColumnReader, Unusable
from featsweep.data.config import DatasetConfig
from featsweep.data.dataset import Dataset
from featsweep.data.features import read_features
from featsweep.data.files import read_file
from featsweep.data.frames import from_frame
from featsweep.data.leaks import determining
from featsweep.data.naming import Header, some
from featsweep.data.outcome import read_groups, read_target
from featsweep.data.roles import Roles, find_roles
from featsweep.data.rows import chosen, has_value, prepare
from featsweep.data.sources import from_source
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target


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
    lexicon, is_data = prepare(cells, config)
    roles = find_roles(cells, config)
    has_target = is_data & has_value(cells, lexicon, roles.target)
    if has_target.sum() < 2:
        name = cells.header.names[roles.target]
        raise InputError(f"The target {name!r} needs a value in at least two rows.")
    reader = ColumnReader(cells, config, lexicon, chosen(has_target))
    target = read_target(reader, roles)
    groups = None if roles.groups is None else read_groups(reader, roles.groups)
    table, left_out = read_features(reader, roles)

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
    """The columns called `names` (default: every feature) of new data, which may lack the target.

    `facts`, of the data set that `config` loaded, settle what a few new rows leave in doubt:
    whether there is a header, which columns hold labels, and where the target stood.
    """
    if facts is not None:
        has_header = config.header if config.path is None else facts["header"]
        config = replace(config, header=has_header, categorical=facts["categorical"])
    cells = read_file(path, config)
    if facts is not None and cells.header.absent:
        cells.header = _header_by_position(len(cells.header.names), facts)
    lexicon, is_data = prepare(cells, config)
    reader = ColumnReader(cells, config, lexicon, chosen(is_data))
    header = cells.header
    labelled = header.present(config.categorical) | cells.categorical
    numeric, kept = header.present(config.numeric), header.present(config.keep)
    found = {}
    for name, column in _wanted_columns(cells, config, names, facts).items():
        kind = "categorical" if column in labelled else None
        if kind is None and (facts is not None or column in numeric):
            kind = "numeric"
        with suppress(Unusable):
            values, labels = reader.read(column, kind, wanted=bool(names or kind) or column in kept)
            if labels is None:
                reader.refuse_infinity(values[:, None], [column])
                found[name] = values.astype(float)
            else:
                found[name] = np.array([*labels, None])[np.nan_to_num(values, nan=-1).astype(int)]
    return pd.DataFrame(found)


def _wanted_columns(
    cells: Cells, config: DatasetConfig, names: list[str] | None, facts: dict[str, Any] | None
) -> dict[str, int]:
    header = cells.header
    if names is None:
        if facts is None:
            others = header.present(config.target) | header.present(config.drop) | {cells.target}
        else:
            others = {
                at for name in (facts["target"], *facts["left_out"]) for at in header.named(name)
            }
        return {name: at for at, name in enumerate(header.names) if at not in others}
    if absent := [name for name in names if len(header.named(name)) != 1]:
        raise InputError(f"The new data lacks the columns {some(map(repr, absent))}.")
    return {name: header.named(name)[0] for name in names}


def _header_by_position(count: int, facts: dict[str, Any]) -> Header:
    """Without its target column, a file with no header has the later columns one place early."""
    names = [f"x{position}" for position in range(facts["columns"])]
    if count == len(names) - 1 and facts["target"] in names:
        names.remove(facts["target"])
    if count != len(names):
        raise InputError(
            f"The new data has no header, so it must have the {len(names)} columns of the run's "
            f"data, or all but the target. It has {count}."
        )
    return Header(names, absent=True)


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
