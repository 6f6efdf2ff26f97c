"""Decides what one column holds: numbers, labels, or nothing that a selector should see."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from featsweep.config.dataset import DatasetConfig
from featsweep.data import ids, labels
from featsweep.data.cells import Cells, narrowed
from featsweep.data.lexicon import Lexicon
from featsweep.data.notation import number_text
from featsweep.words import some
from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.kinds import MOST_LEVELS


class Column(NamedTuple):
    """Numbers, or positions in `labels`. NaN is missing."""

    values: np.ndarray
    labels: tuple[str, ...] | None = None


class Unusable(Exception):
    """A column that is left out. The argument says what it is."""


class ColumnReader:
    """Reads columns of `cells` in the given `rows`, and adds to their `notes` what it changes."""

    def __init__(
        self, cells: Cells, config: DatasetConfig, lexicon: Lexicon, rows: np.ndarray | slice
    ) -> None:
        self.cells, self.config, self.lexicon, self.rows = cells, config, lexicon, rows
        self.merged: list[str] = []
        self.unmerged: list[str] = []

    def read(self, column: int, kind: str | None, wanted: bool, is_target: bool = False) -> Column:
        """`kind` is the declared one, if any. A `wanted` column is never `Unusable`."""
        if column not in self.cells.words:
            numbers = self.cells.numbers(column)
            assert numbers is not None
            return (
                _numbers_as_labels(numbers[self.rows])
                if kind == "categorical"
                else Column(numbers[self.rows])
            )
        codes = self.lexicon.codes(column)[self.rows]
        used, counts = np.unique(codes[codes >= 0], return_counts=True)
        if not len(used):
            return Column(np.full(len(codes), np.nan, np.float32))
        if kind != "categorical":
            if len(used) <= 6 and not is_target:
                truths = [text.casefold() for text in self._texts(used)]
                if set(truths) <= {"true", "false"}:
                    return Column(_looked_up(codes, used, np.equal(truths, "true")))
            if 2 * counts[self.lexicon.is_date[used]].sum() > counts.sum():
                if not wanted:
                    raise Unusable("dates")
                return Column(_looked_up(codes, used, self._days(column, codes, used)))
            name = self.cells.header.given[column]
            if not wanted and ids.is_named_id(name, len(used), int(counts.sum())):
                raise Unusable("an id")
            if kind == "numeric" or self._holds_numbers(used, counts):
                self._require_numbers(column, codes, used, counts)
                return Column(_looked_up(codes, used, self.lexicon.numbers[used]))
            if not wanted and ids.is_free_text(len(used), int(counts.sum())):
                raise Unusable("an id or free text")
        elif not wanted and len(used) == len(codes) > MOST_LEVELS:
            raise Unusable("an id or free text")
        return self._labels(column, codes, used, counts, is_target)

    def place(self, row: int, column: int) -> str:
        """Where a cell stands in the user's file, for a message. `row` counts within `rows`."""
        number = self.cells.rows[np.arange(len(self.cells.rows))[self.rows][row]]
        return f"Row {number}, column {self.cells.header.names[column]!r}"

    def refuse_infinity(self, values: np.ndarray, columns: Sequence[int] | np.ndarray) -> None:
        if values.dtype.kind == "f" and (infinite := np.isinf(values)).any():
            row, at = divmod(int(infinite.argmax()), values.shape[1])
            raise InputError(
                f"{self.place(row, columns[at])}: the value is infinite. Correct it, or set "
                f"dataset.missing={values[row, at]} to treat it as missing."
            )

    def repeats_header(self, row: int) -> bool:
        names, words = self.cells.header.given, self.cells.words
        if len(words) < len(names):
            return False
        codes = np.array([self.lexicon.codes(column)[self.rows][row] for column in sorted(words)])
        return bool((codes >= 0).all()) and self._texts(codes) == names

    def notes(self) -> list[str]:
        notes = []
        if self.merged:
            notes.append(
                f"Read as one label: {some(self.merged, 3)}. "
                "dataset.similar_labels=keep keeps them apart."
            )
        if self.unmerged:
            notes.append(
                f"Kept as different labels: {some(self.unmerged, 3)}. "
                "dataset.similar_labels=merge joins them."
            )
        return notes

    def _texts(self, used: np.ndarray) -> list[str]:
        return self.lexicon.texts.take(used).to_pylist()

    def _first(self, column: int, codes: np.ndarray, among: np.ndarray) -> tuple[str, int]:
        """Where the first of the texts `among` stands, and which it is."""
        row = int(np.isin(codes, among).argmax())
        return self.place(row, column), codes[row]

    def _holds_numbers(self, used: np.ndarray, counts: np.ndarray) -> bool:
        """Whether the column is meant as numbers, however many of its cells are spoilt."""
        # A few values such as 1st, 2nd and 3rd are labels. Many such as 12 kg are amounts.
        amounts = self.lexicon.is_amount[used]
        numerals = amounts if amounts.sum() > MOST_LEVELS else self.lexicon.is_numeral[used]
        n_numerals, n_words = int(numerals.sum()), int((~numerals).sum())
        share = counts[numerals].sum() / counts.sum()
        numbers = self.lexicon.numbers[used]
        # Ticket and part numbers: whole numbers among many different codes.
        if n_words > MOST_LEVELS and share < 0.8 and not (np.floor(numbers) < numbers).any():
            return False
        return bool(share > 0.5 or n_numerals > max(2, n_words))

    def _require_numbers(
        self, column: int, codes: np.ndarray, used: np.ndarray, counts: np.ndarray
    ) -> None:
        numbers, marks = self.lexicon.numbers[used], self.lexicon.marks[used]
        if (stray := np.isnan(numbers)).any():
            place, code = self._first(column, codes, used[stray])
            text = self.lexicon.texts[code].as_py()
            others = int(counts[stray].sum()) - 1
            more = f" (nor are {others:,} more in this column)" if others else ""
            fix = self._fix(code, text)
            raise InputError(
                f"{place}: {text[:60]!r} is not a number{more}. {fix} "
                "If the column holds labels, list it in dataset.categorical."
            )
        # Zero is zero in any currency.
        if len(set(marks[numbers != 0])) > 1:
            usual = np.bincount(marks + 1, counts).argmax() - 1
            place, code = self._first(column, codes, used[(marks != usual) & (numbers != 0)])
            raise InputError(
                f"{place}: {self.lexicon.texts[code].as_py()!r} is not in the same currency or "
                "percent form as the rest of the column. Write them all alike."
            )

    def _fix(self, code: int, text: str) -> str:
        """What to do about a text that is not a number."""
        if re.fullmatch(r"[-+]?[0-9 ]*[.,][0-9., ]+", text):
            if self.lexicon.decimal:
                return f"The decimal mark here is {self.lexicon.decimal!r} (dataset.decimal)."
            return "Say which is the decimal mark: dataset.decimal=comma or dataset.decimal=point."
        if self.lexicon.is_amount[code]:
            return "Write it as a plain number, with no unit and any minus sign in front."
        return "Correct it, or list it in dataset.missing if it means no value."

    def _days(self, column: int, codes: np.ndarray, used: np.ndarray) -> np.ndarray:
        texts = pd.Series(self._texts(used))
        times = pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True)
        if times.isna().any():
            place, code = self._first(column, codes, used[times.isna()])
            raise InputError(
                f"{place}: {self.lexicon.texts[code].as_py()!r} is not a date like 2024-01-31, the "
                "only order that leaves no doubt. Rewrite the dates, or list the column in "
                "dataset.categorical."
            )
        return ((times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)).to_numpy()

    def _labels(
        self, column: int, codes: np.ndarray, used: np.ndarray, counts: np.ndarray, is_target: bool
    ) -> Column:
        texts, numbers = self._texts(used), self.lexicon.numbers[used]
        if not np.isnan(numbers).any():
            texts = [text.removesuffix(".0") for text in texts]
            distinct = [text for _, text in sorted(set(zip(numbers.tolist(), texts, strict=True)))]
        else:
            if {text.casefold() for text in texts} <= {"true", "false"}:
                texts = [text.capitalize() for text in texts]
            elif self.config.similar_labels != "keep" and not self.cells.marks_gaps:
                self._merge(texts, counts.tolist(), column, codes, used, is_target)
            distinct = sorted(set(texts))
        position = {text: at for at, text in enumerate(distinct)}
        return Column(
            _looked_up(codes, used, np.array([position[text] for text in texts])), tuple(distinct)
        )

    def _merge(
        self,
        texts: list[str],
        counts: list[int],
        column: int,
        codes: np.ndarray,
        used: np.ndarray,
        is_target: bool,
    ) -> None:
        for found in labels.similar(texts, counts):
            spellings = [texts[at] for at in found]
            report = f"{' and '.join(map(repr, spellings))} in {self.cells.header.names[column]}"
            if self.config.similar_labels == "merge" or labels.plainly_one(spellings):
                self.merged.append(report)
                for at in found:
                    texts[at] = spellings[0]
            elif is_target:
                place, _ = self._first(column, codes, used[found[1:2]])
                raise InputError(
                    f"{place}: {spellings[1]!r} differs from the class {spellings[0]!r} only in "
                    "letter case. Set dataset.similar_labels=merge if they are one class, or "
                    "dataset.similar_labels=keep if they are two."
                )
            else:
                self.unmerged.append(report)


def _looked_up(codes: np.ndarray, used: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each of `codes`, the one of `values` that stands where it does in `used`."""
    return narrowed(np.where(codes < 0, np.nan, values[np.searchsorted(used, codes)]))


def _numbers_as_labels(numbers: np.ndarray) -> Column:
    codes, values = pd.factorize(numbers, sort=True)
    return Column(narrowed(np.where(codes < 0, np.nan, codes)), tuple(map(number_text, values)))
