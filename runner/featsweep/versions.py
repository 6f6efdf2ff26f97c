"""What code a result came from."""

import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import featsweep_algorithms

#: The libraries that do the arithmetic. Workers and journals must agree with the driver on these.
LIBRARIES = ("scikit-learn", "numpy", "scipy", "numba")


def digest_of(files: Iterable[Path]) -> str:
    text = b"".join(file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    return hashlib.sha256(text).hexdigest()[:12]


@cache
def versions() -> dict[str, str]:
    """featsweep's version ends in a digest of the code that computes, so no change goes unseen."""
    folders = Path(featsweep_algorithms.__file__).parent, Path(__file__).parent / "experiment"
    code = digest_of(
        file
        for folder in folders
        for file in sorted(folder.rglob("*"), key=Path.as_posix)
        if file.suffix in (".py", ".cu")
    )
    return {"featsweep": f"{version('featsweep')}+{code}"} | {n: version(n) for n in LIBRARIES}


def differences(ours: dict[str, str], theirs: dict[str, str]) -> list[str]:
    """Each package on which `theirs` differs, as "numpy 2.1 (here 2.2)"."""
    return [
        f"{name} {theirs.get(name, 'missing')} (here {own})"
        for name, own in ours.items()
        if theirs.get(name) != own
    ]
