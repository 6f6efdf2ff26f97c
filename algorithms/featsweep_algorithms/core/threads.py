"""Holds BLAS and OpenMP to one thread while items run."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import repeat
from threading import Lock
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

_lock = Lock()
_users = 0
_blas_before: list[int] = []


@cache
def _libraries(api: str) -> list[Any]:
    import sklearn.base  # noqa: F401  (loads the native libraries that the controller must find)

    return ThreadpoolController().select(user_api=api).lib_controllers


def _set(api: str, counts: Iterable[int]) -> list[int]:
    """Sets each library's number of threads, and returns the numbers that they had."""
    before = [library.get_num_threads() for library in _libraries(api)]
    for library, old, new in zip(_libraries(api), before, counts, strict=False):
        if old != new:
            library.set_num_threads(new)
    return before


def _set_blas(counts: Iterable[int]) -> list[int]:
    # threadpoolctl ignores every thread but the one that set the limit last, until that is cleared.
    OpenBLASController.clear_controlling_thread(force=True)
    before = _set("blas", counts)
    OpenBLASController.clear_controlling_thread(force=True)
    return before


@contextmanager
def single_threaded() -> Iterator[None]:
    """The executor brings the threads, and sums must round the same way on any number of cores."""
    global _users, _blas_before
    # The BLAS limit is process-wide, so the last thread out restores it. OpenMP's is per thread.
    with _lock:
        if _users == 0:
            _blas_before = _set_blas(repeat(1))
        _users += 1
    openmp_before = _set("openmp", repeat(1))
    try:
        yield
    finally:
        _set("openmp", openmp_before)
        with _lock:
            _users -= 1
            if _users == 0:
                _set_blas(_blas_before)
