"""Which column plays which part, from the settings and from what the format declares."""

from dataclasses import dataclass

from featsweep.config.dataset import DatasetConfig
from featsweep.data.cells import Cells
from featsweep.words import some
from featsweep_algorithms.core.errors import InputError


@dataclass
class Roles:
    target: int
    groups: int | None
    drop: set[int]
    #: Columns to use, whatever they look like.
    wanted: set[int]
    categorical: set[int]
    numeric: set[int]

    def kind(self, column: int) -> str | None:
        if column in self.categorical:
            return "categorical"
        return "numeric" if column in self.numeric else None


def find_roles(cells: Cells, config: DatasetConfig) -> Roles:
    header = cells.header
    target = cells.target if config.target is None else header.find(config.target, "target")
    if target is None:
        choices = (
            f"The table has no header, so give a position from 0 to {len(header.names) - 1}."
            if header.absent
            else f"The columns are {some(header.names, 25)}."
        )
        raise InputError(f"Name the column to predict with --target or dataset.target. {choices}")
    groups = None if config.groups is None else header.find(config.groups, "groups")
    given = {
        key: header.find_all(getattr(config, key), key)
        for key in ("drop", "keep", "categorical", "numeric")
    }
    given |= {"target": {target}, "groups": set() if groups is None else {groups}}
    for one, other in (
        ("target", "drop"),
        ("target", "groups"),
        ("drop", "keep"),
        ("categorical", "numeric"),
    ):
        if both := given[one] & given[other]:
            name = header.names[min(both)]
            raise InputError(f"Column {name!r} is in both dataset.{one} and dataset.{other}.")
    categorical, numeric = given["categorical"], given["numeric"]
    if config.task == "regression" and target not in categorical:
        numeric = numeric | {target}
    return Roles(
        target,
        groups,
        given["drop"],
        wanted=given["keep"] | categorical | numeric,
        categorical=categorical | (cells.categorical - numeric),
        numeric=numeric | (cells.numeric - categorical),
    )
