"""Counts and lists as messages and the report write them."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[str], most: int) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return (", ".join(names[:most]) or "none") + more


def some(items: Iterable[object], most: int = 5) -> str:
    """A list that stays short, for a message."""
    texts = (str(item) for item in items)
    return listed([text if len(text) <= 80 else f"{text[:77]}..." for text in texts], most)
