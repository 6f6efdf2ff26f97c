"""Tries a step whole on one worker, and gives it up if it turns out to be long."""

from collections.abc import Iterator, Sequence
from time import perf_counter
from typing import Any

from featsweep.errors import explain
from featsweep.experiment.stages import Result, Stage
from featsweep_algorithms.core.executor import Executor, Function, Lost
from featsweep_algorithms.core.shared import Shared

#: A step run whole is journaled only when it ends, so this is about the most that a crash costs.
LIMIT_SECONDS = 2.0


class TooLong(BaseException):
    """Not an `Exception`, so that no selector mistakes it for a failure of its own."""


class Hurried(Executor):
    """Runs items inline, and raises `TooLong` once it is clear that they will pass `limit`."""

    longest_pack = shortest_pack = 0.2

    def __init__(self, limit: float) -> None:
        self._limit, self._start = limit, perf_counter()
        self._to_come = 0
        self.seconds_left = 0.0

    @property
    def seconds(self) -> float:
        return perf_counter() - self._start

    def expect(self, count: int) -> None:
        self._to_come += count

    def stream(
        self, function: Function, shared: Shared, items: Sequence[Any], lost: Lost = None
    ) -> Iterator[tuple[range, Sequence[Any]]]:
        if self.seconds > self._limit:
            raise TooLong
        left, last = len(items), self.seconds
        for places, results in super().stream(function, shared, items, lost):
            yield places, results
            left -= len(places)
            self._to_come = max(self._to_come - len(places), left)
            self.seconds_left = self._to_come * (self.seconds - last) / len(places)
            last = self.seconds
            # A lone first item also pays for set-up, so it says little about the rest.
            telling = len(places) > 1 or places.start > 0
            hopeless = telling and last > self._limit / 4 and self.seconds_left > 2 * self._limit
            if hopeless or (left and last > self._limit):
                raise TooLong


def attempt(stage: Stage, steps: Sequence[Any]) -> list[Result | str | None]:
    """Each step's result; its error, as text; or None if it should be spread over the cluster."""
    results: list[Result | str | None] = [None] * len(steps)
    for place, step in enumerate(steps):
        try:
            result = stage.run(step, Hurried(LIMIT_SECONDS), lambda so_far: None)
            if "attachments" in result:
                result["attachments"] = list(result["attachments"])
            results[place] = result
        except TooLong:
            break
        except Exception as error:
            results[place] = explain(error)
    return results
