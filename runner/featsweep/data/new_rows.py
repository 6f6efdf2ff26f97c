"""Reads new rows as a run's own data was read."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featsweep.config.dataset import DatasetConfig
from featsweep.data.columns import ColumnReader
from featsweep.data.files import read_file
from featsweep.data.naming import Header
from featsweep.data.rows import chosen, prepare
from featsweep.words import some
from featsweep_algorithms.core.errors import InputError


def load_features(
    config: DatasetConfig, path: str | Path, names: list[str], facts: dict[str, Any]
) -> pd.DataFrame:
    """The columns called `names` of new data, which may lack the target.

    `facts`, of the data set that `config` loaded, settle what a few new rows leave in doubt:
    whether there is a header, which columns hold labels, and where the target stood.
    """
    has_header = config.header if config.path is None else facts["header"]
    config = replace(config, header=has_header, categorical=facts["categorical"])
    cells = read_file(path, config)
    if cells.header.absent:
        cells.header = _header_by_position(len(cells.header.names), facts)
    lexicon, is_data = prepare(cells, config)
    reader, header = ColumnReader(cells, config, lexicon, chosen(is_data)), cells.header
    if absent := [name for name in names if len(header.named(name)) != 1]:
        raise InputError(f"The new data lacks the columns {some(map(repr, absent))}.")
    labelled = header.present(config.categorical) | cells.categorical
    found = {}
    for name in names:
        [column] = header.named(name)
        kind = "categorical" if column in labelled else "numeric"
        values, labels = reader.read(column, kind, wanted=True)
        if labels is None:
            reader.refuse_infinity(values[:, None], [column])
            found[name] = values.astype(float)
        else:
            found[name] = np.array([*labels, None])[np.nan_to_num(values, nan=-1).astype(int)]
    return pd.DataFrame(found)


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
