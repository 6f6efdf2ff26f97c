"""Cells from a loader function: a bundled data set, a generator, or the user's own."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np

from featsweep.config.dataset import DatasetConfig
from featsweep.config.parts import locate, refuse_unknown
from featsweep.data.cells import Cells
from featsweep.data.frames import from_arrays, from_frame
from featsweep_algorithms.core.errors import InputError


def from_source(source: dict[str, Any], config: DatasetConfig, seed: int) -> Cells:
    loaded = _call(dict(source), seed)
    if isinstance(loaded, tuple) and len(loaded) == 2:
        return from_arrays(*loaded, config)
    if isinstance(loaded, Mapping) and "data" in loaded:
        return _from_bunch(loaded, config)
    if hasattr(loaded, "columns"):
        return from_frame(loaded, config)
    raise InputError(
        f"dataset.source: {source['_target_']} returned {type(loaded).__name__}. "
        "It must return a DataFrame, (X, y), or a Bunch of data and target."
    )


def _call(arguments: dict[str, Any], seed: int) -> Any:
    name = arguments.pop("_target_", None)
    if not isinstance(name, str):
        raise InputError("dataset.source needs _target_, the dotted name of a loader function.")
    loader = locate(name, "dataset.source")
    refuse_unknown(loader, arguments, "dataset.source")
    signature = inspect.signature(loader)
    if "seed" in signature.parameters and arguments.get("seed") is None:
        arguments["seed"] = seed
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"dataset.source: {name} is {error}.") from None
    return loader(**arguments)


def _from_bunch(bunch: Mapping[str, Any], config: DatasetConfig) -> Cells:
    y, class_names = bunch.get("target"), bunch.get("target_names")
    cells = from_arrays(bunch["data"], y, config, bunch.get("feature_names"))
    # For a regression, target_names holds the name of the column instead.
    if y is not None and class_names is not None and len(class_names) > 1:
        codes = np.asarray(y)
        if codes.dtype.kind in "iu" and codes.min() >= 0 and codes.max() < len(class_names):
            cells.class_names = tuple(str(name) for name in class_names)
    if bunch.get("relevant") is not None:
        found = cells.header.find_all(np.asarray(bunch["relevant"], object).tolist(), "source")
        cells.relevant = [cells.header.names[column] for column in sorted(found)]
    return cells
