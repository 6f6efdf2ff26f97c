"""Which workers there are, which may be used, and which have a free thread.

Everything here runs on the Dask client's event loop.
"""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar

from distributed import Client

from featsweep.errors import ClusterError
from featsweep.versions import differences, versions
from featsweep_algorithms.core.parcel import KEPT

T = TypeVar("T")
POLL_SECONDS = 0.1
log = logging.getLogger("featsweep")


class WorkerGone(Exception):
    """The worker left while it had our task."""


@dataclass(eq=False)
class Member:
    address: str
    threads: int
    free: int
    gone: asyncio.Future[Any]
    #: How many tasks it can still run on behalf of other members, which then stay idle.
    room: int
    uploads: dict[str, asyncio.Future[Any]] = field(default_factory=dict)
    recent: deque[str] = field(default_factory=lambda: deque(maxlen=KEPT))

    async def unless_gone(self, work: Awaitable[T]) -> T:
        doing: asyncio.Future[Any] = asyncio.ensure_future(work)
        try:
            await asyncio.wait([doing, self.gone], return_when=asyncio.FIRST_COMPLETED)
            if not doing.done():
                raise WorkerGone
            return doing.result()
        finally:
            doing.cancel()


class Roster:
    def __init__(self, client: Client, wait: float, check_versions: bool, spare: int) -> None:
        """`spare` of each worker's threads have no core of their own, and only stand in."""
        self._client, self._wait, self._check_versions = client, wait, check_versions
        self._spare = spare
        self.members: dict[str, Member] = {}
        self.threads = 0
        self.failure: ClusterError | None = None
        self._joining: dict[str, asyncio.Future[None]] = {}
        self._refused: dict[str, str] = {}
        self._ever_staffed = False
        self._queue: deque[tuple[asyncio.Future[tuple[Member, int]], str, bool]] = deque()

    @property
    def queued(self) -> int:
        return len(self._queue)

    async def take(self, key: str, alone: bool) -> tuple[Member, int]:
        """Waits for a thread, or for a whole worker if `alone`. Returns it, and the count."""
        if self.failure:
            raise self.failure
        turn: asyncio.Future[tuple[Member, int]] = asyncio.get_running_loop().create_future()
        self._queue.append((turn, key, alone))
        self._hand_out()
        try:
            return await turn
        except asyncio.CancelledError:
            if turn.done() and not turn.cancelled() and not turn.exception():
                self.give_back(*turn.result())
            raise

    def give_back(self, member: Member, threads: int) -> None:
        member.free += threads
        self._hand_out()

    @contextmanager
    def host(self, member: Member, key: str, gathers: bool) -> Iterator[Member]:
        """Who runs a task that `member` has given a core: itself, or one at home in the recipe."""
        hosts = (m for m in self.members.values() if key in m.recent and m.room)
        host = next(hosts, member) if gathers and key not in member.recent else member
        if key not in host.recent:
            host.recent.append(key)
        host.room -= host is not member
        try:
            yield host
        finally:
            host.room += host is not member

    def _hand_out(self) -> None:
        while self._queue:
            turn, key, alone = self._queue[0]
            if not turn.done():
                able = [m for m in self.members.values() if m.free >= (m.threads if alone else 1)]
                if not able:
                    return
                # A worker that ran this recipe lately still has all that it built for it.
                member = max(able, key=lambda m: (key in m.recent, m.free))
                threads = member.threads if alone else 1
                member.free -= threads
                turn.set_result((member, threads))
            self._queue.popleft()

    async def watch(self) -> None:
        """Follows the cluster until it is cancelled, or the cluster is beyond waiting for."""
        answered = staffed = monotonic()
        try:
            while not self.failure:
                try:
                    asking = self._client.scheduler.ncores()
                    self._update(await asyncio.wait_for(asking, self._wait))
                    answered = monotonic()
                except (OSError, AttributeError, RuntimeError):
                    # A closed client has no `scheduler`, or one that refuses calls.
                    if monotonic() - answered >= self._wait:
                        raise ClusterError(
                            f"The scheduler has not answered for {self._wait:g} s (cluster.wait)."
                        ) from None
                if self.members or not self._queue:
                    staffed = monotonic()
                elif self._refused and not self._joining and not self._ever_staffed:
                    raise ClusterError(next(iter(self._refused.values())))
                elif answered - staffed >= self._wait:
                    raise ClusterError(
                        f"The cluster has had no usable worker for {self._wait:g} s "
                        "(cluster.wait). Check that `dask worker` runs and can reach the scheduler."
                    )
                await asyncio.sleep(POLL_SECONDS if self.members else POLL_SECONDS / 4)
        except ClusterError as failure:
            self.failure = failure
        finally:
            self.failure = self.failure or ClusterError("The cluster was closed.")
            for turn, _, _ in self._queue:
                if not turn.done():
                    turn.set_exception(self.failure)
            self._update({})

    def drop(self, member: Member) -> None:
        """Forgets a worker and all that it held. If it is still there, it joins again as new."""
        if self.members.get(member.address) is member:
            del self.members[member.address]
            self.threads -= member.threads
            member.uploads.clear()
            member.gone.set_result(None)

    def _update(self, present: dict[str, int]) -> None:
        for address in self.members.keys() - present:
            self.drop(self.members[address])
        for address in self._joining.keys() - present:
            self._joining.pop(address).cancel()
        self._refused = {
            address: why for address, why in self._refused.items() if address in present
        }
        for address in present.keys() - self.members - self._joining.keys() - self._refused.keys():
            self._joining[address] = asyncio.ensure_future(
                self._admit(address, present[address] - self._spare)
            )

    async def _admit(self, address: str, threads: int) -> None:
        try:
            wrong = await self._differences(address) if self._check_versions else []
        except (OSError, KeyError):
            return  # It left, or cannot be reached yet. The next poll tries again.
        finally:
            self._joining.pop(address, None)
        if wrong:
            self._refused[address] = (
                f"Refused worker {address}: it has {', '.join(wrong)}. "
                "Install the same versions on every machine."
            )
            if self._ever_staffed:
                log.warning(self._refused[address])
            return
        if not self._ever_staffed:
            for why in self._refused.values():
                log.warning(why)
        gone = asyncio.get_running_loop().create_future()
        self.members[address] = Member(address, threads, threads, gone, self._spare)
        self.threads += threads
        self._ever_staffed = True
        self._hand_out()

    async def _differences(self, address: str) -> list[str]:
        # A local function travels by value, so it runs even where featsweep is missing.
        def their_versions() -> dict[str, str] | None:
            try:
                from featsweep.versions import versions

                return versions()
            except ImportError:
                return None

        theirs = (await self._client.run(their_versions, workers=[address]))[address]
        return ["no featsweep"] if theirs is None else differences(versions(), theirs)
