"""Reads CSV and its kin: finds the separator and the layout, then gathers the file's chunks."""

import re
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import TextIO

import numpy as np
import pyarrow as pa

from featsweep.config.dataset import DatasetConfig
from featsweep.data.cells import Cells, Part, require_memory
from featsweep.data.chunks import BadRow, Chunk, ChunkReader, records
from featsweep.data.layout import TOP_ROWS, Layout, Row, find_layout
from featsweep.data.naming import PADDING
from featsweep.data.notation import decimal_of
from featsweep.data.streams import open_text, wrong_encoding
from featsweep_algorithms.core.errors import InputError

_TOP_CHARACTERS = 1 << 18
_FEWEST_TOP_LINES = 16
# The threads share this between them, so that more cores take no more memory.
_CHARACTERS_AT_ONCE = 1 << 22
_MOST_THREADS = 8
_COMMENT = re.compile(r"#[#\s]")
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read_delimited(path: Path, config: DatasetConfig) -> Cells:
    with open_text(path, config.encoding) as text:
        comments, top = _top_lines(islice(text, config.skip_rows, None))
    # UTF-16 without a mark is valid UTF-8, but half of it is NUL.
    if top and 4 * top[0].count("\0") > len(top[0]):
        raise wrong_encoding(config.encoding)
    separator = _separator(top, config)
    layout = find_layout(_rows(top, separator, config.skip_rows + comments), config)
    reader = ChunkReader(layout, separator, _decimal(layout, separator, config), config)
    skipped = layout.body[0][0] - 1
    # Too many does no harm, since memory that is never written is never used.
    rows_expected = int(1.2 * path.stat().st_size / fmean(map(len, top[len(top) // 2 :])))
    with open_text(path, config.encoding) as text:
        deque(islice(text, skipped), maxlen=0)
        return _gather(_chunks(text, reader), reader, layout, skipped + 1, rows_expected)


def _top_lines(lines: Iterator[str]) -> tuple[int, list[str]]:
    """How many opening comments were passed over, and the lines after them.

    The last comment is kept, since it may be the header.
    """
    top: list[str] = []
    comments = filled = size = 0
    for line in lines:
        if len(top) == 1 and _COMMENT.match(top[0]) and _COMMENT.match(line):
            comments, top, filled, size = comments + 1, [], 0, 0
        top.append(line)
        filled += bool(line.strip(PADDING + ",;"))
        size += len(line)
        if filled >= TOP_ROWS or (size > _TOP_CHARACTERS and filled >= _FEWEST_TOP_LINES):
            break
    return comments, top


def _rows(lines: list[str], separator: str, skipped: int) -> list[Row]:
    rows = [
        (skipped + 1 + line, [cell.strip(PADDING) for cell in cells])
        for line, cells in records(lines, separator)
    ]
    return [row for row in rows if any(row[1])]


def _separator(top: list[str], config: DatasetConfig) -> str:
    if config.separator is not None:
        separator = _NAMED_SEPARATORS.get(config.separator, config.separator)
        if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
            raise InputError(
                f"dataset.separator must be one character, tab or space, not {separator!r}."
            )
        return separator

    def evenness(separator: str) -> float:
        """The share of rows that `separator` cuts into the commonest number of cells."""
        if not any(separator in line for line in top):
            return 0
        lengths = Counter(len(cells) for _, cells in records(top, separator) if any(cells))
        cut = [count for length, count in lengths.items() if length > 1]
        return max(cut, default=0) / max(1, lengths.total())

    # The first wins a tie, since a comma may also be a decimal mark. Spaces are in all prose.
    shares = {separator: evenness(separator) for separator in "\t;|,"}
    best = max(shares, key=shares.__getitem__)
    if (
        shares[best] < 1
        and (best == "\t" or shares[best] <= 0.5)
        and evenness(" ") > max(0.5, shares[best])
    ):
        return " "
    return best if shares[best] else ","


def _decimal(layout: Layout, separator: str, config: DatasetConfig) -> str | None:
    if config.decimal:
        return config.decimal_mark
    cells = {cell for _, row in layout.body for cell in row}
    found = decimal_of(pa.array(cells, pa.string()))
    # Between commas, "1,2" is as likely a list of answers as a number.
    return None if found == separator else found


def _chunks(text: TextIO, reader: ChunkReader) -> Iterator[Chunk]:
    """The file's chunks in order. They are parsed side by side, a few at a time."""
    threads = min(pa.cpu_count(), _MOST_THREADS)
    waiting: deque[Future[Chunk]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        while chunk := _whole_rows(text, _CHARACTERS_AT_ONCE // threads):
            waiting.append(pool.submit(reader.read, chunk))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _whole_rows(text: TextIO, size: int) -> str:
    """About `size` characters, up to a line end that is not inside quotes."""
    pieces = [text.read(size), text.readline()]
    quotes = sum(piece.count('"') for piece in pieces if '"' in piece)
    while quotes % 2 and (line := text.readline()):
        pieces.append(line)
        quotes += line.count('"')
    chunk = "".join(pieces)
    return chunk + "\n" if chunk and chunk[-1] != "\n" else chunk


class _Stack:
    """A matrix that grows by rows, in the narrowest type that holds them."""

    def __init__(self, n_columns: int, rows_expected: int) -> None:
        self.rows_expected = rows_expected
        self.room = np.empty((0, n_columns), np.uint8)
        self.n_rows = 0

    def add(self, block: np.ndarray) -> None:
        end = self.n_rows + len(block)
        kind = np.result_type(self.room, block) if self.n_rows else block.dtype
        require_memory(end, block.shape[1], kind.itemsize)
        if end > len(self.room) or kind != self.room.dtype:
            most_at_once = (1 << 30) // block.shape[1] // kind.itemsize
            rows = max(2 * end, min(self.rows_expected, most_at_once))
            grown = np.empty((rows, block.shape[1]), kind)
            grown[: self.n_rows] = self.room[: self.n_rows]
            self.room = grown
        self.room[self.n_rows : end] = block
        self.n_rows = end


def _gather(
    chunks: Iterator[Chunk], reader: ChunkReader, layout: Layout, line: int, rows_expected: int
) -> Cells:
    stacks = [_Stack(len(columns), rows_expected) for columns in reader.groups]
    lines, vocabularies, placed = [], [], []
    n_rows = n_words = 0
    try:
        for chunk in chunks:
            for stack, block in zip(stacks, chunk.blocks, strict=True):
                stack.add(block)
            lines.append(line + chunk.lines)
            vocabularies.append(chunk.vocabulary)
            placed.append((n_rows, n_words, chunk.worded, chunk.words))
            line += chunk.n_lines
            n_rows += len(chunk.lines)
            n_words += len(chunk.vocabulary)
    except BadRow as bad:
        raise InputError(f"Row {line + bad.line} {bad.fault}") from None
    worded = np.unique(np.concatenate([columns for _, _, columns, _ in placed]))
    codes = np.full((len(worded), n_rows), -1, np.min_scalar_type(-n_words - 1))
    for row, offset, columns, words in placed:
        at = np.searchsorted(worded, columns)
        codes[at, row : row + words.shape[1]] = np.where(words < 0, -1, words.astype(int) + offset)
    parts = [
        Part(columns, stack.room[:n_rows])
        for columns, stack in zip(reader.groups, stacks, strict=True)
    ]
    pa.default_memory_pool().release_unused()
    return Cells(
        layout.header,
        np.concatenate(lines),
        parts,
        dict(zip(worded.tolist(), codes, strict=True)),
        pa.concat_arrays(vocabularies),
        decimal=reader.decimal,
        notes=layout.notes,
    )
