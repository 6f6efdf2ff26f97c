"""What each method thinks of each feature: its scores, and how often it was selected."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from featsweep.report.blocks import Block, Chart, Code, Column, Section, Table
from featsweep.report.canvas import (
    COLOURS,
    INK,
    MUTED,
    NARROW,
    WIDE,
    Canvas,
    fitted,
    text_width,
)
from featsweep.report.run import ALL, Board, Entry, Run
from featsweep.report.words import number, sentences

MOST_BARS, MOST_DOTS, MOST_COLUMNS, MOST_ROWS, MOST_NODES = 20, 10, 32, 15, 60
_CHOSEN, _PASSED_OVER = "#62a3da", "#d9dee6"
_SHADES = LinearSegmentedColormap.from_list("share", ["#f1f4f8", "#86b6e0", "#084e8a"])
#: Selectors' own tables: what each is called, and its columns.
_DETAILS = {
    "tests": ("Tests", {"statistic": "Statistic", "p_value": "p", "q_value": "q (FDR)"}),
    "steps": ("Picks", {"relevance": "Relevance", "redundancy": "Redundancy"}),
}


def scores(run: Run) -> Section:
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
    bars = [_box(0, y - 0.35, end, y + 0.35) for y, end in enumerate(ends)]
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


def frequency(run: Run) -> Section:
    return Section(
        "Selection frequency",
        "Each fold selects afresh from its own training rows. A feature that comes and goes may be "
        "chance, or one of several that can stand in for each other. Folds share rows, so even "
        "one that is always selected needs a good held-out score to vouch for it.",
        run.by_board(partial(_frequency, run)),
    )


def _frequency(run: Run, board: Board) -> list[Block]:
    entries = board.finished[:MOST_ROWS]
    if sum(max(1, entry.n_folds) for entry in entries) < 2:
        return []
    labels = {entry.job.job: entry.label for entry in entries}
    rows = run.table("frequency", "job feature selected_share mean_rank relevant", labels)
    used = rows.groupby("feature", sort=False)[["selected_share", "mean_rank"]].mean()
    if not (n_selected := (used["selected_share"] > 0).sum()):
        return []
    relevant = set(rows.loc[rows["relevant"].eq(True), "feature"])
    order = used.sort_values(["selected_share", "mean_rank"], ascending=[False, True]).index
    # A relevant feature that was missed is worth a column too.
    missed = [name for name in order[MOST_COLUMNS:] if name in relevant][: MOST_COLUMNS // 4]
    names = [*order[:MOST_COLUMNS], *missed]
    grid = rows[rows["feature"].isin(names)].pivot(
        index="job", columns="feature", values="selected_share"
    )
    grid = grid.reindex(list(labels)).rename(index=labels)
    if len(entries) == 1:
        picks = run.table("features", "fold feature selected", labels)
        picks = picks[picks["feature"].isin(names)]
        folds = {f: f"fold {f}" for f in picks["fold"].unique()[:-1][:MOST_DOTS]} | {
            ALL: "all rows"
        }
        by_fold = picks.pivot(index="fold", columns="feature", values="selected")
        grid = pd.concat(
            [grid.set_axis(["share of folds"]), by_fold.reindex(list(folds)).rename(index=folds)]
        )
    caption = sentences(
        f"{len(names)} of {len(used):,} features, the most often selected first; {n_selected:,} "
        "were selected at least once." * (len(names) < len(used)),
        f"The first {len(entries)} of {len(board.finished)} methods on the leaderboard."
        * (len(entries) < len(board.finished)),
        "Each method selected once, so a share is 0% or 100%." * (entries[0].n_folds < 2),
        "The first seed only." * (len(entries[0].jobs) > 1),
    )
    title = entries[0].label if len(entries) == 1 else "How often each method selects each feature"
    canvas = _map(grid[names].astype(float), [name in relevant for name in names])
    return [canvas.chart(run.file_name("frequency", board.label), title, caption)]


def _map(shares: pd.DataFrame, relevant: Sequence[bool]) -> Canvas:
    rows = [fitted(label, 200) for label in shares.index]
    names = [fitted(name, 170) for name in shares.columns]
    slants = [0.65 * text_width(name) for name in names]
    left, top = max(map(text_width, rows)) + 14, 1.2 * max(slants) + 24
    step = min(30, *((WIDE - left - slant - 8) / (x + 1) for x, slant in enumerate(slants)))
    bottom = top + 17 * len(rows)
    canvas = Canvas(WIDE, bottom + 34 + 10 * any(relevant))
    boxes = [
        _box(left + step * x, top + 17 * y, left + step * (x + 1), top + 17 * (y + 1))
        for y, x in np.ndindex(shares.shape)
    ]
    for y, label in enumerate(rows):
        canvas.text(left - 8, top + 17 * y + 8.5, label, "right")
    for x, name in enumerate(names):
        canvas.text(left + step * (x + 0.5) + 2, top - 5, name, rotation=50)
    key, line = np.linspace(0, 1, 5), canvas.height - 14
    for place, share in enumerate(key):
        boxes.append(_box(left + 56 * place, line - 7, left + 56 * place + 16, line + 7))
        canvas.text(left + 56 * place + 20, line, f"{share:.0%}", color=MUTED)
    if any(relevant):
        marks = [left + step * (x + 0.5) for x in np.flatnonzero(relevant)]
        heights = [bottom + 7] * len(marks)
        style = {"linestyle": "", "marker": "^", "markersize": 5, "color": COLOURS[1]}
        canvas.line([*marks, left + 310], [*heights, line], **style)
        canvas.text(left + 320, line, "known to be relevant", color=MUTED)
    colours = _SHADES(np.append(shares.to_numpy().ravel(), key))
    canvas.figure.add_artist(
        PolyCollection(boxes, facecolors=colours, edgecolors="white", transform=canvas.points)
    )
    return canvas


def _box(left: float, top: float, right: float, bottom: float) -> list[tuple[float, float]]:
    return [(left, top), (right, top), (right, bottom), (left, bottom)]
