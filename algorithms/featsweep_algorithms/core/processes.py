"""Helper processes for work that holds the GIL. They start once they are worth it, and stay."""

import multiprocessing
import pickle
import signal
import warnings
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from threading import Lock
from typing import Any

import cloudpickle
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from featsweep_algorithms.core import parcel
from featsweep_algorithms.core.executor import Function, Timed, WorkerLost, run_pack
from featsweep_algorithms.core.shared import Shared

#: Threads do this many seconds of GIL-bound work first. A helper takes about as long to start.
PATIENCE = 1.0
#: An idle helper exits after this many seconds, which frees the data that it holds.
_IDLE = 300


class _Missing(Exception):
    """The helper lacks the parcel with this key."""


class _CannotTravel(Exception):
    """The task does not pickle, or names a module that the helper cannot import."""


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the caller to act on.


def _load(module: str) -> None:
    import_module("sklearn.ensemble")  # It brings in most of scikit-learn.
    with suppress(ImportError):
        import_module(module)


def _serve(task: bytes, key: str, frames: dict[str, Any]) -> Timed:
    def frames_of(key: str) -> Any:
        if key not in frames:
            raise _Missing(key)
        return frames[key]

    try:
        function, pack, filters = pickle.loads(task)
        shared = parcel.unpack(key, frames_of)
    except (ImportError, AttributeError) as error:
        raise _CannotTravel from error
    with warnings.catch_warnings():
        warnings.filters = filters
        return run_pack(function, shared, pack)


class _Helper:
    """One process with a pool to itself, so that a crash takes only its own task down."""

    def __init__(self, module: str) -> None:
        self.module = module
        self._start()

    def _start(self) -> None:
        self.pool = ProcessPoolExecutor(1, timeout=_IDLE, initializer=_ignore_interrupts)
        self.started = self.pool.submit(_load, self.module)

    @property
    def is_ready(self) -> bool:
        return self.started.done() and self.started.exception() is None

    def run(self, function: Function, shared: Shared, pack: Sequence[Any]) -> Timed:
        try:
            packed = parcel.pack(shared)
            task = cloudpickle.dumps((function, pack, warnings.filters))
        except (TypeError, pickle.PicklingError) as error:
            raise _CannotTravel from error
        frames: dict[str, Any] = {}
        # One death may be chance, and an item is blamed only for two.
        lives = 2 if len(pack) == 1 else 1
        while lives:
            try:
                return self.pool.submit(_serve, task, packed.key, frames).result()
            except _Missing as missing:
                frames[missing.args[0]] = packed.parts[missing.args[0]].frames
            except BrokenProcessPool:
                lives -= 1
                self._start()
                # Waits, or the suspects would be retried on a thread and kill the caller.
                self.started.result()
        raise WorkerLost("Its process died twice.")


class Helpers:
    """Runs packs in helper processes when some are ready, and on the calling thread until then."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._free: list[_Helper] = []
        self._count = 0
        self._seconds = 0.0

    def run(self, function: Function, shared: Shared, pack: Sequence[Any], most: int) -> Timed:
        stays: set[Function] = shared.remember("functions that cannot travel", set)
        helper = None if function in stays else self._borrow(function.__module__, most)
        if helper is not None:
            try:
                return helper.run(function, shared, pack)
            except _CannotTravel:
                stays.add(function)
            finally:
                with self._lock:
                    self._free.append(helper)
        results, seconds = run_pack(function, shared, pack)
        self._seconds += seconds
        return results, seconds

    def _borrow(self, module: str, most: int) -> _Helper | None:
        # A process that is itself a worker has its cores given out already.
        if self._seconds < PATIENCE or multiprocessing.current_process().name != "MainProcess":
            return None
        with self._lock:
            while self._count < most:
                self._free.append(_Helper(module))
                self._count += 1
            for helper in self._free:
                if helper.is_ready:
                    self._free.remove(helper)
                    return helper
        return None


HELPERS = Helpers()
