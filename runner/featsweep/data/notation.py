"""How numbers, dates and gaps are written. The patterns suit both `re` and Arrow's RE2."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featsweep.config.dataset import DatasetConfig, as_list
from featsweep.data.naming import tidy

# "None" and "-" are often real labels, and "Na" is sodium.
_GAPS = (
    *("?", "NA", "na", "N/A", "n/a", "N/a", "N.A.", "n.a.", "#N/A", "<NA>", "\\N"),
    *("NaN", "nan", "NAN", "-nan", "NULL", "null", "Null"),
)
MARKS = "$€£¥₩₹%"
_EXPONENT = "([eE][+-]?[0-9]+)?"
_INFINITY = "[+-]?(?i:inf|infinity)"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}[.]?"
_DAY, _YEAR = "[0-3]?[0-9]", "[12][0-9]{3}"
DATE = (
    f"({_YEAR}[-/.年년] ?[01]?[0-9][-/.月월] ?{_DAY}[.日일]?"
    f"|{_DAY}[-/.]{_DAY}[-/.]({_YEAR}|[0-9]{{2}})"
    f"|{_DAY}[- ]{_MONTH}[- ,]+({_YEAR}|[0-9]{{2}})|{_MONTH} {_DAY},? {_YEAR})"
    "([T ,]+[0-9]{1,2}:[0-9]{2}.{0,25})?"
)
#: A number in any notation, perhaps with a sign, brackets or a mark.
NUMERAL = f"[-+−({MARKS} ]*[.,]?[0-9][0-9.,'’ \xa0\u202f]*{_EXPONENT}[-){MARKS} ]*|{_INFINITY}"
#: A number with a short word or sign beside it: "<0.5", "12 kg". For RE2 only.
AMOUNT = rf"[<>≤≥~= ]*({NUMERAL})[\pL°/*+]{{0,6}}[23]?"


def gaps(config: DatasetConfig) -> set[str]:
    """The texts that stand for a missing value."""
    usual = set(_GAPS) - {str(word) for word in as_list(config.not_missing)}
    return {"", *usual, *(tidy(str(word)) for word in as_list(config.missing))}


def plain(decimal: str | None) -> str:
    """A number as programs write it."""
    mark = f"[{decimal or '.'}]"
    return f"[+-]?([0-9]+({mark}[0-9]*)?|{mark}[0-9]+){_EXPONENT}|{_INFINITY}"


def written(decimal: str | None) -> str:
    """A number as people write it. Without a known decimal mark, 1,234 is not one."""
    mark = f"[{decimal or '.'}]"
    gap = f"[ '’{ {'.': ',', ',': '.', None: ''}[decimal] }]"
    whole = (
        f"([0-9]+|[1-9][0-9]{{0,2}}({gap}[0-9]{{3}})+|[1-9][0-9]?({gap}[0-9]{{2}})+{gap}[0-9]{{3}})"
    )
    digits = f"({whole}({mark}[0-9]*)?|{mark}[0-9]+)"
    marked = f"[+-]?[{MARKS}] ?{digits}|[{MARKS}] ?-{digits}|[+-]?{digits} ?[{MARKS}]"
    return f"[+-]?{digits}{_EXPONENT}|{marked}|{_INFINITY}"


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, f"^({pattern})$").to_numpy(zero_copy_only=False)


def decimal_of(texts: pa.Array) -> str | None:
    """The mark that more of `texts` prove: 12,5 proves a comma, and 1,250 proves nothing."""
    texts = pc.replace_substring_regex(texts, "[\xa0\u202f]", " ")
    point, comma = matches(texts, written(".")), matches(texts, written(","))
    lead = int((point & ~comma).sum()) - int((comma & ~point).sum())
    return "." if lead > 0 else "," if lead < 0 else None


def to_numbers(texts: pa.Array, decimal: str | None) -> np.ndarray:
    """The values of `texts`, which all match `written(decimal)`. 12% is 0.12."""
    grouping = "." if decimal == "," else ","
    texts = pc.replace_substring_regex(texts, f"[ '’{grouping}{MARKS.replace('%', '')}]", "")
    texts = pc.replace_substring(texts, ",", ".")
    texts = pc.replace_substring_regex(texts, "^(.*)%(.*)$", r"\1\2e-2")
    return texts.cast(pa.float64()).to_numpy(zero_copy_only=False)


def number_text(number: float) -> str:
    return repr(float(number) + 0.0).removesuffix(".0")


def all_match(pattern: str, texts: Iterable[str]) -> bool:
    return all(re.fullmatch(pattern, text) for text in texts)
