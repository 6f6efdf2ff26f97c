"""What a run would do, and roughly what it would cost."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import pandas as pd

from featsweep.console import Console
from featsweep.experiment.attempt import Hurried, TooLong
from featsweep.experiment.job import Job
from featsweep.experiment.stages import Ranking, Searching, Stage
from featsweep_algorithms.search import Search

#: How long one step of each kind is run, to see how fast it goes.
PROBE_SECONDS = 0.3
_WORKER_MEGABYTES = 250


@dataclass
class Plan:
    summary: pd.DataFrame


def dry_run(jobs: list[Job], console: Console) -> Plan:
    probes: dict[Any, float] = {}
    rows = [
        {"job": job.id, **job.spec.names, **job.spec.swept}
        | {"status": "failed" if job.refusal else "planned", "error": job.refusal}
        | ({} if job.refusal else _costs(job, probes))
        for job in jobs
    ]
    plan = pd.DataFrame(rows)
    shown = plan[plan["status"] == "planned"].drop(columns=["status", "error"])
    console.say()
    cells = [
        [_cell(name, value) for name, value in row.items()] for row in shown.to_dict("records")
    ]
    console.table([list(shown), *cells])
    total = shown[["selector_fits", "subset_fits", "seconds"]].sum()
    duration = timedelta(seconds=round(total["seconds"]))
    console.say(
        f"\n{len(shown)} jobs: {total['selector_fits']:,.0f} selector fits and up to "
        f"{total['subset_fits']:,.0f} subset fits. Roughly {duration} "
        f"on one core, and {shown['megabytes'].max():,.0f} MB for each worker. Nothing was written."
    )
    return Plan(plan)


def _cell(name: Any, value: Any) -> str:
    formats = {
        "selector_fits": ",.0f",
        "subset_fits": ",.0f",
        "seconds": ",.1f",
        "megabytes": ",.0f",
    }
    return format(value, formats[name]) if name in formats else str(value)


def _costs(job: Job, probes: dict[Any, float]) -> dict[str, float]:
    problem, config, table = job.problem, job.spec.config, job.data.table
    n_outer, n_inner = len(problem.folds), sum(len(fold.inner) for fold in problem.folds)
    columns = None if job.width == table.n_features else tuple(range(job.width))

    def probe(stage: Stage, step: Any, *settings: Any) -> float:
        key = repr((type(stage), id(problem), step, settings))
        if key not in probes:
            probes[key] = _seconds(stage, step)
        return probes[key]

    scoring, judged_by = job.scoring_stage, (config.estimator, config.scoring)
    prefixes = [list(range(size)) for size in range(1, job.longest + 1)]
    curve = probe(scoring, (0, None, prefixes, True), judged_by)
    seconds = n_outer * (curve + probe(scoring, (0, None, None, True), judged_by) / 2)
    subset_fits = (2 * n_outer - 1) * job.longest
    subset_fits += (n_outer - 1) * (1 + config.evaluation.random_subsets)
    if isinstance(job.selector, Search):
        fits, stage = n_outer, Searching(problem, job.selector)
        subset_fits += n_inner * job.selector.n_candidates(table.take(columns=columns))
        seconds += fits * probe(stage, (0, columns, None), config.selector, config.k, judged_by)
    else:
        n_inner *= not job.sizes_itself
        fits = n_outer + n_inner
        subset_fits += n_inner * job.longest
        seconds += n_inner * curve / 2
        seconds += fits * probe(Ranking(problem, job.selector), (0, None, columns), config.selector)
    if job.prefilter:
        seconds += fits * probe(Ranking(problem, job.prefilter), (0, None, None), config.prefilter)
        fits *= 2
    # The table, one fold's copy of it, and a standardised float64 copy for the estimator.
    cell_bytes = 2 * table.values.dtype.itemsize + 8
    megabytes = _WORKER_MEGABYTES + table.n_rows * table.n_features * cell_bytes / 1e6
    return {
        "selector_fits": fits,
        "subset_fits": subset_fits,
        "seconds": seconds,
        "megabytes": megabytes,
    }


def _seconds(stage: Stage, step: Any) -> float:
    """Starts the step, and extrapolates if it does not end in time. A failure costs nothing."""
    # The first try also loads or compiles kernels.
    for _ in range(2):
        executor = Hurried(PROBE_SECONDS)
        with suppress(TooLong, Exception):
            stage.run(step, executor, lambda so_far: None)
    return executor.seconds + executor.seconds_left
