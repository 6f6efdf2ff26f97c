"""A board for each data set, with an entry for each method on it."""

from dataclasses import dataclass, field
from typing import Any, TypedDict

import msgspec
import numpy as np

from featsweep.report.words import number


class Names(TypedDict):
    dataset: str
    selector: str
    estimator: str


class Job(msgspec.Struct):
    job: str
    data: str
    config: dict[str, Any]
    names: Names
    swept: dict[str, Any]
    notes: list[str] = []


@dataclass
class Entry:
    """One method on one data set. It has several jobs where `seed` was swept."""

    label: str
    #: Its finished jobs, or if there are none, the others. Features are those of the first.
    jobs: list[Job]
    #: That job's row of `summary`, with scores averaged over the jobs.
    row: dict[str, Any]
    #: The jobs' rows of `folds`: the outer folds, and those that select on all rows.
    outer: list[dict[str, Any]]
    whole: list[dict[str, Any]]

    @property
    def job(self) -> Job:
        return self.jobs[0]

    @property
    def ids(self) -> list[str]:
        return [job.job for job in self.jobs]

    @property
    def ok(self) -> bool:
        return bool(self.row["status"] == "ok")

    @property
    def score(self) -> float:
        """Held-out, or NaN."""
        return float(self.row["score_mean"])

    @property
    def scored(self) -> bool:
        return not np.isnan(self.score)

    @property
    def spread(self) -> float:
        tests = [fold["test_score"] for fold in self.outer]
        return float(np.std(tests, ddof=1)) if len(tests) > 1 else np.nan

    @property
    def n_folds(self) -> int:
        """The outer folds of one job."""
        return len(self.outer) // len(self.jobs)

    def on_all_rows(self, column: str) -> float:
        return float(np.mean([fold[column] for fold in self.whole])) if self.whole else np.nan


@dataclass
class Board:
    """Entries whose scores can be compared: one data set, one evaluation, one metric."""

    label: str
    metric: str
    #: The best held-out score comes first. Without one, they keep the order of the sweep.
    entries: list[Entry] = field(default_factory=list)

    @property
    def leader(self) -> Entry:
        return self.entries[0]

    @property
    def finished(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.ok]

    @property
    def held_out(self) -> bool:
        evaluation = self.leader.job.config.get("evaluation", {})
        return evaluation.get("method") != "none" or bool(evaluation.get("splitter"))

    def number(self, value: float) -> str:
        """Errors come in the target's own units, so may be tiny or huge."""
        if not self.metric.startswith("neg_") or 0.01 <= abs(value) < 10:
            return number(value)
        return number(value, ",.0f" if 1000 <= abs(value) < 1e9 else ".4g")

    def score(self, entry: Entry) -> str:
        spread = "" if np.isnan(entry.spread) else f" ± {self.number(entry.spread)}"
        return self.number(entry.score) + spread
