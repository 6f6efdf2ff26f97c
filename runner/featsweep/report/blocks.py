"""What a page is made of. Every string here is plain text, but for a chart's SVG."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple


class Column(NamedTuple):
    title: str
    #: "number", "text", or "long" for text that takes the spare width.
    style: str = "number"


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
