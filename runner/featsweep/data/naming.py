"""Column names, and finding the columns that settings speak of."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from featsweep.config.dataset import DatasetConfig, Name, Names, as_list
from featsweep.words import some
from featsweep_algorithms.core.errors import InputError, suggest

#: What may surround a cell's text without being part of it.
PADDING = " \t\r\n\0\xa0\u2009\u200b\u202f\u3000\ufeff"


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip(PADDING)


def folded(text: str) -> str:
    """`text` without its letter case, spacing and letter widths."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().split())


class Header:
    """Unique names for columns. A column without a name is x0, x1, ... by its position.

    `absent` says that the table is a file of rows in which no row of names was found.
    """

    def __init__(self, given: Sequence[str], absent: bool = False) -> None:
        self.absent = absent
        self.given = [tidy(name) for name in given]
        self.names = [name or f"x{position}" for position, name in enumerate(self.given)]
        taken = Counter(self.names)
        self.repeated = [name for name, count in taken.items() if count > 1]
        seen = dict.fromkeys(self.repeated, 0)
        for position, name in enumerate(self.names if seen else ()):
            if name in seen:
                seen[name] += 1
                while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
                    seen[name] += 1
                if seen[name] > 1:
                    self.names[position] = f"{name} ({seen[name]})"

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _folded(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(folded(name), []).append(position)
        return positions

    def named(self, name: str) -> list[int]:
        """The column with just this name, or else those with it in another case or spacing."""
        if name in self._positions:
            return [self._positions[name]]
        return list(self._folded.get(folded(name), []))

    def find(self, column: Name, key: str) -> int:
        """The position of `column`, which the setting `dataset.<key>` gives by name or position."""
        name = tidy(str(column))
        found = self.named(name)
        if len(found) == 1 and self.names[found[0]] in self.repeated:
            first = self.names[found[0]]
            found += [at for at, given in enumerate(self.given) if given == first and at > found[0]]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"dataset.{key}: {name!r} is the name of several columns, at positions "
                f"{some(found)}. Give the position of the one you mean."
            )
        count = len(self.names)
        span = f"from 0 to {count - 1} (-1 is the last)"
        if re.fullmatch(r"-?[0-9]+", name):
            if -count <= int(name) < count:
                return int(name) % count
            raise InputError(f"dataset.{key}: no column {name}. Positions run {span}.")
        if self.absent:
            raise InputError(
                f"dataset.{key}: no column {name!r}, since the table seems to have no header. "
                f"Give a position {span}, or set dataset.header=true."
            )
        raise InputError(f"dataset.{key}: no column {name!r}. {suggest(name, self.names)}")

    def find_all(self, columns: Names, key: str) -> set[int]:
        return {self.find(column, key) for column in as_list(columns)}

    def present(self, columns: Names) -> set[int]:
        """The positions of those `columns` that exist."""
        found = set()
        for column in as_list(columns):
            with suppress(InputError):
                found.add(self.find(column, ""))
        return found

    def labelled(self, config: DatasetConfig) -> set[int]:
        """Columns to read as text: as numbers, codes such as 1.1 and 1.10 would fall together."""
        return self.present(config.categorical) | self.present(config.groups)
