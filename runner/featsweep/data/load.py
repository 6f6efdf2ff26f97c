"""Loads a data set from its settings."""

import inspect

import pandas as pd
from hydra.utils import get_method

from featsweep.data.config import DatasetConfig, listed
from featsweep.data.dataset import Dataset
from featsweep_algorithms.core.intake import as_table
from featsweep_algorithms.core.target import as_target


def load_dataset(config: DatasetConfig, seed: int, frame: pd.DataFrame | None = None) -> Dataset:
    relevant = None
    if frame is None and config.path is None and config.source:
        arguments = dict(config.source)
        loader = get_method(arguments.pop("_target_"))
        if "seed" in inspect.signature(loader).parameters and arguments.get("seed") is None:
            arguments["seed"] = seed
        bunch = loader(**arguments)
        features, y = pd.DataFrame(bunch.data, columns=bunch.feature_names), bunch.target
        relevant = tuple(bunch.relevant) if "relevant" in bunch else None
    else:
        frame = pd.read_csv(config.path) if frame is None else frame
        features, y = (
            frame.drop(columns=[config.target, *listed(config.drop)]),
            frame[config.target],
        )
    table, target = as_table(features), as_target(y, config.task)
    facts = {"rows": table.n_rows, "task": target.task}
    return Dataset(table, target, None, relevant, facts)


def load_features(config: DatasetConfig, path: str) -> pd.DataFrame:
    return pd.read_csv(path)
