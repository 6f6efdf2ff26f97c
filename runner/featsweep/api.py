"""Run, resume and verify. The command line calls these too.

The heavy imports are inside the functions, so that the embedded cluster boots while they load.
"""

import shlex
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from featsweep.cluster.embedded import Embedded
from featsweep.config.request import Request, allow_imports, make_request, revised
from featsweep.console import Console
from featsweep.errors import RunStopped
from featsweep.experiment.manifest import Manifest
from featsweep.store.folder import JOURNAL, new_folder, read_manifest, writing
from featsweep.versions import differences
from featsweep.words import counted
from featsweep_algorithms.core.collector import collector_paused
from featsweep_algorithms.core.errors import InputError

if TYPE_CHECKING:
    from featsweep.experiment.job import Job
    from featsweep.store.saved import SavedRun

Overrides = str | Sequence[str]


def run(
    overrides: Overrides = (),
    *,
    data: Any = None,
    target: Any = None,
    config_dir: str | Path | None = None,
    multirun: bool = True,
    quiet: bool = False,
) -> Any:
    """Runs an experiment or a sweep, and returns the saved run, whose tables are frames.

    `overrides` are as on the command line, and `data` is a file or a frame. A failed job does not
    raise: see `status` and `error` in `summary`. With `dry_run=true`, `summary` is the plan.

    >>> run(["dataset=wine", "selector=relieff,sbs"]).summary  # doctest: +SKIP
    """
    texts, console = _listed(overrides), Console(quiet)
    request = make_request(
        texts, multirun=multirun, config_dir=config_dir, data=data, target=target
    )
    allow_imports(request.import_path)
    folder = new_folder(request.run.out)
    if request.run.dry_run:
        from featsweep.experiment.dry_run import dry_run

        return dry_run(_checked_jobs(request, data, console), console)
    flags = {"--data": data, "--target": target, "--config-dir": config_dir}
    given = [str(part) for f in flags.items() if isinstance(f[1], str | int | Path) for part in f]
    command = ["featsweep", *["-m"] * (multirun and len(request.jobs) > 1), *given, *texts]
    with _booting(request) as embedded:
        jobs = _checked_jobs(request, data, console)
        with writing(folder, new=True):
            _execute(folder, jobs, Manifest.of(request, jobs, command), request, embedded, console)
            return _conclude(folder, request, console)


def resume(
    folder: str | Path, overrides: Overrides = (), *, data: Any = None, quiet: bool = False
) -> "SavedRun":
    """Finishes a stopped run, and tries its failed jobs again.

    `overrides` may name another cluster. `data` is the run's frame, or its file if that has moved.
    """
    folder, console = Path(folder), Console(quiet)
    read_manifest(folder)
    with writing(folder, new=False):
        manifest = Manifest(read_manifest(folder))
        request = revised(manifest.request, _listed(overrides), data)
        if manifest.content["status"] == "finished" and not (folder / JOURNAL).exists():
            console.say("This run has finished already.")
            return _conclude(folder, request, console)
        allow_imports(request.import_path)
        with _booting(request) as embedded:
            jobs = _rebuilt_jobs(request, manifest, data, console)
            if changes := manifest.code_changes():
                console.aside(
                    f"This run began with {', '.join(changes)}. Results of different versions are "
                    "never mixed, so it starts over; the old versions can still resume it."
                )
            _execute(folder, jobs, manifest, request, embedded, console)
            return _conclude(folder, request, console)


def verify(
    folder: str | Path, overrides: Overrides = (), *, data: Any = None, quiet: bool = False
) -> list[str]:
    """Computes a finished run again from nothing. Returns what differs: nothing, if identical."""
    folder, console = Path(folder), Console(quiet)
    manifest = Manifest(read_manifest(folder))
    if manifest.content["status"] != "finished":
        raise InputError(f"{folder} has not finished. First run: {_resume_command(folder)}")
    request = revised(manifest.request, _listed(overrides), data)
    request.run = replace(request.run, fail_fast=False)
    allow_imports(request.import_path)
    then = manifest.content["versions"]
    # A batch queue's nodes read their keys from the folder, so it must be on a shared disk.
    beside = folder.parent if request.run.cluster.kind in ("slurm", "pbs", "sge", "lsf") else None
    with _booting(request) as embedded, tempfile.TemporaryDirectory(dir=beside) as scratch:
        from featsweep.experiment.execute import execute
        from featsweep.store.differences import table_differences

        jobs = _rebuilt_jobs(request, manifest, data, console)
        execute(Path(scratch), jobs, manifest, request.run, embedded, console)
        found = table_differences(folder, Path(scratch))
    console.say("\n".join(["The tables differ.", *found]) if found else "The tables are identical.")
    changes = differences(manifest.current_versions(), then)
    console.say(f"The run used {', '.join(changes)}." if changes else "The versions are the same.")
    return found


def _listed(overrides: Overrides) -> list[str]:
    texts = shlex.split(overrides) if isinstance(overrides, str) else overrides
    return [text for text in texts if text not in ("-m", "--multirun")]


def _booting(request: Request) -> Any:
    cluster = request.run.cluster
    if cluster.kind != "local":
        return nullcontext()
    return closing(Embedded(cluster, preload="featsweep.experiment.attempt"))


def _checked_jobs(request: Request, data: Any, console: Console) -> list["Job"]:
    with collector_paused():
        from featsweep.experiment.jobs import prepare_jobs

    jobs = prepare_jobs(request.jobs, None if isinstance(data, str | Path) else data)
    refused = [job for job in jobs if job.refusal]
    if len(refused) == len(jobs) or (refused and request.run.fail_fast):
        raise InputError(refused[0].refusal)
    described = dict.fromkeys((job.spec.names["dataset"], *job.data.describe()) for job in jobs)
    for name, *lines in described:
        console.say(f"{name}: " + "\n  ".join(lines))
    for names, why in dict.fromkeys((tuple(j.spec.names.values()), j.refusal) for j in refused):
        console.aside(f"Will not run {' '.join(names)}: {why}")
    return jobs


def _rebuilt_jobs(request: Request, manifest: Manifest, data: Any, console: Console) -> list["Job"]:
    configs = (job.config.dataset for job in request.jobs)
    if data is None and any(not config.path and not config.source for config in configs):
        raise InputError("This run was given a frame. Pass it again, from Python, as data=.")
    jobs = _checked_jobs(request, data, console)
    manifest.adopt(jobs)
    return jobs


def _execute(
    folder: Path,
    jobs: list["Job"],
    manifest: Manifest,
    request: Request,
    embedded: Embedded | None,
    console: Console,
) -> None:
    from featsweep.experiment.execute import execute

    console.aside(f"Running {counted(len(jobs), 'job')} in {folder}")
    with _resumable(folder, console):
        execute(folder, jobs, manifest, request.run, embedded, console)


@contextmanager
def _resumable(folder: Path, console: Console) -> Iterator[None]:
    advice = f"Finished work is kept. To go on: {_resume_command(folder)}"
    try:
        yield
    except KeyboardInterrupt:
        console.aside(f"Stopped. {advice}")
        raise
    except RunStopped as error:
        raise type(error)(f"{error}\n{advice}") from None
    except OSError as error:
        raise RunStopped(f"Could not write {folder}: {error}.\n{advice}") from None


def _resume_command(folder: Path) -> str:
    return f"featsweep resume {shlex.quote(str(folder))}"


def _conclude(folder: Path, request: Request, console: Console) -> "SavedRun":
    from featsweep.headline import print_headline
    from featsweep.store.saved import SavedRun

    if request.run.report:
        from featsweep.report import write_report

        with _resumable(folder, console):
            write_report(folder)
    saved = SavedRun(folder)
    print_headline(saved, folder, console)
    return saved
