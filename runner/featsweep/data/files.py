"""Chooses the reader for a file."""

import re
from importlib import import_module
from pathlib import Path

from featsweep.config.dataset import DatasetConfig
from featsweep.data.cells import Cells
from featsweep.data.streams import extension, open_bytes
from featsweep_algorithms.core.errors import InputError, suggest

_READERS = {
    "text": ("delimited", "read_delimited"),
    "excel": ("excel", "read_excel"),
    **{
        name: ("formats", f"read_{name}")
        for name in ("parquet", "arff", "mat", "npz", "svmlight", "plink")
    },
}
_FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab"), "text"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".svm", ".svmlight", ".libsvm"), "svmlight"),
    ".arff": "arff",
    ".mat": "mat",
    ".npz": "npz",
    ".bed": "plink",
}
_UNREAD = (
    ".json",
    ".jsonl",
    ".npy",
    ".pkl",
    ".pickle",
    ".h5",
    ".hdf5",
    ".feather",
    ".sav",
    ".dta",
    ".rds",
    ".rdata",
    ".sas7bdat",
    ".xml",
)


def read_file(name: str | Path, config: DatasetConfig) -> Cells:
    path = Path(name).expanduser()
    if path.is_dir():
        raise InputError(f"dataset.path: {path} is a folder. Give one file.")
    if not path.exists():
        beside = [other.name for other in path.parent.glob("*")]
        near = suggest(path.name, beside) if beside else ""
        raise InputError(
            f"dataset.path: there is no file {path}. {near * near.startswith('Did')}".strip()
        )
    if not path.is_file():
        raise InputError(f"dataset.path: {path} is not a regular file. Save the data as one.")
    if config.skip_rows < 0:
        raise InputError(f"dataset.skip_rows must be 0 or more, not {config.skip_rows}.")
    kind = config.format or _FORMATS.get(extension(path))
    try:
        if not path.stat().st_size:
            raise InputError("The file is empty.")
        kind = kind or _format_of_text(path)
        module, function = _READERS[kind]
        return getattr(import_module(f"featsweep.data.{module}"), function)(path, config)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    # Each library has errors of its own for a damaged file, with no common base.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise InputError(f"{path.name} cannot be read as {kind or 'text'}: {cause}") from error


def _format_of_text(path: Path) -> str:
    """svmlight files often have no extension, or .txt."""
    if extension(path) in _UNREAD:
        raise InputError(f"{extension(path)} files are not read. Save the data as CSV or Parquet.")
    with open_bytes(path) as stream:
        top = stream.read(1 << 16)
    pairs = rb"(?:#.*\n|[-+.\w]+[ \t]*\r?\n)*[-+.\w]+[ \t]+(qid:\d+[ \t]+)?\d+:[-+.\w]+\s"
    return "svmlight" if re.match(pairs, top) else "text"
