"""The `dataset` group of settings. The command line reads it first, so it imports nothing heavy."""

from dataclasses import dataclass
from typing import Any, Literal

# The command line turns a name such as 2020 or 1.5 into a number.
Name = str | int | float
Names = Name | list[Name] | None


@dataclass
class DatasetConfig:
    """Where the data is, and how to understand it.

    A column is given by its name, or by its position from 0 (-1 is the last). A setting that takes
    several values also takes one alone.
    """

    #: A file to read.
    path: str | int | None = None
    #: In place of `path`: `_target_`, the dotted name of a loader function, and its arguments.
    source: dict[str, Any] | None = None
    #: The column to predict. Formats and loaders that define one need none.
    target: Name | None = None
    task: Literal["auto", "classification", "regression"] = "auto"
    #: A column whose equal values mark rows that must stay in one fold.
    groups: Name | None = None
    #: Columns to leave out.
    drop: Names = None
    #: Columns to use although they look like row ids, dates or free text.
    keep: Names = None
    #: Columns whose values are labels, even if they are written as numbers.
    categorical: Names = None
    #: Columns whose values are amounts, even if they have few values.
    numeric: Names = None
    #: Cell values that mean "missing", beside the usual ones.
    missing: Names = None
    #: Usual marks of a missing value that are real labels in this data.
    not_missing: Names = None
    #: What to do with labels that differ only in letter case or spacing.
    similar_labels: Literal["auto", "merge", "keep"] = "auto"
    #: The file's format, where its name does not tell.
    format: (
        Literal["text", "excel", "parquet", "arff", "mat", "npz", "svmlight", "plink"] | None
    ) = None
    #: The encoding of a text file.
    encoding: str = "utf-8"
    #: The character between cells, "tab" or "space". None finds it.
    separator: str | None = None
    #: The decimal mark. None finds it, and stops where it is in doubt.
    decimal: Literal[".", ",", "point", "comma"] | None = None
    #: Whether the table has a row of names. None finds out, and stops where it is in doubt.
    header: bool | None = None
    #: How many lines or rows to skip at the top.
    skip_rows: int = 0
    #: The name or position of a workbook's sheet. None takes the one that holds the table.
    sheet: Name | None = None

    @property
    def decimal_mark(self) -> str | None:
        return {"point": ".", "comma": ","}.get(self.decimal or "", self.decimal)


def as_list(setting: Names) -> list[Name]:
    """A setting that takes none, one or several values, as a list."""
    if setting is None:
        return []
    return [setting] if isinstance(setting, Name) else list(setting)
