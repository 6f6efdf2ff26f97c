"""Memory that a thread reuses from block to block."""

import math
from collections.abc import Sequence
from threading import local
from typing import Any

import numpy as np

from featsweep_algorithms.relief import distances
from featsweep_algorithms.relief.slabs import aligned

#: Arrays up to this size stay with their thread for the next fit. Larger ones go with the table.
_LASTING_BYTES = 1 << 23
_lasting = local()


class Scratch(local):
    """Each thread's reused arrays. Faulting in fresh pages costs more than most kernels do."""

    def empty(self, name: str, shape: Sequence[int], dtype: Any) -> np.ndarray:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        held = vars(_lasting if size <= _LASTING_BYTES else self)
        if name not in held or len(held[name]) < size:
            held[name] = aligned((size,), np.uint8)
        return held[name][:size].view(dtype).reshape(shape)

    def zeros(self, name: str, shape: Sequence[int]) -> np.ndarray:
        array = self.empty(name, shape, float)
        array.fill(0)
        return array

    def across(self, name: str, panels: Any, own: np.ndarray, lanes: Any, dtype: Any = None) -> Any:
        """The rows `own` of `panels` as (tiles, panels, ..., lanes)."""
        n_panels, n_rows, *inner = panels.shape
        shape = (len(own) // len(lanes), n_panels)
        across = self.empty(name, (*shape, *inner, len(lanes)), dtype or panels.dtype)
        distances.turn(
            across.reshape(*shape, -1, len(lanes)), panels.reshape(n_panels, n_rows, -1), own
        )
        return across
