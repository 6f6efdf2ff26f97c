"""What a run is, in enough detail to resume it, verify it and cite it."""

import platform
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, Self

import msgspec

from featsweep.config.parts import source_files
from featsweep.config.request import JobSpec, Request
from featsweep.config.schema import RunConfig
from featsweep.store.folder import FORMAT, write_manifest
from featsweep.versions import differences, digest_of, versions
from featsweep_algorithms.core.errors import InputError

if TYPE_CHECKING:
    from featsweep.experiment.job import Job, Selection

_OTHER_LIBRARIES = ("pandas", "pyarrow", "dask", "distributed", "hydra-core")


class Manifest:
    def __init__(self, content: dict[str, Any]) -> None:
        self.content = content
        self._jobs = {job["job"]: job for job in content["jobs"]}
        self._since = monotonic()

    @classmethod
    def of(cls, request: Request, jobs: Sequence["Job"], command: Sequence[str]) -> Self:
        datasets = {job.data_digest: job for job in jobs}
        return cls(
            {
                "format": FORMAT,
                "status": "running",
                "command": list(command),
                "started": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
                "seconds": 0.0,
                "versions": {},
                "settings": asdict(request.run),
                "import_path": request.import_path,
                "tables": [],
                "jobs": [
                    {"job": job.id, "data": job.data_digest, **asdict(job.spec)} for job in jobs
                ],
                "datasets": {digest: _about_data(job) for digest, job in datasets.items()},
            }
        )

    @property
    def request(self) -> Request:
        return Request(
            msgspec.convert(self.content["settings"], RunConfig),
            msgspec.convert(self.content["jobs"], list[JobSpec]),
            self.content["import_path"],
        )

    @property
    def code(self) -> str:
        """Names all code that a result may depend on. Journal entries hold for this code only."""
        return repr(_computing(self.content["versions"]))

    def code_changes(self) -> list[str]:
        return differences(_computing(self.current_versions()), self.content["versions"])

    def current_versions(self) -> dict[str, str]:
        settings = [job["config"] for job in self.content["jobs"]]
        own = set(source_files(settings))
        return {
            **versions(),
            **{name: version(name) for name in _OTHER_LIBRARIES},
            "own code": digest_of(sorted(own, key=lambda file: file.name)) if own else "none",
            "python": platform.python_version(),
            "platform": f"{platform.system()} {platform.machine()}",
        }

    def adopt(self, jobs: Sequence["Job"]) -> None:
        """Gives rebuilt jobs their recorded ids, if their data is what the run began with."""
        for job, record in zip(jobs, self.content["jobs"], strict=True):
            if job.data_digest != record["data"]:
                raise InputError(
                    f"The data of {record['names']['dataset']} has changed since this run began. "
                    "Restore it, name a true copy with --data, or start a new run."
                )
            job.id, record["config"] = record["job"], asdict(job.spec.config)

    def draws(self, job: str) -> dict[str, int] | None:
        return self._jobs[job].get("draws")

    def note_seconds(self, job: str, seconds: float) -> None:
        self._jobs[job]["seconds"] = round(seconds, 3)

    def note_results(
        self, jobs: Sequence["Job"], selections: dict[int, list["Selection"]], tables: list[str]
    ) -> None:
        self.content["tables"] = tables
        for index, folds in selections.items():
            record, last = self._jobs[jobs[index].id], folds[-1]
            record["notes"] = [*(last.prefiltered or {}).get("notes", ()), *last.result["notes"]]
            if last.result.get("draws") is not None:
                record["draws"] = {fold.fold.name: fold.result["draws"] for fold in folds}

    def begin(self, folder: Path) -> None:
        self.content["versions"] = self.current_versions()
        self.save(folder, "running")

    def save(self, folder: Path, status: str) -> None:
        before, self._since = self._since, monotonic()
        seconds = round(self.content["seconds"] + self._since - before, 3)
        self.content |= {"status": status, "seconds": seconds}
        write_manifest(folder, self.content)


def _computing(all_versions: dict[str, str]) -> dict[str, str]:
    return {name: all_versions[name] for name in (*versions(), "own code")}


def _about_data(job: "Job") -> dict[str, Any]:
    table = job.data.table
    return {
        "name": job.spec.names["dataset"],
        "description": job.data.describe(),
        **job.data.facts,
        # One letter a feature, in column order: numeric, discrete number or category.
        "column_kinds": "".join(
            "c" if place in table.categories else "nd"[discrete]
            for place, discrete in enumerate(table.discrete.tolist())
        ),
    }
