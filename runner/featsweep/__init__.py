"""Feature-selection experiments on Hydra and Dask, and the selectors that they run."""

from importlib import import_module
from typing import Any

import featsweep_algorithms

_HOME_OF = {
    **dict.fromkeys(featsweep_algorithms.__all__, "featsweep_algorithms"),
    "run": "featsweep.api",
    "resume": "featsweep.api",
    "verify": "featsweep.api",
    "load": "featsweep.store.saved",
    "on_cluster": "featsweep.cluster.executor",
}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOME_OF[name]), name)


def __dir__() -> list[str]:
    return __all__
