"""Each method's own scores of the features."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from featsweep.report.blocks import Block, Chart, Code, Column, Section, Table
from featsweep.report.boards import Board, Entry
from featsweep.report.canvas import (
    INK,
    MUTED,
    NARROW,
    WIDE,
    Canvas,
    box,
    fitted,
    text_width,
)
from featsweep.report.run import Run
from featsweep.report.words import number, sentences
from featsweep.store.folder import ALL

MOST_BARS, MOST_DOTS, MOST_NODES = 20, 10, 60
_CHOSEN, _PASSED_OVER = "#62a3da", "#d9dee6"
#: Selectors' own tables: what each is called, and its columns.
_DETAILS = {
    "tests": ("Tests", {"statistic": "Statistic", "p_value": "p", "q_value": "q (FDR)"}),
    "steps": ("Picks", {"relevance": "Relevance", "redundancy": "Redundancy"}),
}


def section(run: Run) -> Section:
    return Section(
        "Feature scores",
        "Each method’s own measure of a feature, from the fit on all rows, best rank first. Blue "
        "bars are the features that it chose. Dots are the scores in the outer folds. Different "
        "methods’ scores are not on one scale.",
        run.by_board(partial(_scores, run)),
    )


def _scores(run: Run, board: Board) -> list[Block]:
    columns, most = "fold feature selected rank score prefilter_score", max(2, run.most_detailed)
    found: dict[str, tuple[Entry, pd.DataFrame, str]] = {}
    searches = set()
    for entry in board.finished:
        # Jobs that differ only in k or in the estimator have the same scores.
        parts = repr([entry.job.config.get(part) for part in ("prefilter", "selector")])
        if parts in found or entry.job.names["selector"] in searches or len(found) == most:
            continue
        rows = run.table("features", columns, entry.ids[:1])
        column = "score" if rows["score"].notna().any() else "prefilter_score"
        if rows.loc[rows["fold"] == ALL, column].notna().any():
            found[parts] = entry, rows, column
        else:
            searches.add(entry.job.names["selector"])
    width = WIDE if len(found) == 1 else NARROW
    charts = [_bars(run, board, *scored, width) for scored in found.values()]
    return [*charts, *(block for entry, *_ in found.values() for block in _details(run, entry))]


def _bars(
    run: Run, board: Board, entry: Entry, rows: pd.DataFrame, column: str, width: int
) -> Chart:
    whole = rows[(rows["fold"] == ALL) & rows[column].notna()]
    top = whole.sort_values("rank", kind="stable").head(MOST_BARS)
    places = {name: place for place, name in enumerate(top["feature"])}
    folds = rows["fold"].unique()[:-1][:MOST_DOTS]
    dots = rows[rows["fold"].isin(folds) & rows["feature"].isin(places) & np.isfinite(rows[column])]
    values = top[column].to_numpy(float)
    # A test statistic is infinite where a feature fits the target exactly.
    reach = 1.1 * np.abs([*values[np.isfinite(values)], *dots[column], 0]).max() or 1
    ends = values.clip(-reach, reach)

    names = [fitted(name, 0.45 * width) for name in places]
    left, bottom = max(map(text_width, names)) + 12, 8 + 14 * len(names)
    canvas = Canvas(width, bottom + 40)
    axes = canvas.axes(left, 8, width - 20, bottom)
    bars = [box(0, y - 0.35, end, y + 0.35) for y, end in enumerate(ends)]
    colours = [_CHOSEN if selected else _PASSED_OVER for selected in top["selected"]]
    axes.add_collection(PolyCollection(bars, facecolors=colours, linewidths=0))
    across, down = dots[column].to_numpy(float), [places[name] for name in dots["feature"]]
    axes.plot(across, down, "o", markersize=2.4, color=INK, markeredgewidth=0)
    axes.set(yticks=[], ylim=(len(names) - 0.5, -0.5))
    axes.autoscale(axis="x")
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="x")
    axes.spines["left"].set_visible(False)
    for place, name in enumerate(names):
        canvas.text(left - 6, 15 + 14 * place, name, "right")
    what = "score" if column == "score" else "prefilter’s score"
    canvas.text((left + width - 20) / 2, bottom + 29, what, "center", color=MUTED)
    caption = sentences(
        f"The best {len(top)} of {entry.row['n_features']:,} features." * (len(top) < len(whole)),
        "A bar that runs past the others is infinite." * bool(np.isinf(values).any()),
    )
    return canvas.chart(run.file_name("scores", board.label, entry.label), entry.label, caption)


def _details(run: Run, entry: Entry) -> list[Block]:
    blocks: list[Block] = []
    for name, (title, columns) in _DETAILS.items():
        rows = run.table(name, f"fold feature {' '.join(columns)}", entry.ids[:1])
        if len(rows := rows[rows["fold"] == ALL]):
            rows = rows.sort_values("p_value", kind="stable") if name == "tests" else rows
            cells = [
                [feature, *(number(value, ".3g") for value in values)]
                for _, feature, *values in rows.head(MOST_BARS).itertuples(index=False)
            ]
            header = [Column("Feature", "text"), *map(Column, columns.values())]
            part = _first(MOST_BARS, len(rows))
            blocks.append(Table(header, cells, f"{title} of {entry.label}{part}", folded=True))
    nodes = run.table("tree", "fold text", entry.ids[:1])
    if lines := nodes.loc[nodes["fold"] == ALL, "text"].tolist():
        title = f"Tree of {entry.label}{_first(MOST_NODES, len(lines))}"
        blocks.append(Code(lines[:MOST_NODES], title, folded=True))
    return blocks


def _first(most: int, total: int) -> str:
    return f", the first {most} of {total:,} rows" * (total > most)
