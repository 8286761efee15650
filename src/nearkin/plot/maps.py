"""Rows in a plane, and what a model predicts between them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from scipy import ndimage

from nearkin.columns import as_frame
from nearkin.core import Queries
from nearkin.explain import describe_rule
from nearkin.language import tr
from nearkin.plot import canvas
from nearkin.plot.key import (
    COLORS,
    INK,
    MUTED,
    Key,
    Look,
    number_together,
    one_column,
    sample,
    sample_note,
)
from nearkin.plot.lettering import write
from nearkin.plot.marks import MOST_ROWS, Marks, are_present, missing_note, ring, size_for
from nearkin.plot.models import one_row, predictor_of
from nearkin.plot.planes import ColumnPlane, Plane, axis_names, choose_columns, plane_for, spots_of
from nearkin.prediction import Predictor
from nearkin.text import show

#: Differences between coordinates that the grid of `regions` may take, unless a tree can help.
_GRID_WORK = 3e10
#: In this few dimensions a tree searches, so the rows hardly add to a prediction's time.
_TREE_DIMENSIONS = 4
#: The predictions along a side. Fewer would look blocky, and more could not be seen.
_COARSEST, _FINEST = 50, 320
#: The values that are predicted at a time, which bounds the memory.
_VALUES_PER_BATCH = 1 << 22
#: The room around the rows, as a share of their range.
_MARGIN = 0.06


def classes(
    X: Any,
    y: Any,
    X_test: Any = None,
    y_test: Any = None,
    predicted: Any = None,
    *,
    columns: Sequence[Any] = (0, 1),
    max_rows: int = MOST_ROWS,
    ax: Axes | None = None,
) -> Axes:
    """Draw rows on two columns, with a colour and a marker for each class.

    Parameters
    ----------
    X, y
        The training rows, as a data frame or an array, and their labels.
    X_test, y_test : optional
        Test rows, which are drawn larger and outlined.
    predicted : optional
        The predictions for the test rows, or for X if there are none. Wrong ones are ringed.
    columns : two names or positions, default=(0, 1)
    max_rows : int, default=5000
        Of more rows than this, a sample is drawn. It keeps some of every class.
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib Axes
    """
    if (X_test is None) != (y_test is None):
        raise ValueError(tr("X_test and y_test must be given together."))
    tables = [as_frame(part) for part in (X, X_test) if part is not None]
    names = choose_columns(tables[0], columns)
    same_header = tables[-1].columns == tables[0].columns or set(names) <= set(tables[-1].columns)
    spots = [spots_of(t, choose_columns(t, names if same_header else columns)) for t in tables]
    given = [one_column(y, "y", len(spots[0]))]
    if y_test is not None:
        given.append(one_column(y_test, "y_test", len(spots[1])))
    labels, targets = number_together(*given)
    marks, ax = Marks(labels, np.concatenate(targets)), canvas.axes(ax)

    shown = [marks.sample(each, max_rows) for each in targets]
    size, extras = size_for(sum(map(len, shown))), []
    alpha = 0.85 if X_test is None else 0.45
    marks.draw(ax, spots[0][shown[0]], targets[0][shown[0]], s=size, alpha=alpha)
    if X_test is not None:
        size *= 1.4
        outlined = {"edgecolors": INK, "linewidths": min(size / 60, 0.8), "zorder": 3}
        marks.draw(ax, spots[1][shown[1]], targets[1][shown[1]], s=size, **outlined)
        extras += [
            canvas.entry(Look(tr("training"), MUTED, "o"), alpha=alpha, markersize=6),
            canvas.entry(Look(tr("test"), MUTED, "o"), markeredgecolor=INK, markeredgewidth=1),
        ]
    title = ""
    if predicted is not None:
        answers = one_column(predicted, "predicted", len(given[-1]))
        wrong = np.not_equal(*number_together(given[-1], answers)[1])
        ring(ax, spots[-1][shown[-1]][wrong[shown[-1]]], size * 4)
        hollow = {"markerfacecolor": "none", "markeredgewidth": 1.1, "markersize": 11}
        extras.append(canvas.entry(Look(tr("predicted wrongly"), INK, "o"), **hollow))
        title = tr(
            "{n_right:,} of {n_rows:,} predicted right",
            n_right=len(wrong) - wrong.sum(),
            n_rows=len(wrong),
        )

    drawn = [each[rows] for each, rows in zip(spots, shown, strict=True)]
    notes = [sample_note(sum(map(len, shown)), sum(map(len, spots))), missing_note(*drawn)]
    marks.explain(ax, None, extras)
    canvas.caption(ax, title, axis_names(names), notes)
    return ax


def regions(
    model: Any,
    X: Any = None,
    *,
    columns: Sequence[Any] | None = None,
    at: Any = None,
    resolution: int | None = None,
    max_rows: int = 1500,
    ax: Axes | None = None,
) -> Axes:
    """Colour a plane by what a model predicts there, under its training rows.

    Parameters
    ----------
    model
        A fitted classifier or regressor: plain, automatic, in a pipeline, or a search's winner.
    X : optional
        The training rows. Only a pipeline needs them.
    columns : two names or positions, optional
        The columns to vary, while any others are held fixed. Without them, a model of more than
        two columns is projected on the two main directions of its space.
    at : one row, optional
        Where to hold the other columns, if not at their middle or commonest values.
    resolution : int, optional
        The number of predictions along each side. By default, what takes a few seconds at most.
    max_rows : int, default=1500
        Of more training rows than this, a sample is drawn.
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib Axes
    """
    predictor = predictor_of(model, X)
    plane = plane_for(
        predictor, columns, None if at is None else predictor.training.read(one_row(at, "at")).table
    )
    if at is not None and not isinstance(plane, ColumnPlane):
        raise ValueError(tr("With at, also choose the two columns to vary."))
    if resolution is not None and resolution < 2:
        raise ValueError(
            tr("resolution must be at least 2, got {resolution}.", resolution=resolution)
        )
    marks = Marks(predictor.classes, predictor.targets)
    rows = marks.sample(predictor.targets, max_rows)
    spots = plane.place_training(rows)
    every = np.r_[spots, plane.place_training(sample(predictor.n_rows, MOST_ROWS))]
    xs, ys = _grid(every[are_present(every)], resolution or _resolution(predictor))
    answers = _answer_grid(predictor, plane, xs, ys)

    ax = canvas.axes(ax)
    if marks.key:
        colors = _draw_borders(ax, marks.key, xs, ys, answers)
    else:
        colors = marks.scale.to_rgba(answers, alpha=0.75)
    extent = (xs[0], xs[-1], ys[0], ys[-1])
    ax.imshow(colors, extent=extent, origin="lower", aspect="auto", interpolation="bilinear")
    marks.draw(ax, spots, predictor.targets[rows], edgecolors="white", linewidths=0.3)
    ax.set(xlim=extent[:2], ylim=extent[2:])
    marks.explain(ax, predictor.target, [])
    notes = [plane.lifting_note(), sample_note(len(rows), predictor.n_rows), missing_note(spots)]
    unnamed = tr("Predicted class") if marks.key else tr("Predicted value")
    title = tr("Predicted {target}", target=show(predictor.target)) if predictor.target else unnamed
    canvas.caption(ax, title, plane.axis_names, [f"{describe_rule(predictor.settings)}.", *notes])
    return ax


def _resolution(predictor: Predictor) -> int:
    searcher = predictor.model.searcher
    n_rows, n_dimensions = searcher.rows.shape
    if searcher.metric.formula is None:  # it is measured in Python, pair by pair
        return _COARSEST
    if n_dimensions <= _TREE_DIMENSIONS:
        return _FINEST
    return int(np.clip(np.sqrt(_GRID_WORK / (n_rows * n_dimensions)), _COARSEST, _FINEST))


def _grid(spots: np.ndarray, n: int) -> np.ndarray:
    """The steps along each axis, of shape (2, n)."""
    if len(spots) == 0:
        raise ValueError(tr("No training row has a value in both columns."))
    lows, highs = spots.min(axis=0), spots.max(axis=0)
    margins = np.where(highs > lows, _MARGIN * (highs - lows), np.maximum(np.abs(lows) / 2, 0.5))
    return np.linspace(lows - margins, highs + margins, n).T


def _answer_grid(predictor: Predictor, plane: Plane, xs: np.ndarray, ys: np.ndarray) -> np.ndarray:
    spots = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    width = max(len(predictor.training.names), predictor.model.schema.n_features)
    batches = np.array_split(spots, len(spots) * width // _VALUES_PER_BATCH + 1)
    answers = [_answers(predictor, plane, batch) for batch in batches]
    return np.concatenate(answers).reshape(len(ys), len(xs))


def _answers(predictor: Predictor, plane: Plane, spots: np.ndarray) -> np.ndarray:
    """Class numbers or values; -1 or NaN where there is no neighbour."""
    if predictor.adjuster and isinstance(plane, ColumnPlane):
        return predictor.assess(plane.rows_at(spots)).predictions
    (winners,), (tallies,) = predictor.model.answer(
        Queries(plane.lift(spots)), [predictor.rule], "winners", predictor.n_jobs
    )
    return winners[0] if predictor.classes else tallies[0, :, 0]


def _draw_borders(
    ax: Axes, key: Key, xs: np.ndarray, ys: np.ndarray, answers: np.ndarray
) -> np.ndarray:
    """Outline each class's regions, and name them if colours repeat. Return the grid's colours."""
    looks = np.where(answers < 0, -1, key.of_class[answers])
    for i in np.unique(looks[looks >= 0]):
        inside, look = looks == i, key.looks[i]
        if not inside.all():
            ax.contour(xs, ys, inside, [0.5], colors=MUTED, linewidths=0.4, zorder=1)
        if len(key.looks) > len(COLORS):
            depths = ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
            row, column = np.unravel_index(depths.argmax(), depths.shape)
            if depths.max() > len(xs) / 60:
                name = ax.text(xs[column], ys[row], "", zorder=5, clip_on=True)
                box = {"boxstyle": "round,pad=0.2", "fc": "white", "ec": look.color, "lw": 0.8}
                write(name, look.label, fontsize=8, color=INK, ha="center", va="center", bbox=box)
    colors = to_rgba_array([look.color for look in key.looks], alpha=0.2)
    return np.r_[colors, np.zeros((1, 4))][looks]
