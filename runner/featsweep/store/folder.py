"""A run folder: who may write it, its manifest, and files that are never half-written."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from featsweep_algorithms.core.errors import InputError

FORMAT = 1
MANIFEST = "manifest.json"
JOURNAL = "journal.sqlite"
_LOCK = ".lock"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place to write, which takes the name `path` only once it is whole and on disk."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.draft")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def new_folder(out: str | int | None) -> Path:
    if out is None:
        return Path("outputs", f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(2)}")
    folder = Path(str(out)).expanduser()
    _refuse_used(folder)
    return folder


@contextmanager
def writing(folder: Path, *, new: bool) -> Iterator[None]:
    """Makes this process the folder's only writer. The lock dies with the process."""
    lock = FileLock(folder / _LOCK, thread_local=False)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another featsweep process is writing {folder}.") from None
    except OSError as error:
        raise InputError(f"Cannot write {folder}: {error.strerror}. Set out=FOLDER.") from None
    try:
        if new:
            _refuse_used(folder)
        for draft in folder.glob(".*.draft"):
            draft.unlink()
        yield
    finally:
        lock.release()


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        format_version = manifest["format"]
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(f"{folder} is not a run folder: it has no readable {MANIFEST}.") from None
    if format_version != FORMAT:
        raise InputError(f"{folder} has format {format_version}: it needs a newer featsweep.")
    return manifest


def write_manifest(folder: Path, manifest: dict[str, Any]) -> None:
    with replacing(folder / MANIFEST) as draft:
        draft.write_text(json.dumps(manifest, ensure_ascii=False, indent=1), encoding="utf-8")


def _refuse_used(folder: Path) -> None:
    if (folder / MANIFEST).exists():
        raise InputError(
            f"{folder} already holds a run. Choose another out=, or: featsweep resume {folder}"
        )
    if folder.is_file() or any(not path.name.startswith(".") for path in folder.glob("*")):
        raise InputError(f"out={folder} is in use. Choose a new or empty folder.")


#: In the tables, the fold that selects on every row, and so has no held-out score.
ALL = "all"
