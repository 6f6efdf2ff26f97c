"""How often each method selects each feature."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap

from featsweep.report.blocks import Block, Section
from featsweep.report.boards import Board
from featsweep.report.canvas import (
    COLOURS,
    MUTED,
    WIDE,
    Canvas,
    box,
    fitted,
    text_width,
)
from featsweep.report.run import Run
from featsweep.report.words import sentences
from featsweep.store.folder import ALL

MOST_COLUMNS, MOST_ROWS, MOST_FOLDS = 32, 15, 10
_SHADES = LinearSegmentedColormap.from_list("share", ["#f1f4f8", "#86b6e0", "#084e8a"])


def section(run: Run) -> Section:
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
        folds = {f: f"fold {f}" for f in picks["fold"].unique()[:-1][:MOST_FOLDS]} | {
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
        box(left + step * x, top + 17 * y, left + step * (x + 1), top + 17 * (y + 1))
        for y, x in np.ndindex(shares.shape)
    ]
    for y, label in enumerate(rows):
        canvas.text(left - 8, top + 17 * y + 8.5, label, "right")
    for x, name in enumerate(names):
        canvas.text(left + step * (x + 0.5) + 2, top - 5, name, rotation=50)
    key, line = np.linspace(0, 1, 5), canvas.height - 14
    for place, share in enumerate(key):
        boxes.append(box(left + 56 * place, line - 7, left + 56 * place + 16, line + 7))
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
