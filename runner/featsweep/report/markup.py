"""Tables as LaTeX and as Markdown, with every name as it was typed."""

import re
from collections.abc import Sequence

from featsweep.report.blocks import Table
from featsweep.report.words import one_line

#: More lines than this do not fit a page, so the table must be one that can break.
MOST_ON_A_PAGE = 36
_TEX = str.maketrans(
    {letter: f"\\{letter}" for letter in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
        "’": "'",
        "±": r"$\pm$",
        "–": r"\textendash{}",
    }
)


def latex(tables: Sequence[Table], legend: str) -> str:
    """One table for the whole run, in which each of `tables` is a part."""
    columns = tables[0].columns
    shape = "".join("r" if column.style == "number" else "l" for column in columns)
    head = [r"\toprule", _tex_row([_tex(column.title) for column in columns])]
    body = []
    for table in tables:
        title = rf"\multicolumn{{{len(columns)}}}{{l}}{{\emph{{{_tex(table.title)}}}}}"
        body += [r"\midrule", _tex_row([title])]
        for row in table.rows:
            cells = [
                re.sub("^-", "$-$", _tex(cell)) if column.style == "number" else _tex(cell)
                for column, cell in zip(columns, row, strict=True)
            ]
            body.append(_tex_row(cells))
    caption = rf"\caption{{{_tex(legend)}}}"
    tight = r"\footnotesize\setlength{\tabcolsep}{4pt}"
    if len(body) <= MOST_ON_A_PAGE:
        packages = "booktabs"
        before = [
            r"\begin{table}",
            rf"\centering{tight}\setlength{{\belowcaptionskip}}{{6pt}}",
            caption,
            rf"\begin{{tabular}}{{{shape}}}",
        ]
        lines = [*before, *head, *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    else:
        packages = "booktabs,longtable"
        before = [rf"\begingroup{tight}", rf"\begin{{longtable}}{{{shape}}}", rf"{caption} \\"]
        heads = [*head, r"\endfirsthead", *head, r"\midrule", r"\endhead"]
        lines = [*before, *heads, *body, r"\bottomrule", r"\end{longtable}", r"\endgroup"]
    needs = [rf"% Needs \usepackage{{{packages}}}."]
    if not all(line.isascii() for line in lines):
        needs.append("% Names beyond ASCII need XeLaTeX or LuaLaTeX, and a font that has them.")
    return "\n".join([*needs, *lines, ""])


def _tex(text: str) -> str:
    # TeX would join two hyphens into a dash, and two commas into a quotation mark.
    return (
        re.sub(r"([-,])(?=\1)", "\\1\0", one_line(text))
        .translate(_TEX)
        .replace("\0", "{\\kern0pt}")
    )


def _tex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"


def markdown(tables: Sequence[Table], legend: str) -> str:
    lines = []
    for table in tables:
        rows = [
            [_md(column.title) for column in table.columns],
            ["--:" if column.style == "number" else ":--" for column in table.columns],
            *([_md(cell) for cell in row] for row in table.rows),
        ]
        lines += [f"### {_md(table.title)}", "", *(f"| {' | '.join(row)} |" for row in rows), ""]
    return "\n".join([*lines, _md(legend), ""])


def _md(text: str) -> str:
    # An underscore inside a word means nothing to Markdown, and is common in names.
    special = r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", one_line(text))
