"""Reads a run folder, finished or not."""

from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from featsweep.config.dataset import DatasetConfig
from featsweep.data.naming import Header
from featsweep.store.folder import read_manifest
from featsweep.store.tables import read_table
from featsweep_algorithms.core.errors import InputError, suggest


class SavedRun:
    """A run's tables as frames: `run.summary`, `run.path`, and so on for each of `run.tables`.

    Each is read when it is asked for, so a run that is still going gives its latest results.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).absolute()
        self.manifest = read_manifest(Path(folder))

    @property
    def tables(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("*.parquet"))

    def table(self, name: str) -> pd.DataFrame:
        if name not in self.tables:
            finished = self.manifest["status"] == "finished"
            hint = suggest(name, self.tables) if finished else "The run has not got that far."
            raise InputError(f"{self.folder} has no table {name!r}. {hint}")
        rows = read_table(self.folder, name)
        frame = rows.to_pandas()
        if "features" in frame:
            frame["features"] = pd.Series(rows["features"].to_pylist(), dtype=object)
        return frame

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or name in ("folder", "manifest"):
            raise AttributeError(name)
        try:
            return self.table(name)
        except InputError as error:
            raise AttributeError(str(error)) from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<featsweep run {self.folder}: {self.manifest['status']}; {', '.join(self.tables)}>"

    def selected(self, job: str | None = None) -> list[str]:
        """The features that a job chose on all rows, best first. A lone job needs no id."""
        row = self.table("summary").set_index("job").loc[self._record(job)["job"]]
        if row["status"] != "ok":
            raise InputError(f"Job {row.name} selected nothing: it is {row['status']}.")
        return row["features"]

    def transform(self, data: pd.DataFrame | str | Path, job: str | None = None) -> pd.DataFrame:
        """The selected columns of a frame, or of a file that is read as the run's own was."""
        wanted = self.selected(job)
        if not isinstance(data, pd.DataFrame):
            from featsweep.data.new_rows import load_features

            record = self._record(job)
            config = msgspec.convert(record["config"]["dataset"], DatasetConfig)
            return load_features(
                config, str(data), wanted, self.manifest["datasets"][record["data"]]
            )
        header = Header([str(column) for column in data.columns])
        for name in wanted:
            if len(header.named(name)) != 1:
                raise InputError(f"The data has no column {name!r}. {suggest(name, header.names)}")
        return data.iloc[:, [header.named(name)[0] for name in wanted]]

    def _record(self, job: str | None) -> dict[str, Any]:
        records = {record["job"]: record for record in self.manifest["jobs"]}
        if job is None and len(records) == 1:
            [job] = records
        if job not in records:
            raise InputError(f"Name one of the run's jobs with job=. {suggest(job or '', records)}")
        return records[job]


def load(folder: str | Path) -> SavedRun:
    """Opens a run folder. It imports and runs nothing that the folder names."""
    return SavedRun(folder)
