"""What each distinct text of a table could mean, worked out once for all its columns."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featsweep.config.dataset import DatasetConfig, as_list
from featsweep.data import notation
from featsweep.data.cells import Cells
from featsweep.data.naming import PADDING, tidy


class Lexicon:
    """`codes(column)` gives positions in `texts` and in the arrays beside it, or -1 for a gap."""

    def __init__(self, cells: Cells, config: DatasetConfig) -> None:
        vocabulary = pc.utf8_trim(_normalised(cells.vocabulary, "NFC"), PADDING)
        self.decimal = config.decimal_mark or cells.decimal
        if self.decimal is None and notation.decimal_of(vocabulary) == ".":
            self.decimal = "."
        self._words = dict(cells.words)
        encoded = self._with_numbers(cells, vocabulary).dictionary_encode()
        self.texts = encoded.dictionary
        gaps = notation.gaps(config)
        if cells.marks_gaps:
            gaps = {"", *(tidy(str(word)) for word in as_list(config.missing))}
        is_gap = pc.is_in(self.texts, pa.array(gaps, self.texts.type)).to_numpy(
            zero_copy_only=False
        )

        self.numbers = np.full(len(self.texts), np.nan)
        #: Whether a text is a number, or is one but for its notation or a unit.
        self.is_numeral = np.zeros(len(self.texts), bool)
        self.is_amount = np.zeros(len(self.texts), bool)
        self.is_date = np.zeros(len(self.texts), bool)
        #: The currency or percent sign of a number, as a position in `MARKS`, or -1.
        self.marks = np.full(len(self.texts), -1, np.int8)
        self._read_numbers()
        is_gap |= np.isin(self.numbers, sentinels(config))
        indices = encoded.indices.to_numpy()
        self._codes = np.append(np.where(is_gap[indices], -1, indices), -1)

    def codes(self, column: int) -> np.ndarray:
        return self._codes[self._words[column]]

    def _with_numbers(self, cells: Cells, vocabulary: pa.Array) -> pa.Array:
        """Spells out the numbers in columns that also have text, so each column is of one sort."""
        vocabularies, count = [vocabulary], len(vocabulary)
        for column, codes in cells.words.items():
            numbers = cells.numbers(column)
            if numbers is not None:
                known = ~np.isnan(numbers)
                values, at = np.unique(numbers[known].astype(float), return_inverse=True)
                self._words[column] = codes.astype(int)
                self._words[column][known] = count + at
                texts = pa.array(values).cast(vocabulary.type)
                vocabularies.append(pc.replace_substring(texts, ".", self.decimal or "."))
                count += len(values)
        return pa.concat_arrays(vocabularies)

    def _read_numbers(self) -> None:
        short = np.flatnonzero(pc.binary_length(self.texts).to_numpy() <= 100)
        texts = pc.replace_substring(_normalised(self.texts.take(short), "NFKC"), "−", "-")
        self.is_date[short] = notation.matches(texts, notation.DATE)
        found = notation.matches(texts, notation.AMOUNT) & ~self.is_date[short]
        at, texts = short[found], texts.filter(found)
        self.is_amount[at] = True
        self.is_numeral[at] = notation.matches(texts, notation.NUMERAL)
        found = notation.matches(texts, notation.written(self.decimal))
        at, texts = at[found], texts.filter(found)
        self.numbers[at] = notation.to_numbers(texts, self.decimal)
        for position, mark in enumerate(notation.MARKS):
            self.marks[at[pc.match_substring(texts, mark).to_numpy(zero_copy_only=False)]] = (
                position
            )


def sentinels(config: DatasetConfig) -> list[float]:
    """The numbers among `dataset.missing`, such as -999."""
    words = [str(word) for word in as_list(config.missing)]
    return [float(word) for word in words if notation.all_match(notation.plain("."), [word])]


def _normalised(texts: pa.Array, form: str) -> pa.Array:
    foreign = pc.invert(pc.string_is_ascii(texts))
    normal = [unicodedata.normalize(form, text) for text in texts.filter(foreign).to_pylist()]  # type: ignore[arg-type]
    return pc.replace_with_mask(texts, foreign, pa.array(normal, texts.type)) if normal else texts
