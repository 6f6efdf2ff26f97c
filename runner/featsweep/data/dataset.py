"""A data set as the runner uses it, with a record of how it was understood."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsweep.words import counted, some
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target

#: Reasons for leaving a column out that `dataset.keep` does not change.
DROPPED, EMPTY, GROUPS = "dataset.drop", "no values", "dataset.groups"


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    target: Target
    #: A code for each row; rows with equal codes stay in one fold.
    groups: np.ndarray | None
    #: The features that are known to make the target.
    relevant: tuple[str, ...] | None
    #: What was understood, ready for JSON. docs/data.md lists the keys.
    facts: dict[str, Any]

    def describe(self) -> list[str]:
        """A few short lines for people, whatever the number of columns or classes."""
        facts = self.facts
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in facts["kinds"].items() if count)
        share = facts["missing_share"]
        missing = f"{100 * share:.2g}% of values missing" if share else "no missing values"
        features = counted(facts["features"], "feature")
        groups = f" in {facts['groups']:,} groups" if facts["groups"] else ""
        lines = [f"{facts['rows']:,} rows{groups}, {features} ({kinds}), {missing}"]
        lines.append(f"Target {facts['target']}: {facts['task']}{self._spread()}")
        if facts["dropped_rows"]:
            lines.append(f"Dropped {counted(facts['dropped_rows'], 'row')} without a target")
        by_reason: dict[str, list[str]] = {}
        for name, reason in facts["left_out"].items():
            by_reason.setdefault(reason, []).append(name)
        for reason, names in by_reason.items():
            hint = "" if reason in (DROPPED, EMPTY, GROUPS) else "; dataset.keep overrides"
            lines.append(f"Left out ({reason}{hint}): {some(names)}")
        return lines + facts["notes"]

    def _spread(self) -> str:
        sizes = self.facts["class_sizes"]
        if sizes is None:
            return f", from {self.target.values.min():g} to {self.target.values.max():g}"
        if len(sizes) > 6:
            low, high = min(sizes.values()), max(sizes.values())
            span = f"{low:,}" if low == high else f"{low:,} to {high:,}"
            return f", {len(sizes):,} classes of {span} rows"
        return (
            f", {len(sizes)} classes: {some((f'{name} ({n:,})' for name, n in sizes.items()), 6)}"
        )
