"""Information gain and its two normalised forms."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.kinds import Discrete
from featsweep_algorithms.core.parameters import require_one_of
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target
from featsweep_algorithms.filters.columns import Block, Columns, binned_target_notes, column_blocks
from featsweep_algorithms.filters.counting import count_rows, information
from featsweep_algorithms.filters.cuts import cut_codes


class InformationGain(Ranker):
    """Scores each feature by what it alone tells about the class, in bits.

    A feature with gaps is scored on the rows that have it, times their share. A regression target
    is first cut into five equally full ranges.

    Parameters
    ----------
    n_features_to_select : a count or a fraction.
    measure : "gain"; "gain_ratio", which divides by the feature's entropy; or
        "symmetrical_uncertainty", which divides by the mean of that and the class's entropy.
    numeric : how numbers are cut: "threshold" (once, where the gain is highest) or "mdl"
        (repeatedly, by Fayyad and Irani's rule).
    discrete : "auto", "all", "none", or the names or positions of the discrete columns.
    task : "auto", "classification" or "regression".
    n_jobs : local cores to use; all by default. It never changes the result.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> InformationGain(2, numeric="mdl").fit(X, y).feature_importances_.round(2).tolist()
    [0.7, 0.39, 1.42, 1.38]
    """

    def __init__(
        self,
        n_features_to_select: float = 10,
        *,
        measure: str = "gain",
        numeric: str = "threshold",
        discrete: Discrete = "auto",
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.measure = measure
        self.numeric = numeric
        self.discrete = discrete
        self.task = task
        self.n_jobs = n_jobs

    def check(self, table: Table, target: Target) -> None:
        require_one_of("measure", self.measure, ("gain", "gain_ratio", "symmetrical_uncertainty"))
        require_one_of("numeric", self.numeric, ("threshold", "mdl"))

    def notes(self) -> list[str]:
        return self._notes

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        self._notes = binned_target_notes(target)
        shared = _Gains(table, target, self.measure, self.numeric == "mdl")
        return np.concatenate(executor.map(_gains, shared, column_blocks(table)))


class _Gains(Columns):
    measure: str
    mdl: bool


def _gains(shared: _Gains, blocks: Sequence[Block]) -> list[np.ndarray]:
    cut = partial(cut_codes, labels=shared.labels, terms=shared.terms, mdl=shared.mdl)
    scores = []
    for block in blocks:
        sums = count_rows(shared.encode(*block, cut), shared.classes, shared.terms)
        scores.append(information(sums, shared.terms, shared.measure))
    return scores
