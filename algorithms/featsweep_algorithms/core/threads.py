"""Holds BLAS and OpenMP to one thread while items run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = Lock()
_users = 0
_blas_limit: Any = None


@cache
def _libraries(api: str) -> Any:
    import sklearn  # noqa: F401  (loads the native libraries that the controller must find)

    return ThreadpoolController().select(user_api=api)


@contextmanager
def single_threaded() -> Iterator[None]:
    """The executor brings the threads, and sums must round the same way on any number of cores."""
    global _users, _blas_limit
    # The BLAS limit is process-wide, so the last thread out restores it. OpenMP's is per thread.
    with _lock:
        if _users == 0:
            _blas_limit = _libraries("blas").limit(limits=1)
        _users += 1
    try:
        with _libraries("openmp").limit(limits=1):
            yield
    finally:
        with _lock:
            _users -= 1
            if _users == 0:
                _blas_limit.restore_original_limits()
