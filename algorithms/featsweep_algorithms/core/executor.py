"""The one way that algorithms run work: `executor.map(function, shared, items)`."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from time import perf_counter
from typing import Any, TypeVar

from featsweep_algorithms.core.shared import Shared
from featsweep_algorithms.core.threads import single_threaded

S = TypeVar("S", bound=Shared)
Item = TypeVar("Item")
Result = TypeVar("Result")
Function = Callable[[Any, Sequence[Any]], Sequence[Any]]
Lost = Callable[[str], Any] | None
Timed = tuple[Sequence[Any], float]


class WorkerLost(RuntimeError):
    """A task took its worker down with it, again and again."""


_ambient: ContextVar["Executor | None"] = ContextVar("executor", default=None)


def ambient_executor() -> "Executor | None":
    """The executor of the nearest `using` block, if there is one."""
    return _ambient.get()


@contextmanager
def using(executor: "Executor") -> Iterator[None]:
    """Makes every fit inside the block run on `executor`."""
    token = _ambient.set(executor)
    try:
        yield
    finally:
        _ambient.reset(token)


def run_pack(function: Function, shared: Shared, pack: Sequence[Any]) -> Timed:
    """Runs one task, wherever it landed. A fit nested inside it stays on this thread."""
    with single_threaded(), using(Executor()):
        start = perf_counter()
        return function(shared, pack), perf_counter() - start


class Executor:
    """Runs items on the calling thread. Subclasses override `submit` to run them elsewhere."""

    #: Packs aim to last this many seconds: enough to hide a task's cost, and little to lose.
    shortest_pack = 0.5
    longest_pack = 0.5
    #: A map that will take fewer seconds than this is not split.
    shortest_split = 0.0

    @property
    def slots(self) -> int:
        """How many tasks run at once. It may guide looking ahead, but never what an item is."""
        return 1

    @property
    def window(self) -> int:
        """How many tasks of one `map` may be under way."""
        return self.slots

    def map(
        self,
        function: Callable[[S, Sequence[Item]], Sequence[Result]],
        shared: S,
        items: Sequence[Item],
        lost: Callable[[str], Result] | None = None,
    ) -> list[Result]:
        """One result per item, in item order.

        `function(shared, pack)` is a module-level function. It gets any run of the items, so that
        it can share work between them, and an item's result must not depend on its company. Items
        and results are plain data, which a journal can hold: None, numbers, text, bytes, numeric
        arrays, and tuples and dicts of those. `lost(message)` gives the result of an item that
        kills its worker; without it, that is an error.
        """
        results: list[Any] = [None] * len(items)
        for places, finished in self.stream(function, shared, items, lost):
            results[places.start : places.stop] = finished
        return results

    def expect(self, count: int) -> None:
        """Tells progress displays about how many items this fit will map in all."""

    def submit(self, function: Function, shared: Shared, pack: Sequence[Any]) -> Future[Timed]:
        future: Future[Timed] = Future()
        future.set_result(run_pack(function, shared, pack))
        return future

    def stream(
        self, function: Function, shared: Shared, items: Sequence[Any], lost: Lost = None
    ) -> Iterator[tuple[range, Sequence[Any]]]:
        """Packs the items into tasks; yields each task's places and results as it finishes."""
        costs: dict[Function, float] = shared.remember("seconds per item", dict)
        waiting = range(len(items))
        suspects: deque[range] = deque()
        running: dict[Future[Timed], range] = {}
        try:
            while waiting or suspects or running:
                while (waiting or suspects) and len(running) < self.window:
                    if suspects:
                        places = suspects.popleft()
                    else:
                        size = self._pack_size(costs.get(function), len(waiting), len(items))
                        places, waiting = waiting[:size], waiting[size:]
                    pack = items[places.start : places.stop]
                    submit = self.submit if waiting or suspects else self._submit_last
                    running[submit(function, shared, pack)] = places
                # The timeout lets the window grow when workers join.
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    places = running.pop(future)
                    try:
                        results, seconds = future.result()
                    except WorkerLost as error:
                        if len(places) > 1:
                            suspects.extend(range(place, place + 1) for place in places)
                        elif lost is None:
                            raise
                        else:
                            yield places, [lost(str(error))]
                        continue
                    costs[function] = max(seconds / len(places), 1e-9)
                    yield places, results
        finally:
            for future in running:
                future.cancel()

    def _submit_last(
        self, function: Function, shared: Shared, pack: Sequence[Any]
    ) -> Future[Timed]:
        """Starts a map's last pack, after which the caller has nothing to do but wait."""
        return self.submit(function, shared, pack)

    def _pack_size(self, cost: float | None, left: int, total: int) -> int:
        if cost is None:
            return 1
        if total * cost < self.shortest_split:
            return left
        slots = self.slots
        # Packs shrink towards the end, so that all slots finish together.
        size = max(left / (2 * slots), self.shortest_pack / cost)
        return max(1, min(int(size), int(self.longest_pack / cost), math.ceil(total / slots)))
