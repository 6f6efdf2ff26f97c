"""The `dataset` group of settings. Nothing heavy is imported here: the command line reads it first."""

from dataclasses import dataclass
from typing import Any


@dataclass
class DatasetConfig:
    """Where the data is, and how to understand it.

    A column is given by its name, or by its position from 0 (-1 is the last). Settings that take
    columns take one or a list. Fields are `Any` where a name may look like a number.
    """

    #: A file to read.
    path: Any = None
    #: In place of `path`: `_target_`, the dotted name of a loader function, and its arguments.
    source: dict[str, Any] | None = None
    #: The column to predict. Formats and loaders that define one need none.
    target: Any = None
    #: "auto", "classification" or "regression".
    task: str = "auto"
    #: A column whose equal values mark rows that must stay in one fold.
    groups: Any = None
    #: Columns to leave out.
    drop: Any = None
    #: Columns to use although they look like row ids, dates or free text.
    keep: Any = None
    #: Columns whose values are labels, even if they are written as numbers.
    categorical: Any = None
    #: Columns whose values are amounts, even if they have few values.
    numeric: Any = None
    #: Cell values that mean "missing", beside the usual ones.
    missing: Any = None
    #: The encoding of a text file.
    encoding: str = "utf-8"
    #: The character between cells. None finds it.
    separator: str | None = None
    #: Whether the first row holds names. None finds out.
    header: bool | None = None
    #: Lines or rows to skip at the top.
    skip_rows: int = 0
    #: "." or ",". None finds it, and stops where it is in doubt.
    decimal: str | None = None
    #: The name or position of a workbook's sheet. None takes the only one with data.
    sheet: Any = None
    #: The file's format, where its name does not tell.
    format: str | None = None


def listed(setting: Any) -> list[Any]:
    """A setting that takes none, one or several values, as a list."""
    if setting is None:
        return []
    return [setting] if isinstance(setting, str | int | float) else list(setting)
