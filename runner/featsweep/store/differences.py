"""Says how two runs' tables differ."""

import filecmp
from pathlib import Path

import pyarrow as pa

from featsweep.store.tables import read_table


def table_differences(saved: Path, fresh: Path) -> list[str]:
    """One line for each table that is not the same, with the first cell that differs."""
    names = sorted({path.stem for folder in (saved, fresh) for path in folder.glob("*.parquet")})
    return [f"{name}: {found}" for name in names if (found := _difference(saved, fresh, name))]


def _difference(saved: Path, fresh: Path, name: str) -> str | None:
    for folder, where in ((saved, "the saved run"), (fresh, "the new run")):
        if not (folder / f"{name}.parquet").exists():
            return f"missing from {where}"
    if not _same_bytes(saved, fresh, f"{name}.parquet"):
        # Another pyarrow writes other bytes for the same values, so the values decide.
        try:
            found = _first_difference(read_table(saved, name), read_table(fresh, name))
        except (pa.ArrowException, OSError):
            found = "the saved Parquet file is damaged"
        if found:
            return found
    if (fresh / f"{name}.csv").exists() and not _same_bytes(saved, fresh, f"{name}.csv"):
        return "the saved CSV file is missing or differs from the Parquet file"
    return None


def _same_bytes(saved: Path, fresh: Path, file: str) -> bool:
    return (saved / file).exists() and filecmp.cmp(saved / file, fresh / file, shallow=False)


def _first_difference(old: pa.Table, new: pa.Table) -> str | None:
    if old.column_names != new.column_names:
        return f"columns {old.column_names} are now {new.column_names}"
    if len(old) != len(new):
        return f"{len(old)} rows are now {len(new)}"
    for column in old.column_names:
        if not old[column].equals(new[column]):
            # As text, NaN equals NaN.
            pairs = zip(*(map(repr, t[column].to_pylist()) for t in (old, new)), strict=True)
            if changed := [(row, *pair) for row, pair in enumerate(pairs) if pair[0] != pair[1]]:
                row, was, now = changed[0]
                job = f" (job {old['job'][row]})" if "job" in old.column_names else ""
                return (
                    f"{column} differs in {len(changed)} rows; in row {row}{job} {was} is now {now}"
                )
    return None
