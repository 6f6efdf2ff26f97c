"""Every method on every data set, best held-out score first; and the jobs that failed."""

from collections.abc import Callable
from dataclasses import replace

from featsweep.report.blocks import Block, Column, Heading, Note, Section, Table, filled_columns
from featsweep.report.boards import Board, Entry
from featsweep.report.run import MOST_BOARDS_DRAWN, Run
from featsweep.report.words import NO_VALUE, SEARCH_SCORE, number, p_value, sentences
from featsweep.words import counted, listed
from featsweep_algorithms.core.choice import TOLERANCE

MOST_NOTES = 6
_Cell = Callable[[Board, Entry], str]
_METHOD, _FEATURES = Column("Method", "text"), Column("Chosen on all rows", "clipped")


def section(run: Run) -> Section:
    if not any(board.finished for board in run.boards):
        return Section("Leaderboard", "")
    blocks: list[Block] = []
    cells = _cells(run) | {_FEATURES: lambda _, entry: listed(entry.row["features"], 30)}
    for place, board in enumerate(run.boards):
        [table] = _tables([board], cells)
        if place >= MOST_BOARDS_DRAWN:
            blocks.append(replace(table, folded=True))
            continue
        blocks += [Heading(table.title), *replace(table, title="").split()]
        notes: dict[str, list[str]] = {}
        for entry in board.finished if len(run.manifest.jobs) > 1 else ():
            if entry.job.notes:
                notes.setdefault(" ".join(entry.job.notes), []).append(entry.label)
        blocks += [Note(f"{listed(notes[text], 3)}: {text}") for text in list(notes)[:MOST_NOTES]]
    return Section("Leaderboard", legend(run), blocks)


def for_papers(run: Run) -> list[Table]:
    return _tables(run.boards, _cells(run))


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
        "is the mean size of the subsets that were scored." * any(entry.outer for entry in entries),
        "The p-values test a method against all features (corrected t-test, Holm’s correction)."
        * tested,
        "Figures are means over the seeds." * any(len(entry.jobs) > 1 for entry in entries),
        f"With evaluation=none no score is held-out: the {SEARCH_SCORE} and the training score "
        "both flatter a method, so they rank nothing." * any(not b.held_out for b in run.boards),
    )


def _tables(boards: list[Board], cells: dict[Column, _Cell]) -> list[Table]:
    """One for each board. All have the same columns: those in which any entry has a value."""
    rows = [[_row(board, entry, cells) for entry in board.entries] for board in boards]
    columns = filled_columns([row for part in rows for row in part])
    return [
        Table.of(
            part,
            columns,
            title=f"{board.label} ({board.metric})" if board.metric else board.label,
            ranked=board.leader.scored and len(part) > 1,
        )
        for board, part in zip(boards, rows, strict=True)
    ]


def _row(board: Board, entry: Entry, cells: dict[Column, _Cell]) -> dict[Column, str]:
    if entry.ok:
        return {column: cell(board, entry) for column, cell in cells.items()}
    return dict.fromkeys(cells, "") | {_METHOD: f"{entry.label}: {entry.row['status']}"}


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
        Column("Kept"): lambda _, entry: _kept(entry),
        Column("Stability"): lambda _, entry: number(entry.row["stability"], ".2f"),
        Column("Precision"): lambda _, entry: number(entry.row["precision"], ".2f"),
        Column("Recall"): lambda _, entry: number(entry.row["recall"], ".2f"),
        Column("Seeds"): lambda _, e: str(len(e.jobs)) if "seed" in e.job.swept else NO_VALUE,
    }


def _kept(entry: Entry) -> str:
    return number(entry.row["n_selected_mean"], ",.1f" if len(entry.outer) > 1 else ",.0f")


def _place(board: Board, entry: Entry) -> str:
    """Equal scores share a place."""
    ahead = sum(other.score > entry.score + TOLERANCE for other in board.entries)
    return str(ahead + 1) if entry.scored and len(board.entries) > 1 else ""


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
