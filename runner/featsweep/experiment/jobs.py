"""Turns settings into jobs: loads the data, builds the parts, and checks all before any work."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

import msgspec
import numpy as np
from scipy import sparse
from sklearn.metrics import get_scorer_names

from featsweep.config.parts import build, build_estimator
from featsweep.config.request import JobSpec
from featsweep.config.schema import Part
from featsweep.data.dataset import Dataset
from featsweep.data.load import load_dataset
from featsweep.experiment.folds import make_folds, rules_of
from featsweep.experiment.job import Job
from featsweep.experiment.stages import Problem
from featsweep.experiment.vetting import refusal_of, trial
from featsweep_algorithms.core.choice import SIZE_RULES
from featsweep_algorithms.core.errors import InputError, suggest
from featsweep_algorithms.core.parameters import feature_count, seeded
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.search import Search

T = TypeVar("T")
#: A selector's parameters that come from the job's own settings, and the keys that set them.
_SET_BY_THE_JOB = {"n_features_to_select": "k", "task": "dataset.task"}
_SET_FOR_SEARCHES = {
    "max_features": "max_k",
    "estimator": "estimator",
    "scoring": "scoring",
    "cv": "evaluation.inner",
}


def prepare_jobs(specs: Sequence[JobSpec], frame: Any = None) -> list[Job]:
    """A mistake in the settings raises. A job that only suits its data badly gets a `refusal`."""
    builder = _Builder(frame)
    return list({job.id: job for job in map(builder.job, specs)}.values())


class _Builder:
    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._made: dict[bytes, Any] = {}

    def _once(self, make: Callable[[], T], *key: Any) -> T:
        encoded = msgspec.json.encode(key, order="sorted")
        if encoded not in self._made:
            self._made[encoded] = make()
        return self._made[encoded]

    def job(self, spec: JobSpec) -> Job:
        config, seed = spec.config, spec.config.seed
        data, digest = self._once(
            lambda: self._load(spec), "data", config.dataset, seed if config.dataset.source else 0
        )
        task, width = data.target.task, data.table.n_features
        estimator = seeded(build_estimator(config.estimator, task), seed)
        scoring, metric = _scoring(config.scoring, task)
        count = None if config.k in SIZE_RULES else feature_count(config.k, width, "k")
        prefilter = None
        if config.prefilter:
            width = feature_count(config.prefilter_k, width, "prefilter_k")
            prefilter = _sized(_selector(config.prefilter, "prefilter", seed), width, width)
            count = count and min(count, width)
        selector = _selector(config.selector, "selector", seed)
        if isinstance(selector, Search):
            selector.set_params(
                estimator=estimator,
                scoring=scoring,
                n_features_to_select=count or config.k,
                max_features=None if count else config.max_k,
            )
        else:
            selector = _sized(selector, count, min(config.max_k, width))

        def make_problem() -> Problem:
            folds = make_folds(data, config.evaluation, seed, with_inner)
            return Problem(data.table, data.target, folds, rules_of(data, config.evaluation, seed))

        with_inner = count is None or isinstance(selector, Search)
        problem = self._once(make_problem, "folds", digest, config.evaluation, seed, with_inner)
        identity = asdict(config) | {"dataset": digest, "names": spec.names}
        suffix = hashlib.sha256(msgspec.json.encode(identity, order="sorted")).hexdigest()[:8]
        job = Job(
            f"{spec.names['selector']}-{spec.names['estimator']}-{suffix}",
            *(spec, data, digest, problem, selector, prefilter, estimator, scoring, metric),
            *(width, count),
        )
        job.refusal = refusal_of(job) or self._once(
            lambda: trial(job), "trial", digest, config.estimator, config.scoring
        )
        return job

    def _load(self, spec: JobSpec) -> tuple[Dataset, str]:
        data = load_dataset(spec.config.dataset, spec.config.seed, self._frame)
        digest = _digest(data)
        return self._once(lambda: data, "same data", digest, data.facts), digest


def _digest(data: Dataset) -> str:
    """Of the data as understood, so that it does not depend on a file's name or form."""
    table, values = data.table, data.table.values
    arrays = [values.data, values.indices, values.indptr] if sparse.issparse(values) else [values]
    about = [table.names.tolist(), list(table.categories.items()), data.target.classes, table.shape]
    digest = hashlib.sha256(msgspec.json.encode(about))
    for array in (*arrays, table.discrete, data.target.values, data.groups):
        if array is not None:
            digest.update(np.ascontiguousarray(array.T if array.flags.f_contiguous else array).data)
    return digest.hexdigest()[:32]


def _selector(setting: Part, key: str, seed: int) -> Any:
    selector = build(setting, key)
    if isinstance(selector, Search) and key == "prefilter":
        raise InputError("A prefilter must rank features; a search can only be the selector.")
    if isinstance(selector, Search | Ranker):
        taken = _SET_BY_THE_JOB | (_SET_FOR_SEARCHES if isinstance(selector, Search) else {})
        for name in taken.keys() & setting:
            raise InputError(f"Set {taken[name]}=... in place of {key}.{name}.")
    elif isinstance(selector, dict):
        raise InputError(f"{key} needs a _target_.")
    else:
        from featsweep_algorithms.embedded import Foreign

        selector = Foreign(selector)
    return seeded(selector, seed)


def _sized(ranker: Ranker, count: int | None, longest: int) -> Ranker:
    own_size = getattr(ranker, "sizes_itself", None)
    if own_size is None:
        return ranker.sized(count, longest)
    # Somebody else's selector keeps its own size, unless it has none or `k` gives a number.
    return ranker if own_size and count is None else ranker.set_params(n_features_to_select=1.0)


def _scoring(setting: str | Part | None, task: str) -> tuple[Any, str]:
    if isinstance(setting, dict):
        scorer = build(setting, "scoring")
        if not callable(scorer):
            raise InputError("scoring._target_ must give a function of (estimator, X, y).")
        return scorer, str(setting["_target_"]).rpartition(".")[2]
    name = setting or ("accuracy" if task == "classification" else "r2")
    if name not in (names := get_scorer_names()):
        raise InputError(f"There is no scoring={name}. {suggest(name, names)}")
    return name, name
