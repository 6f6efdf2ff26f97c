"""What someone else needs to get the same tables."""

import json
import shlex
from collections.abc import Iterator
from typing import Any

from featsweep.report.blocks import Block, Code, Column, Section, Table
from featsweep.report.run import Run
from featsweep.words import listed

MOST_DATA_SETS = 30


def section(run: Run) -> Section:
    manifest = run.manifest
    command = [word for word in manifest.command if not word.startswith("out=")]
    blocks: list[Block] = [Code([shlex.join(command)])]
    data = [
        [about.name, "\n".join(about.description), digest]
        for digest, about in manifest.datasets.items()
    ]
    title = f"Data, the first {MOST_DATA_SETS} of {len(data)}" if data[MOST_DATA_SETS:] else "Data"
    header = [Column("Name", "text"), Column("As it was read", "long"), Column("Digest", "text")]
    blocks.append(Table(header, data[:MOST_DATA_SETS], title, folded=len(data) > 3))
    header = [Column("Setting", "text"), Column("Value", "long")]
    blocks.append(Table(header, _settings(run), "Settings", folded=True))
    versions = [list(pair) for pair in manifest.versions.items()]
    blocks.append(Table([Column("Part", "text"), header[1]], versions, "Versions", folded=True))
    sources = (job.config.get("dataset", {}) for job in manifest.jobs)
    given_frame = any(not source.get("path") and not source.get("source") for source in sources)
    return Section(
        "Reproduce",
        "This command gives the same tables, with the same data and versions. “featsweep verify” "
        "on the run folder computes them again and compares; manifest.json has every job’s "
        "settings." + " The data was a frame: pass it to featsweep.run as data=." * given_frame,
        blocks,
    )


def _settings(run: Run) -> list[list[str]]:
    """Each setting that is not null, with all the values that it takes in the sweep."""
    parts: dict[str, dict[str, dict[str, None]]] = {}
    for job in run.manifest.jobs:
        for group, setting in job.config.items():
            part = f"{group}={job.names.get(group)}" if group in job.names else group
            for key, value in _flat(setting, ""):
                parts.setdefault(part, {}).setdefault(key, {})[value] = None
    order = list(run.manifest.jobs[0].config)
    return [
        [
            part,
            "\n".join(f"{key}{': ' * bool(key)}{listed(list(v), 12)}" for key, v in keys.items()),
        ]
        for group in dict.fromkeys([*order, "prefilter"])
        for part, keys in parts.items()
        if part.partition("=")[0] == group
    ]


def _flat(setting: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(setting, dict):
        for name, value in setting.items():
            yield from _flat(value, f"{key}.{name}" if key else name)
    elif setting is not None:
        yield key, setting if isinstance(setting, str) else json.dumps(setting, ensure_ascii=False)
