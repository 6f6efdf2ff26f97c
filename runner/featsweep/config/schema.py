"""The type of every setting."""

import re
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta

from featsweep.config.dataset import DatasetConfig
from featsweep_algorithms.core.errors import InputError, suggest

T = TypeVar("T")
Count = Annotated[int, Meta(ge=1)]
Several = Annotated[int, Meta(ge=2)]
Fraction = Annotated[float, Meta(gt=0, le=1)]
Seconds = Annotated[float, Meta(gt=0)]
#: `_target_`, the dotted name of a class or function, and its arguments.
Part = dict[str, Any]


@dataclass
class EvaluationConfig:
    method: Literal["cv", "holdout", "bootstrap", "time_series", "none"]
    folds: Several = 5
    repeats: Count = 1
    test_size: Annotated[float, Meta(gt=0, lt=1)] = 0.3
    splitter: Part | None = None
    inner_folds: Several = 5
    inner: Part | None = None
    random_subsets: Annotated[int, Meta(ge=0)] = 5


@dataclass
class TlsConfig:
    ca_file: str | None = None
    cert: str | None = None
    key: str | None = None

    def __post_init__(self) -> None:
        if (self.ca_file or self.cert or self.key) and not (self.ca_file and self.cert):
            raise ValueError("TLS needs both ca_file and cert")


@dataclass
class ClusterConfig:
    kind: Literal["local", "serial", "remote", "slurm", "pbs", "sge", "lsf"]
    wait: Seconds = 60
    patience: Seconds = 30
    workers: Count | None = None
    threads: Count = 1
    dashboard: bool | Annotated[int, Meta(ge=1, le=65535)] = False
    address: str | None = None
    tls: TlsConfig = field(default_factory=TlsConfig)
    host: str | None = None
    queue: str | None = None
    cores: Count = 1
    memory: str = "4GB"
    walltime: str | None = None
    min_jobs: Annotated[int, Meta(ge=0)] = 0
    max_jobs: Count = 1
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (self.address is None) == (self.kind == "remote"):
            raise ValueError("cluster.address and cluster=remote go together")


@dataclass
class JobConfig:
    """All that a job's results depend on."""

    dataset: DatasetConfig
    selector: Part
    estimator: Part
    evaluation: EvaluationConfig
    k: Count | Fraction | Literal["best", "one_se"]
    max_k: Count
    prefilter_k: Count | Fraction
    scoring: str | Part | None
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
    prefilter: Part | None = None
    train_score_rows: Count | None = None


@dataclass
class RunConfig:
    """How a run is carried out. None of it changes a result."""

    cluster: ClusterConfig
    out: str | int | None
    report: bool
    dry_run: bool
    fail_fast: bool


RUN_KEYS = tuple(setting.name for setting in fields(RunConfig))
_SIZE = "a count of 1 or more, or a fraction up to 1"
_EXPECTED = {"k": f"best, one_se, {_SIZE}", "prefilter_k": _SIZE}


def checked(settings: dict[str, Any], schema: type[T], other_keys: tuple[str, ...] = ()) -> T:
    """`settings` as an instance of `schema`, or an error that names the key."""
    _refuse_unknown(settings, schema, "", other_keys)
    try:
        return msgspec.convert(settings, schema)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).replace("`", "").partition(" - at $.")
    value: Any = settings
    for step in re.findall(r"\w+", place):
        value = value[int(step) if isinstance(value, list) else step]
    if place in _EXPECTED:
        problem = f"Expected {_EXPECTED[place]}"
    subject = place if isinstance(value, dict) else f"{place}={value}"
    raise InputError(f"Bad value for {subject or 'a setting'}. {problem}.")


def _refuse_unknown(settings: Any, schema: Any, prefix: str, other_keys: tuple[str, ...]) -> None:
    known = {setting.name: setting.type for setting in fields(schema)}
    for key, value in settings.items():
        if key not in known and key not in other_keys:
            choices = [prefix + name for name in (*known, *other_keys)]
            raise InputError(f"Unknown key {prefix}{key}. {suggest(f'{prefix}{key}', choices)}")
        if is_dataclass(known.get(key)) and isinstance(value, dict):
            _refuse_unknown(value, known[key], f"{prefix}{key}.", ())
