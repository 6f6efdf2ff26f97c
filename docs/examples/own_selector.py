"""A selector of your own: ranks features by how differently they are spread in each class."""

import numpy as np
from scipy.stats import ks_2samp

from featsweep import Ranker, Shared


class Problem(Shared):
    """What every item needs. Each worker receives it once."""

    table: object
    target: object


def score_columns(problem, columns):
    """Runs on a worker, and returns one result for each item."""
    return [widest_gap(problem.table.dense[:, c], problem.target.values) for c in columns]


def widest_gap(values, classes):
    known = ~np.isnan(values)
    values, classes = values[known], classes[known]
    if len(set(classes)) < 2:
        return 0.0
    return max(ks_2samp(values[classes == c], values[classes != c]).statistic for c in set(classes))


class KolmogorovSmirnov(Ranker):
    def __init__(self, n_features_to_select=10):
        self.n_features_to_select = n_features_to_select

    def _score(self, table, target, executor):
        columns = range(table.n_features)
        return np.array(executor.map(score_columns, Problem(table, target), columns))
