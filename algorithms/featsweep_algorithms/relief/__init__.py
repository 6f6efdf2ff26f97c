"""The Relief family.

`selectors` run the `rules` through the `engine`, one `block` of rows at a time. A block asks a back
end (`cpu` or `cuda`) for distances and means over the prepared `slabs`.
"""

from featsweep_algorithms.relief.selectors import (
    SURF,
    LocalValuedRelief,
    MultiSURF,
    MultiSURFstar,
    Relief,
    ReliefF,
    SURFstar,
)
from featsweep_algorithms.relief.turf import TuRF

__all__ = [
    "SURF",
    "LocalValuedRelief",
    "MultiSURF",
    "MultiSURFstar",
    "Relief",
    "ReliefF",
    "SURFstar",
    "TuRF",
]
