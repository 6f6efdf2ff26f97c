"""The GPU that a process works on, and a table's slabs in its memory."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from joblib import cpu_count

from featsweep_algorithms.core.errors import InputError
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.relief.slabs import GAP, PANEL, STEPS, WORDS, Slab, Slabs

#: Left free for a block's strips and lists. Slabs and the mirror get half of the rest each.
WORKING_BYTES = 6 << 30
#: The most that one launch reads, and so the most that is uploaded at once if slabs do not fit.
BATCH_BYTES = 1 << 30

_C_TYPES = {"f4": "float", "f8": "double", "i1": "signed char", "u1": "unsigned char"}
_C_TYPES |= {"i2": "short", "u2": "unsigned short", "i4": "int", "u4": "unsigned int"}


class Card:
    """Local workers take the visible cards in turn. Any other process takes the first."""

    def __init__(self) -> None:
        try:
            import cupy
        except ImportError:
            raise InputError(
                "device='cuda' needs CuPy: install featsweep's `cuda` extra, or use device='cpu'."
            ) from None
        try:
            count = cupy.cuda.runtime.getDeviceCount()
        except cupy.cuda.runtime.CUDARuntimeError as error:
            raise InputError(f"device='cuda' found no GPU ({error}). Use device='cpu'.") from None
        self.xp = cupy
        self.index = int(os.environ.get("FEATSWEEP_WORKER_INDEX", 0)) % count
        with self.current():
            free = cupy.cuda.runtime.memGetInfo()[0] + cupy.get_default_memory_pool().free_bytes()
        self.room = max(0, free - WORKING_BYTES) // 2

    def current(self) -> Any:
        """A context in which the calling thread works on this card."""
        return self.xp.cuda.Device(self.index)

    def launch(self, name: str, grid: Any, threads: int, *arguments: Any, **macros: Any) -> None:
        """Runs a kernel. An int is passed as a C int, and None as a null pointer."""
        module = _module(self.index, tuple(macros.items()))
        values = [
            np.intp(0) if a is None else np.int32(a) if type(a) in (int, bool) else a
            for a in arguments
        ]
        module.get_function(name)(grid, (threads,), tuple(values))


@cache
def _module(card: int, macros: tuple[tuple[str, Any], ...]) -> Any:
    """Only the slab kernels have macros. CuPy keeps what it compiles on disk."""
    import cupy

    source = files(__package__) / ("slab_kernels.cu" if macros else "strip_kernels.cu")
    defined = "".join(f"#define {name} {value}\n" for name, value in macros)
    return cupy.RawModule(code=defined + source.read_text(), options=("--std=c++17",))


class Batch:
    """Slabs of one kind on the card, as the kernels take them: a table of panels' addresses."""

    def __init__(self, xp: Any, slabs: list[Slab]) -> None:
        self.form, self.gaps = slabs[0].form, slabs[0].present is not None
        bits, shape = self.form == "bits", slabs[0].data.shape
        self.width = 2 * WORDS if bits else shape[2]
        #: Places for columns in a panel.
        self.places = 64 * WORDS if bits else PANEL
        self._planes = shape[2] if bits else 1
        self._stored = _C_TYPES["u4" if bits else slabs[0].data.dtype.str[1:]]
        self._arrays = [
            [xp.asarray(getattr(slab, part)) for slab in slabs]
            for part in (("data", "present") if bits and self.gaps else ("data",))
        ]
        addresses = [
            np.concatenate(
                [array.data.ptr + array.strides[0] * np.arange(len(array)) for array in arrays]
            )
            for arrays in self._arrays
        ]
        #: Without flags of presence, `present` repeats `data` and is not read.
        self.data, self.present = xp.asarray(np.stack([addresses[0], addresses[-1]]))
        #: The table's column at each place (-1 for none), and its scale.
        self.columns = np.full(len(self.data) * self.places, -1)
        self.scales = np.zeros(len(self.columns))
        start = 0
        for slab in slabs:
            used = slice(start, start + len(slab.columns))
            self.columns[used], self.scales[used] = slab.columns, 1 if bits else slab.scales
            start += len(slab.data) * self.places

    def macros(self, squared: bool, counting: bool, weighted: bool = False) -> dict[str, Any]:
        flags = {"BITS": self.form == "bits", "FIXED": self.form == "fixed", "GAPS": self.gaps}
        flags |= {"SQUARED": squared, "COUNTING": counting, "WEIGHTED": weighted}
        sizes = {
            "STORED": self._stored,
            "PLANES": self._planes,
            "PANEL": PANEL,
            "STEPS": STEPS,
            "GAP": GAP,
        }
        return {name: int(value) for name, value in flags.items()} | sizes


class CardSlabs(Slabs):
    """Slabs stay on the card while it has room. The others are uploaded each time they are read."""

    def __init__(self, table: Table, card: Card) -> None:
        super().__init__(table)
        self._card, self._card_room = card, card.room
        self._surveyed: dict[str, list[tuple[int, str]]] = {}

    def batches(self, form: str) -> Iterator[Batch]:
        """Where they are cut does not depend on what fits the card, so neither does any result."""
        slabs: list[Slab] = []
        size = 0
        for slab in self.each(form):
            if slabs and (_kind(slab) != _kind(slabs[0]) or size + slab.data.nbytes > BATCH_BYTES):
                yield Batch(self._card.xp, slabs)
                slabs, size = [], 0
            slabs.append(slab)
            size += slab.data.nbytes
        yield Batch(self._card.xp, slabs)

    def _survey(self, form: str) -> list[tuple[int, str]]:
        # Only one thread at a time has the card, and on its own it would keep the card waiting.
        if form not in self._surveyed:
            count = min(cpu_count(), len(self.runs))
            with ThreadPoolExecutor(count) as pool:
                self._surveyed[form], *_ = pool.map(super()._survey, [form] * count)
        return self._surveyed[form]

    def _keep(self, slab: Slab) -> Slab | None:
        flags = slab.form == "bits" and slab.present is not None
        self._card_room -= slab.data.nbytes + (slab.present.nbytes if flags else 0)
        if self._card_room < 0:
            return super()._keep(slab)
        with self._card.current():
            upload = self._card.xp.asarray
            return slab._replace(
                data=upload(slab.data), present=upload(slab.present) if flags else slab.present
            )


def _kind(slab: Slab) -> tuple[Any, ...]:
    return slab.form, slab.data.dtype, slab.data.shape[2:], slab.present is None
