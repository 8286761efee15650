"""The rows as their user knows them: names, ids and units."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl
from scipy import sparse

from nearkin.explain.columns import distance_shares, ignores_zero_columns
from nearkin.explain.territory import Territory, survey
from nearkin.search import Matrix, Searcher

#: Cells compared in one call of an automatic model, whose every call has a fixed cost.
_CELLS_PER_CALL = 1 << 20

_territories: WeakKeyDictionary[Searcher, Territory] = WeakKeyDictionary()


class Comparison(NamedTuple):
    """One query beside m training rows, in d columns."""

    names: Sequence[str]
    query: np.ndarray  # (d,)
    cells: np.ndarray  # (m, d)
    shares: np.ndarray | None  # (m, d): see `distance_shares`


class View(Protocol):
    """The training rows and the queries of one call to `explain`. Both are given by position."""

    @property
    def target(self) -> str | None: ...

    @property
    def scaling(self) -> str | None: ...

    @property
    def territory(self) -> Territory: ...

    def is_empty(self, query: int) -> bool: ...

    def query_id(self, query: int) -> Any: ...

    def training_ids(self, rows: np.ndarray) -> list[Any]: ...

    def stray_columns(self, query: int) -> list[str]: ...

    def compare(self, queries: np.ndarray, rows: list[np.ndarray]) -> Iterator[Comparison]:
        """Each query beside its own array of training rows."""


class MatrixView:
    """For a plain model, which searches the user's own numbers."""

    target = scaling = None

    def __init__(self, model: Any, queries: Matrix | None, ids: np.ndarray | None = None) -> None:
        self._searcher: Searcher = model.searcher_
        self._names = getattr(model, "feature_names_in_", None)
        self._training_ids = getattr(model, "row_ids_", None)
        self._queries = self._searcher.rows if queries is None else queries
        self._query_ids = self._training_ids if queries is None else ids
        self._every_name: list[str] = []
        # Surveyed when first needed, so that a model that is never explained does not pay for it.
        if self._searcher not in _territories:
            eligible = None if model.row_weights_ is None else model.row_weights_ > 0
            _territories[self._searcher] = survey(self._searcher, None, eligible, model.n_jobs)
        self.territory = _territories[self._searcher]

    def is_empty(self, query: int) -> bool:
        return False

    def query_id(self, query: int) -> Any:
        return _pick(self._query_ids, np.array([query]))[0]

    def training_ids(self, rows: np.ndarray) -> list[Any]:
        return _pick(self._training_ids, rows)

    def stray_columns(self, query: int) -> list[str]:
        return self._name(self.territory.strays(self._queries[query : query + 1])[1])

    def compare(self, queries: np.ndarray, rows: list[np.ndarray]) -> Iterator[Comparison]:
        metric = self._searcher.metric
        for query, own_rows in zip(queries, rows, strict=True):
            if metric.is_precomputed:  # such rows have no columns of their own
                yield Comparison([], np.empty(0), np.empty((len(own_rows), 0)), None)
                continue
            point, cells = self._queries[query : query + 1], self._searcher.rows[own_rows]
            columns = None
            if sparse.issparse(cells) and ignores_zero_columns(metric):
                columns = np.union1d(point.nonzero()[1], cells.nonzero()[1])
                point, cells = point[:, columns], cells[:, columns]
            elif not self._every_name:
                self._every_name = self._name(np.arange(point.shape[1]))
            point, cells = dense(point), dense(cells)
            shares = distance_shares(metric, point, cells[None], columns)
            names = self._every_name if columns is None else self._name(columns)
            yield Comparison(names, point[0], cells, None if shares is None else shares[0])

    def _name(self, columns: np.ndarray) -> list[str]:
        return [f"x{j}" if self._names is None else str(self._names[j]) for j in columns]


@dataclass(frozen=True)
class FrameView:
    """For a model that searches a space of its own, made from the user's table."""

    training: pl.DataFrame  # the columns in use, and the id column
    queries: pl.DataFrame  # the same, with or without the id column
    id_column: str | None
    target: str | None
    territory: Territory
    #: The queries' values in the columns whose ranges ``territory`` holds.
    numbers: pl.DataFrame | Mapping[str, np.ndarray]
    empty: np.ndarray  # which queries have no value at all
    #: From n queries and (n, m) training rows to what `distance_shares` gives, in these columns.
    column_shares: Callable[[pl.DataFrame, np.ndarray], np.ndarray | None]
    as_typed: Callable[[pl.DataFrame], pl.DataFrame]  # from values to what is shown of them
    scaling: str | None = None

    def is_empty(self, query: int) -> bool:
        return bool(self.empty[query])

    def query_id(self, query: int) -> Any:
        return self._ids(self.queries, np.array([query]))[0]

    def training_ids(self, rows: np.ndarray) -> list[Any]:
        return self._ids(self.training, rows)

    def stray_columns(self, query: int) -> list[str]:
        names = list(
            self.numbers.columns if isinstance(self.numbers, pl.DataFrame) else self.numbers
        )
        values = np.array([[self.numbers[name][query] for name in names]], np.float64)
        return [names[j] for j in self.territory.strays(values)[1]]

    def compare(self, queries: np.ndarray, rows: list[np.ndarray]) -> Iterator[Comparison]:
        names = [name for name in self.training.columns if name != self.id_column]
        width = max(map(len, rows))
        step = max(_CELLS_PER_CALL // (width * len(names)), 1)
        for start in range(0, len(queries), step):
            some, own_rows = self.queries[queries[start : start + step]], rows[start : start + step]
            padded = np.array([np.resize(own, width) for own in own_rows])
            shares = self.column_shares(some, padded)
            points = self._shown(some[names])
            cells = self._shown(self.training[names][padded.ravel()]).reshape(*padded.shape, -1)
            for i, m in enumerate(map(len, own_rows)):
                own_shares = None if shares is None else shares[i, :m]
                yield Comparison(names, points[i], cells[i, :m], own_shares)

    def _shown(self, frame: pl.DataFrame) -> np.ndarray:
        return np.array(self.as_typed(frame).rows(), dtype=object)

    def _ids(self, frame: pl.DataFrame, rows: np.ndarray) -> list[Any]:
        if self.id_column is None or self.id_column not in frame.columns:
            return [None] * len(rows)
        return frame[self.id_column].gather(rows).to_list()


def dense(matrix: Matrix) -> np.ndarray:
    """A float64 copy."""
    return np.array(matrix if isinstance(matrix, np.ndarray) else matrix.toarray(), np.float64)


def _pick(ids: np.ndarray | None, rows: np.ndarray) -> list[Any]:
    if ids is None:
        return [None] * len(rows)
    return plain_values(ids[rows])


def plain_values(values: np.ndarray) -> list[Any]:
    """``tolist``, except that it would turn times in nanoseconds into integers."""
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")
    return values.tolist()
