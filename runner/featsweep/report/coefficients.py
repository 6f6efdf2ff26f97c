"""How the weights of the L1 and L2 selectors shrink as the penalty grows."""

from functools import partial

import numpy as np
from matplotlib.collections import LineCollection

from featsweep.report.blocks import Block, Chart, Section
from featsweep.report.boards import Board, Entry
from featsweep.report.canvas import COLOURS, DOTTED, FAINT, Series, plot
from featsweep.report.run import Run
from featsweep.report.words import sentences
from featsweep.store.folder import ALL

MOST_NAMED, MOST_LINES = 6, 120


def section(run: Run) -> Section:
    jobs = set(run.table("penalties", "job")["job"])
    return Section(
        "Coefficient paths",
        "The weights of standardised features at each penalty, from the fit on all rows. An L1 "
        "penalty can set weights to exactly zero; an L2 penalty only shrinks them.",
        run.by_board(partial(_paths, run, jobs)),
    )


def _paths(run: Run, jobs: set[str], board: Board) -> list[Block]:
    best: dict[str, Entry] = {}
    for entry in board.finished:
        if entry.job.job in jobs:
            best.setdefault(entry.job.names["selector"], entry)
    names = sorted(best)[: max(2, run.most_detailed)]
    return [chart for name in names for chart in _path(run, board, best[name], len(names) == 1)]


def _path(run: Run, board: Board, entry: Entry, wide: bool) -> list[Chart]:
    columns = "fold feature level class penalty coefficient chosen"
    rows = run.table("coefficients", columns, entry.ids[:1])
    rows = rows[rows["fold"] == ALL]
    if rows.empty:
        return []
    # A prefilter and a selector may each have a path. The selector's rows come second.
    rows = rows.drop_duplicates(["feature", "level", "class", "penalty"], keep="last")
    weights = rows.pivot(
        index=["feature", "level", "class"], columns="penalty", values="coefficient"
    )
    chosen = rows.loc[rows["chosen"], "penalty"].iloc[-1]
    own = rows.loc[rows["feature"] == rows["feature"].iloc[-1], "penalty"].unique()
    weights = weights[np.sort(own)].dropna()
    order = np.lexsort((-weights.abs().max(axis=1), -weights[chosen].abs()))
    lines = weights.iloc[order[:MOST_LINES]]
    penalties, features = lines.columns.to_numpy(float), lines.index.get_level_values("feature")
    named = list(features.unique()[:MOST_NAMED])
    series, others = [], []
    for place, (feature, values) in enumerate(zip(features, lines.to_numpy(), strict=True)):
        if feature in named:
            style = {"color": COLOURS[named.index(feature)], "linewidth": 1.4}
            style |= {"marker": "o"} if len(penalties) == 1 else {}
            label = "" if feature in features[:place] else feature
            series.append(Series(label, penalties, values, style))
        else:
            others.append(np.column_stack([penalties, values]))
    series.append(Series("chosen penalty", chosen, None, DOTTED))
    scale = "log" if penalties[-1] >= 20 * penalties[0] else "linear"
    canvas, axes = plot(series, "penalty", "coefficient", wide, scale)
    axes.add_collection(LineCollection(others, colors=FAINT, linewidths=0.8, zorder=1))
    axes.autoscale_view()
    # The coefficients table of a wide data set has only the best features. This counts them all.
    counts = run.table("penalties", "fold n_zero n_weights chosen", entry.ids[:1])
    at_choice = counts[(counts["fold"] == ALL) & counts["chosen"]].iloc[-1]
    zeros, total = int(at_choice["n_zero"]), int(at_choice["n_weights"])
    caption = sentences(
        f"{zeros:,} of the {total:,} weights are exactly zero at the chosen penalty."
        if zeros
        else "No weight is zero at the chosen penalty: the solution is not sparse.",
        f"The largest {len(lines)} are drawn." * (len(lines) < total),
        "Other features are grey." * bool(others),
        "A feature has a line for each class or category." * features.has_duplicates,
    )
    name = run.file_name("coefficients", board.label, entry.label)
    return [canvas.chart(name, entry.label, caption)]
