"""Score against the number of features."""

from functools import partial

import numpy as np
import pandas as pd

from featsweep.report.blocks import MOST_ROWS_OPEN, Block, Chart, Column, Section, Table
from featsweep.report.boards import Board, Entry
from featsweep.report.canvas import COLOURS, DASHED, DOTTED, Canvas, Series, pen, plot
from featsweep.report.run import Run
from featsweep.report.words import SEARCH_SCORE, sentences
from featsweep.store.folder import ALL
from featsweep.words import listed

MOST_SUBSETS = 50
_CURVES = {"test_score": "held-out", "search_score": SEARCH_SCORE, "train_score": "training rows"}
SIZE = "number of features"


def section(run: Run) -> Section:
    path = run.table("path", f"job fold size {' '.join(_CURVES)}")
    return Section(
        "Score against size",
        f"Only a held-out score says how a subset does on new rows. The {SEARCH_SCORE} is the one "
        "that the features, or their number, were chosen by, so it flatters them, as does the "
        "score on the training rows.",
        run.by_board(partial(_sizes, run, dict(iter(path.groupby("job"))))),
    )


def _sizes(run: Run, paths: dict[str, pd.DataFrame], board: Board) -> list[Block]:
    traced = [entry for entry in board.entries if any(job in paths for job in entry.ids)]
    # Jobs that differ only in k follow one path, some further than others.
    longest: dict[str, Entry] = {}
    for entry in traced:
        rival = longest.setdefault(label := run.method(entry.job, without="k"), entry)
        if entry.ok and len(paths.get(entry.ids[0], ())) > len(paths.get(rival.ids[0], ())):
            longest[label] = entry
    few = len(run.boards) < 3
    side_by_side = {label: longest[label] for label in list(longest)[: len(COLOURS)]}
    blocks: list[Block] = [*_together(run, board, side_by_side, paths, len(longest), wide=few)]
    apart = [(entry, followed(entry, paths)) for entry in traced[: run.most_detailed]]
    apart = [pair for pair in apart if pair[1][list(_CURVES)].notna().any(axis=None)]
    for entry, path in apart:
        blocks += _apart(run, board, entry, path, wide=len(apart) == 1 and (few or not blocks))
    if len(run.boards) == 1 and apart and len(apart[0][0].outer) < 2:
        blocks.append(_subsets(run, board, *apart[0]))
    return blocks


def followed(entry: Entry, paths: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The outer folds if there are any. Of an unfinished search, the fold that has got furthest."""
    path = pd.concat([paths[job] for job in entry.ids if job in paths])
    if entry.ok:
        return path[path["fold"] != ALL] if entry.outer else path
    return max((rows for _, rows in path.groupby(["job", "fold"], sort=False)), key=len)


def rows_of(fold: str) -> str:
    return "all rows" if fold == ALL else f"the training rows of fold {fold}"


def _curve(path: pd.DataFrame, column: str, label: str, place: int) -> list[Series]:
    """A mean over the folds, at the sizes that every fold has. Some scores have no such size."""
    scores, size = path[column].to_numpy(float), path["size"].to_numpy()
    known = np.isfinite(scores)
    found, counts = np.unique(size[known], return_counts=True)
    if not found.size:
        return []
    n_folds = len(set(zip(path["job"], path["fold"], strict=True)))
    x = found[counts == n_folds]
    keep = known & np.isin(size, x)
    by_size = scores[keep][np.argsort(size[keep], kind="stable")].reshape(-1, n_folds)
    spread = by_size.std(axis=1, ddof=1) if n_folds > 1 else None
    return [Series(label, x, by_size.mean(axis=1), pen(place, len(x)), spread)] * bool(x.size)


def _drawn(curves: list[Series], guides: list[Series], y_label: str, wide: bool) -> Canvas:
    x = np.unique(np.concatenate([curve.x for curve in curves]))
    # A fixed k far beyond max_k would squeeze the curve into a corner.
    scale = "log" if x[-1] > max(30 * x[0], 5 * len(x)) else "count"
    return plot(curves + guides, SIZE, y_label, wide, scale)[0]


def _baseline(entries: list[Entry]) -> list[Series]:
    """Estimators differ in their score on all features, and then no one line serves."""
    scores = {round(entry.row["baseline_all"], 12) for entry in entries if entry.scored}
    if len(scores) != 1 or np.isnan(score := scores.pop()):
        return []
    return [Series("all features, held-out", None, score, DASHED)]


def _bands(curves: list[Series]) -> str:
    banded = any(curve.spread is not None for curve in curves)
    return "Means over the folds, with bands of one standard deviation." * banded


def _together(
    run: Run,
    board: Board,
    entries: dict[str, Entry],
    paths: dict[str, pd.DataFrame],
    total: int,
    wide: bool,
) -> list[Chart]:
    if len(entries) < 2:
        return []
    held_out = any(entry.outer for entry in entries.values())
    column = "test_score" if held_out else "search_score"
    # A method keeps its colour from one data set to the next, if there are colours enough.
    methods = list(dict.fromkeys(run.method(job, without="k") for job in run.manifest.jobs))
    places = methods if len(methods) <= len(COLOURS) else list(entries)
    curves = [
        curve
        for label, entry in entries.items()
        for curve in _curve(followed(entry, paths), column, label, places.index(label))
    ]
    if len(curves) < 2:
        return []
    y_label = f"held-out {board.metric}" if held_out else SEARCH_SCORE
    caption = sentences(
        f"The {'best' if held_out else 'first'} {len(curves)} of {total}." * (total > len(curves)),
        _bands(curves),
        "None of these is a held-out score." * (not held_out),
    )
    canvas = _drawn(curves, _baseline(list(entries.values())), y_label, wide)
    return [canvas.chart(run.file_name("size", board.label), "Methods side by side", caption)]


def _apart(run: Run, board: Board, entry: Entry, path: pd.DataFrame, wide: bool) -> list[Chart]:
    curves = [
        curve
        for place, (column, label) in enumerate(_CURVES.items())
        for curve in _curve(path, column, label, place)
    ]
    if not curves:
        return []
    guides = _baseline([entry])
    if entry.ok and (size := entry.row["n_selected_mean"]):
        label = "mean size chosen" if len(entry.outer or entry.whole) > 1 else "size chosen"
        guides.append(Series(label, size, None, DOTTED))
    caption = sentences(
        f"Unfinished: the search on {rows_of(path['fold'].iloc[0])} so far." * (not entry.ok),
        _bands(curves) or "One split into training and held-out rows." * bool(entry.outer),
        "No score here is held-out." * (not entry.outer),
    )
    name = run.file_name("size", board.label, entry.label)
    return [_drawn(curves, guides, board.metric, wide).chart(name, entry.label, caption)]


def _subsets(run: Run, board: Board, entry: Entry, path: pd.DataFrame) -> Table:
    """With one split, each point of the curve is one subset, which can be named."""
    job, fold = path[["job", "fold"]].iloc[0]
    rows = run.table("path", f"fold size features {' '.join(_CURVES)}", [job])
    rows = rows[rows["fold"] == fold].sort_values("size")
    scores = [column for column in _CURVES if rows[column].notna().any()]
    return Table(
        [
            Column("Size"),
            *(Column(_CURVES[column].capitalize()) for column in scores),
            Column("Features", "long"),
        ],
        [
            [str(row["size"]), *(board.number(row[s]) for s in scores), listed(row["features"], 15)]
            for row in rows.head(MOST_SUBSETS).to_dict("records")
        ],
        f"The subsets that {entry.label} found on {rows_of(fold)}"
        + f", the smallest {MOST_SUBSETS}" * (len(rows) > MOST_SUBSETS),
        folded=len(rows) > MOST_ROWS_OPEN or len(board.entries) > 1,
    )
