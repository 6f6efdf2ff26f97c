"""Sends a `Shared` to another process piece by piece, each piece named by its content."""

import hashlib
import io
import pickle
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from threading import RLock
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle
import numpy as np

from featsweep_algorithms.core.shared import Shared

#: How many recipes a worker keeps alive, with all that they built, between tasks.
KEPT = 3


@dataclass(frozen=True, eq=False)
class Parcel:
    """One pickled `Shared`. `frames` are the pickle and then its arrays' bytes, not copied."""

    key: str
    frames: tuple[np.ndarray, ...]
    inner: dict[str, "Parcel"]

    @property
    def size(self) -> int:
        return sum(frame.nbytes for frame in self.frames)

    @property
    def parts(self) -> dict[str, "Parcel"]:
        """This parcel and every one that it refers to, by key."""
        return {**self.inner, self.key: self}


class _Packer(cloudpickle.Pickler):
    def __init__(self, outer: Shared, canonical: bool) -> None:
        self.stream = io.BytesIO()
        self.buffers: list[pickle.PickleBuffer] = []
        super().__init__(self.stream, protocol=5, buffer_callback=self.buffers.append)
        # Without the memo, equal values give equal bytes whether or not they are the same object.
        self.fast = canonical
        self.outer = outer
        self.inner: dict[str, Parcel] = {}
        self.dump(outer)

    def persistent_id(self, value: Any) -> str | None:
        if value is self.outer or not isinstance(value, Shared):
            return None
        parcel = pack(value)
        self.inner |= parcel.parts
        return parcel.key


def pack(shared: Shared) -> Parcel:
    """The parcel of `shared`. Equal content gives an equal key, in any process."""

    def build() -> Parcel:
        try:
            packer = _Packer(shared, canonical=True)
        except (ValueError, RecursionError, pickle.PicklingError):
            # Cyclic objects, such as a class defined in a notebook, need the memo.
            packer = _Packer(shared, canonical=False)
        raw: list[Any] = [packer.stream.getvalue(), *(buffer.raw() for buffer in packer.buffers)]
        digest = hashlib.sha256()
        for frame in raw:
            digest.update(frame)
        frames = tuple(np.frombuffer(frame, np.uint8) for frame in raw)
        return Parcel(digest.hexdigest()[:32], frames, packer.inner)

    return shared.remember("parcel", build)


_alive: WeakValueDictionary[str, Shared] = WeakValueDictionary()
_recent: OrderedDict[str, Shared] = OrderedDict()
_lock = RLock()


def unpack(key: str, frames_of: Callable[[str], Sequence[Any]]) -> Shared:
    """The `Shared` called `key`, reusing any piece of it that this process still has."""

    class Unpacker(pickle.Unpickler):
        def persistent_load(self, key: str) -> Shared:
            shared = _alive.get(key)
            if shared is None:
                head, *buffers = frames_of(key)
                shared = _alive[key] = Unpacker(io.BytesIO(head), buffers=buffers).load()
            return shared

    with _lock:
        shared = _recent[key] = Unpacker(io.BytesIO()).persistent_load(key)
        _recent.move_to_end(key)
        while len(_recent) > KEPT:
            _recent.popitem(last=False)
        return shared
