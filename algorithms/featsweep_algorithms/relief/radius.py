"""SURF's radius: the mean distance over all pairs of rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from featsweep_algorithms.core.executor import Executor
from featsweep_algorithms.core.jit import bare_kernel
from featsweep_algorithms.core.table import Table
from featsweep_algorithms.relief.block import Block
from featsweep_algorithms.relief.columns import read_codes, read_numbers, read_raw
from featsweep_algorithms.relief.engine import Fit, total
from featsweep_algorithms.relief.slabs import column_runs


def mean_distance(fit: Fit, executor: Executor) -> float:
    """Without gaps it is a sum over columns, and costs no pass over the pairs."""
    table = fit.prepared.table
    by_run = np.sum(executor.map(mean_differences, table, range(len(column_runs(table)))))
    if not np.isnan(by_run):
        return float(by_run)
    sums, count = total(replace(fit, rows=np.arange(table.n_rows), rule=later_pairs), executor)
    return float(sums / max(count, 1))


def mean_differences(table: Table, indices: Sequence[int]) -> list[float]:
    """For each run of columns, the sum of their mean differences; NaN if it has gaps."""
    runs = column_runs(table)
    sums = [
        (_unequal_pairs if table.discrete[runs[index][0]] else _gaps_crossed)(
            read_raw(table, runs[index])
        )
        for index in indices
    ]
    return [value / (table.n_rows * (table.n_rows - 1) / 2) for value in sums]


def later_pairs(block: Block) -> np.ndarray:
    """The sum and the number of the distances from each row to the rows after it."""
    strip, xp = block.strip(first=int(block.rows[0])), block.xp
    size = len(block.scored)
    strip[:size][xp.arange(size)[:, None] <= xp.arange(len(block.rows))] = np.nan
    counts, means, _ = map(block.backend.to_host, block.backend.moments(strip))
    return np.array([np.nansum(counts * means), counts.sum()])


def _gaps_crossed(raw: np.ndarray) -> float:
    """In sorted order, the step after the first r of n values lies between r * (n - r) pairs."""
    values, _, scale, present = read_numbers(raw)
    if present is not None:
        return np.nan
    ordered = np.array(values.T, float, order="C")
    ordered.sort()
    before = np.arange(1.0, len(raw))
    return float((np.diff(ordered) @ (before * before[::-1]) * scale).sum())


def _unequal_pairs(raw: np.ndarray) -> float:
    codes, levels, present = read_codes(raw)
    if present is not None:
        return np.nan
    counts = np.zeros(levels.sum(), np.int64)
    _count_levels(counts, np.ascontiguousarray(codes), (levels.cumsum() - levels).astype(np.uint64))
    return float((counts * (len(raw) - counts)).sum(dtype=float) / 2)


@bare_kernel
def _count_levels(counts: Any, codes: Any, firsts: Any) -> None:
    for row in range(codes.shape[0]):
        for column in range(codes.shape[1]):
            counts[firsts[column] + codes[row, column]] += 1
