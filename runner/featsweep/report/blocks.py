"""What a page is made of. Every string here is plain text, but for a chart's SVG."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

from featsweep.report.words import NO_VALUE

MOST_ROWS_OPEN = 15


class Column(NamedTuple):
    title: str
    #: "number", "text", "long" (it takes the spare width) or "clipped" (long, on one line).
    style: str = "number"


def filled_columns(rows: list[dict[Column, str]]) -> list[Column]:
    """Those in which some row has a value."""
    return [column for column in rows[0] if any(row[column] not in ("", NO_VALUE) for row in rows)]


@dataclass
class Table:
    columns: list[Column]
    rows: list[list[str]]
    title: str = ""
    #: Shown only when the reader opens it.
    folded: bool = False
    #: Whether the first row is the winner.
    ranked: bool = False
    kind: ClassVar[str] = "table"

    @classmethod
    def of(cls, rows: list[dict[Column, str]], columns: list[Column], **more: Any) -> Self:
        return cls(columns, [[row[column] for column in columns] for row in rows], **more)

    def split(self) -> list["Table"]:
        """The first rows, and then any others, folded away."""
        first, rest = self.rows[:MOST_ROWS_OPEN], self.rows[MOST_ROWS_OPEN:]
        more = Table(self.columns, rest, f"{len(rest):,} more", folded=True)
        return [replace(self, rows=first), *[more] * bool(rest)]


@dataclass
class Chart:
    #: The file's name in figures/, without its suffix.
    name: str
    svg: str
    title: str
    caption: str
    wide: bool
    kind: ClassVar[str] = "chart"


@dataclass
class Code:
    lines: Sequence[str]
    title: str = ""
    folded: bool = False
    kind: ClassVar[str] = "code"


@dataclass
class Heading:
    text: str
    kind: ClassVar[str] = "heading"


@dataclass
class Note:
    text: str
    kind: ClassVar[str] = "note"


Block = Table | Chart | Code | Heading | Note


@dataclass
class Section:
    """One without blocks does not apply to the run, and is left out."""

    title: str
    intro: str
    blocks: list[Block] = field(default_factory=list)
