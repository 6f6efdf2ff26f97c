"""Holds BLAS and OpenMP to one thread while items run."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

#: Native libraries, each with a number of threads.
Counts = list[tuple[Any, int]]

_lock = Lock()
_users = 0
_blas_before: Counts = []


@lru_cache(1)
def _loaded(n_modules: int) -> list[Any]:
    """The search takes milliseconds, so it is repeated only once more has been imported."""
    import sklearn.base  # noqa: F401  (loads the native libraries that the controller must find)

    return ThreadpoolController().lib_controllers


def _one_each(api: str) -> Counts:
    return [(library, 1) for library in _loaded(len(sys.modules)) if library.user_api == api]


def _set(counts: Counts) -> Counts:
    """Returns what will undo it."""
    found = [(library, library.get_num_threads(), count) for library, count in counts]
    for library, old, new in found:
        if old != new:
            library.set_num_threads(new)
    return [(library, old) for library, old, new in found if old != new]


def _set_blas(counts: Counts) -> Counts:
    # threadpoolctl ignores every thread but the one that set the limit last, until that is cleared.
    OpenBLASController.clear_controlling_thread(force=True)
    before = _set(counts)
    OpenBLASController.clear_controlling_thread(force=True)
    return before


@contextmanager
def single_threaded() -> Iterator[None]:
    """The executor brings the threads, and sums must round the same way on any number of cores."""
    global _users, _blas_before
    # The BLAS limit is process-wide, so the last thread out restores it. OpenMP's is per thread.
    with _lock:
        if _users == 0:
            _blas_before = _set_blas(_one_each("blas"))
        _users += 1
        openmp = _one_each("openmp")
    openmp_before = _set(openmp)
    try:
        yield
    finally:
        _set(openmp_before)
        with _lock:
            _users -= 1
            if _users == 0:
                _set_blas(_blas_before)
