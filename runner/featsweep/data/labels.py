"""Labels that differ only in letter case, spacing, letter width or a final period."""

from collections.abc import Sequence

from featsweep.data.naming import folded


def similar(labels: Sequence[str], counts: Sequence[int]) -> list[list[int]]:
    """The positions of each set of similar labels, with the commonest spelling first."""
    sets: dict[str, list[int]] = {}
    for position, label in enumerate(labels):
        sets.setdefault(folded(label).rstrip(".") or label, []).append(position)
    return [
        sorted(found, key=lambda position: (-counts[position], labels[position]))
        for found in sets.values()
        if len(found) > 1
    ]


def plainly_one(spellings: Sequence[str]) -> bool:
    """Whether similar labels are surely one. Case tells apart short codes such as Aa and aa."""
    letters = {letter for letter in spellings[0].casefold() if letter.isalpha()}
    cases = {tuple(letter.isupper() for letter in text if letter.isalpha()) for text in spellings}
    return len(cases) == 1 or len(letters) >= 3 or letters == set("no")
