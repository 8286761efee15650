"""The nearest training rows of many rows, as a table with a line for each pair."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.auto.encoding.frames import as_series, frame_of
from nearkin.core import Queries
from nearkin.core.neighbor_list import shares_of
from nearkin.core.search import kneighbors
from nearkin.explain import Rows, View
from nearkin.explain.flags import Flag, row_warnings
from nearkin.tables.cells import as_text
from nearkin.text import quoted, unused_name

#: The cells of one piece of the result, and those of a line beside the neighbour's columns.
_CELLS_PER_PIECE, _OWN_CELLS = 1 << 22, 8


class Found(NamedTuple):
    """Arrays of shape (n_queries, k). A place with no neighbour has infinity and -1."""

    distances: np.ndarray
    rows: np.ndarray
    shares: np.ndarray  # of the model's vote


@dataclass(frozen=True)
class Comparables:
    """Lists each query's k nearest rows. `of` makes one."""

    view: View
    k: int
    names: pl.Series  # what to call each training row
    columns: list[str]
    cells: pl.DataFrame | None  # the training rows to show, if not the model's own

    @classmethod
    def of(
        cls,
        view: View,
        k: Any,
        columns: Sequence[str] | None = None,
        row_numbers: np.ndarray | None = None,
        cells: pl.DataFrame | None = None,
    ) -> Self:
        """``row_numbers`` stand in for missing ids. By default they count from 0."""
        if isinstance(k, bool) or not isinstance(k, Integral) or int(k) < 1:
            raise ValueError(f"n_neighbors must be a whole number from 1 up. Got {k!r}.")
        known = view.training.names if cells is None else cells.columns
        columns = [columns] if isinstance(columns, str) else columns
        columns = known if columns is None else list(dict.fromkeys(columns))
        if unknown := [name for name in columns if name not in known]:
            raise ValueError(f"The model does not store {quoted(unknown)}, only {quoted(known)}.")
        numbers = np.arange(view.n_rows) if row_numbers is None else row_numbers
        return cls(view, int(k), row_names(view.training.ids, numbers), columns, cells)

    def pieces(
        self, rows: Rows | None, names: pl.Series | None = None
    ) -> Iterator[tuple[np.ndarray, pl.DataFrame, list[Flag]]]:
        """Runs of the queries' positions, each with its lines and its flags.

        None stands for each training row, which is not its own neighbour.
        """
        queries = self.view.training if rows is None else rows
        if names is None:
            names = self.names if rows is None else row_names(rows.ids, np.arange(len(rows)))
        for which, piece, found in self.search(rows, with_shares=self._has_targets):
            flags = self._flags(piece, found)
            if rows is None and self.view.folds:  # the domain is not that of a fold's space
                flags = [flag for flag in flags if flag.kind != "far"]
            yield which, self._lines(names[which], found, row_warnings(flags, len(which))), flags
        if len(queries) == 0:
            nothing = np.empty((0, 1))
            found = Found(nothing, nothing.astype(np.int64), nothing)
            yield np.arange(0), self._lines(names, found, np.empty(0, object)), []

    def frame(self, X: Any) -> pl.DataFrame:
        rows = None if X is None else self.view.training.read(X)
        return pl.concat([lines for _, lines, _ in self.pieces(rows)])

    def search(
        self, rows: Rows | None, with_shares: bool = False
    ) -> Iterator[tuple[np.ndarray, Rows, Found]]:
        view, queries = self.view, self.view.training if rows is None else rows
        k = min(self.k, view.model.searcher.n_eligible - (rows is None))
        if k == 0:
            raise ValueError("There is only one row, so it has no neighbour.")
        width = k * (len(self.columns) + _OWN_CELLS) + view.model.schema.n_features
        step = max(_CELLS_PER_PIECE // width, 1)
        fair = list(view.leaving_out(np.arange(view.n_rows))) if rows is None else []
        for start in range(0, len(queries), step):
            which = np.arange(start, min(start + step, len(queries)))
            piece = queries.take(which)
            if rows is None:
                found = _search_left_out(fair, which, k, with_shares)
            else:
                found = _search(view, Queries(piece.points), k, with_shares)
            found.distances[piece.empty] = np.inf
            found.rows[np.isinf(found.distances)] = -1
            yield which, piece, found

    @property
    def _has_targets(self) -> bool:
        return self.view.model.targets.values.size > 0

    def _flags(self, rows: Rows, found: Found) -> list[Flag]:
        view, has_none = self.view, found.rows[:, 0] < 0
        far = view.domain.is_far(found.distances[:, 0], rows.numbers) & ~has_none
        flags = [Flag("far", np.flatnonzero(far).tolist())]
        flags += [Flag("empty", np.flatnonzero(rows.empty).tolist())]
        return view.flag_cells(rows, has_none & ~rows.empty) + [f for f in flags if f.rows]

    def _lines(self, names: pl.Series, found: Found, warnings: np.ndarray) -> pl.DataFrame:
        """A query with no neighbour keeps one line, for its warning."""
        is_found = found.rows >= 0
        queries, places = np.nonzero(is_found | (np.arange(is_found.shape[1]) == 0))
        rows, view = np.maximum(found.rows[queries, places], 0), self.view
        about = [
            pl.Series("rank", places + 1),
            self.names[rows].alias("neighbor"),
            pl.Series("distance", found.distances[queries, places]),
        ]
        own = {"query", "rank", "neighbor", "distance", "share", "warning"}
        if self._has_targets:
            target = as_series(view.model.targets.as_given(rows), "target")
            about += [target.alias(unused_name(view.target or "target", own))]
            about += [pl.Series("share", found.shares[queries, places])]
        taken = own | {cells.name for cells in about}
        shown = view.training.take(rows).shown if self.cells is None else self.cells[rows]
        for name in self.columns:
            about.append(shown[name].alias(unused_name(name, taken)))
            taken.add(about[-1].name)
        if not (is_real := is_found[queries, places]).all():
            kept = pl.Series(np.arange(len(rows))).set(pl.Series(~is_real), None)
            about = [cells.gather(kept) for cells in about]
        said = pl.Series("warning", warnings.tolist(), pl.String).replace("", None)
        return frame_of([names[queries].alias("query"), *about, said[queries]])


def row_names(ids: Sequence[Any] | pl.Series, numbers: np.ndarray) -> pl.Series:
    """The ids; or if there are none, the numbers."""
    names = pl.Series(ids, strict=False)
    if names.null_count() == len(names):
        return pl.Series(numbers)
    return or_row_numbers(names, numbers) if names.has_nulls() else names


def or_row_numbers(ids: pl.Series, numbers: np.ndarray) -> pl.Series:
    """The ids as text, with ``row N`` for each that is missing."""
    return as_text(ids).fill_null("row " + pl.Series(numbers).cast(pl.String))


def _search_left_out(
    fair: list[tuple[np.ndarray, View]], which: np.ndarray, k: int, with_shares: bool
) -> Found:
    """For a run of training rows, each in its view from `View.leaving_out`."""
    found = Found(*(np.empty((len(which), k), kind) for kind in (float, np.int64, float)))
    for rows, view in fair:
        if len(own := rows[slice(*np.searchsorted(rows, [which[0], which[-1] + 1]))]):
            parts = _search(view, view.model.searcher.left_out(own), k, with_shares)
            for whole, part in zip(found, parts, strict=True):
                whole[own - which[0]] = part
    return found


def _search(view: View, queries: Queries, k: int, with_shares: bool) -> Found:
    distances, rows = kneighbors(view.model.searcher, queries, k, view.n_jobs)
    if not with_shares:
        return Found(distances, rows, np.zeros(rows.shape))
    return Found(distances, rows, shares_of(view.model, queries, view.rule, rows, view.n_jobs))
