"""Reads a sheet of an Excel or OpenDocument workbook."""

from pathlib import Path
from typing import Any

import pandas as pd
from python_calamine import CalamineWorkbook, SheetTypeEnum

from featsweep.config.dataset import DatasetConfig
from featsweep.data.cells import Cells
from featsweep.data.frames import from_frame
from featsweep.data.layout import TOP_ROWS, find_layout
from featsweep.data.naming import PADDING, folded
from featsweep.data.notation import number_text
from featsweep.words import some
from featsweep_algorithms.core.errors import InputError, suggest

#: The rows of a sheet that are not blank, by their number.
Sheet = dict[int, list[Any]]


def read_excel(path: Path, config: DatasetConfig) -> Cells:
    with path.open("rb") as stream, CalamineWorkbook.from_filelike(stream) as book:
        names = [
            sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        if config.sheet is not None:
            names = [_named(str(config.sheet), names)]
        sheets = {name: rows for name in names if (rows := _rows(book, name, config.skip_rows))}
    name = _holding_the_table(sheets, config)
    sheet = sheets[name]
    top = [(number, [_text(cell) for cell in sheet[number]]) for number in list(sheet)[:TOP_ROWS]]
    layout = find_layout(top, config)
    numbers = [number for number in sheet if number >= layout.body[0][0]]
    width = len(layout.header.names)
    if beside := [number for number in numbers if any(map(_text, sheet[number][width:]))]:
        layout.notes.append(
            f"Cells to the right of the table were ignored, in rows {some(beside)}."
        )
        numbers = [number for number in numbers if any(map(_text, sheet[number][:width]))]
    body = [[None if cell == "" else cell for cell in sheet[number][:width]] for number in numbers]
    cells = from_frame(pd.DataFrame(body, numbers), config, layout.header)
    cells.notes += layout.notes
    if len(sheets) > 1:
        cells.notes.append(f"Read sheet {name!r}; dataset.sheet chooses another.")
    return cells


def _named(wanted: str, names: list[str]) -> str:
    for name in names:
        if folded(name) == folded(wanted):
            return name
    if wanted.isdecimal() and int(wanted) < len(names):
        return names[int(wanted)]
    raise InputError(f"dataset.sheet: no sheet {wanted!r}. {suggest(wanted, names)}")


def _rows(book: CalamineWorkbook, name: str, skipped: int) -> Sheet:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    first = 1 + (sheet.start or (0, 0))[0]
    rows = enumerate(sheet.to_python(skip_empty_area=True), first)
    return {number: row for number, row in rows if number > skipped and any(map(_text, row))}


def _holding_the_table(sheets: dict[str, Sheet], config: DatasetConfig) -> str:
    """Sheets of notes are passed over. Between two tables, only the user can choose."""
    if not sheets:
        raise InputError("The file holds no data.")
    target = folded(str(config.target))

    def is_table(sheet: Sheet) -> bool:
        return len(sheet) > 2 and len(next(iter(sheet.values()))) > 1

    def has_target(sheet: Sheet) -> bool:
        top = list(sheet.values())[:10]
        return any(folded(_text(cell)) == target for row in top for cell in row)

    names = list(sheets)
    for test in (is_table, has_target):
        names = [name for name in names if test(sheets[name])] or names
    if len(names) > 1:
        raise InputError(f"Several sheets hold tables ({some(names)}). Set dataset.sheet to one.")
    return names[0]


def _text(cell: Any) -> str:
    return number_text(cell) if isinstance(cell, float) else str(cell).strip(PADDING)
