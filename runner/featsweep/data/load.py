"""Loads a data set from its settings: read the cells, choose the rows, then judge each column."""

from typing import Any

import numpy as np
import pandas as pd

from featsweep.config.dataset import DatasetConfig
from featsweep.data.cells import Cells
from featsweep.data.columns import ColumnReader
from featsweep.data.dataset import Dataset
from featsweep.data.features import read_features
from featsweep.data.files import read_file
from featsweep.data.frames import from_frame
from featsweep.data.leaks import determining
from featsweep.data.outcome import read_groups, read_target
from featsweep.data.roles import Roles, find_roles
from featsweep.data.rows import chosen, has_value, prepare
from featsweep.data.sources import from_source
from featsweep.words import some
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
