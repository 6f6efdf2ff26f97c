"""Opens text files, compressed or not."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from featsweep.words import some
from featsweep_algorithms.core.errors import InputError


def _only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        files = [name for name in names if not name.endswith("/")]
        if len(files) != 1:
            raise InputError(f"The archive holds {len(files)} files ({some(files)}): unpack one.")
        return archive.open(files[0])


_UNPACKERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _only_member,
    ".zst": lambda path: pa.input_stream(path, "zstd"),
}


def extension(path: Path) -> str:
    """The file's extension in lower case, under any that marks compression."""
    path = Path(path.name.lower())
    return path.with_suffix("").suffix if path.suffix in _UNPACKERS else path.suffix


def open_bytes(path: Path) -> Any:
    unpack = _UNPACKERS.get(path.suffix.lower())
    return unpack(path) if unpack else path.open("rb")


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """The file's text, without a byte-order mark and with every line end as "\\n"."""
    with open_bytes(path) as stream:
        try:
            codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding
            text = io.TextIOWrapper(stream, codec)
        except LookupError:
            raise InputError(f"dataset.encoding: there is no encoding {encoding!r}.") from None
        try:
            yield text
        except UnicodeError:
            raise wrong_encoding(encoding) from None


def wrong_encoding(encoding: str) -> InputError:
    return InputError(
        f"The file is not {encoding} text. Set dataset.encoding to the one it was saved in, such "
        "as cp949 (Korean), gbk (Chinese), cp1252 (Western European) or utf-16."
    )
