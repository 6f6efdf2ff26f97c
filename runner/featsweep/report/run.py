"""Reads a run folder for the report, and sorts its jobs into boards."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from featsweep.report.blocks import Block, Heading, Note
from featsweep.report.boards import Board, Entry, Job
from featsweep.store.folder import ALL
from featsweep.store.saved import SavedRun
from featsweep_algorithms.core.errors import InputError

ALPHA = 0.05
MOST_BOARDS_DRAWN = 12
_MEANS = "score_mean baseline_all baseline_random stability n_selected_mean precision recall"
_SUMMARY = (
    f"job status error metric n_features features score_std stability_low stability_high {_MEANS}"
)
_FOLDS = "job fold n_test n_selected search_score train_score test_score"
_COMPARISONS = "test scope a b job_a job_b n difference p_value p_holm note"


class Data(msgspec.Struct):
    name: str
    description: list[str]
    determine_target: list[str] = []
    class_sizes: dict[str, int] | None = None


class Manifest(msgspec.Struct):
    status: str
    command: list[str]
    started: str
    tables: list[str]
    versions: dict[str, str]
    jobs: Annotated[list[Job], msgspec.Meta(min_length=1)]
    datasets: dict[str, Data]


class Run:
    def __init__(self, folder: Path) -> None:
        saved = SavedRun(folder)
        self.folder, self._tables = folder, saved.tables
        try:
            self.manifest = msgspec.convert(saved.manifest, Manifest)
        except msgspec.ValidationError as error:
            raise InputError(f"The manifest of {folder} is damaged: {error}.") from None
        self.finished = self.manifest.status == "finished"
        for name in self.manifest.tables if self.finished else ():
            if name not in (*self._tables, "candidates"):
                raise InputError(f"{folder} has lost {name}.parquet. Restore it, or run it again.")
        # A live run writes the summary last, so it is read first: the rest are at least as new.
        rows = {row["job"]: row for row in self.records("summary", _SUMMARY)}
        self._folds: dict[str, list[dict[str, Any]]] = {}
        for fold in self.records("folds", _FOLDS):
            self._folds.setdefault(fold["job"], []).append(fold)
        waiting = dict.fromkeys(_SUMMARY.split(), np.nan) | {"status": "unfinished", "metric": ""}
        self.summary = {job.job: rows.get(job.job, waiting) for job in self.manifest.jobs}
        for job, row in self.summary.items():
            # But a resumed run writes its tables afresh, and may not have replayed this job yet.
            if row["status"] == "ok" and job not in self._folds:
                self.summary[job] = waiting | {"metric": row["metric"]}
        self._estimators = {job.names["estimator"] for job in self.manifest.jobs}
        self.boards = self._boards()
        # These are written at the end, so a resumed run may hold those of its earlier end.
        self.comparisons = self.records("comparisons", _COMPARISONS) if self.finished else []
        tests = [row for row in self.comparisons if row["test"] == "corrected t"]
        self._tests = {
            frozenset({row["job_a"], row["job_b"]} & self.summary.keys()): row["p_holm"]
            for row in tests
        }
        self._file_names: set[str] = set()

    def table(self, name: str, columns: str, jobs: Collection[str] | None = None) -> pd.DataFrame:
        """Some columns and jobs of a table, which may be huge. One that is absent has no rows."""
        names = columns.split()
        if name not in self._tables:
            return pd.DataFrame(columns=names)
        path = self.folder / f"{name}.parquet"
        try:
            with path.open("rb") as stream:
                return _read(pq.ParquetFile(stream), names, jobs).to_pandas(use_threads=False)
        except (OSError, KeyError, pa.ArrowException):
            raise InputError(f"{path} is damaged. Restore it, or run the sweep again.") from None

    def records(self, name: str, columns: str) -> list[dict[str, Any]]:
        return self.table(name, columns).to_dict("records")

    def p_holm(self, a: Entry, b: Entry | None = None) -> float:
        """Against `b`, or all features. Tests are within a seed, so a mean over seeds has none."""
        if len(a.jobs) > 1:
            return np.nan
        return float(self._tests.get(frozenset(a.ids + (b.ids if b else [])), np.nan))

    def method(self, job: Job, without: str = "") -> str:
        """The selector, and whatever else tells the job from others on its data set."""
        others = [job.names["estimator"]] * (len(self._estimators) > 1)
        others += _settings(job, lambda key: key not in ("seed", without) and not _names_board(key))
        return job.names["selector"] + f" ({', '.join(others)})" * bool(others)

    @property
    def most_detailed(self) -> int:
        """How many of a board's entries get a figure of their own."""
        return {1: 6, 2: 2}.get(len(self.boards), 1)

    def by_board(self, build: Callable[[Board], Sequence[Block]]) -> list[Block]:
        """The blocks of each board that has any, under its name."""
        blocks: list[Block] = []
        drawn = 0
        for board in self.boards:
            if drawn == MOST_BOARDS_DRAWN:
                return [*blocks, Note(f"Only {drawn} data sets are drawn. The tables have all.")]
            if found := build(board):
                blocks += [*[Heading(board.label)] * (len(self.boards) > 1), *found]
                drawn += 1
        return blocks

    def file_name(self, *parts: str) -> str:
        """A figure's name: safe on any file system, and unlike the others."""
        # File systems allow 255 bytes.
        words = (re.sub(r"\W+", "-", part.lower()).encode()[:80] for part in parts)
        stem = name = "-".join(filter(None, (w.decode(errors="ignore").strip("-") for w in words)))
        copy = 1
        while name in self._file_names:
            name = f"{stem}-{(copy := copy + 1)}"
        self._file_names.add(name)
        return name

    def _boards(self) -> list[Board]:
        groups: dict[tuple[str, str], dict[str, list[Job]]] = {}
        for job in self.manifest.jobs:
            label = ", ".join([job.names["dataset"], *_settings(job, _names_board)])
            methods = groups.setdefault((label, self.summary[job.job]["metric"]), {})
            methods.setdefault(self.method(job), []).append(job)
        boards = []
        for (label, metric), methods in groups.items():
            entries = [self._entry(*method) for method in methods.items()]
            boards.append(Board(label, metric, sorted(entries, key=_standing)))
        return boards

    def _entry(self, label: str, jobs: list[Job]) -> Entry:
        jobs = [job for job in jobs if self.summary[job.job]["status"] == "ok"] or jobs
        rows = [self.summary[job.job] for job in jobs]
        means = {key: sum(row[key] for row in rows) / len(rows) for key in _MEANS.split()}
        own = [fold for job in jobs for fold in self._folds.get(job.job, ())]
        outer, whole = ([f for f in own if (f["fold"] == ALL) == side] for side in (False, True))
        return Entry(label, jobs, rows[0] | means, outer, whole)


def _standing(entry: Entry) -> tuple[Any, ...]:
    """Of two equal scores, the one that needs fewer features is ahead."""
    if entry.scored:
        return 0, -round(entry.score, 12), entry.row["n_selected_mean"]
    return 1, not entry.ok, entry.row["status"] == "failed"


def _names_board(key: str) -> bool:
    return key.partition(".")[0] in ("dataset", "evaluation", "scoring")


def _settings(job: Job, wanted: Callable[[str], bool]) -> list[str]:
    return [
        f"{re.sub(r'^(dataset[.](source[.])?|selector[.])', '', key)}={value}"
        for key, value in job.swept.items()
        if wanted(key) and value is not None and key != "prefilter"
    ]


def _read(file: pq.ParquetFile, columns: list[str], jobs: Collection[str] | None) -> pa.Table:
    parts = [file.schema_arrow.empty_table().select(columns)]
    wanted = pa.array(list(jobs or ()), pa.string())
    for group in range(file.num_row_groups):
        if jobs is None:
            parts.append(file.read_row_group(group, columns, use_threads=False))
            continue
        # A job's rows lie together, so most row groups need not be unpacked.
        keep = pc.is_in(file.read_row_group(group, ["job"], use_threads=False)["job"], wanted)
        if pc.any(keep).as_py():
            parts.append(file.read_row_group(group, columns, use_threads=False).filter(keep))
    return pa.concat_tables(parts)
