"""Every method on every data set, best held-out score first; and the jobs that failed."""

from collections.abc import Callable
from dataclasses import replace

from featsweep.report.blocks import Block, Column, Heading, Note, Section, Table
from featsweep.report.run import Board, Entry, Run
from featsweep.report.words import (
    NO_VALUE,
    SEARCH_SCORE,
    counted,
    listed,
    number,
    p_value,
    sentences,
)

#: Further rows are folded away.
MOST_OPEN = 15
_Cell = Callable[[Board, Entry], str]
_METHOD, _FEATURES = Column("Method", "text"), Column("Chosen on all rows", "long")


def section(run: Run) -> Section:
    blocks: list[Block] = []
    for board, table in zip(run.boards, _tables(run, with_features=True), strict=True):
        rest = table.rows[MOST_OPEN:]
        blocks += [Heading(table.title), replace(table, rows=table.rows[:MOST_OPEN], title="")]
        if rest:
            blocks.append(Table(table.columns, rest, f"{len(rest):,} more", folded=True))
        if len(run.manifest.jobs) > 1:
            notes = [f"{e.label}: {note}" for e in board.finished for note in e.job.notes]
            blocks += [Note(note) for note in notes[:4]]
    return Section(
        "Leaderboard", legend(run), blocks if any(b.finished for b in run.boards) else []
    )


def for_papers(run: Run) -> list[Table]:
    return _tables(run, with_features=False)


def legend(run: Run) -> str:
    entries = [entry for board in run.boards for entry in board.finished]
    tested = any(p_value(run.p_holm(entry)) != NO_VALUE for entry in entries)
    return sentences(
        "The run has not finished." * (not run.finished),
        "Held-out scores are means over the outer folds, ± their standard deviation; higher is "
        "better." * any(len(entry.outer) > 1 for entry in entries),
        "Held-out scores are from one split; higher is better."
        * any(len(entry.outer) == 1 for entry in entries),
        "The baselines use the same rows: all features, and random subsets of the same size. Kept "
        "is the mean number of features selected." * any(entry.outer for entry in entries),
        "The p-values test a method against all features (corrected t-test, Holm’s correction)."
        * tested,
        "Figures are means over the seeds." * any(len(entry.jobs) > 1 for entry in entries),
        f"With evaluation=none no score is held-out: the {SEARCH_SCORE} and the training score "
        "both flatter a method, so they rank nothing." * any(not b.held_out for b in run.boards),
    )


def _tables(run: Run, with_features: bool) -> list[Table]:
    """One for each board. All have the same columns: those in which any entry has a value."""
    cells = _cells(run) | ({_FEATURES: _features} if with_features else {})
    rows = [[_row(board, entry, cells) for entry in board.entries] for board in run.boards]
    kept = [c for c in cells if any(row[c] not in ("", NO_VALUE) for part in rows for row in part)]
    return [
        Table(
            kept,
            [[row[column] for column in kept] for row in part],
            f"{board.label} ({board.metric})" if board.metric else board.label,
            ranked=board.leader.scored and len(part) > 1,
        )
        for board, part in zip(run.boards, rows, strict=True)
    ]


def _row(board: Board, entry: Entry, cells: dict[Column, _Cell]) -> dict[Column, str]:
    if entry.ok:
        return {column: cell(board, entry) for column, cell in cells.items()}
    return dict.fromkeys(cells, "") | {_METHOD: f"{entry.label} ({entry.row['status']})"}


def _cells(run: Run) -> dict[Column, _Cell]:
    def unheld(column: str) -> _Cell:
        return lambda board, e: NO_VALUE if board.held_out else board.number(e.on_all_rows(column))

    return {
        Column("#"): _place,
        _METHOD: lambda _, entry: entry.label,
        Column("Held-out"): Board.score,
        Column("All features"): lambda board, entry: board.number(entry.row["baseline_all"]),
        Column("p"): lambda _, entry: p_value(run.p_holm(entry)),
        Column("Random"): lambda board, entry: board.number(entry.row["baseline_random"]),
        Column(SEARCH_SCORE.capitalize()): unheld("search_score"),
        Column("Training score"): unheld("train_score"),
        Column("Kept"): lambda _, entry: f"{round(entry.row['n_selected_mean'], 1):,g}",
        Column("Stability"): lambda _, entry: number(entry.row["stability"], ".2f"),
        Column("Precision"): lambda _, entry: number(entry.row["precision"], ".2f"),
        Column("Recall"): lambda _, entry: number(entry.row["recall"], ".2f"),
        Column("Seeds"): lambda _, e: str(len(e.jobs)) if "seed" in e.job.swept else NO_VALUE,
    }


def _place(board: Board, entry: Entry) -> str:
    """Equal scores share a place."""
    ahead = sum(other.score > entry.score + 1e-12 for other in board.entries)
    return str(ahead + 1) if entry.scored and len(board.entries) > 1 else ""


def _features(_: Board, entry: Entry) -> str:
    return listed(entry.row["features"], 3)


def failures(run: Run) -> Section:
    causes: dict[str, list[str]] = {}
    for job in run.manifest.jobs:
        if (row := run.summary[job.job])["status"] == "failed":
            where = f"{run.method(job)} on {job.names['dataset']}"
            causes.setdefault(row["error"], []).append(where)
    rows = [
        [cause, f"{counted(len(jobs), 'job')}: {listed(list(dict.fromkeys(jobs)), 3)}"]
        for cause, jobs in causes.items()
    ]
    table = Table([Column("Cause", "long"), Column("Where", "long")], rows)
    return Section("Failed jobs", "These have no scores.", [table] if rows else [])
