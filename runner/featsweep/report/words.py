"""Numbers and lists as the report writes them."""

import math

from featsweep.console import printable

NO_VALUE = "–"
#: What the score that a selection went by is called, wherever it appears.
SEARCH_SCORE = "search’s own score"


def number(value: float, form: str = ".3f") -> str:
    return NO_VALUE if math.isnan(value) else format(value, f"z{form}")


def p_value(value: float) -> str:
    return "< 0.001" if value < 0.001 else number(value)


def p_equals(value: float) -> str:
    return f"p {'' if value < 0.001 else '= '}{p_value(value)}"


def one_line(text: str) -> str:
    """A spreadsheet's header may hold a line break, and XML can hold no control character."""
    return printable(text).translate({10: " ", 0xFFFE: "\ufffd", 0xFFFF: "\ufffd"})


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
