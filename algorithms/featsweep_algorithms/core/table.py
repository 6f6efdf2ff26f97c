"""The feature matrix as every selector sees it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from featsweep_algorithms.core.shared import Shared, lazy


class Source(Shared):
    """Where a table's `values` come from."""

    if TYPE_CHECKING:

        @property
        def values(self) -> Any: ...


class Stored(Source):
    matrix: Any

    @property
    def values(self) -> Any:
        return self.matrix


class Taken(Source):
    source: Source
    rows: np.ndarray | None
    columns: np.ndarray | None

    @lazy
    def values(self) -> Any:  # type: ignore[override]
        values = self.source.values
        if self.columns is not None:
            # Indexing would lay the result out by column, which is several times slower.
            by_row = isinstance(values, np.ndarray) and values.flags.c_contiguous
            values = values.take(self.columns, axis=1) if by_row else values[:, self.columns]
        return values if self.rows is None else values[self.rows]


class Table(Shared):
    """Rows by features, with each feature's name and kind.

    `categories` lists the labels of each text or declared-categorical column, whose values are
    positions in that list. Those columns are `discrete`, and so may be columns of whole numbers.
    """

    source: Source
    n_rows: int
    names: np.ndarray
    discrete: np.ndarray
    categories: dict[int, tuple[str, ...]]

    @property
    def n_features(self) -> int:
        return len(self.names)

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_rows, self.n_features

    @property
    def values(self) -> Any:
        """An array of any integer or float type and layout, or a sparse matrix. NaN is missing.

        It may be the caller's own memory, or read-only: never write to it.
        """
        return self.source.values

    @property
    def is_sparse(self) -> bool:
        """Known without cutting a part out of its whole."""
        source = self.source.source if isinstance(self.source, Taken) else self.source
        return isinstance(source, Stored) and sparse.issparse(source.matrix)

    @lazy
    def dense(self) -> np.ndarray:
        return self.values.toarray() if sparse.issparse(self.values) else self.values

    def take(self, rows: Any = None, columns: Any = None) -> "Table":
        """Some rows and columns, by position. Nothing is copied until `values` is read."""
        source, table = self.source, self
        rows = None if rows is None else np.array(rows, np.int64)
        columns = None if columns is None else np.array(columns, np.int64)
        if rows is not None:
            table = replace(table, n_rows=len(rows))
        if columns is not None:
            table = replace(
                table,
                names=self.names[columns],
                discrete=self.discrete[columns],
                categories={
                    new: self.categories[old]
                    for new, old in enumerate(columns.tolist() if self.categories else ())
                    if old in self.categories
                },
            )
        # A part of a part is cut straight from the whole, so that no middle copy is ever made.
        if isinstance(source, Taken):
            rows, columns = _within(source.rows, rows), _within(source.columns, columns)
            source = source.source
        return replace(table, source=Taken(source, rows, columns))


def _within(outer: np.ndarray | None, inner: np.ndarray | None) -> np.ndarray | None:
    if outer is None or inner is None:
        return inner if outer is None else outer
    return outer[inner]
