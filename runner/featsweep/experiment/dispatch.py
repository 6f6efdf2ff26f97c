"""Gets steps done at the coarsest level that fills the cluster, through the journal."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing, contextmanager
from typing import Any

from featsweep.errors import RunStopped, explain
from featsweep.experiment.attempt import attempt
from featsweep.experiment.stages import Result, Stage
from featsweep.store.journal import Journal
from featsweep_algorithms.core.executor import Executor, Function, Lost
from featsweep_algorithms.core.parcel import pack
from featsweep_algorithms.core.shared import Shared

Batch = Sequence[tuple[int, Any]]


class StepFailed(Exception):
    """Its message is the cause, ready for the user."""


class Journaled(Executor):
    """The executor of one step: it looks items up before it runs them, and counts them."""

    def __init__(self, inner: Executor, journal: Journal) -> None:
        self._inner, self._journal = inner, journal
        self._expected = self._mapped = self._done = 0
        self.so_far: Callable[[], Result] | None = None

    @property
    def slots(self) -> int:
        return self._inner.slots

    @property
    def fraction_done(self) -> float:
        return self._done / max(self._expected, self._mapped, 1)

    def expect(self, count: int) -> None:
        self._expected += count

    def expose(self, so_far: Callable[[], Result]) -> None:
        self.so_far = so_far

    def stream(
        self, function: Function, shared: Shared, items: Sequence[Any], lost: Lost = None
    ) -> Iterator[tuple[range, Sequence[Any]]]:
        def compute(ours: list[int]) -> Iterator[Batch]:
            missing = items if len(ours) == len(items) else [items[place] for place in ours]
            for places, results in self._inner.stream(function, shared, missing, lost):
                yield list(zip(ours[places.start : places.stop], results, strict=True))

        self._mapped += len(items)
        scope = f"{function.__module__}.{function.__qualname__} {pack(shared).key}"
        for batch in self._journal.resolve(self._journal.keys(scope, items), compute):
            self._done += len(batch)
            for place, result in batch:
                yield range(place, place + 1), (result,)


class Underway:
    """Some steps of one stage, as other threads may watch them."""

    def __init__(self, stage: Stage, steps: Sequence[Any]) -> None:
        self.stage, self.steps = stage, steps
        self.results: dict[int, Any] = {}
        self.running: dict[int, Journaled] = {}

    @property
    def fraction_done(self) -> float:
        partly = sum(executor.fraction_done for executor in list(self.running.values()))
        return min(1, (len(self.results) + partly) / max(len(self.steps), 1))


class Dispatcher:
    def __init__(self, journal: Journal, cluster: Any, n_jobs: int) -> None:
        """`cluster` is a `DaskExecutor`, or None to run everything on the calling thread."""
        self._journal, self._cluster, self._n_jobs = journal, cluster, n_jobs
        self._door = threading.Lock()
        self._spreading: set[object] = set()

    @property
    def jobs_at_once(self) -> int:
        return self._cluster.slots + 2 if self._cluster else 1

    def complete(self, work: Underway, may_run_whole: bool = True) -> list[Result]:
        """Each step's result. If any fail, raises the first one's error, whichever ended first."""
        keys = self._journal.keys(pack(work.stage).key, work.steps)

        def compute(ours: list[int]) -> Iterator[Batch]:
            if may_run_whole and self._cluster and self._n_jobs * len(ours) >= self._cluster.slots:
                yield from self._whole(work, ours, keys)
            yield from self._spread(work, [p for p in ours if p not in work.results], keys)

        for batch in self._journal.resolve(keys, compute):
            work.results.update(batch)
        results = [work.results[place] for place in range(len(work.steps))]
        for result in results:
            if isinstance(result, StepFailed):
                raise result
        return results

    def attachments(self, result: Result) -> Iterator[bytes]:
        for key in result.get("attachments", ()):
            yield self._journal.get([key])[key]

    def _whole(self, work: Underway, ours: list[int], keys: list[bytes]) -> Iterator[Batch]:
        """One task for one or more steps, until a step proves long; then the rest will be too."""
        marks = self._journal.keys(pack(work.stage).key + " is long", [None])
        if self._journal.get(marks):
            return
        steps = [work.steps[place] for place in ours]
        with closing(self._cluster.stream(attempt, work.stage, steps, _unfinished)) as tasks:
            for places, results in tasks:
                yield [
                    (place, StepFailed(r) if isinstance(r, str) else self._detach(r, keys[place]))
                    for place, r in zip(ours[places.start : places.stop], results, strict=True)
                    if r is not None
                ]
                if any(result is None for result in results):
                    self._journal.put([(marks[0], True)])
                    return

    def _spread(self, work: Underway, ours: list[int], keys: list[bytes]) -> Iterator[Batch]:
        """The step's loop runs here in the driver, and its items go to the workers."""

        def run(place: int) -> Batch:
            with self._admitted():
                executor = Journaled(self._cluster or Executor(), self._journal)
                work.running[place] = executor
                try:
                    result = work.stage.run(work.steps[place], executor, executor.expose)
                    return [(place, self._detach(result, keys[place]))]
                except RunStopped:
                    raise
                except Exception as error:
                    return [(place, StepFailed(explain(error)))]
                finally:
                    del work.running[place]

        if not self._cluster or len(ours) < 2:
            yield from map(run, ours)
            return
        threads = ThreadPoolExecutor(min(len(ours), self._cluster.slots + 1), "featsweep-step")
        try:
            for future in as_completed([threads.submit(run, place) for place in ours]):
                yield future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    @contextmanager
    def _admitted(self) -> Iterator[None]:
        """Lets one more step spread only while slots would idle: each costs workers memory."""
        ticket = object()
        with self._door:
            while self._cluster and self._is_full():
                time.sleep(0.01)
            self._spreading.add(ticket)
        try:
            yield
        finally:
            self._spreading.discard(ticket)

    def _is_full(self) -> bool:
        count, slots = len(self._spreading), self._cluster.slots
        return count > slots or (count >= 2 and self._cluster.demand >= 2 * slots)

    def _detach(self, result: Result, key: bytes) -> Result:
        """Moves a result's attachments into the journal one by one, leaving their keys."""
        if "attachments" not in result:
            return result
        keys: list[bytes] = []
        for attachment in result["attachments"]:
            keys += self._journal.keys(key.hex(), [len(keys)])
            self._journal.put([(keys[-1], attachment)])
        return result | {"attachments": keys}


def _unfinished(cause: str) -> None:
    """A step that kills its worker is spread, which finds the one item to blame."""
