"""The executor of a fit that was given no cluster: this machine's cores."""

import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from functools import cache
from typing import Any
from weakref import WeakSet

from joblib import cpu_count

from featsweep_algorithms.core.executor import (
    Executor,
    Function,
    Lost,
    Timed,
    WorkerLost,
    ambient_executor,
    run_pack,
    using,
)
from featsweep_algorithms.core.processes import HELPERS
from featsweep_algorithms.core.shared import Shared
from featsweep_algorithms.core.threads import single_threaded

_cpu_count = cache(cpu_count)


@cache
def _threads(cores: int) -> ThreadPoolExecutor:
    """They outlast a fit: new threads, and new memory for them, cost more than a small one."""
    return ThreadPoolExecutor(cores, "featsweep")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_threads.cache_clear)


class LocalExecutor(Executor):
    """Threads; and for a `Shared` that holds the GIL, helper processes once the work is long."""

    shortest_pack = 0.0015
    shortest_split = 0.002

    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._started: WeakSet[Future[Timed]] = WeakSet()

    @property
    def slots(self) -> int:
        return self._cores

    def map(self, function: Any, shared: Any, items: Sequence[Any], lost: Lost = None) -> list[Any]:
        if len(items) == 1 and shared.releases_gil:
            return list(run_pack(function, shared, items)[0])
        return super().map(function, shared, items, lost)

    def submit(self, function: Function, shared: Shared, pack: Sequence[Any]) -> Future[Timed]:
        future = _threads(self._cores).submit(self._run, function, shared, pack)
        self._started.add(future)
        return future

    def close(self) -> None:
        """Waits for the packs that a failed or interrupted map has left running."""
        wait([future for future in self._started if not future.done()])

    def _submit_last(
        self, function: Function, shared: Shared, pack: Sequence[Any]
    ) -> Future[Timed]:
        # Waking a thread, and being woken by it, can take as long as a small pack does.
        future: Future[Timed] = Future()
        try:
            future.set_result(self._run(function, shared, pack))
        except WorkerLost as error:
            future.set_exception(error)
        return future

    def _run(self, function: Function, shared: Shared, pack: Sequence[Any]) -> Timed:
        if shared.releases_gil:
            return run_pack(function, shared, pack)
        return HELPERS.run(function, shared, pack, self._cores)


@contextmanager
def executor_for(n_jobs: int | None) -> Iterator[Executor]:
    """The ambient executor, or else `n_jobs` local cores (None or -1: all; -2: all but one)."""
    ambient = ambient_executor()
    if ambient is not None:
        yield ambient
        return
    cores = n_jobs if n_jobs and n_jobs > 0 else max(1, _cpu_count() + 1 + (n_jobs or -1))
    if cores == 1:
        inline = Executor()
        with single_threaded(), using(inline):
            yield inline
        return
    pool = LocalExecutor(cores)
    # scikit-learn swaps the warning filters as it works, and two threads can leave the wrong ones.
    with warnings.catch_warnings(), single_threaded(), closing(pool), using(pool):
        yield pool
