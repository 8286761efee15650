"""Rows as their user knows them: with names, ids and units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.core import Model, Queries
from nearkin.core.inputs import row_ids
from nearkin.core.labels import plain_values
from nearkin.core.matrices import dense
from nearkin.index import Matrix
from nearkin.metrics import distance_shares, ignores_zero_columns
from nearkin.prediction.flags import Flag


class Comparison(NamedTuple):
    """One query beside m training rows, in d columns."""

    names: Sequence[str]
    query: np.ndarray  # (d,)
    cells: np.ndarray  # (m, d)
    shares: np.ndarray | None  # (m, d): see `distance_shares`
    tree_shares: np.ndarray | None = None  # (m,): the boosted trees' part of the distance


class Rows(Protocol):
    """Training rows or queries of one model."""

    def __len__(self) -> int: ...

    @property
    def names(self) -> list[str]:
        """The columns that the model uses."""

    @property
    def ids(self) -> list[Any]:
        """Each row's id, or None."""

    @property
    def table(self) -> pl.DataFrame:
        """The values in the columns ``names``."""

    @property
    def shown(self) -> pl.DataFrame:
        """``table``, with yes and no in the user's words; then the columns that are only shown."""

    @property
    def cells(self) -> Matrix:
        """The rows' fields. A plain model's are its columns."""

    @property
    def column_of_fields(self) -> np.ndarray:
        """Each field's position in ``names``."""

    def queries_of(self, cells: np.ndarray) -> Queries:
        """The queries of any rows that have these fields."""

    @property
    def points(self) -> Matrix:
        """The rows in the space where the model searches."""

    @property
    def queries(self) -> Queries:
        """The points, with their keys if the model matches a column."""

    @property
    def numbers(self) -> Matrix:
        """The values whose ranges the model's `Domain` holds."""

    @property
    def empty(self) -> np.ndarray:
        """The mask of the rows that have no value at all."""

    def numbers_in(self, names: Sequence[str]) -> np.ndarray:
        """Those of ``numbers`` that belong to these columns."""

    def flag_cells(self) -> list[Flag]:
        """The unseen categories, the unusual empty cells, and the dates that are too early."""

    def name_numbers(self, columns: np.ndarray) -> list[str]:
        """The names of these columns of ``numbers``."""

    def take(self, rows: np.ndarray) -> "Rows": ...

    def pieces(self, longest: int) -> Iterator["Rows"]:
        """Consecutive runs of at most this many rows, whose ``points`` take bounded memory."""

    def read(self, X: Any) -> "Rows":
        """Other rows for the same model, from what a user passes."""

    def of_table(self, table: pl.DataFrame) -> "Rows":
        """Other rows for the same model, from a frame that is like ``table``."""

    def compare(self, training: Any, neighbors: list[np.ndarray]) -> Iterator[Comparison]:
        """Each of these rows beside the training rows that ``neighbors`` lists for it."""


@dataclass(frozen=True, eq=False)
class MatrixRows:
    """For a plain model, which searches the user's own numbers."""

    points: Matrix
    index: np.ndarray | None
    model: Model

    def __len__(self) -> int:
        return self.points.shape[0]

    @property
    def names(self) -> list[str]:
        return self.model.schema.labels

    @property
    def ids(self) -> list[Any]:
        return [None] * len(self) if self.index is None else plain_values(self.index)

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(dense(self.points), schema=self.names, orient="row")

    @property
    def shown(self) -> pl.DataFrame:
        return self.table

    @property
    def cells(self) -> Matrix:
        return self.points

    @property
    def column_of_fields(self) -> np.ndarray:
        return np.arange(self.points.shape[1])

    def queries_of(self, cells: np.ndarray) -> Queries:
        return Queries(cells)

    @property
    def queries(self) -> Queries:
        return Queries(self.points)

    @property
    def numbers(self) -> Matrix:
        return self.points

    @property
    def empty(self) -> np.ndarray:
        return np.zeros(len(self), np.bool_)

    def numbers_in(self, names: Sequence[str]) -> np.ndarray:
        return dense(self.points[:, list(map(self.names.index, names))])

    def flag_cells(self) -> list[Flag]:
        return []

    def name_numbers(self, columns: np.ndarray) -> list[str]:
        names = self.model.schema.names
        return [f"x{j}" if names is None else str(names[j]) for j in columns]

    def take(self, rows: np.ndarray | slice) -> Self:
        index = None if self.index is None else self.index[rows]
        return replace(self, points=self.points[rows], index=index)

    def pieces(self, longest: int) -> Iterator[Self]:
        for start in range(0, len(self), longest):
            yield self.take(slice(start, start + longest))

    def read(self, X: Any) -> Self:
        return replace(self, points=self.model.schema.read(X), index=row_ids(X))

    def of_table(self, table: pl.DataFrame) -> Self:
        return replace(self, points=np.ascontiguousarray(table.to_numpy(), np.float64), index=None)

    def compare(self, training: Self, neighbors: list[np.ndarray]) -> Iterator[Comparison]:
        metric = self.model.searcher.metric
        skips_zeros = sparse.issparse(training.points) and ignores_zero_columns(metric)
        names, columns = [] if skips_zeros else self.model.schema.labels, None
        for query, rows in enumerate(neighbors):
            if metric.is_precomputed:  # such rows have no columns of their own
                yield Comparison([], np.empty(0), np.empty((len(rows), 0)), None)
                continue
            point, cells = self.points[query : query + 1], training.points[rows]
            if skips_zeros:
                columns = np.union1d(point.nonzero()[1], cells.nonzero()[1])
                point, cells = point[:, columns], cells[:, columns]
                names = self.name_numbers(columns)
            point, cells = dense(point), dense(cells)
            shares = distance_shares(metric, point, cells[None], columns)
            yield Comparison(names, point[0], cells, None if shares is None else shares[0])


def typical_row(table: pl.DataFrame) -> pl.DataFrame:
    """The middle value of each numeric column, and the commonest of any other."""

    def typical(cells: pl.Series) -> pl.Series:
        present = (
            cells.fill_nan(None).drop_nulls() if cells.dtype.is_float() else cells.drop_nulls()
        )
        if present.is_empty():
            return cells[:1]
        if cells.dtype.is_numeric() or cells.dtype.is_temporal():
            return present.sort().slice((len(present) - 1) // 2, 1)
        return present.mode().sort()[:1]

    return pl.DataFrame({cells.name: typical(cells) for cells in table.get_columns()})
