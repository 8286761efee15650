"""Answers as tables: a line for each query and neighbour, or the columns of a prediction."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from nearkin.columns import as_series, frame_of, kilometres, spread
from nearkin.core import Queries
from nearkin.core.neighbor_list import shares_of
from nearkin.core.search import kneighbors
from nearkin.language import tr
from nearkin.prediction import Flag, Predictor, Rows, flagged, row_warnings
from nearkin.tables import as_text
from nearkin.text import quoted, unused_name

#: A piece of the result has this many cells, to bound the memory. A line has about this many beside
#: the neighbour's columns.
_CELLS_PER_PIECE, _CELLS_PER_LINE = 1 << 22, 8


class Found(NamedTuple):
    """Arrays of shape (n_queries, k). A place with no neighbour has infinity and -1."""

    distances: np.ndarray
    rows: np.ndarray
    shares: np.ndarray  # of the model's vote


@dataclass(frozen=True)
class Comparables:
    """Lists each query's k nearest rows. `of` makes one."""

    predictor: Predictor
    k: int
    names: pl.Series  # what to call each training row
    columns: list[str]
    cells: pl.DataFrame | None  # the training rows to show, if not the model's own

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        k: Any,
        columns: Sequence[str] | None = None,
        row_numbers: np.ndarray | None = None,
        cells: pl.DataFrame | None = None,
    ) -> Self:
        """``row_numbers`` stand in for missing ids. By default they count from 0."""
        if isinstance(k, bool) or not isinstance(k, Integral) or int(k) < 1:
            raise ValueError(tr("n_neighbors must be a whole number from 1 up. Got {k!r}.", k=k))
        known = (predictor.training.take(np.arange(0)).shown if cells is None else cells).columns
        columns = [columns] if isinstance(columns, str) else columns
        columns = known if columns is None else list(dict.fromkeys(columns))
        if unknown := [name for name in columns if name not in known]:
            raise ValueError(
                tr(
                    "The model does not store {unknown}, only {names}.",
                    unknown=quoted(unknown),
                    names=quoted(known),
                )
            )
        numbers = np.arange(predictor.n_rows) if row_numbers is None else row_numbers
        return cls(predictor, int(k), row_names(predictor.training.ids, numbers), columns, cells)

    def pieces(
        self, rows: Rows | None, names: pl.Series | None = None
    ) -> Iterator[tuple[np.ndarray, pl.DataFrame, list[Flag]]]:
        """Runs of the queries' positions, each with its lines and its flags.

        None stands for each training row, which is not its own neighbour.
        """
        queries = self.predictor.training if rows is None else rows
        if names is None:
            names = self.names if rows is None else row_names(rows.ids, np.arange(len(rows)))
        for which, piece, found in self.search(rows, with_shares=self._has_targets):
            flags = self.predictor.flag(piece, found.distances[:, 0])
            if rows is None and self.predictor.folds:  # the domain is not that of a fold's space
                flags = [flag for flag in flags if flag.kind != "far"]
            flags = [flag for flag in flags if flag.kind != "early"] + self._early(piece, found)
            warnings = row_warnings(flags, len(which))
            yield which, self._lines(piece, names[which], found, warnings), flags
        if len(queries) == 0:
            nothing = np.empty((0, 1))
            found = Found(nothing, nothing.astype(np.int64), nothing)
            yield np.arange(0), self._lines(queries, names, found, np.empty(0, object)), []

    def frame(self, X: Any) -> pl.DataFrame:
        rows = None if X is None else self.predictor.training.read(X)
        return pl.concat([lines for _, lines, _ in self.pieces(rows)])

    def search(
        self, rows: Rows | None, with_shares: bool = False
    ) -> Iterator[tuple[np.ndarray, Rows, Found]]:
        predictor, queries = self.predictor, self.predictor.training if rows is None else rows
        k = min(self.k, predictor.model.searcher.n_eligible - (rows is None))
        if k == 0:
            raise ValueError(tr("There is only one row, so it has no neighbour."))
        width = k * (len(self.columns) + _CELLS_PER_LINE) + predictor.model.schema.n_features
        step = max(_CELLS_PER_PIECE // width, 1)
        fair = list(predictor.leaving_out(np.arange(predictor.n_rows))) if rows is None else []
        for start in range(0, len(queries), step):
            which = np.arange(start, min(start + step, len(queries)))
            piece = queries.take(which)
            if rows is None:
                found = _search_left_out(fair, which, k, with_shares)
            else:
                found = _search(predictor, piece.queries, k, with_shares)
            found.distances[piece.empty] = np.inf
            found.rows[np.isinf(found.distances)] = -1
            yield which, piece, found

    @property
    def _has_targets(self) -> bool:
        return self.predictor.model.targets.values.size > 0

    def _early(self, asked: Rows, found: Found) -> list[Flag]:
        """The queries of a regression whose listed neighbours are all dated after them."""
        if (name := self.predictor.time) is None or not self._has_targets:
            return []
        others = self.predictor.training.take(np.maximum(found.rows, 0).ravel())
        times = others.numbers_in([name]).reshape(found.rows.shape)
        are_later = (times > asked.numbers_in([name])) | (found.rows < 0)
        return flagged("early", are_later.all(axis=1) & (found.rows[:, 0] >= 0), name)

    def _lines(
        self, asked: Rows, names: pl.Series, found: Found, warnings: np.ndarray
    ) -> pl.DataFrame:
        """A query with no neighbour keeps one line, for its warning."""
        is_found = found.rows >= 0
        queries, places = np.nonzero(is_found | (np.arange(is_found.shape[1]) == 0))
        rows, predictor = np.maximum(found.rows[queries, places], 0), self.predictor
        about = [
            pl.Series("rank", places + 1),
            self.names[rows].alias("neighbor"),
            pl.Series("distance", found.distances[queries, places]),
        ]
        headings = {"query", "rank", "neighbor", "distance", "share", "warning"}
        others = predictor.training.take(rows)
        if place := predictor.place:
            apart = kilometres(asked.numbers_in(place)[queries], others.numbers_in(place))
            about.append(pl.Series("km", apart, nan_to_null=True))
        if self._has_targets:
            target = as_series(predictor.model.targets.as_given(rows), "target")
            about += [
                target.alias(
                    unused_name(predictor.target or "target", {*headings, "km", "adjusted"})
                )
            ]
            if not predictor.classes:
                about += [pl.Series("adjusted", predictor.adjusted(asked, queries, rows))]
            about += [pl.Series("share", found.shares[queries, places])]
        taken = headings | {cells.name for cells in about}
        shown = others.shown if self.cells is None else self.cells[rows]
        for name in self.columns:
            about.append(shown[name].alias(unused_name(name, taken)))
            taken.add(about[-1].name)
        if not (is_real := is_found[queries, places]).all():
            about = [spread(cells.filter(is_real), is_real) for cells in about]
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
    fair: list[tuple[np.ndarray, Predictor]], which: np.ndarray, k: int, with_shares: bool
) -> Found:
    """For a run of training rows, each by its predictor from `Predictor.leaving_out`."""
    found = Found(*(np.empty((len(which), k), kind) for kind in (float, np.int64, float)))
    for rows, predictor in fair:
        if len(some := rows[slice(*np.searchsorted(rows, [which[0], which[-1] + 1]))]):
            parts = _search(predictor, predictor.model.searcher.left_out(some), k, with_shares)
            for whole, part in zip(found, parts, strict=True):
                whole[some - which[0]] = part
    return found


def _search(predictor: Predictor, queries: Queries, k: int, with_shares: bool) -> Found:
    distances, rows = kneighbors(predictor.model.searcher, queries, k, predictor.n_jobs)
    if not with_shares:
        return Found(distances, rows, np.zeros(rows.shape))
    return Found(
        distances, rows, shares_of(predictor.model, queries, predictor.rule, rows, predictor.n_jobs)
    )


def answer_columns(
    predictions: np.ndarray,
    proba: np.ndarray | None,
    classes: Sequence[Any],
    bounds: np.ndarray | None = None,
) -> dict[str, pl.Series]:
    columns = {"prediction": as_series(predictions, "prediction")}
    for label, shares in () if proba is None else zip(classes, proba.T, strict=True):
        columns[unused_name(f"probability_{label}", columns)] = pl.Series(shares)
    if bounds is not None:
        columns |= {"lower": pl.Series(bounds[:, 0]), "upper": pl.Series(bounds[:, 1])}
    return columns
