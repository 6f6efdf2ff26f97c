"""Gathers the jobs' rows into the run's tables."""

import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featsweep.experiment.comparisons import compare
from featsweep.experiment.dispatch import Dispatcher, StepFailed
from featsweep.experiment.job import Selection
from featsweep.experiment.pipeline import Pipeline
from featsweep.experiment.rows import (
    CANDIDATES,
    SCHEMAS,
    candidate_rows,
    finished_rows,
    unfinished_rows,
)
from featsweep.store.tables import write_parquet, write_table
from featsweep_algorithms.search import ExhaustiveSelector


class Results:
    def __init__(self, pipelines: Sequence[Pipeline]) -> None:
        self._pipelines = pipelines
        self._jobs = [pipeline.job for pipeline in pipelines]
        self._swept = list(self._jobs[0].spec.swept)
        self._identity = pa.table(
            {"job": [job.id for job in self._jobs]}
            | {key: [job.spec.names[key] for job in self._jobs] for key in self._jobs[0].spec.names}
            | {key: _column([job.spec.swept[key] for job in self._jobs]) for key in self._swept}
        )
        self._rows: dict[int, dict[str, pa.Table]] = {}
        self.selections: dict[int, list[Selection]] = {}
        self.errors: dict[int, str] = {}

    @property
    def n_ended(self) -> int:
        return len(self._rows)

    def add(self, index: int, outcome: list[Selection] | StepFailed) -> None:
        if isinstance(outcome, StepFailed):
            self.errors[index] = str(outcome)
            self._rows[index] = unfinished_rows(self._jobs[index], str(outcome))
        else:
            self.selections[index] = outcome
            self._rows[index] = finished_rows(self._jobs[index], outcome)

    def write(self, folder: Path, dispatcher: Dispatcher | None = None) -> list[str]:
        """Writes what there is, and returns the tables' names. `dispatcher` makes them final."""
        rows = [
            self._rows.get(index) or unfinished_rows(pipeline.job, None, pipeline.so_far())
            for index, pipeline in enumerate(self._pipelines)
        ]
        names = dict.fromkeys([*SCHEMAS, *(name for tables in rows for name in tables)])
        tables = {name: self._joined(name, rows) for name in names}
        if dispatcher:
            tables |= compare(self._with_splits(tables["folds"]), self._swept)
            tables |= self._optimality(tables["path"])
            schema = pa.unify_schemas([self._identity.schema, CANDIDATES])
            write_parquet(folder, "candidates", schema, self._candidates(dispatcher))
        # The summary goes last: whoever reads it as "ok" finds that job in the other tables.
        for name in sorted(tables, key=lambda name: name == "summary"):
            write_table(folder, name, tables[name])
        return [*tables, *["candidates"] * bool(dispatcher)]

    def _joined(self, name: str, rows: list[dict[str, pa.Table]]) -> pa.Table:
        parts = {index: tables[name] for index, tables in enumerate(rows) if name in tables}
        blank = [SCHEMAS[name].empty_table()] if name in SCHEMAS else []
        table = pa.concat_tables([*blank, *parts.values()], promote_options="permissive")
        owners = np.repeat(np.array(list(parts), int), [len(part) for part in parts.values()])
        return self._labelled(table, owners)

    def _labelled(self, table: pa.Table, owners: np.ndarray) -> pa.Table:
        identity = self._identity.take(owners)
        names = identity.column_names + table.column_names
        return pa.table(identity.columns + table.columns, names=names)

    def _candidates(self, dispatcher: Dispatcher) -> Iterator[pa.Table]:
        for index, selections in sorted(self.selections.items()):
            for selection in selections:
                if "attachments" in selection.result:
                    batches = dispatcher.attachments(selection.result)
                    for rows in candidate_rows(self._jobs[index], selection, batches):
                        yield self._labelled(rows, np.full(len(rows), index))

    def _with_splits(self, folds: pa.Table) -> pd.DataFrame:
        splits = {}
        for job in self._jobs:
            tests = b"|".join(
                fold.test.tobytes() for fold in job.problem.folds if fold.test is not None
            )
            splits[job.id] = f"{job.data_digest} {job.metric} {hashlib.sha256(tests).hexdigest()}"
        frame = folds.to_pandas()
        return frame.assign(split=frame["job"].map(splits))

    def _optimality(self, path: pa.Table) -> dict[str, pa.Table]:
        """How far each search's path lies below an exhaustive search's on the same inner folds."""
        arenas = {job.id: job.arena for job in self._jobs if job.arena}
        exhaustive = [job.id for job in self._jobs if isinstance(job.selector, ExhaustiveSelector)]
        if not exhaustive or len(exhaustive) == len(arenas):
            return {}
        keep = [*self._identity.column_names, "fold", "size", "search_score"]
        frame = path.select(keep).to_pandas()
        frame["arena"], on = frame["job"].map(arenas), ["arena", "fold", "size"]
        is_optimum = frame["job"].isin(exhaustive)
        optimum = frame[is_optimum].groupby(on)["search_score"].max().rename("optimum")
        frame = frame[~is_optimum].join(optimum, on=on, how="inner").drop(columns="arena")
        frame["gap"] = frame["optimum"] - frame["search_score"]
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        return {"optimality": table.replace_schema_metadata()}


def _column(values: list[Any]) -> pa.Array:
    """A swept setting keeps its type, unless its values have several."""
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) == 1 and kinds < {bool, int, float, str}:
        return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values], pa.string())
