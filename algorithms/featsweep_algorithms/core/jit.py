"""How kernels are compiled."""

import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from featsweep_algorithms.core.collector import collector_paused


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compiles on first call: serial, without the GIL, and cached on disk where that can be."""
    if function is None:
        return partial(kernel, **options)
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    compiled = numba.njit(**options)(function)
    compiled.compile = collector_paused()(compiled.compile)
    # Without a source file or a writable folder, every process compiles for itself.
    with suppress(RuntimeError, OSError):
        disk = FunctionCache(function)
        disk._cache_file = _Files(disk.cache_path, disk._impl.filename_base, function)
        # Now, because the file may be edited between its import and the first call.
        vars(function)["digest"] = _digest(function)
        compiled._cache = disk
    return compiled


#: For kernels that allocate nothing. They count no references to arrays, which would put atomic
#: instructions into any inner loop that calls a helper.
bare_kernel = partial(kernel, _nrt=False)
#: For those that only other kernels call. The way in from Python can take the longest to compile.
inner_kernel = partial(bare_kernel, no_cpython_wrapper=True)


class _Files(IndexDataCacheFile):
    """Keeps each compiled form in a file named after its signature, with what it was built from.

    numba's own files are numbered through an index, so two workers that save at once can be given
    each other's code. It also misses changes to callees and constants from other modules.
    """

    def __init__(self, folder: str, name: str, function: Callable[..., Any]) -> None:
        super().__init__(folder, name, None)
        self.name, self.function = name, function

    def load(self, key: Any) -> Any:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            sources, code = self._load_data(self._file(key))
            if sources == set(_sources(self.function)):
                return pickle.loads(code)
        return None

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs a compilation next time, not the fit.
            self._save_data(self._file(key), (set(_sources(self.function)), self._dump(data)))

    def _file(self, key: Any) -> str:
        digest = hashlib.sha256(repr((numba.__version__, key)).encode()).hexdigest()
        return f"{self.name}.{digest[:16]}.nbc"


def _sources(function: Any) -> Iterator[str]:
    """Digests of the files of `function` and the compiled code it calls, and their constants."""
    yield vars(function).get("digest") or _digest(function)
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        callee = getattr(value, "__wrapped__", function)
        if isinstance(value, int | float):
            yield f"{name} = {value}"
        elif callee is not function and inspect.isfunction(callee):
            yield from _sources(callee)


def _digest(function: Any) -> str:
    return hashlib.sha256(Path(inspect.getfile(function)).read_bytes()).hexdigest()
