"""The Relief selectors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.selector import Ranker
from featsweep_algorithms.core.shared import Shared
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.core.target import Target


class Fit(Shared):
    table: Table
    target: Target
    k: int


def _mean(d: np.ndarray, weights: np.ndarray) -> np.ndarray:
    d, weights = d[weights > 0], weights[weights > 0]
    total = weights @ ~np.isnan(d)
    return weights @ np.nan_to_num(d) / np.where(total > 0, total, 1)


def _nearest(D: np.ndarray, among: np.ndarray, k: int) -> np.ndarray:
    among = among & ~np.isnan(D)
    if among.sum() <= k:
        return among * 1.0
    last = np.sort(D[among])[k - 1]
    tied = among & (np.abs(D - last) <= 1e-12 * last)
    inside = among & (last > D) & ~tied
    return inside + tied * (k - inside.sum()) / tied.sum()


def block_sums(fit: Fit, blocks: Sequence[tuple[int, int]]) -> list[np.ndarray]:
    X, y = fit.table.dense.astype(float), fit.target.values
    span = np.fmax.reduce(X) - np.fmin.reduce(X)
    span[~(span > 0)] = 1
    results = []
    for start, stop in blocks:
        sums = np.zeros((3, X.shape[1]))
        for i in range(start, stop):
            d = np.abs(X - X[i])
            d = np.where(fit.table.discrete, np.sign(d), d / span)
            shared = (~np.isnan(d)).sum(axis=1)
            D = np.nansum(d, axis=1) / np.where(shared > 0, shared, np.nan)
            D[i] = np.nan
            if fit.target.is_classes:
                for c in np.unique(y):
                    share = -1 if c == y[i] else np.mean(y == c) / np.mean(y != y[i])
                    sums[0] += share * _mean(d, _nearest(D, y == c, fit.k))
            else:
                weights, t = _nearest(D, D >= 0, fit.k), np.abs(y - y[i])[:, None] / np.ptp(y)
                sums[0] += _mean(t, weights)
                sums[1] += _mean(d, weights)
                sums[2] += _mean(t * d, weights)
        results.append(sums)
    return results


class ReliefF(Ranker):
    """Scores features by how they differ between each row and its nearest hits and misses."""

    def __init__(
        self,
        n_features_to_select: Any = 10,
        *,
        n_neighbors: int = 10,
        discrete: Any = "auto",
        task: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.n_neighbors = n_neighbors
        self.discrete = discrete
        self.task = task
        self.n_jobs = n_jobs

    def _score(self, table: Table, target: Target, executor: Executor) -> np.ndarray:
        m = table.n_rows
        blocks = [(start, min(m, start + 256)) for start in range(0, m, 256)]
        fit = Fit(table, target, self.n_neighbors)
        T, F, B = np.sum(executor.map(block_sums, fit, blocks), axis=0)
        return T / m if target.is_classes else B / T - (F - B) / (m - T)
