"""What a user asked for: checked settings for the run, and for each of its jobs."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from featsweep.config.compose import Composed, compose_all
from featsweep.config.schema import RUN_KEYS, JobConfig, RunConfig, checked
from featsweep_algorithms.core.errors import InputError

GROUPS = ("dataset", "selector", "estimator")
_JOB_KEYS = tuple(setting.name for setting in fields(JobConfig))


@dataclass
class JobSpec:
    config: JobConfig
    #: What the tables call its data set, selector and estimator.
    names: dict[str, str]
    swept: dict[str, Any]


@dataclass
class Request:
    run: RunConfig
    jobs: list[JobSpec]
    #: Folders that hold the user's own modules.
    import_path: list[str]


def make_request(
    overrides: Sequence[str],
    *,
    multirun: bool,
    config_dir: str | Path | None = None,
    data: Any = None,
    target: Any = None,
) -> Request:
    """`data` is a path, a frame or None. It and `target` bypass Hydra, so they stay as typed."""
    folder = None if config_dir is None else Path(config_dir)
    if data is not None:
        if any(
            text.lstrip("+").startswith("dataset=") and text != "dataset=file" for text in overrides
        ):
            raise InputError("Give either your own data or dataset=..., not both.")
        overrides = [*overrides, "dataset=file"]
    everything = compose_all(overrides, multirun, folder)
    for composed in everything:
        dataset = composed.settings.get("dataset", {})
        if isinstance(data, str | Path):
            dataset["path"] = data
        if dataset.get("path") is not None:
            dataset["path"] = _absolute(dataset["path"])
        if target is not None:
            dataset["target"] = target
    jobs = [_spec(composed, is_frame=data is not None) for composed in everything]
    import_path = [str(place.resolve()) for place in (folder, Path.cwd()) if place]
    return Request(checked(everything[0].settings, RunConfig, _JOB_KEYS), jobs, import_path)


def revised(request: Request, overrides: Sequence[str], data: Any) -> Request:
    """A saved request with another cluster or a moved file: nothing that changes a result."""
    keys = [text.lstrip("+~").partition("=")[0] for text in overrides]
    for key in keys:
        if key.partition(".")[0] not in ("cluster", "report", "fail_fast"):
            raise InputError(f"A saved run keeps its {key}. Only the cluster may change.")
    if overrides:
        settings = asdict(request.run)
        kind = [] if "cluster" in keys else [f"cluster={request.run.cluster.kind}"]
        if request.run.cluster.address and kind:
            kind.append(f"cluster.address='{request.run.cluster.address}'")
        [given] = compose_all([*kind, *overrides], False, None)
        for key in keys:
            group, _, name = key.partition(".")
            if name and kind:
                name = name.partition(".")[0]
                settings[group][name] = given.settings[group][name]
            else:
                settings[group] = given.settings[group]
        request = replace(request, run=checked(settings, RunConfig))
    if isinstance(data, str | Path):
        for job in request.jobs:
            job.config.dataset.path = _absolute(data)
    return request


def _absolute(path: Any) -> str:
    return str(Path(str(path)).expanduser().absolute())


def allow_imports(folders: Sequence[str]) -> None:
    """Lets `_target_` name modules in these folders, without hiding any installed package."""
    sys.path.extend(folder for folder in folders if folder not in sys.path)


def _spec(composed: Composed, is_frame: bool) -> JobSpec:
    config = checked(composed.settings, JobConfig, RUN_KEYS)
    names = {group: composed.choices.get(group) or "custom" for group in GROUPS}
    for group in ("selector", "estimator"):
        if names[group] == "custom":
            names[group] = str(getattr(config, group).get("_target_")).rpartition(".")[2]
    if names["dataset"] == "file":
        unnamed = "frame" if is_frame else "custom"
        names["dataset"] = Path(str(config.dataset.path or unnamed)).name
    if config.prefilter:
        names["selector"] = f"{composed.choices.get('prefilter') or 'custom'}+{names['selector']}"
    swept = {key: value for key, value in composed.swept.items() if key not in GROUPS}
    return JobSpec(config, names, swept)
