"""Readers of the formats that say what their columns are. Each library is imported on first use."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featsweep.config.dataset import DatasetConfig
from featsweep.data.cells import CELLS_PER_BLOCK, Cells, Part, narrowed, narrowest, require_memory
from featsweep.data.frames import dense, from_arrays, from_frame
from featsweep.data.naming import Header
from featsweep.data.streams import open_bytes, open_text
from featsweep.words import some
from featsweep_algorithms.core.errors import InputError

_FEATURE_KEYS = ("x", "data", "fea", "features")
_TARGET_KEYS = ("y", "target", "gnd", "labels", "label")
_PLINK_MISSING = -127


def read_parquet(path: Path, config: DatasetConfig) -> Cells:
    import pyarrow.parquet as pq

    with path.open("rb") as stream:
        file = pq.ParquetFile(stream)
        n_rows, schema = file.metadata.num_rows, file.schema_arrow
        require_memory(n_rows, len(schema), 1)
        # A few columns at a time, so that SNPs stored as int64 never take that room together.
        step = max(1, CELLS_PER_BLOCK // max(1, n_rows))
        names = schema.names
        pieces = [_compact(file.read(names[at : at + step])) for at in range(0, len(names), step)]
    pa.default_memory_pool().release_unused()
    frame = pd.concat(pieces, axis=1)
    stored = (schema.pandas_metadata or {}).get("index_columns", [])
    index = [name for name in stored if isinstance(name, str)]
    return from_frame(frame.set_index(index) if index else frame, config)


def _compact(table: pa.Table) -> pd.DataFrame:
    frame = table.replace_schema_metadata().to_pandas()
    if all(kind.kind in "iuf" for kind in frame.dtypes):
        values = frame.to_numpy()
        # Long whole numbers must stay as they are: as groups, each digit counts.
        if (kind := narrowest(values)).itemsize == 1 or (
            kind.itemsize == 4 and frame.abs().max().max() < 2**24
        ):
            return pd.DataFrame(values.astype(kind), columns=frame.columns)
    return frame


def read_arff(path: Path, config: DatasetConfig) -> Cells:
    import arff

    with open_text(path, config.encoding) as text:
        n_rows = sum(line.lstrip()[:1] not in ("", "%", "@") for line in text)
    with open_text(path, config.encoding) as text:
        file = arff.load(map(_readable, text), return_type=arff.DENSE_GEN)
        names, kinds = zip(*file["attributes"], strict=True)
        numeric = [column for column, kind in enumerate(kinds) if kind in ("NUMERIC", "REAL")]
        worded = sorted(set(range(len(kinds))) - set(numeric))
        require_memory(n_rows, len(kinds), 8)
        numbers, words = (
            [np.empty((0, len(numeric)), np.uint8)],
            [np.empty((0, len(worded)), object)],
        )
        for block in _blocks(file["data"], len(kinds)):
            numbers.append(narrowed(block[:, numeric].astype(float)))
            words.append(block[:, worded])
    encoded = pa.array(np.concatenate(words).T.ravel(), pa.large_string()).dictionary_encode()
    values = np.concatenate(numbers)
    codes = encoded.indices.fill_null(-1).to_numpy().reshape(len(worded), len(values))
    return Cells(
        Header(names),
        range(1, len(values) + 1),
        [Part(np.array(numeric, int), values)],
        dict(zip(worded, codes, strict=True)),
        encoded.dictionary,
        marks_gaps=True,
        target=len(names) - 1,
        categorical={column for column in worded if isinstance(kinds[column], list)},
        numeric=set(numeric),
    )


def _readable(line: str) -> str:
    """liac-arff knows no dates, and cuts the fraction off an "integer", which Weka does not."""
    found = re.match(r"""(?i)\s*(@attribute\s+(?:'.*'|".*"|\S+)\s+)(integer|date)\b""", line)
    if not found:
        return line
    return found[1] + ("numeric" if found[2].lower() == "integer" else "string")


def _blocks(rows: Iterator[list[Any]], width: int) -> Iterator[np.ndarray]:
    while block := list(islice(rows, max(1, CELLS_PER_BLOCK // width))):
        yield np.array(block, object)


def read_mat(path: Path, config: DatasetConfig) -> Cells:
    from scipy.io import loadmat

    try:
        with path.open("rb") as stream:
            variables = loadmat(stream)
    except NotImplementedError:
        raise InputError(
            "This is a MATLAB 7.3 file. Save it again with save(..., '-v7')."
        ) from None
    return _from_variables(
        {key: _unboxed(value) for key, value in variables.items() if key[0] != "_"}, config
    )


def _unboxed(value: Any) -> Any:
    """MATLAB keeps each text of a cell array in an array of its own."""
    if value.dtype != object:
        return value
    texts = [item.item() if np.size(item) == 1 else None for item in value.ravel()]
    return np.array(texts, object).reshape(value.shape)


def read_npz(path: Path, config: DatasetConfig) -> Cells:
    with np.load(path, allow_pickle=False) as arrays:
        return _from_variables(arrays, config)


def _from_variables(variables: Any, config: DatasetConfig) -> Cells:
    keys = {key.lower(): key for key in variables}
    wanted = [] if config.target is None else [str(config.target).lower()]
    features = next((keys[key] for key in _FEATURE_KEYS if key in keys), None)
    if features is None or "indptr" in keys:
        raise InputError(f"The file must hold arrays X and Y, but it holds {some(variables)}.")
    target = next((keys[key] for key in (*wanted, *_TARGET_KEYS) if key in keys), None)
    X, y = variables[features], None if target is None else variables[target]
    turned = y is not None and X.ndim == 2 and X.shape[0] != np.prod(y.shape) == X.shape[1]
    names = variables[keys["feature_names"]].ravel() if "feature_names" in keys else None
    cells = from_arrays(X.T if turned else X, y, config, names, target or "")
    if turned:
        cells.notes.append(
            f"{features} has a column for each value of {target}, so it was transposed."
        )
    return cells


def read_svmlight(path: Path, config: DatasetConfig) -> Cells:
    from sklearn.datasets import load_svmlight_file

    with open_bytes(path) as stream:
        X, y = load_svmlight_file(stream, zero_based=True)
    # Names follow the file's own indices, which usually start at 1.
    first = int(X.indices.min(initial=1) > 0)
    values = dense(X)[:, first:]
    cells = from_arrays(values, y, config, [f"x{index}" for index in range(first, X.shape[1])])
    cells.rows = range(1, len(y) + 1)
    return cells


def read_plink(path: Path, config: DatasetConfig) -> Cells:
    try:
        from bed_reader import open_bed
    except ImportError:
        raise InputError(
            "PLINK files need bed-reader: install featsweep's `plink` extra."
        ) from None
    for beside in (path.with_suffix(".bim"), path.with_suffix(".fam")):
        if not beside.is_file():
            raise InputError(f"A PLINK .bed file needs {beside.name} beside it.")
    with open_bed(path) as bed:
        n_rows, n_columns = bed.shape
        require_memory(n_rows, n_columns, 1)
        genotypes = bed.read(dtype="int8", order="C")
        if genotypes.min(initial=0) == _PLINK_MISSING:
            # A gap is NaN, which takes a float.
            require_memory(n_rows, n_columns, 4)
            del genotypes
            genotypes = bed.read(dtype="float32", order="C")
        else:
            genotypes = genotypes.view(np.uint8)
        places = zip(bed.sid, bed.chromosome, bed.bp_position, strict=True)
        names = [
            f"{chromosome}:{place}" if name == "." else name for name, chromosome, place in places
        ]
        phenotype = pd.Series(bed.pheno)
    # Among cases (2) and controls (1), 0 also means unknown.
    unknown = ["-9", "0"] if set(phenotype) - {"-9", "NA"} == {"0", "1", "2"} else ["-9"]
    phenotype = phenotype.mask(phenotype.isin(unknown))
    cells = from_arrays(genotypes, phenotype, config, names, "phenotype")
    cells.rows = range(1, len(phenotype) + 1)
    return cells
