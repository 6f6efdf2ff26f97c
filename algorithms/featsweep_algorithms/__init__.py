"""featsweep's selectors. Each module loads on first use, so start-up pays only for what it runs."""

from importlib import import_module
from typing import Any

_HOMES = {
    "relief": (
        "Relief",
        "ReliefF",
        "SURF",
        "SURFstar",
        "MultiSURF",
        "MultiSURFstar",
        "LocalValuedRelief",
        "TuRF",
    ),
    "search": ("SequentialSelector", "ExhaustiveSelector", "LVW"),
    "filters": ("InformationGain", "EntropyTree", "Univariate", "MRMR"),
    "embedded": ("L1Selector", "L2Selector", "TreeImportance", "RFE"),
    "core.selector": ("Ranker",),
    "core.shared": ("Shared", "lazy"),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME_OF[name]}"), name)
