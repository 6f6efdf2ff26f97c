"""The executor that runs packs of items on Dask workers."""

import asyncio
import math
import pickle
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

from distributed import Client, KilledWorker

from featsweep.cluster.roster import Member, Roster, WorkerGone
from featsweep.cluster.task import Frames, Task, run_task
from featsweep.errors import ClusterError
from featsweep_algorithms.core.executor import Executor, Function, Lost, Timed, WorkerLost, using
from featsweep_algorithms.core.parcel import Parcel
from featsweep_algorithms.core.shared import Shared

#: An item is blamed once this many workers have died under it.
DEATHS = 4
MISHAPS = 12
SECONDS_PER_SLOT = 0.032


class Undelivered(WorkerGone):
    """The task or its result was lost on the way, which is no fault of its items."""


class DaskExecutor(Executor):
    """Gives each task to a named worker with a free thread, and again if that worker fails.

    Left to itself, Dask would keep tasks near the first copy of the data, drop the other copies,
    and blame a crash on every task that was queued on the worker.
    """

    shortest_pack = 0.1
    longest_pack = 2.0

    def __init__(
        self,
        client: Client,
        wait: float = 60,
        patience: float = 30,
        planned_slots: int = 1,
        spare_threads: int | None = None,
    ) -> None:
        """Only the embedded cluster has `spare_threads`: see `Roster`."""
        self._is_embedded = spare_threads is not None
        self._client, self._patience, self._planned_slots = client, patience, planned_slots
        self._loop = client.loop.asyncio_loop  # type: ignore[union-attr]
        self._roster = Roster(client, wait, not self._is_embedded, spare_threads or 0)
        self._watching = asyncio.run_coroutine_threadsafe(self._roster.watch(), self._loop)
        self._maps: set[object] = set()
        self._attempts: set[asyncio.Future[bytes]] = set()
        # Each upload is copied on its way through the scheduler, so only a few go at once.
        self._uploading = asyncio.Semaphore(4)

    @property
    def slots(self) -> int:
        return max(self._roster.threads, self._planned_slots)

    @property
    def window(self) -> int:
        # With a task in reserve, a worker does not wait for this map's thread to wake up.
        return self._share + 1

    @property
    def _share(self) -> int:
        """Maps that run together share the slots, with some overlap so that none is left idle."""
        return min(self.slots, math.ceil(1.5 * self.slots / max(1, len(self._maps))))

    @property
    def backlog(self) -> int:
        return self._roster.queued

    @property
    def demand(self) -> int:
        """How many tasks are running or waiting."""
        return len(self._attempts)

    def submit(self, function: Function, shared: Shared, pack: Sequence[Any]) -> Future[Timed]:
        if self._roster.failure:
            raise self._roster.failure
        task = Task.of(function, shared, pack, lends=self._is_embedded)
        return asyncio.run_coroutine_threadsafe(self._complete(task), self._loop)

    def stream(
        self, function: Function, shared: Shared, items: Sequence[Any], lost: Lost = None
    ) -> Iterator[tuple[range, Sequence[Any]]]:
        ticket = object()
        self._maps.add(ticket)
        try:
            yield from super().stream(function, shared, items, lost)
        finally:
            self._maps.discard(ticket)

    def _pack_size(self, cost: float | None, left: int, total: int) -> int:
        """A task costs the driver and the scheduler, so the more slots, the longer the packs."""
        if cost is None:
            return 1
        slots = self._share
        shortest = max(self.shortest_pack, self.slots * SECONDS_PER_SLOT)
        size = max(
            1, round(min(max(left / (2 * slots), shortest / cost), self.longest_pack / cost))
        )
        if len(self._maps) > 1 and self.backlog:
            return size
        # The last wave of packs tops each slot up to an equal share.
        handed_out = (total - left) // (size * slots) * size
        return max(1, min(size, math.ceil(total / slots) - handed_out))

    def fail(self, error: ClusterError) -> None:
        """Makes every task, waiting or to come, raise `error`."""
        self._roster.failure = error

    def close(self) -> None:
        async def abandon() -> None:
            self._watching.cancel()
            for attempt in self._attempts:
                attempt.cancel()
            await asyncio.gather(*self._attempts, return_exceptions=True)

        if self._loop.is_running():
            asyncio.run_coroutine_threadsafe(abandon(), self._loop).result()

    async def _complete(self, task: Task) -> Timed:
        deaths = mishaps = 0
        # A pack that fails twice is split by the caller, so that its items are tried one by one.
        while deaths < (DEATHS if task.n_items == 1 else 2):
            try:
                return pickle.loads(await self._race(task, alone=deaths > 0))
            except Undelivered as error:
                if (mishaps := mishaps + 1) == MISHAPS:
                    raise ClusterError(f"Could not send work to any worker: {error}") from None
            except WorkerGone:
                deaths += 1
            # Workers often go one after another, as when their time in a queue runs out.
            await asyncio.sleep(0.25 * (deaths + mishaps - 1))
        raise WorkerLost(f"It killed its worker {DEATHS} times (a crash, or too little memory).")

    async def _race(self, task: Task, alone: bool) -> bytes:
        """Runs a task. If it is long overdue, its worker may hang, so an idle one runs a copy."""
        started: list[float] = []
        running = {self._start(task, alone, started)}
        launched = 1
        try:
            while True:
                done, running = await asyncio.wait(
                    running, timeout=self._patience / 4, return_when=asyncio.FIRST_COMPLETED
                )
                for attempt in done:
                    if not running or not isinstance(attempt.exception(), WorkerGone):
                        return attempt.result()
                overdue = len(started) == launched and (
                    self._loop.time() - started[-1] > self._patience * 4 ** (launched - 1)
                )
                if overdue and not self.backlog:
                    running.add(self._start(task, True, started))
                    launched += 1
        finally:
            # One that has started keeps its thread until it really ends; a waiting one is dropped.
            for attempt in running:
                if attempt.get_name() != "started":
                    attempt.cancel()

    def _start(self, task: Task, alone: bool, started: list[float]) -> asyncio.Task[bytes]:
        async def run() -> bytes:
            member, threads = await self._roster.take(task.parcel.key, alone)
            attempt.set_name("started")
            started.append(self._loop.time())
            try:
                with self._roster.host(member, task.parcel.key, task.gathers and not alone) as host:
                    return await self._run_on(host, task)
            finally:
                self._roster.give_back(member, threads)

        def forget(attempt: asyncio.Future[bytes]) -> None:
            self._attempts.discard(attempt)
            if not attempt.cancelled():
                attempt.exception()  # Nobody awaits a race's loser, so mark its error as seen.

        attempt = self._loop.create_task(run())
        self._attempts.add(attempt)
        attempt.add_done_callback(forget)
        return attempt

    async def _run_on(self, member: Member, task: Task) -> bytes:
        try:
            uploads = [await asyncio.shield(self._upload(member, part)) for part in task.large]
            name, place = f"{task.name}-{uuid4().hex}", [member.address]
            arguments = task.parcel.key, task.payload, *uploads
            future = self._client.submit(run_task, *arguments, key=name, workers=place)
        except Exception as error:
            self._roster.drop(member)
            raise Undelivered(repr(error)) from None
        try:
            return await member.unless_gone(future)
        except Exception as error:
            if future.status == "error" and not isinstance(error, KilledWorker):
                raise
            self._roster.drop(member)
            if self._client.status != "running" or not isinstance(error, WorkerGone | KilledWorker):
                raise Undelivered(repr(error)) from None
            raise WorkerGone from None
        finally:
            future.release()

    def _upload(self, member: Member, parcel: Parcel) -> asyncio.Future[Any]:
        """The parcel's copy on that worker. It stays there while the driver keeps the parcel."""

        async def send() -> Any:
            name = f"data-{uuid4().hex}"
            async with self._uploading:
                scatter = self._client.scatter({name: Frames(parcel.frames)}, [member.address])
                sending = asyncio.ensure_future(member.unless_gone(scatter))
                # An upload to a hung worker must not hold up the others.
                await asyncio.wait([sending], timeout=self._patience)
            return (await sending)[name]

        if parcel.key not in member.uploads:
            member.uploads[parcel.key] = asyncio.ensure_future(send())
            weakref.finalize(parcel, member.uploads.pop, parcel.key, None)
        return member.uploads[parcel.key]


@contextmanager
def on_cluster(client: Client, wait: float = 60, patience: float = 30) -> Iterator[None]:
    """Spreads every selector fit inside the block over the workers of `client`.

    A fit gives up after `wait` seconds without a scheduler or without workers. A task that has run
    for `patience` seconds is copied to an idle worker, in case its own has hung.
    """
    executor = DaskExecutor(client, wait, patience, sum(client.nthreads().values()) or 1)
    try:
        with using(executor):
            yield
    finally:
        executor.close()
