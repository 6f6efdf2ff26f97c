"""How far searches fall short of the exhaustive optimum."""

from functools import partial

import pandas as pd

from featsweep.report.blocks import Block, Column, Section, Table
from featsweep.report.boards import Board
from featsweep.report.canvas import COLOURS, DASHED, MUTED, Series, pen, plot
from featsweep.report.curves import SIZE
from featsweep.report.run import Run
from featsweep.report.words import SEARCH_SCORE, sentences
from featsweep_algorithms.core.choice import TOLERANCE


def section(run: Run) -> Section:
    table = run.table("optimality", "job size gap").dropna()
    return Section(
        "Gap to the optimum",
        "Exhaustive search finds the best subset of each size. The gap is how far another search’s "
        f"subset falls below it, on the same inner folds. It is a gap in the {SEARCH_SCORE}, not "
        "in a held-out one.",
        run.by_board(partial(_gaps, run, table)) if run.finished and len(table) else [],
    )


def _gaps(run: Run, table: pd.DataFrame, board: Board) -> list[Block]:
    found = [(entry, table[table["job"].isin(entry.ids)]) for entry in board.entries]
    found = sorted((pair for pair in found if len(pair[1])), key=lambda pair: pair[1]["gap"].mean())
    if not found:
        return []
    shown = found[: len(COLOURS)]
    curves = []
    for place, (entry, rows) in enumerate(shown):
        mean = rows.groupby("size")["gap"].mean()
        aside = 0.3 * (place - (len(shown) - 1) / 2) / len(shown)
        curves.append(Series(entry.label, mean.index + aside, mean, pen(place, len(mean))))
    optimum = Series("exhaustive optimum", None, 0, DASHED | {"color": MUTED})
    canvas, _ = plot([*curves, optimum], SIZE, f"gap in the {SEARCH_SCORE}", wide=True)
    caption = sentences(
        "Means of the searches on each fold’s training rows and on all rows." * board.held_out,
        "Lines are set a little apart sideways, so that equal gaps stay visible.",
    )
    titles = ("Mean gap", "Worst gap", "Optimal subsets")
    summary = [
        [
            entry.label,
            board.number(rows["gap"].mean()),
            board.number(rows["gap"].max()),
            f"{(rows['gap'] < TOLERANCE).sum()} of {len(rows)}",
        ]
        for entry, rows in found
    ]
    return [
        canvas.chart(run.file_name("gap", board.label), f"Gap in {board.metric}", caption),
        Table([Column("Search", "text"), *map(Column, titles)], summary),
    ]
