"""A data set as the runner uses it, with a record of how it was understood."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target


@dataclass(frozen=True, eq=False)
class Dataset:
    table: Table
    target: Target
    groups: np.ndarray | None
    relevant: tuple[str, ...] | None
    facts: dict[str, Any]

    def describe(self) -> list[str]:
        return [f"{self.table.n_rows} rows, {self.table.n_features} features, {self.target.task}"]
