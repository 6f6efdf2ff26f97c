"""How kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compiles on first call: serial, without the GIL, and cached on disk where that can be.

    numba notices a change to the kernel's own file only, so keep its jitted callees in that file.
    """
    if function is None:
        return partial(kernel, **options)
    compiled = numba.njit(nogil=True, **{"error_model": "numpy", **options})(function)
    try:  # noqa: SIM105
        compiled.enable_caching()
    except RuntimeError:
        pass  # No folder is writable, so every process compiles for itself.
    return compiled
