"""Columns that say which row this is, and not what it is like.

They win entropy rankings, and leak the class wherever the rows are sorted by it. Being different
in every row is not enough to be one: so is any fine measurement.
"""

import re

import numpy as np

from featsweep.data.cells import Cells
from featsweep_algorithms.core.kinds import MOST_LEVELS

#: Beyond this, a label is seen too seldom to learn from, and one-hot encoding fills the memory.
MOST_LABELS = 1000
_LONGEST_REAL_RUN = 200
_THINGS = "row|record|sample|serial|case|patient|subject|customer|participant|user|order|account"
_ID = re.compile(
    r"(?i:^(id|uid|uuid|guid|[fi]id)($|[\W_]\D)|[\W_](id|uuid)$)|[a-z](Id|ID)$|^(id|ID)[A-Z][a-z]"
    r"|(编号|編號|序号|序號|学号|번호|아이디|番号|[^\x00-\x7f]ID)$"
    rf"|^(?i:({_THINGS}|passenger|student)[\W_]*(id|no|nr|num|number|code|code number)\.?)$"
)
# These names are also those of real measurements, so only values that never repeat confirm them.
_INDEX = re.compile(rf"(?i:index|idx|no\.?|nr\.?|#|№|key|{_THINGS}|level_0|순번|연번)")
_UNNAMED = re.compile(r"(?i:unnamed: ?\d+(\.\d+)?|__index_level_0__|\.\.\.1)")
_DATE = re.compile(r"(?i:(^|[\W_])(date|timestamp|datetime)($|[\W_]))|[a-z]Date$|日期|날짜|日付")
_SUSPECT = re.compile(f"{_ID.pattern}|^({_INDEX.pattern}|{_UNNAMED.pattern})$|{_DATE.pattern}")


def is_named_id(name: str, n_distinct: int, n_cells: int) -> bool:
    """An id may repeat, as a patient's does over visits. With few values it is a category."""
    if n_distinct == n_cells > 2:
        return bool(_ID.search(name))
    return n_distinct > max(MOST_LEVELS, n_cells / 50) and bool(_ID.search(name))


def is_free_text(n_distinct: int, n_cells: int) -> bool:
    return (
        n_distinct == n_cells >= 5
        or n_distinct > max(MOST_LEVELS, n_cells / 2)
        or n_distinct > MOST_LABELS
    )


def suspects(cells: Cells) -> set[int]:
    """The columns worth a call of `judge`, found without a pass over the data."""
    names = cells.header.given
    found = {0} | {column for column, name in enumerate(names) if name and _SUSPECT.search(name)}
    for columns, values in cells.parts:
        top = np.nan_to_num(values[:4].astype(float), posinf=0, neginf=0)
        found.update(columns[(np.diff(top, axis=0) == 1).all(axis=0)].tolist())
    return found


def judge(cells: Cells, column: int, numbers: np.ndarray) -> str | None:
    """What a column of numbers is, if it is not a feature."""
    name = cells.header.given[column]
    known = numbers[~np.isnan(numbers)].astype(float)
    if len(known) < 3 or np.isinf(known).any():
        return None
    if _DATE.search(name) and known.min() > 10_000:
        return "dates"
    if (np.floor(known) != known).any():
        return None
    levels = np.unique(known)
    unique = len(levels) == len(known)
    if is_named_id(name, len(levels), len(known)) or (unique and _INDEX.fullmatch(name)):
        return "an id"
    is_blank_corner = column == 0 and not name and not cells.header.absent and cells.target is None
    if is_blank_corner or (_UNNAMED.fullmatch(name) and (unique or column == 0)):
        return "an unnamed index"
    if (
        unique
        and levels[-1] - levels[0] == len(known) - 1
        and (len(known) > MOST_LEVELS or not name)
    ):
        in_order = (np.diff(known) > 0).all()
        # A short run that starts elsewhere may be years, ages or doses.
        if (in_order or column == 0) and (levels[0] in (0, 1) or len(known) > _LONGEST_REAL_RUN):
            return "a row number"
    # With no names to go by: long whole numbers that come first and hardly ever repeat.
    long = np.median(known) >= 100_000 and len(levels) >= 0.9 * len(known)
    return "an id" if column == 0 and cells.header.absent and long else None
