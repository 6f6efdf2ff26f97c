"""What estimators see of a table: gaps filled, numbers scaled, categories one-hot encoded."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from featsweep_algorithms.core.indexing import bounds_of, spans
from featsweep_algorithms.core.shared import lazy
from featsweep_algorithms.core.table import Source, Table

#: The prepared values of a table with more cells than this are not kept for the sake of its parts.
_KEPT_CELLS = 1 << 23


class Standardised(Source):
    table: Table
    fit_rows: np.ndarray | None

    @lazy
    def values(self) -> np.ndarray:  # type: ignore[override]
        # In column order, each column's sums round the same way whatever stands beside it.
        values = np.array(self.table.dense, float, order="F")
        fit = slice(None) if self.fit_rows is None else self.fit_rows
        labelled = np.zeros(values.shape[1], bool)
        labelled[list(self.table.categories)] = True
        for position in np.flatnonzero(labelled | np.isnan(values).any(axis=0)):
            column = values[:, position]
            known = column[fit][~np.isnan(column[fit])]
            if not known.size:
                column[:] = 0
            elif labelled[position]:
                column[np.isnan(column)] = np.bincount(known.astype(int)).argmax()
                column[~np.isin(column, known)] = np.nan
            else:
                column[np.isnan(column)] = np.median(known)
        step = max(1, (1 << 22) // len(values))
        for start in range(0, values.shape[1], step):
            block, codes = values[:, start : start + step], labelled[start : start + step]
            seen = np.asfortranarray(block[fit])
            constant = seen.min(axis=0) == seen.max(axis=0)
            block -= np.where(codes, 0, np.where(constant, seen[0], seen.mean(axis=0)))
            block /= np.where(codes | constant, 1, seen.std(axis=0))
        return values


def standardised(table: Table, fit_rows: Any = None) -> Table:
    """`table` with medians (or commonest labels) in its gaps and its numbers standardised.

    Only `fit_rows` (default: all) are learned from. A label that they lack becomes missing.
    """
    rows = None if fit_rows is None else np.array(fit_rows, np.int64)
    return replace(table, source=Standardised(table, rows))


class Design(NamedTuple):
    """A matrix for an estimator. Feature f fills its columns `bounds[f]` up to `bounds[f + 1]`."""

    matrix: Any
    bounds: np.ndarray

    def columns(self, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns of some features, given sorted, and each feature's bounds among them."""
        if self.bounds[-1] == len(self.bounds) - 1:
            return features, self.bounds[: len(features) + 1]
        starts, stops = self.bounds[features], self.bounds[features + 1]
        return spans(starts, stops), bounds_of(stops - starts)

    def part(self, features: np.ndarray) -> "Design":
        """A copy of those columns."""
        columns, bounds = self.columns(features)
        return Design(self.matrix[:, columns], bounds)


def one_hot(table: Table) -> Design:
    """One column for each label that occurs; a missing label is all zeros. Numbers pass through."""

    def build() -> Design:
        if not table.categories:
            return Design(table.values, np.arange(table.n_features + 1))
        blocks = []
        for position in range(table.n_features):
            column = table.dense[:, position, None].astype(float)
            if position in table.categories:
                labels = np.unique(column[~np.isnan(column)])
                column = column == labels if labels.size else np.zeros_like(column)
            blocks.append(column)
        bounds = bounds_of([block.shape[1] for block in blocks])
        return Design(np.hstack(blocks, dtype=float), bounds)

    return table.remember("one-hot design", build)


def one_hot_part(table: Table, features: np.ndarray) -> Design:
    """`one_hot` of some features, given sorted. A large table is never prepared as a whole."""
    if len(features) == table.n_features:
        return one_hot(table)
    if table.n_rows * table.n_features > _KEPT_CELLS:
        return one_hot(_narrowed(table, features))
    return one_hot(table).part(features)


def _narrowed(table: Table, features: np.ndarray) -> Table:
    if isinstance(table.source, Standardised):
        return standardised(_narrowed(table.source.table, features), table.source.fit_rows)
    return table.take(columns=features)
