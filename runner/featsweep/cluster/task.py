"""A task as it travels to a worker, and what runs there."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import cloudpickle
import numpy as np
from distributed import get_worker
from numba.core import event

from featsweep.cluster import lending
from featsweep.compiling import TOPIC, OnCompile
from featsweep_algorithms.core.executor import Function, Timed, run_pack
from featsweep_algorithms.core.parcel import Parcel, pack, unpack
from featsweep_algorithms.core.shared import Shared

#: A parcel up to this size rides in every task. A larger one is uploaded once to each worker.
SMALL_BYTES = 32_000


class Frames:
    """A parcel's bytes on the wire."""

    def __init__(self, frames: Sequence[np.ndarray]) -> None:
        self.frames = frames

    def __setstate__(self, state: dict[str, Any]) -> None:
        # They arrive at any offset in one buffer; kernels need their arrays aligned.
        self.frames = [np.array(frame) for frame in state["frames"]]

    def __sizeof__(self) -> int:
        return sum(frame.nbytes for frame in self.frames)


@dataclass(frozen=True)
class Task:
    name: str
    parcel: Parcel
    #: The function, the items and the small parcels, pickled so that Dask does not search them.
    payload: bytes
    large: list[Parcel]
    n_items: int
    gathers: bool

    @classmethod
    def of(cls, function: Function, shared: Shared, items: Sequence[Any], lends: bool) -> "Task":
        """`lends` says that all workers are processes of this user on this machine."""
        parcel = pack(shared)
        small, large, loans = {}, [], {}
        for key, part in parcel.parts.items():
            if part.size <= SMALL_BYTES:
                small[key] = [frame.tobytes() for frame in part.frames]
            elif lends and lending.CAN_LEND and part.size >= lending.LEAST_BYTES:
                loans[key] = lending.lend(part)
            else:
                large.append(part)
        payload = cloudpickle.dumps((function, items, small, loans, [part.key for part in large]))
        name = f"{type(shared).__name__}.{function.__name__}".replace("._", ".").strip("_")
        return cls(name, parcel, payload, large, len(items), shared.gathers)


@cache
def _report_compiling() -> None:
    worker = get_worker()
    event.register("numba:compile", OnCompile(lambda: worker.log_event(TOPIC, {})))


def run_task(key: str, payload: bytes, *uploads: Frames) -> bytes:
    _report_compiling()
    function, items, small, loans, large_keys = cloudpickle.loads(payload)
    large = loans | dict(zip(large_keys, uploads, strict=True))

    def frames_of(key: str) -> Sequence[Any]:
        return large[key].frames if key in large else [bytearray(frame) for frame in small[key]]

    timed: Timed = run_pack(function, unpack(key, frames_of), items)
    return cloudpickle.dumps(timed)
