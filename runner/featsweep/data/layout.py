"""Finds the header and the first row of data among the top rows of a text file or a sheet."""

import re
from dataclasses import dataclass, field
from heapq import nlargest
from itertools import pairwise
from statistics import median_high, mode

from featsweep.config.dataset import DatasetConfig
from featsweep.data.naming import Header, folded
from featsweep.data.notation import DATE, NUMERAL, all_match, gaps
from featsweep.words import some
from featsweep_algorithms.core.errors import InputError

TOP_ROWS = 100
#: A row's number, from 1, and its cells without their padding.
Row = tuple[int, list[str]]
_VALUE = re.compile(f"{NUMERAL}|{DATE}")
_PROBED_PER_SIDE = 100


@dataclass
class Layout:
    header: Header
    #: The top rows that hold data.
    body: list[Row]
    notes: list[str] = field(default_factory=list)


def find_layout(rows: list[Row], config: DatasetConfig) -> Layout:
    """`rows` are the top rows that are not blank."""
    if not rows:
        raise InputError("The file holds no data.")
    top = _Top(rows, config)
    at = None if config.header is False else top.header_row(config)
    if at is None:
        start = top.first_row_of_full_length()
        header = Header([""] * mode(top.widths(start)), absent=True)
        layout = Layout(header, rows[start:])
    else:
        start, names, body = at, list(rows[at][1]), rows[at + 1 :]
        if not body:
            raise InputError("The file has a header but no rows of data.")
        notes = []
        if top.holds_units(at + 1):
            (number, below), *body = body
            # A cell merged over two rows of headings leaves its name in either.
            names = [name or _cell(below, column) for column, name in enumerate(names)]
            notes.append(f"Row {number} was skipped as a row of units: {_glance(below)}.")
        layout = Layout(Header(_fitted(names, [cells for _, cells in body])), body, notes)
    if start:
        where = f"row {rows[start][0]}"
        layout.notes.insert(0, f"The text above {where} was skipped: {_glance(rows[0][1])}.")
    return layout


class _Top:
    """The lower half of the top rows shows what data looks like; the rest is held against it."""

    def __init__(self, rows: list[Row], config: DatasetConfig) -> None:
        self.numbers = [number for number, _ in rows]
        self.rows = [cells for _, cells in rows]
        self.gaps = gaps(config)
        lower = self.rows[len(rows) // 2 :]
        self.length = mode(len(row) for row in lower)
        self.filled = median_high(_filled(row) for row in lower)
        self.span = median_high(_span(row) for row in lower)
        self.numeric: list[int] = []
        self.text: list[int] = []
        for column in range(self.length):
            if min(column, self.length - 1 - column) < _PROBED_PER_SIDE:
                values, words = self._count([_cell(row, column) for row in lower])
                if values or words:
                    (self.numeric if values >= words else self.text).append(column)

    def header_row(self, config: DatasetConfig) -> int | None:
        first = next((at for at, row in enumerate(self.rows) if not self._is_title(row)), 0)
        named = self._row_that_names(str(config.target), first)
        if named is not None:
            return named
        return first if config.header or self._holds_names(first) else None

    def holds_units(self, at: int) -> bool:
        """Whether row `at` has words over numbers, and nothing in common with the rows below."""
        values, words = self._count([_cell(self.rows[at], column) for column in self.numeric])
        recurs = any(self._recurs(at, column) for column in self.text)
        return not values and words >= 2 and not recurs and at + 1 < len(self.rows)

    def first_row_of_full_length(self) -> int:
        """Only short lines of text are skipped: with no header to go by, the rest may be data."""
        for at, row in enumerate(self.rows):
            if len(row) >= self.length or not self._is_title(row) or not self._count(row)[1]:
                return at
        return 0

    def widths(self, start: int) -> list[int]:
        """Each row's length, less the columns at the right that are blank throughout."""
        # One long row among many is a fault, and makes no column.
        most = min(nlargest(2, map(_span, self.rows[start:])))
        return [min(len(row), most) for row in self.rows[start:]]

    def _is_title(self, row: list[str]) -> bool:
        return 2 * _filled(row) < self.filled or _span(row) == 1 < self.filled

    def _count(self, cells: list[str]) -> tuple[int, int]:
        known = [cell for cell in cells if cell not in self.gaps]
        values = sum(bool(_VALUE.fullmatch(cell)) for cell in known)
        return values, len(known) - values

    def _below(self, at: int, column: int) -> list[str]:
        cells = (_cell(row, column) for row in self.rows[at + 1 :])
        return [cell for cell in cells if cell not in self.gaps]

    def _recurs(self, at: int, column: int, copies_count: bool = False) -> bool:
        """Files joined end to end repeat their header, so a copy of a row proves little."""
        row = self.rows[at]
        cell = _cell(row, column)
        others = (other for other in self.rows[at + 1 :] if copies_count or other != row)
        return cell not in self.gaps and any(_cell(other, column) == cell for other in others)

    def _row_that_names(self, target: str, first: int) -> int | None:
        if _VALUE.fullmatch(target):
            return None
        wanted, found = folded(target), []
        for at, row in enumerate(self.rows[: first + 8]):
            columns = [column for column, cell in enumerate(row) if folded(cell) == wanted]
            if columns and not self._recurs(at, columns[0]):
                if _span(row) >= self.span:
                    return at
                if _span(row) == self.span - 1:
                    found.append(at)
            values, words = self._count([_cell(row, column) for column in self.numeric])
            if at >= first and (values > words or not self.numeric) and _span(row) >= self.span:
                break
        return found[0] if found else None

    def _holds_names(self, at: int) -> bool:
        row = self.rows[at]
        values, words = self._count([_cell(row, column) for column in self.numeric])
        recurring = sum(self._recurs(at, column, not self.numeric) for column in self.text)
        if not recurring and (words > values or not self.numeric):
            return True
        if not words and (2 * recurring >= len(self.text) > 0 or (values and recurring)):
            return False
        run = self._even_run(at)
        if run >= 5:
            return True
        if run or words or not self.numeric or self._stands_apart(at):
            raise InputError(
                f"Row {self.numbers[at]} ({_glance(row)}) could be column names or data. "
                "Set dataset.header=true or dataset.header=false, or pass over it with "
                "dataset.skip_rows."
            )
        return False

    def _even_run(self, at: int) -> int:
        """How long row `at` runs 0, 1, 2 or 400, 402, 404, where the rows below do not."""
        columns = [column for column in self.numeric if column < _PROBED_PER_SIDE]

        def length(row: list[str]) -> int:
            cells = [_cell(row, column) for column in columns]
            whole = [int(cell) for cell in cells if re.fullmatch("[0-9]+", cell)]
            steps = {after - before for before, after in pairwise(whole)}
            even = len(steps) == 1 and min(steps) > 0 and len(whole) >= len(cells) - 1
            return len(whole) if even and (len(whole) > 2 or cells == ["0", "1"]) else 0

        below = self.rows[at + 1 : at + 3]
        usual = all(map(length, below)) or all(self._recurs(at, one, True) for one in columns)
        return 0 if usual else length(self.rows[at])

    def _stands_apart(self, at: int) -> bool:
        """Whether row `at`, with numbers where numbers belong, is still unlike the rows below."""
        row = self.rows[at]
        if len(self.rows) - at < 5:
            return False
        for column in self.text:
            below = self._below(at, column)
            if _cell(row, column) not in self.gaps and 4 * len(set(below)) <= len(below):
                return True
        cells = [_cell(row, column) for column in self.numeric]
        if len(set(cells)) < len(cells) or len(cells) < 2:
            return False
        unlike = 0
        for column, cell in zip(self.numeric, cells, strict=True):
            below = self._below(at, column)
            fractions = sum(bool(re.search("[.,][0-9]*[1-9]", other)) for other in below)
            whole_over_fractions = all_match("[0-9]+", [cell]) and 4 * fractions > 3 * len(below)
            unlike += whole_over_fractions or _far_from(cell, below)
        return 2 * unlike > len(cells)


def _far_from(cell: str, others: list[str]) -> bool:
    try:
        value, values = float(cell), [float(other) for other in others]
    except ValueError:
        return False
    low, high = min(values, default=value), max(values, default=value)
    return not low - (high - low) <= value <= high + (high - low)


def _fitted(names: list[str], body: list[list[str]]) -> list[str]:
    """`names`, one for each column of `body`."""
    most = median_high(_span(row) for row in body)
    length = mode(len(row) for row in body)
    # NumPy writes its header as a comment.
    if names[0] == "#" and len(names) == length + 1 and names[-1]:
        del names[0]
    names[0] = names[0].removeprefix("# ")
    # R writes no name, not even an empty one, over its row names.
    if len(names) + 1 == length and most == length and len({row[0] for row in body}) == len(body):
        firsts = [row[0] for row in body]
        if firsts[0] == "1" or not any(_VALUE.fullmatch(first) for first in firsts):
            return ["", *names]
    return names[: max(_span(names), most)]


def _cell(row: list[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _span(row: list[str]) -> int:
    return next((end for end in range(len(row), 0, -1) if row[end - 1]), 0)


def _glance(row: list[str]) -> str:
    return some((repr(cell) for cell in row if cell), 3)
