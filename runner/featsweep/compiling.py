"""Notices when numba compiles, so that a slow first run can say why it is slow."""

from collections.abc import Callable
from typing import Any

from numba.core import event

TOPIC = "featsweep-compiling"


class OnCompile(event.Listener):
    """Calls `notify` at the first compilation; loading from the cache does not count."""

    def __init__(self, notify: Callable[[], None]) -> None:
        self._notify: Callable[[], None] | None = notify

    def on_start(self, compilation: Any) -> None:
        if self._notify and compilation.data["dispatcher"].__module__.startswith("featsweep"):
            notify, self._notify = self._notify, None
            notify()

    def on_end(self, compilation: Any) -> None:
        pass
