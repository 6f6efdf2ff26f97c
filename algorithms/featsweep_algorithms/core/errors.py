"""The error for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad data or settings. The message names the cause and the fix; no traceback is needed."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error about `word`: the nearest choices, or else a few of them."""
    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), by_folded)
    if nearest:
        return f"Did you mean {' or '.join(repr(by_folded[name]) for name in nearest)}?"
    listed = list(by_folded.values())
    return f"Choose from {', '.join(listed[:25])}{', ...' if len(listed) > 25 else '.'}"
