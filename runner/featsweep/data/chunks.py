"""Turns a run of whole lines of a delimited file into numbers and words.

Arrow converts a regular chunk at full speed. It says nothing of where a chunk goes wrong, and has
no option for padding, so any other chunk is split by the `csv` module and converted cell by cell.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import mode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from featsweep.config.dataset import DatasetConfig
from featsweep.data.cells import narrowed
from featsweep.data.layout import Layout
from featsweep.data.naming import PADDING
from featsweep.data.notation import gaps, matches, plain
from featsweep.words import counted
from featsweep_algorithms.core.indexing import as_index
from featsweep_algorithms.core.kinds import MOST_LEVELS

# Arrow spends time and memory on each column of each chunk.
_MOST_COLUMNS = 200


class Chunk(NamedTuple):
    n_lines: int
    #: For each row, the line of the chunk on which it starts.
    lines: np.ndarray
    #: The numbers of each of the reader's `groups` of columns.
    blocks: list[np.ndarray]
    #: The columns with text, and for each a row of positions in `vocabulary`.
    worded: np.ndarray
    words: np.ndarray
    vocabulary: pa.Array


class BadRow(Exception):
    def __init__(self, line: int, fault: str) -> None:
        self.line, self.fault = line, fault


def records(
    lines: Iterable[str], separator: str, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line, from 0, and its cells. A space as separator is any run of blanks."""
    csv.field_size_limit(2**31 - 1)
    if separator == " ":
        lines = (line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 0
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num
    except csv.Error:
        raise BadRow(line, 'has a quote (") that is not closed at the end of its cell.') from None


class ChunkReader:
    def __init__(
        self, layout: Layout, separator: str, decimal: str | None, config: DatasetConfig
    ) -> None:
        self.separator, self.decimal = separator, decimal
        self.width = len(layout.header.names)
        self.gaps = gaps(config)
        body = [cells for _, cells in layout.body if len(cells) >= self.width]
        levels = [set(column) for column in zip(*body, strict=False)][: self.width]
        levels = levels or [set() for _ in range(self.width)]
        is_plain = re.compile(plain(decimal)).fullmatch
        words = {cell for cell in set().union(*levels) - self.gaps if not is_plain(cell)}
        text = layout.header.labelled(config)
        text |= {column for column, cells in enumerate(levels) if not words.isdisjoint(cells)}
        self.text = np.array(sorted(text), int)
        self.groups = _groups(levels, text, layout.header.present(config.target))
        # A trailing separator makes one more column, which must stay empty.
        self.length = max(self.width, mode(len(cells) for _, cells in layout.body))

    def read(self, text: str) -> Chunk:
        with suppress(pa.ArrowInvalid):
            if self._is_unpadded(text):
                convert = self._as_one_column if self.length > _MOST_COLUMNS else self._by_column
                if chunk := convert(text):
                    return chunk
        return self._irregular(text)

    def _is_unpadded(self, text: str) -> bool:
        if self.separator == " ":
            return not any(blanks in text for blanks in ("  ", "\t", "\n ")) and text[0] != " "
        if '"' not in text or ' "' not in text:
            return True
        return not re.search(f'(?:^|[\n{re.escape(self.separator)}]) +"', text)

    def _arrow_table(self, data: bytes, kinds: list[pa.DataType]) -> pa.RecordBatch:
        names = [str(column) for column in range(len(kinds))]
        table = arrow_csv.read_csv(
            pa.py_buffer(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=2**31 - 1),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                quote_char='"' if b'"' in data else False,
                ignore_empty_lines=False,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict(zip(names, kinds, strict=True)),
                null_values=[pad + gap for gap in self.gaps for pad in ("", " ")],
                strings_can_be_null=True,
                decimal_point=self.decimal or ".",
            ),
        )
        return table.combine_chunks().to_batches()[0]

    def _by_column(self, text: str) -> Chunk | None:
        kinds = [pa.float64()] * self.width + [pa.null()] * (self.length - self.width)
        for column in self.text:
            kinds[column] = pa.large_string()
        batch = self._arrow_table(text.encode(), kinds)
        n_rows = batch.num_rows
        if '"' in text and n_rows != text.count("\n"):
            return None
        blocks = [
            batch.select(columns.tolist()).to_tensor(null_to_nan=True).to_numpy()
            for columns in self.groups
        ]
        texts = [pa.array([], pa.large_string()), *batch.select(self.text.tolist()).columns]
        return _chunk(n_rows, np.arange(n_rows), blocks, self.text, pa.concat_arrays(texts))

    def _as_one_column(self, text: str) -> Chunk | None:
        """With a line for each cell, a wide table costs Arrow no more than a narrow one."""
        data, separator = text.encode(), self.separator.encode()
        lines = data.split(b"\n")[:-1]
        if any(line.count(separator) != self.length - 1 for line in lines):
            return None
        shape = (len(lines), self.length)
        kind = pa.large_string() if len(self.text) else pa.float64()
        cells = self._arrow_table(data.replace(separator, b"\n"), [kind]).column(0)
        if len(cells) != shape[0] * shape[1]:
            return None
        words = pa.array([], pa.large_string())
        if len(self.text):
            words = cells.take((self.text[:, None] + self.length * np.arange(len(lines))).ravel())
            is_text = np.zeros(shape, bool)
            is_text[:, self.text] = True
            cells = pc.if_else(is_text.ravel(), None, cells)
            if " " in text:
                cells = pc.ascii_trim_whitespace(cells)
            if self.decimal == ",":
                cells = pc.replace_substring(pc.replace_substring(cells, ".", "!"), ",", ".")
        numbers = cells.cast(pa.float64()).to_numpy(zero_copy_only=False).reshape(shape)
        if not np.isnan(numbers[:, self.width :]).all():
            return None
        blocks = [numbers[:, as_index(columns)] for columns in self.groups]
        return _chunk(len(lines), np.arange(len(lines)), blocks, self.text, words)

    def _irregular(self, text: str) -> Chunk:
        lines, cells = self._split(text)
        cells = pc.utf8_trim(pa.array(cells, pa.large_string()), PADDING)
        shape = (len(lines), self.width)
        is_number = matches(cells, plain(self.decimal)).reshape(shape)
        is_gap = pc.is_in(cells, pa.array(self.gaps, cells.type))
        is_gap = is_gap.to_numpy(zero_copy_only=False).reshape(shape)
        is_number &= ~is_gap
        is_number[:, self.text] = False
        numbers = np.full(shape, np.nan)
        numerals = pc.replace_substring(cells.filter(is_number.ravel()), ",", ".")
        numbers[is_number] = numerals.cast(pa.float64())
        is_word = ~is_number & ~is_gap
        worded = np.union1d(self.text, np.flatnonzero(is_word.any(axis=0)))
        positions = worded[:, None] + self.width * np.arange(len(lines))
        words = cells.take(pa.array(positions.ravel(), mask=~is_word.T[worded].ravel()))
        blocks = [numbers[:, columns] for columns in self.groups]
        return _chunk(text.count("\n"), np.array(lines, int), blocks, worded, words)

    def _split(self, text: str) -> tuple[list[int], list[str]]:
        """Each row's line, and all the cells, row after row."""
        lines, cells = [], []
        try:
            rows = list(records(io.StringIO(text), self.separator, strict=True))
        except BadRow:
            # A space after a closing quote does no harm. A quote that swallows rows does.
            rows = list(records(io.StringIO(text), self.separator))
            if len(rows) < text.count("\n"):
                raise
        for line, row in rows:
            if not any(cell.strip(PADDING) for cell in row):
                continue
            if len(row) < self.width or any(cell.strip(PADDING) for cell in row[self.width :]):
                fix = (
                    "Complete or remove it."
                    if len(row) < self.width
                    else (f"Put quotes around any cell that holds {self.separator!r}.")
                )
                raise BadRow(
                    line,
                    f"has {counted(len(row), 'cell')}, starting with {row[0][:40]!r}, "
                    f"but the table has {self.width} columns. {fix}",
                )
            lines.append(line)
            cells += row[: self.width]
        return lines, cells


def _groups(levels: list[set[str]], text: set[int], target: set[int]) -> list[np.ndarray]:
    """The columns of numbers, in groups that each become a matrix.

    With the target apart, the features often need no further copy. Where nearly all have few
    values, the others stand apart too, so that one id or covariate does not widen every SNP.
    """
    features = [
        column for column in range(len(levels)) if column not in text and column not in target
    ]
    few = {column for column in features if len(levels[column]) <= MOST_LEVELS}
    groups = [features]
    if len(few) > 0.8 * len(features):
        groups = [sorted(few), [column for column in features if column not in few]]
    return [np.array(group) for group in (*groups, sorted(target - text)) if group]


def _chunk(
    n_lines: int, lines: np.ndarray, blocks: list[np.ndarray], worded: np.ndarray, cells: pa.Array
) -> Chunk:
    """`cells` are those of the `worded` columns, column after column. Blank rows are left out."""
    encoded = cells.dictionary_encode()
    vocabulary = encoded.dictionary
    words = encoded.indices.fill_null(-1).to_numpy().reshape(len(worded), len(lines))
    words = words.astype(np.min_scalar_type(-len(vocabulary) - 1))
    blank = np.arange(len(lines))
    for block in blocks:
        blank = blank[np.isnan(block[blank, 0])]
        blank = blank[np.isnan(block[blank]).all(axis=1)]
    if len(blank):
        empty = np.append(pc.equal(pc.utf8_trim(vocabulary, PADDING), ""), True).astype(bool)
        blank = blank[empty[words[:, blank]].all(axis=0)]
    if len(blank):
        lines, words = np.delete(lines, blank), np.delete(words, blank, axis=1)
        blocks = [np.delete(block, blank, axis=0) for block in blocks]
    return Chunk(n_lines, lines, [narrowed(block) for block in blocks], worded, words, vocabulary)
