"""The top of the page: which features, how good, how stable, and against which baseline."""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from featsweep.report.blocks import Column, Table
from featsweep.report.ranks import rankings
from featsweep.report.run import ALL, ALPHA, Board, Entry, Run
from featsweep.report.words import (
    NO_VALUE,
    SEARCH_SCORE,
    counted,
    listed,
    number,
    p_equals,
    sentences,
)

MOST_NAMES = 30


class Tile(NamedTuple):
    title: str
    value: str
    detail: str


class Subset(NamedTuple):
    title: str
    #: Each name, and a few words about it.
    features: list[tuple[str, str]]
    n_more: int


@dataclass
class Answer:
    headline: str
    subject: str = ""
    about: str = ""
    warning: str = ""
    tiles: list[Tile] = field(default_factory=list)
    subsets: list[Subset] = field(default_factory=list)
    points: list[str] = field(default_factory=list)
    table: Table | None = None


def answer(run: Run) -> Answer:
    found = _of_one(run, run.boards[0]) if len(run.boards) == 1 else _of_several(run)
    manifest = run.manifest
    found.points = [point for point in found.points if point]
    found.subject = listed(list(dict.fromkeys(job.names["dataset"] for job in manifest.jobs)), 3)
    started = manifest.started.replace("T", " ").replace("Z", " UTC")
    found.about = f"{counted(len(manifest.jobs), 'job')} · started {started}"
    states = Counter(row["status"] for row in run.summary.values())
    found.warning = sentences(
        f"Results so far: {states['ok']:,} of {counted(len(manifest.jobs), 'job')} finished. "
        f"The run {'was stopped' if manifest.status == 'stopped' else 'is still going, or died'}; "
        "“featsweep resume” goes on with a run that has ended early." * (not run.finished),
        f"{states['failed']:,} of {counted(len(manifest.jobs), 'job')} failed; the causes are below."
        * bool(states["failed"]),
    )
    return found


def _of_one(run: Run, board: Board) -> Answer:
    entry = board.leader
    if not entry.ok:
        return _of_nothing(run)
    if len(board.finished) > 1 and not entry.scored:
        return Answer(
            f"{len(board.finished)} methods ran, but none has a held-out score to rank it by.",
            points=[_why_unscored(board)],
            subsets=[_subset(e.label, e.row["features"]) for e in board.finished[:6]],
        )
    chosen, total = entry.row["features"], entry.row["n_features"]
    kept = (
        f"{entry.label} keeps {f'{len(chosen):,}' if len(chosen) else 'none'} of {total:,} features"
    )
    points = [*entry.job.notes]
    if len(entry.jobs) > 1:
        points.append(
            f"Scores are means over {len(entry.jobs)} seeds. The features are those of "
            f"seed={entry.job.config['seed']}, and comparisons.csv has each seed’s tests."
        )
    if not entry.scored:
        points = [_why_unscored(board), _known(entry), *points]
        return Answer(
            f"{kept}. There is no held-out score.", points=points, subsets=_chosen(run, entry)
        )
    baseline = entry.row["baseline_all"]
    headline = f"{kept}. Held-out {board.metric} is {board.number(entry.score)}" + (
        "." if math.isnan(baseline) else f", against {board.number(baseline)} with all of them."
    )
    verdicts = [_lead(run, board), _against_baselines(run, board), _stability(entry), _known(entry)]
    return Answer(
        headline, tiles=_tiles(board), subsets=_chosen(run, entry), points=verdicts + points
    )


def _of_nothing(run: Run) -> Answer:
    if all(row["status"] == "failed" for row in run.summary.values()):
        return Answer("There are no results: every job failed.")
    return Answer("No job has finished, so there is no held-out score yet.")


def _why_unscored(board: Board) -> str:
    if not board.held_out:
        return (
            f"With evaluation=none every row is used to select. The {SEARCH_SCORE} and the "
            "training score say little about new data: for that, run with evaluation=cv."
        )
    folds = board.leader.outer
    if empty := sum(not fold["n_selected"] for fold in folds):
        return (
            f"No feature was selected in {empty} of {counted(len(folds), 'fold')}, which leaves "
            "nothing to score there. A mean over the other folds alone would mislead."
        )
    return f"{board.metric} is undefined on the held-out rows of some fold: see folds.csv."


def _tiles(board: Board) -> list[Tile]:
    entry, row = board.leader, board.leader.row
    if len(entry.outer) > 1:
        how = f"± {board.number(entry.spread)} over {len(entry.outer)} folds"
    else:
        how = f"on one split, {counted(entry.outer[0]['n_test'], 'row')}"
    interval = f"95% interval {number(row['stability_low'], '.2f')} to {number(row['stability_high'], '.2f')}"
    estimator = entry.job.names["estimator"]
    tiles = [
        Tile(f"Held-out {board.metric}", board.number(entry.score), how),
        Tile("All features", board.number(row["baseline_all"]), f"same rows, same {estimator}"),
        Tile("Random features", board.number(row["baseline_random"]), "as many as were selected"),
        Tile(
            "Stability",
            number(row["stability"], ".2f"),
            interval if len(entry.jobs) == 1 else "mean over the seeds",
        ),
    ]
    return [tile for tile in tiles if tile.value != NO_VALUE]


def _subset(title: str, names: list[str], remarks: dict[str, str] | None = None) -> Subset:
    shown = [(name, (remarks or {}).get(name, "")) for name in names[:MOST_NAMES]]
    return Subset(title, shown, len(names) - len(shown))


def _chosen(run: Run, entry: Entry) -> list[Subset]:
    """A held-out score belongs to each fold's own selection, which may differ from the last."""
    names, title = list(entry.row["features"]), "Chosen on all rows"
    if not entry.outer:
        return [_subset(title, names)] * bool(names)
    rows = run.table("features", "fold feature selected rank", entry.ids[:1])
    picks = rows[rows["selected"] & (rows["fold"] != ALL)].sort_values("rank", kind="stable")
    if entry.n_folds > 1:
        counts = Counter(picks["feature"])
        remarks = {name: f"{counts[name]}/{entry.n_folds}" for name in names}
        return [_subset(f"{title}, with how many folds agree", names, remarks)] * bool(names)
    scored = picks["feature"].tolist()
    if set(scored) == set(names):
        return [_subset(f"{title}, and on the training rows too", names)] * bool(names)
    return [
        _subset(title, names),
        _subset("Chosen on the training rows: the held-out score is of these", scored),
    ]


def _lead(run: Run, board: Board) -> str:
    leader, *others = (entry for entry in board.entries if entry.scored)
    if not others:
        return ""
    second, p = others[0], run.p_holm(leader, others[0])
    if leader.score - second.score < 1e-12:
        margin = f"level with {second.label}, which needs at least as many features."
    else:
        margin = f"ahead of {second.label} at {board.number(second.score)}."
        if not math.isnan(p):
            margin += f" That lead {'is clear' if p < ALPHA else 'may be luck'} ({p_equals(p)})."
    return (
        f"It scores best of {len(others) + 1} methods, {margin} The best of several held-out "
        "scores is itself a little optimistic."
    )


def _against_baselines(run: Run, board: Board) -> str:
    entry = board.leader
    gain, p = entry.score - entry.row["baseline_all"], run.p_holm(entry)
    if abs(gain) < 1e-12:
        first = "Selection scores the same as using all features."
    else:
        first = (
            f"Selection scores {board.number(abs(gain))} {'above' if gain > 0 else 'below'} using "
            "all features"
        )
        if not math.isnan(p):
            first += f", which {'is a clear difference' if p < ALPHA else 'may be luck'}"
            first += f" (corrected t-test, {p_equals(p)})"
        first += "; one split cannot show whether that is luck." if len(entry.outer) == 1 else "."
    edge = entry.score - entry.row["baseline_random"]
    second = (
        f"It scores {board.number(edge)} above as many features drawn at random."
        if edge > 1e-12
        else "It does no better than as many features drawn at random."
    )
    return sentences(first * (not math.isnan(gain)), second * (not math.isnan(edge)))


def _stability(entry: Entry) -> str:
    if entry.n_folds < 2:
        return "One split cannot show how stable the choice is: evaluation=cv can."
    if math.isnan(value := entry.row["stability"]):
        return "Every fold keeps every feature, so there is no stability to measure."
    how = "largely" if value > 0.75 else "only partly" if value >= 0.4 else "hardly"
    return (
        f"The folds {how} agree on the features: Nogueira’s stability is {number(value, '.2f')}, "
        "where 1 is the same choice every time and 0 is chance. Each fold selects for itself, so "
        "the score is that of the method, not of one list."
    )


def _known(entry: Entry) -> str:
    recall, precision = entry.row["recall"], entry.row["precision"]
    if math.isnan(recall + precision):
        return ""
    return (
        f"The relevant features are known here. It finds {recall:.0%} of them (recall), and "
        f"{precision:.0%} of what it selects is relevant (precision)."
    )


def _of_several(run: Run) -> Answer:
    boards = [board for board in run.boards if board.leader.ok]
    if not boards:
        return _of_nothing(run)
    scored = [board for board in boards if board.leader.scored]
    if not scored:
        points = list(dict.fromkeys(map(_why_unscored, boards)))
        return Answer("No job has a held-out score.", points=points[:3], table=_leaders(boards))
    level = sum(b.leader.score > b.leader.row["baseline_all"] - 1e-12 for b in scored)
    contested = any(len(board.finished) > 1 for board in scored)
    alike = len({board.leader.job.names["dataset"] for board in scored}) < len(scored)
    headline = (
        f"{'The best selection' if contested else 'Selection'} scores at least as well as all "
        f"features in {level} of {counted(len(scored), 'setting' if alike else 'data set')}."
    )
    points = ["The best of several held-out scores is itself a little optimistic." * contested]
    if len(found := rankings(run)) == 1:
        ranks, n = found[0].ranks, found[0].n_data_sets
        best = [method for method, rank in ranks.items() if rank == min(ranks.values())]
        points = [found[0].verdict, sentences(headline, *points)]
        headline = (
            f"{' and '.join(best) if len(best) < 3 else f'{len(best)} methods'} "
            f"{'has' if len(best) == 1 else 'share'} the best mean rank on {n} data sets: "
            f"{ranks[best[0]]:.2f} among {len(ranks)} methods."
        )
    return Answer(headline, points=points, table=_leaders(boards))


def _leaders(boards: list[Board]) -> Table:
    def row(board: Board, entry: Entry) -> list[str]:
        chosen = entry.row["features"]
        return [
            board.label,
            entry.label + " (unranked)" * (len(board.finished) > 1 and not entry.scored),
            board.metric,
            board.score(entry),
            board.number(entry.row["baseline_all"]),
            board.number(entry.row["baseline_random"]),
            number(entry.row["stability"], ".2f"),
            f"{len(chosen):,} of {entry.row['n_features']:,}: {listed(chosen, 4)}",
        ]

    return Table(
        [
            *(Column(title, "text") for title in ("Data set", "Best method", "Metric")),
            *map(Column, ("Held-out", "All features", "Random", "Stability")),
            Column("Chosen on all rows", "long"),
        ],
        [row(board, board.leader) for board in boards],
    )
