"""The top of the page: which features, how good, how stable, and against which baseline."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from featsweep.report import verdicts
from featsweep.report.blocks import Column, Table, filled_columns
from featsweep.report.boards import Board, Entry
from featsweep.report.curves import followed, rows_of
from featsweep.report.ranks import rankings
from featsweep.report.run import Run
from featsweep.report.words import NO_VALUE, SEARCH_SCORE, number, sentences
from featsweep.store.folder import ALL
from featsweep.words import counted, listed
from featsweep_algorithms.core.choice import TOLERANCE

MOST_NAMES, MOST_SUBSETS = 30, 6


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
    tables: list[Table] = field(default_factory=list)


def answer(run: Run) -> Answer:
    if not any(board.finished for board in run.boards):
        found = _of_nothing(run)
    else:
        found = _of_one(run, run.boards[0]) if len(run.boards) == 1 else _of_several(run)
    jobs, started = run.manifest.jobs, run.manifest.started.replace("T", " ").replace("Z", " UTC")
    return replace(
        found,
        subject=listed(list(dict.fromkeys(job.names["dataset"] for job in jobs)), 3),
        about=f"{counted(len(jobs), 'job')} · started {started}",
        warning=_warning(run),
        points=[point for point in found.points if point],
    )


def _warning(run: Run) -> str:
    manifest, states = run.manifest, Counter(row["status"] for row in run.summary.values())
    jobs = counted(len(manifest.jobs), "job")
    state = "was stopped" if manifest.status == "stopped" else "is still going, or was killed"
    leaks = sorted({name for data in manifest.datasets.values() for name in data.determine_target})
    return sentences(
        f"Results so far: {states['ok']:,} of {jobs} finished. The run {state}; “featsweep "
        "resume” goes on with one that has ended early." * (not run.finished),
        f"{states['failed']:,} of {jobs} failed: see Failed jobs." * bool(states["failed"]),
        f"The target can be told exactly from one feature ({listed(leaks, 5)}). If that is a "
        "leak, the scores mean nothing." * bool(leaks),
    )


def _of_one(run: Run, board: Board) -> Answer:
    entry = board.leader
    if len(board.finished) > 1 and not entry.scored:
        return Answer(
            f"{len(board.finished)} methods ran, but none has a held-out score to rank it by.",
            points=[verdicts.why_unscored(board), verdicts.optimality(run, board)],
            subsets=[_subset(e.label, e.row["features"]) for e in board.finished[:MOST_SUBSETS]],
        )
    # With one split the score is of one subset, so that is the one to speak of.
    size = entry.outer[0]["n_selected"] if len(entry.outer) == 1 else len(entry.row["features"])
    count = f"{size:,}" if size else "none"
    kept = f"{entry.label} keeps {count} of {counted(entry.row['n_features'], 'feature')}."
    subsets = _chosen(run, entry)
    remarks = [verdicts.recovery(entry), " ".join(entry.job.notes), verdicts.seeds(entry)]
    if not entry.scored:
        points = [verdicts.why_unscored(board), *remarks]
        return Answer(f"{kept} There is no held-out score.", points=points, subsets=subsets)
    baseline = entry.row["baseline_all"]
    against = f", against {board.number(baseline)} with all of them" * (not math.isnan(baseline))
    points = [
        verdicts.emptiness(entry),
        verdicts.lead(run, board),
        verdicts.against_baselines(run, board),
        verdicts.next_step(run, entry),
        verdicts.stability(entry),
        verdicts.optimality(run, board),
    ]
    return Answer(
        f"{kept} Held-out {board.metric} is {board.number(entry.score)}{against}.",
        tiles=_tiles(board),
        subsets=subsets,
        points=points + remarks,
    )


def _of_nothing(run: Run) -> Answer:
    if all(row["status"] == "failed" for row in run.summary.values()):
        return Answer("There are no results: every job failed.")
    begun = set(run.table("path", "job")["job"])
    entries = [(b, e) for b in run.boards for e in b.entries if begun & set(e.ids)]
    return Answer(
        "No job has finished, so there is no held-out score yet.",
        subsets=[subset for pair in entries[:MOST_SUBSETS] for subset in _so_far(run, *pair)],
    )


def _so_far(run: Run, board: Board, entry: Entry) -> list[Subset]:
    rows = run.table("path", "job fold size features search_score", entry.ids)
    if (rows := rows.dropna(subset="search_score")).empty:
        return []
    path = followed(entry, dict(iter(rows.groupby("job"))))
    best = path.sort_values(["search_score", "size"], ascending=[False, True]).iloc[0]
    title = (
        f"Best so far of {entry.label} on {board.label}, from {rows_of(best['fold'])}: "
        f"the {SEARCH_SCORE} is {board.number(best['search_score'])}"
    )
    return [_subset(title, best["features"])]


def _tiles(board: Board) -> list[Tile]:
    entry, row = board.leader, board.leader.row
    if len(entry.outer) > 1:
        how = f"± {board.number(entry.spread)} over {len(entry.outer)} folds"
    else:
        how = f"on one split, {counted(entry.outer[0]['n_test'], 'row')}"
    low, high = (number(row[f"stability_{end}"], ".2f") for end in ("low", "high"))
    estimator = entry.job.names["estimator"]
    tiles = [
        Tile(f"Held-out {board.metric}", board.number(entry.score), how),
        Tile(
            "All features", board.number(row["baseline_all"]), f"estimator={estimator}, same rows"
        ),
        Tile("Random features", board.number(row["baseline_random"]), "as many as were selected"),
        Tile(
            "Stability",
            number(row["stability"], ".2f"),
            f"95% interval {low} to {high}" if len(entry.jobs) == 1 else "mean over the seeds",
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
        _subset("Chosen on the training rows, and scored on the held-out ones", scored),
        _subset("Chosen again on all rows, which leaves none to score it on", names),
    ]


def _of_several(run: Run) -> Answer:
    boards = [board for board in run.boards if board.finished]
    scored = [board for board in boards if board.leader.scored]
    contested = any(len(board.finished) > 1 for board in scored)
    rows = [_leader(board, "Best method" if contested else "Method") for board in boards]
    tables = Table.of(rows, filled_columns(rows)).split()
    gaps = list(dict.fromkeys(verdicts.why_unscored(b) for b in boards if not b.leader.scored))[:3]
    if not scored:
        return Answer("No job has a held-out score.", points=gaps, tables=tables)
    level = sum(b.leader.score > b.leader.row["baseline_all"] - TOLERANCE for b in scored)
    repeated = len({board.leader.job.names["dataset"] for board in scored}) < len(scored)
    tally = (
        f"{'The best selection' if contested else 'Selection'} scores at least as well as all "
        f"features in {level} of {counted(len(scored), 'setting' if repeated else 'data set')}."
    )
    caveats = [verdicts.WINNERS_CURSE * contested, *gaps]
    if len(found := rankings(run)) != 1 or not found[0].pairs:
        return Answer(tally, points=caveats, tables=tables)
    points = [found[0].verdict, sentences(tally, *caveats)]
    return Answer(found[0].headline, points=points, tables=tables)


def _leader(board: Board, title: str) -> dict[Column, str]:
    entry = board.leader
    chosen, unranked = entry.row["features"], len(board.finished) > 1 and not entry.scored
    return {
        Column("Data set", "text"): board.label,
        Column(title, "text"): entry.label + f", first of {len(board.finished)}" * unranked,
        Column("Metric", "text"): board.metric,
        Column("Held-out"): board.score(entry),
        Column("All features"): board.number(entry.row["baseline_all"]),
        Column("Random"): board.number(entry.row["baseline_random"]),
        Column("Stability"): number(entry.row["stability"], ".2f"),
        Column("Chosen on all rows", "long"): (
            f"{len(chosen):,} of {entry.row['n_features']:,}: {listed(chosen, 5)}"
        ),
    }
