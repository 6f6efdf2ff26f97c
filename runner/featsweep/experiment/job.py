"""A job, and what it selects in each fold."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from featsweep.config.request import JobSpec
from featsweep.data.dataset import Dataset
from featsweep.experiment.folds import Fold
from featsweep.experiment.stages import Problem, Result, Scoring
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.search import Search


@dataclass(eq=False)
class Job:
    #: Made from what the job is, so that it is the same in any sweep.
    id: str
    spec: JobSpec
    data: Dataset
    data_digest: str
    problem: Problem
    selector: Ranker | Search
    prefilter: Ranker | None
    estimator: Any
    scoring: Any
    metric: str
    #: How many features reach the selector, and how many of them are wanted, if `k` says.
    width: int
    count: int | None
    #: Why this job cannot run on its data.
    refusal: str | None = None

    @property
    def longest(self) -> int:
        return min(self.spec.config.max_k, self.width)

    @property
    def scoring_stage(self) -> Scoring:
        most_rows = self.spec.config.train_score_rows
        return Scoring(self.problem, self.estimator, self.scoring, most_rows)

    @property
    def arena(self) -> str:
        """Searches for which this is equal give a subset the same score. A ranker has none."""
        config = self.spec.config
        same = id(self.problem), config.estimator, config.scoring, config.prefilter, self.width
        return repr(same) if isinstance(self.selector, Search) else ""

    @property
    def sizes_itself(self) -> bool:
        return self.count is None and getattr(self.selector, "sizes_itself", False)


@dataclass
class Selection:
    """What one fold chose and how that scored. Features are positions in the data set."""

    fold: Fold
    #: The features that the selector saw, in column order.
    columns: np.ndarray
    #: The best subset of each size, and the score that the choice itself went by.
    subsets: list[np.ndarray]
    search_scores: np.ndarray
    chosen: np.ndarray | None = None
    ranks: np.ndarray | None = None
    #: What the selector's step returned, and the prefilter's.
    result: Result = field(default_factory=dict)
    prefiltered: Result | None = None
    #: "train" and "test" scores by subset size.
    scores: dict[str, dict[int, float]] = field(default_factory=dict)
    baseline_all: float = np.nan
    baseline_random: float = np.nan

    @property
    def size(self) -> int:
        """How many features were chosen; 0 while a search is still going."""
        return 0 if self.chosen is None else len(self.chosen)
