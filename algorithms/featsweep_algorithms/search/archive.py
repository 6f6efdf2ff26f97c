"""Every subset that a search has scored, kept on disk once there are many."""

import pickle
import weakref
from collections.abc import Iterator
from dataclasses import replace
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import Any

import numpy as np
import pyarrow as pa

from featsweep_algorithms.core.indexing import runs
from featsweep_algorithms.scoring import Scores, Subsets

SCHEMA = pa.schema(
    [
        ("features", pa.list_(pa.int32())),
        ("fold_scores", pa.list_(pa.float64())),
        ("score", pa.float64()),
        ("error", pa.string()),
    ]
)
_BYTES_IN_MEMORY = 1 << 23
_POSITIONS_PER_BATCH = 1 << 20


class Archive:
    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = Lock()
        self._starts: list[int] = []

    def append(self, subsets: Subsets, scores: Scores) -> None:
        with self._lock:
            self._starts.append(self._file.seek(0, 2))
            # A copy leaves the cached properties behind.
            pickle.dump((replace(subsets), scores), self._file, protocol=5)

    def batches(self) -> Iterator[pa.RecordBatch]:
        for start in self._starts:
            with self._lock:
                self._file.seek(start)
                subsets, scores = pickle.load(self._file)
            for run in runs(subsets.sizes, _POSITIONS_PER_BATCH):
                yield _batch(subsets.take(run), scores.take(run))

    def __getstate__(self) -> tuple[list[int], bytes]:
        with self._lock:
            self._file.seek(0)
            return self._starts, self._file.read()

    def __setstate__(self, state: Any) -> None:
        Archive.__init__(self)
        self._starts, content = state
        self._file.write(content)


def _batch(subsets: Subsets, scores: Scores) -> pa.RecordBatch:
    features, bounds = subsets.listed
    fold_bounds = np.arange(len(subsets) + 1, dtype=np.int32) * scores.folds.shape[1]
    columns = [
        pa.ListArray.from_arrays(bounds.astype(np.int32), features.astype(np.int32)),
        pa.ListArray.from_arrays(fold_bounds, scores.folds.ravel()),
        pa.array(scores.means),
        pa.array(scores.errors, pa.string()),
    ]
    return pa.RecordBatch.from_arrays(columns, schema=SCHEMA)
