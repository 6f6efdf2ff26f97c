"""Runs all jobs at once on one cluster, and keeps the run folder up to date meanwhile."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic

from numba.core import event

from featsweep.cluster.embedded import Embedded
from featsweep.compiling import OnCompile
from featsweep.config.schema import RunConfig
from featsweep.console import Console
from featsweep.experiment.dispatch import Dispatcher, StepFailed
from featsweep.experiment.job import Job, Selection
from featsweep.experiment.manifest import Manifest
from featsweep.experiment.pipeline import Pipeline
from featsweep.experiment.results import Results
from featsweep.store.folder import JOURNAL
from featsweep.store.journal import Journal
from featsweep_algorithms.scoring import SubsetScorer

#: Tables are rewritten this often while a run goes on, or more seldom if that takes long.
PUBLISH_SECONDS = 2.0


def execute(
    folder: Path,
    jobs: Sequence[Job],
    manifest: Manifest,
    config: RunConfig,
    embedded: Embedded | None,
    console: Console,
) -> None:
    """Does whatever the folder's journal lacks. The caller holds the folder's lock."""
    rivals = Counter(job.arena for job in jobs if job.arena)
    pipelines = [
        Pipeline(job, manifest.draws(job.id), rivals[job.arena] > 1 and _refits(job))
        for job in jobs
    ]
    results = Results(pipelines)
    manifest.begin(folder)
    watch = _Watch(folder, pipelines, results, manifest, console)
    try:
        with _dispatcher(folder, manifest.code, len(jobs), config, embedded, console) as dispatcher:
            watch.run(dispatcher, config.fail_fast)
            whole = results.n_ended == len(jobs)
            tables = results.write(folder, dispatcher if whole else None)
    except BaseException:
        # The journal is safe by now. Leave the tables as fresh as a quick exit and the disk allow.
        with suppress(OSError):
            if watch.publishing_seconds < 1:
                watch.publish()
            manifest.save(folder, "stopped")
        raise
    manifest.note_results(jobs, results.selections, tables)
    manifest.save(folder, "finished" if whole else "stopped")
    if whole and not results.errors:
        (folder / JOURNAL).unlink()


def _refits(job: Job) -> bool:
    """A fast scorer redoes a short search in less time than it takes to share its subsets."""
    table, y = job.problem.table, job.problem.target.values
    folds, fast = job.problem.folds[-1].inner, job.selector.get_params()["fast"]
    return not SubsetScorer(table, y, job.estimator, folds, job.scoring, fast).is_fast


@contextmanager
def _dispatcher(
    folder: Path,
    code: str,
    n_jobs: int,
    config: RunConfig,
    embedded: Embedded | None,
    console: Console,
) -> Iterator[Dispatcher]:
    with ExitStack() as stack:
        cluster = None
        if config.cluster.kind == "serial":
            stack.enter_context(
                event.install_listener("numba:compile", OnCompile(console.compiling))
            )
        else:
            from featsweep.cluster.connect import connect

            cluster = stack.enter_context(connect(config.cluster, embedded, folder, console))
        journal = Journal(folder / JOURNAL, code)
        stack.callback(journal.close)
        yield Dispatcher(journal, cluster, n_jobs)


class _Watch:
    """The main thread's part: it starts the jobs, shows progress and publishes what has ended."""

    def __init__(
        self,
        folder: Path,
        pipelines: list[Pipeline],
        results: Results,
        manifest: Manifest,
        console: Console,
    ) -> None:
        self._folder, self._pipelines, self._results = folder, pipelines, results
        self._manifest, self._console = manifest, console
        self._published = monotonic()
        self.publishing_seconds = 0.0

    def run(self, dispatcher: Dispatcher, fail_fast: bool) -> None:
        ended: SimpleQueue[Future[tuple[int, list[Selection] | StepFailed]]] = SimpleQueue()
        running: set[Pipeline] = set()

        def run_job(index: int) -> tuple[int, list[Selection] | StepFailed]:
            pipeline, start = self._pipelines[index], monotonic()
            if pipeline.job.refusal:
                return index, StepFailed(pipeline.job.refusal)
            running.add(pipeline)
            try:
                return index, pipeline.run(dispatcher)
            except StepFailed as failure:
                return index, failure
            finally:
                running.discard(pipeline)
                self._manifest.note_seconds(pipeline.job.id, monotonic() - start)

        total, results = len(self._pipelines), self._results
        threads = ThreadPoolExecutor(dispatcher.jobs_at_once, "featsweep-job")
        try:
            for index in range(total):
                threads.submit(run_job, index).add_done_callback(ended.put)
            with self._console.progress(total) as show:
                while results.n_ended < total and not (fail_fast and results.errors):
                    with suppress(Empty):
                        results.add(*ended.get(timeout=0.2).result())
                    show(results.n_ended, sum(p.fraction_done for p in list(running)))
                    pause = max(PUBLISH_SECONDS, 50 * self.publishing_seconds)
                    if monotonic() - self._published > pause:
                        self.publish()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def publish(self) -> None:
        start = monotonic()
        self._results.write(self._folder)
        self._published = monotonic()
        self.publishing_seconds = self._published - start
