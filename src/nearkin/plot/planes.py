"""Flattening a model's rows to the two dimensions of a picture, and back."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Protocol

import numpy as np
import polars as pl
from sklearn.utils.extmath import randomized_svd

from nearkin.core.matrices import dense
from nearkin.language import tr
from nearkin.plot.key import sample
from nearkin.prediction import Predictor, Rows, typical_row
from nearkin.text import listing, percent, quoted, sentences, show

#: Medians and directions come from this many rows.
_SAMPLE_SIZE = 2000
#: A longer name would not fit along an axis.
_LONGEST_NAME = 40


class Plane(Protocol):
    """*Spots* are places in the picture, of shape (n, 2)."""

    axis_names: tuple[str, str]
    #: Whether the model has no other dimension, so that the picture shows distances truly.
    is_whole: bool

    def place(self, table: pl.DataFrame) -> np.ndarray: ...

    def place_training(self, rows: np.ndarray) -> np.ndarray: ...

    def lift(self, spots: np.ndarray) -> np.ndarray:
        """The model's points at these spots."""

    def flattening_note(self) -> str:
        """What `place` leaves out."""

    def lifting_note(self) -> str:
        """What `lift` assumes."""


class ColumnPlane:
    """Two of the user's columns. The others are held at a given row's values, or typical ones."""

    def __init__(
        self, predictor: Predictor, columns: Sequence[Any], at: pl.DataFrame | None
    ) -> None:
        typical = predictor.training.take(sample(predictor.n_rows, _SAMPLE_SIZE)).table
        self._predictor, self._names = predictor, choose_columns(typical, columns)
        self._is_typical = at is None
        self._held = typical_row(typical) if at is None else at[predictor.training.names]
        self.axis_names = axis_names(self._names)
        self.is_whole = len(predictor.training.names) == 2

    def place(self, table: pl.DataFrame) -> np.ndarray:
        return spots_of(table, self._names)

    def place_training(self, rows: np.ndarray) -> np.ndarray:
        return self.place(self._predictor.training.take(rows).table)

    def lift(self, spots: np.ndarray) -> np.ndarray:
        return dense(self.rows_at(spots).points)

    def rows_at(self, spots: np.ndarray) -> Rows:
        table = self._held[np.zeros(len(spots), np.int64)]
        return self._predictor.training.of_table(
            table.with_columns(map(pl.Series, self._names, spots.T))
        )

    def flattening_note(self) -> str:
        n_columns = len(self._predictor.training.names)
        return (
            ""
            if self.is_whole
            else tr("Distances use all {n_columns:,} columns, not just these.", n_columns=n_columns)
        )

    def lifting_note(self) -> str:
        held = [
            f"{show(name, _LONGEST_NAME)} = {show(value, _LONGEST_NAME)}"
            for name, value in self._held.row(0, named=True).items()
            if name not in self._names
        ]
        if not held:
            return ""
        values = listing(held, 4)
        how = (
            tr("Held at typical values: {values}.", values=values)
            if self._is_typical
            else tr("Held fixed: {values}.", values=values)
        )
        return sentences(how, tr("Rows with other values are drawn too."))


class PrincipalPlane:
    """The two directions of the model's own space in which the training rows vary most."""

    is_whole = False

    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        points = dense(predictor.model.searcher.rows[sample(predictor.n_rows, _SAMPLE_SIZE)])
        self._centre = np.nan_to_num(np.ma.masked_invalid(points).mean(axis=0).filled(0))
        offsets = self._offsets(points)
        offsets /= np.abs(offsets).max() or 1  # so that no square overflows
        _, sizes, self._directions = randomized_svd(offsets, min(2, *points.shape), random_state=0)
        self.is_line = len(sizes) == 1
        shares = [percent(share) for share in sizes**2 / ((offsets**2).sum() or 1)]
        self.axis_names = (
            tr("first direction ({share} of the variance)", share=shares[0]),
            tr("at random") if self.is_line else tr("second direction ({share})", share=shares[1]),
        )

    def place(self, table: pl.DataFrame) -> np.ndarray:
        return self._project(dense(self._predictor.training.of_table(table).points))

    def place_training(self, rows: np.ndarray) -> np.ndarray:
        return self._project(dense(self._predictor.model.searcher.rows[rows]))

    def lift(self, spots: np.ndarray) -> np.ndarray:
        return self._centre + spots[:, : len(self._directions)] @ self._directions

    def flattening_note(self) -> str:
        if self.is_line:
            return tr("The model's space is a line; rows are spread out vertically at random.")
        return tr("Projected on the two main directions of the space in which the model searches.")

    def lifting_note(self) -> str:
        is_flat = len(self._centre) <= 2
        held = tr("Other directions are held at the mean.") * (not is_flat)
        adjuster = self._predictor.adjuster
        unadjusted = tr("The values are not adjusted.") * bool(adjuster and adjuster.trend.strength)
        return sentences(self.flattening_note(), held, unadjusted)

    def _offsets(self, points: np.ndarray) -> np.ndarray:
        return np.nan_to_num(points - self._centre)

    def _project(self, points: np.ndarray) -> np.ndarray:
        spots = self._offsets(points) @ self._directions.T
        if self.is_line:
            return np.c_[spots, np.random.default_rng(len(spots)).random(len(spots))]
        return spots


def plane_for(
    predictor: Predictor, columns: Sequence[Any] | None, at: pl.DataFrame | None
) -> Plane:
    """The chosen columns; or the only two; or else a projection."""
    if predictor.match is not None:
        raise ValueError(
            tr("A model that matches {match!r} has no one map to draw.", match=predictor.match)
        )
    if not predictor.has_points:
        raise ValueError(tr("A model of sparse rows or of precomputed distances cannot be drawn."))
    if columns is None:
        first = predictor.training.take(np.arange(1)).table
        if first.width != 2 or not all(map(_is_drawable, first.dtypes)):
            return PrincipalPlane(predictor)
    return ColumnPlane(predictor, (0, 1) if columns is None else columns, at)


def choose_columns(table: pl.DataFrame, columns: Sequence[Any]) -> list[str]:
    """The names of two numeric columns, given by name or by position."""
    if isinstance(columns, str) or np.ndim(columns) != 1 or len(columns) != 2:
        raise ValueError(tr("columns must name two columns, got {columns!r}.", columns=columns))
    drawable = [name for name, dtype in table.schema.items() if _is_drawable(dtype)]
    names = []
    for column in columns:
        is_position = isinstance(column, Integral) and -table.width <= int(column) < table.width
        names.append(table.columns[column] if is_position else str(column))
        if names[-1] not in drawable:
            fault = (
                tr("is not numeric")
                if names[-1] in table.columns
                else tr("is not among the columns")
            )
            choices = quoted(drawable, 12) or tr("none")
            raise ValueError(
                tr(
                    "Column {column!r} {fault}. Those that can be drawn: {choices}.",
                    column=column,
                    fault=fault,
                    choices=choices,
                )
            )
    if names[0] == names[1]:
        raise ValueError(tr("columns names {name!r} twice.", name=names[0]))
    return names


def axis_names(names: list[str]) -> tuple[str, str]:
    return show(names[0], _LONGEST_NAME), show(names[1], _LONGEST_NAME)


def spots_of(table: pl.DataFrame, names: list[str]) -> np.ndarray:
    """NaN where a cell is missing."""
    return np.column_stack([table[name].cast(pl.Float64).to_numpy() for name in names])


def _is_drawable(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype == pl.Boolean
