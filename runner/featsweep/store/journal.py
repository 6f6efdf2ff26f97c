"""Finished work, kept under keys that hash all that it depends on. Resuming replays from here."""

import hashlib
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from featsweep.errors import RunStopped

#: A commit waits for the disk, and holds up the run meanwhile.
COMMIT_SECONDS = 1.25
_KEYS_PER_QUERY = 500
_LONGEST_PLAIN_KEY = 80
_ARRAY = 1
#: Takes the positions of some items; yields (position, result) pairs, a batch at a time.
Compute = Callable[[list[int]], Iterable[Sequence[tuple[int, Any]]]]


def _encode_other(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        return msgpack.ExtType(
            _ARRAY, msgpack.packb((value.dtype.str, value.shape, value.tobytes()))
        )
    raise TypeError(f"Items and results must be plain data, not {type(value).__name__}.")


def _decode_array(code: int, data: bytes) -> np.ndarray:
    kind, shape, raw = msgpack.unpackb(data)
    return np.frombuffer(raw, kind).reshape(shape).copy()


def _encoder() -> Callable[[Any], bytes]:
    return msgpack.Packer(default=_encode_other).pack


def _decode(data: bytes) -> Any:
    return msgpack.unpackb(data, ext_hook=_decode_array, use_list=False, strict_map_key=False)


class Journal:
    """One SQLite table with one writer, committed about once a second. It holds no pickles.

    `code` names the code that computes, and is part of every key.
    """

    def __init__(self, path: Path, code: str) -> None:
        self._code = code
        self._changed = threading.Condition()
        self._claimed: set[bytes] = set()
        self._stopped: RunStopped | None = None
        self._closing = threading.Event()
        # The default rollback journal, not WAL, which fails on network file systems.
        self._db = sqlite3.connect(path, check_same_thread=False)
        with self._database() as db:
            db.execute("PRAGMA locking_mode = EXCLUSIVE")
            db.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, value BLOB)")
        threading.Thread(target=self._keep_committing, daemon=True).start()

    def keys(self, scope: str, items: Iterable[Any]) -> list[bytes]:
        # A common prefix keeps one fit's rows side by side in the index.
        prefix = hashlib.sha256(f"{self._code} {scope}".encode()).digest()[:12]
        return [
            prefix + (data if len(data) <= _LONGEST_PLAIN_KEY else b"\xc1" + _digest(data))
            for data in map(_encoder(), items)
        ]

    def get(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        found = {}
        with self._database() as db:
            for start in range(0, len(keys), _KEYS_PER_QUERY):
                some = keys[start : start + _KEYS_PER_QUERY]
                query = f"SELECT key, value FROM results WHERE key IN ({','.join('?' * len(some))})"
                found.update({key: _decode(value) for key, value in db.execute(query, some)})
        return found

    def put(self, entries: Iterable[tuple[bytes, Any]]) -> None:
        encode = _encoder()
        rows = [(key, encode(value)) for key, value in entries]
        with self._database() as db:
            db.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)

    def resolve(self, keys: list[bytes], compute: Compute) -> Iterator[Sequence[tuple[int, Any]]]:
        """Yields every key's position and result, in batches, computing those that nobody has.

        A key that another thread is computing is waited for. A result that is an exception is
        passed on but not kept.
        """
        open_places = list(range(len(keys)))
        while open_places:
            ours, theirs = [], []
            with self._changed:
                known = self.get([keys[place] for place in open_places])
                for place in open_places:
                    if keys[place] in self._claimed:
                        theirs.append(place)
                    elif keys[place] not in known:
                        self._claimed.add(keys[place])
                        ours.append(place)
                busy = set(theirs)
            try:
                yield [
                    (p, known[keys[p]]) for p in open_places if keys[p] in known and p not in busy
                ]
                for batch in compute(ours) if ours else ():
                    self.put((keys[p], r) for p, r in batch if not isinstance(r, Exception))
                    yield batch
            finally:
                with self._changed:
                    self._claimed.difference_update(keys[place] for place in ours)
                    self._changed.notify_all()
            with self._changed:
                while not self._stopped and any(keys[place] in self._claimed for place in theirs):
                    self._changed.wait()
            open_places = theirs

    def close(self) -> None:
        """Commits, and makes every later use raise `RunStopped`, which ends the job threads."""
        self._closing.set()
        with self._changed:
            try:
                if not self._stopped:
                    with self._database() as db:
                        db.commit()
            finally:
                self._stopped = self._stopped or RunStopped("The run was stopped.")
                self._db.close()
                self._changed.notify_all()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        with self._changed:
            if self._stopped:
                raise self._stopped
            try:
                yield self._db
            except sqlite3.Error as error:
                self._stopped = RunStopped(f"Could not use the run's journal: {error}.")
                self._changed.notify_all()
                raise self._stopped from None

    def _keep_committing(self) -> None:
        try:
            while not self._closing.wait(COMMIT_SECONDS):
                with self._database() as db:
                    db.commit()
        except RunStopped:
            pass  # The next thread to use the journal reports it.


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]
