"""Cells from data that is already in memory: frames, arrays and sparse matrices."""

from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from featsweep.config.dataset import DatasetConfig, as_list
from featsweep.data.cells import Cells, Part, narrowed, narrowest, require_memory
from featsweep.data.naming import Header
from featsweep.data.notation import number_text
from featsweep_algorithms.core.errors import InputError


def from_frame(frame: Any, config: DatasetConfig, header: Header | None = None) -> Cells:
    """The frame's index is not data, unless a setting names it."""
    if not isinstance(frame, pd.DataFrame):
        if not hasattr(frame, "to_pandas"):
            raise InputError(f"The data must be a DataFrame, not {type(frame).__name__}.")
        frame = frame.to_pandas()
    named = [config.target, config.groups, *as_list(config.keep)]
    levels = [name for name in frame.index.names if name is not None and name in named]
    if levels := [name for name in levels if name not in frame.columns]:
        frame = frame.reset_index(levels)
    header = header or Header([_name(name) for name in frame.columns])
    cells = Cells(header, frame.index, [])
    labelled, target = header.labelled(config), header.present(config.target)
    by_type: dict[Any, list[int]] = {}
    vocabularies, n_words = [cells.vocabulary], 0
    for column, kind in enumerate(frame.dtypes):
        as_words = column in labelled or (kind.kind == "b" and column in target)
        if kind.kind in "biuf" and not as_words:
            by_type.setdefault((kind, column in target), []).append(column)
            continue
        if isinstance(kind, pd.CategoricalDtype):
            cells.categorical.add(column)
        if kind.kind == "c":
            raise InputError(f"Column {header.names[column]!r} holds complex numbers.")
        numbers, codes, vocabulary = _split(frame.iloc[:, column], as_words)
        if numbers is not None:
            cells.parts.append(Part(np.array([column]), numbers[:, None]))
        if codes is not None:
            cells.words[column] = np.where(codes < 0, -1, codes + n_words).astype(np.int32)
            vocabularies.append(vocabulary)
            n_words += len(vocabulary)
    for (kind, _), columns in by_type.items():
        require_memory(len(frame), len(columns), getattr(kind, "itemsize", 8))
        part = frame.iloc[:, columns]
        if isinstance(kind, np.dtype):
            values = part.to_numpy()
        else:
            values = narrowed(part.to_numpy(float, na_value=np.nan))
        cells.parts.append(Part(np.array(columns), values))
    cells.vocabulary = pa.concat_arrays(vocabularies)
    return cells


def from_arrays(
    X: Any,
    y: Any,
    config: DatasetConfig,
    names: Sequence[Any] | None = None,
    target: str = "target",
) -> Cells:
    """`y` may be None, where a column of `X` is the target or none is needed."""
    if not isinstance(X, pd.DataFrame):
        X = (
            dense(X)
            if sparse.issparse(X)
            else np.asarray(X, None if hasattr(X, "dtype") else object)
        )
        if X.ndim != 2:
            raise InputError(f"The features must be a matrix, but their shape is {X.shape}.")
        given = [""] * X.shape[1] if names is None else [_name(name) for name in names]
        if len(given) != X.shape[1]:
            raise InputError(f"There are {len(given)} names for {X.shape[1]} features.")
        X = pd.DataFrame(X, columns=pd.Index(given, object), copy=False)
    if y is None:
        return from_frame(X, config)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if isinstance(y, pd.Series):
        target, y = target if y.name is None else _name(y.name), y.array
    else:
        y = np.asarray(y.toarray() if sparse.issparse(y) else y).squeeze()
    if y.shape != (len(X),):
        raise InputError(
            f"The target needs one value for each of {len(X):,} rows, but has shape {y.shape}."
        )
    while target in X.columns:
        target += "_"
    # A pandas category says "these are labels", and a bare bool array would read as 0 and 1.
    y = pd.Series(pd.Categorical(y) if y.dtype.kind == "b" else y, X.index, name=target)
    cells = from_frame(pd.concat([X, y], axis=1), config)
    cells.target = len(cells.header.names) - 1
    return cells


def dense(matrix: Any) -> np.ndarray:
    """A sparse matrix as an array of the narrowest type, if that fits in memory."""
    matrix = matrix.tocsr()
    kind = narrowest(matrix.data)
    require_memory(matrix.shape[0], matrix.shape[1], kind.itemsize)
    return matrix.astype(kind).toarray()


def _name(name: Any) -> str:
    if isinstance(name, tuple):
        return " ".join(_name(level) for level in name)
    return "" if name is None else _text(name)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return number_text(value)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _split(column: pd.Series, as_words: bool) -> tuple[np.ndarray | None, np.ndarray | None, Any]:
    """A column's numbers, the codes of its other cells, and their texts. None where it has none."""
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy(float, na_value=np.nan), None, None
    try:
        codes, values = pd.factorize(column)
    except TypeError:
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    if isinstance(values.dtype, pd.StringDtype):
        return None, codes, pa.array(values.to_numpy(object), pa.large_string())
    values = list(values)
    is_number = np.array([*(not as_words and _is_number(value) for value in values), False])
    texts = pa.array([_text(value) for value in values], pa.large_string())
    if isinstance(column.dtype, pd.CategoricalDtype) or not is_number.any():
        return None, codes, texts
    numbers = np.full(len(values) + 1, np.nan)
    numbers[is_number] = [float(values[at]) for at in np.flatnonzero(is_number)]
    if is_number[:-1].all():
        return numbers[codes], None, None
    # The texts of the numbers must not count as evidence of a decimal mark.
    texts = pa.array(np.where(is_number[:-1], "", texts), pa.large_string())
    return numbers[codes], np.where(is_number[codes], -1, codes), texts


def _is_number(value: Any) -> bool:
    return isinstance(value, Real | Decimal) and not isinstance(value, bool)
