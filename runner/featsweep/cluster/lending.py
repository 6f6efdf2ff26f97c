"""Lends a large parcel to workers on this machine, as memory that they all map. Linux only.

It has no name in any folder, and goes with the last process that has it.
"""

import mmap
import os
import weakref
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from threading import Lock

import numpy as np

from featsweep_algorithms.core.parcel import Parcel

CAN_LEND = hasattr(os, "memfd_create")
#: Each loan holds a file descriptor, and small parcels are quick enough to send.
LEAST_BYTES = 1 << 23
_ALIGNMENT = 64

_loans: weakref.WeakKeyDictionary[Parcel, "Loan"] = weakref.WeakKeyDictionary()
_lock = Lock()


@dataclass(frozen=True)
class Loan:
    key: str
    path: str
    #: Each frame's start and length.
    places: tuple[tuple[int, int], ...]

    @property
    def frames(self) -> list[np.ndarray]:
        with Path(self.path).open("rb") as file:
            # A task that was given up may outlive its parcel, whose number another then takes.
            if self.key not in Path(f"/proc/self/fd/{file.fileno()}").readlink().name:
                raise FileNotFoundError(self.path)
            memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        return [np.frombuffer(memory, np.uint8, size, start) for start, size in self.places]


def lend(parcel: Parcel) -> Loan:
    """The loan lasts while this process keeps the parcel."""
    with _lock:
        if parcel not in _loans:
            number = os.memfd_create(parcel.key)
            weakref.finalize(parcel, os.close, number)
            sizes = [frame.nbytes for frame in parcel.frames]
            starts = list(accumulate((size + -size % _ALIGNMENT for size in sizes), initial=0))
            os.ftruncate(number, starts[-1])
            with open(number, "wb", closefd=False) as file:
                for start, frame in zip(starts, parcel.frames, strict=False):
                    file.seek(start)
                    file.write(frame.data)
            places = tuple(zip(starts, sizes, strict=False))
            _loans[parcel] = Loan(parcel.key, f"/proc/{os.getpid()}/fd/{number}", places)
        return _loans[parcel]
