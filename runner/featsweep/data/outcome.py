"""The target and the groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from featsweep.data.columns import Column, ColumnReader
from featsweep.data.notation import number_text
from featsweep.data.roles import Roles
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.target import Target, as_target


def read_target(reader: ColumnReader, roles: Roles) -> Target:
    cells, task, column = reader.cells, reader.config.task, roles.target
    found = reader.read(column, roles.kind(column), wanted=True, is_target=True)
    if (
        found.labels is None
        and column == cells.target
        and cells.class_names
        and task != "regression"
    ):
        present, codes = np.unique(found.values, return_inverse=True)
        found = Column(codes, tuple(cells.class_names[int(code)] for code in present))
    if found.labels is None:
        declared = task == "auto" and column in roles.numeric
        target = _of_numbers(reader, column, found.values, "regression" if declared else task)
    else:
        target = _of_labels(reader, column, found.values, found.labels)
    if target.classes and len(target.classes) == len(target.values) > 2:
        raise InputError(
            f"The target {cells.header.names[column]!r} is different in every row, so it has no "
            "classes to learn. Choose another, or set dataset.task=regression if it holds amounts."
        )
    return target


def _of_numbers(reader: ColumnReader, column: int, values: np.ndarray, task: str) -> Target:
    reader.refuse_infinity(values[:, None], [column])
    try:
        target = as_target(
            pd.Series(values.astype(float), name=reader.cells.header.names[column]), task
        )
    except InputError as error:
        raise InputError(str(error).replace("Set task", "Set dataset.task")) from None
    if target.classes is None:
        return target
    return replace(target, classes=tuple(number_text(float(text)) for text in target.classes))


def _of_labels(
    reader: ColumnReader, column: int, codes: np.ndarray, labels: tuple[str, ...]
) -> Target:
    name = reader.cells.header.names[column]
    if reader.config.task == "regression":
        raise InputError(f"dataset.task is regression, but the target {name!r} holds labels.")
    # Where every column is text, nothing else would notice files that were joined end to end.
    if name in labels:
        row = int((codes == labels.index(name)).argmax())
        if reader.repeats_header(row):
            raise InputError(
                f"{reader.place(row, column)}: the header is repeated. Remove the row."
            )
    return as_target(Target(codes.astype(np.int64), labels))


def read_groups(reader: ColumnReader, column: int) -> np.ndarray:
    codes = reader.read(column, "categorical", wanted=True).values
    if (gaps := np.isnan(codes)).any():
        place = reader.place(int(gaps.argmax()), column)
        raise InputError(f"{place}: dataset.groups needs a value in every row.")
    if not codes.any():
        raise InputError("dataset.groups: all rows are in one group, so none can be held out.")
    return codes.astype(np.int64)
