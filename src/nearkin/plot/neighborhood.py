"""One query among its neighbours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Polygon

from nearkin.core import Queries, Searcher
from nearkin.core.search import kneighbors
from nearkin.explain import Explanation, describe_rule, explain, name_row, remarks_on, verdict
from nearkin.language import mark, tr, tr_n
from nearkin.plot import canvas
from nearkin.plot.key import INK, MUTED, Look, sample_note
from nearkin.plot.marks import MOST_ROWS, Marks, are_present, size_for
from nearkin.plot.models import one_row, predictor_of
from nearkin.plot.planes import Plane, plane_for
from nearkin.plot.tags import tag
from nearkin.prediction import Predictor
from nearkin.text import capitalized, full_stop, percent

#: A multiple of 8, so that the corners of a diamond and of a square are among them.
_N_RAYS = 240
#: How far to look for the boundary, as a multiple of the data's width; and how finely.
_FARTHEST, _N_HALVINGS = 2.0**10, 44
#: The view closes in on a neighbourhood that is less than this share of the data's width.
_SMALL = 0.2
#: Up to this ratio of the data's sides, both axes get one scale so that a circle looks round.
_MOST_OBLONG = 5
#: More names than this would cover each other.
_MOST_NAMED = 10
#: The rows that are placed at a time, which bounds the memory.
_ROWS_PER_BATCH = 1 << 15


def neighbors(
    model: Any,
    query: Any,
    X: Any = None,
    *,
    columns: Sequence[Any] | None = None,
    zoom: bool | None = None,
    max_rows: int = MOST_ROWS,
    ax: Axes | None = None,
) -> Axes:
    """Draw one query, joined to the rows that vote for it. A heavier line is a larger share.

    For a model of two columns, a dashed line runs through all points that are as far as the last
    neighbour: a circle, or whatever shape the metric and the scaling make of it.

    Parameters
    ----------
    model
        A fitted classifier or regressor: plain, automatic, in a pipeline, or a search's winner.
    query : one row
        A table of one row, a flat list, a dict or a pandas series.
    X : optional
        The training rows. Only a pipeline needs them.
    columns : two names or positions, optional
        Without them, a model of more than two columns is projected on the two main directions of
        its space.
    zoom : bool, optional
        Whether to show only the query's surroundings. By default, if they would be too small.
    max_rows : int, default=5000
        Of more training rows in view than this, a sample is drawn.
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib Axes
    """
    predictor, query = predictor_of(model, X), one_row(query, "query")
    row = predictor.training.read(query)
    (explanation,), table = explain(predictor, row), row.table
    plane = plane_for(predictor, columns, table)
    (centre,) = plane.place(table)
    if explanation.unusualness is None or not np.isfinite(centre).all():
        raise ValueError(
            tr("The query cannot be drawn: it lacks a value in one of the two columns.")
        )
    joined = np.array([neighbor.row for neighbor in explanation.neighbors], np.int64)
    neighbor_spots = plane.place_training(joined)
    spots = _place_all(predictor, plane)
    widths = np.ptp(np.r_[spots[are_present(spots)], [centre]], axis=0)
    widths[widths == 0] = widths.max() or 1

    ax, marks = canvas.axes(ax), Marks(predictor.classes, predictor.targets)
    extras = [canvas.entry(Look(tr("query"), INK, "X"), markersize=9)]
    extent = np.r_[neighbor_spots[are_present(neighbor_spots)], [centre]]
    radius = _radius(explanation)
    if plane.is_whole and (ball := _ball(predictor, plane, centre, radius, widths)) is not None:
        style: dict[str, Any] = {"ec": MUTED, "fc": (0.5, 0.5, 0.5, 0.07), "ls": "--", "lw": 1}
        extras.append(
            (ax.add_patch(Polygon(ball, **style)), tr("distance {radius:.4g}", radius=radius))
        )
        extent = np.r_[extent, ball]
        is_round = np.ptp(np.log(np.ptp(ball, axis=0))) < 1e-3
        if is_round and widths.max() < _MOST_OBLONG * widths.min():
            ax.set_aspect("equal", adjustable="datalim")

    half = np.abs(extent - centre).max(axis=0)
    if zoom is None:
        zoom = 0 < (2 * half / widths).max() < _SMALL
    in_view = are_present(spots)
    if zoom:
        half = 1.7 * np.where(half > 0, half, widths * ((half / widths).max() or _SMALL))
        in_view &= (np.abs(spots - centre) <= half).all(axis=1)
        xlim, ylim = np.c_[centre - half, centre + half]
        ax.set(adjustable="box", xlim=xlim, ylim=ylim)
        ax.locator_params(nbins=6)  # these ticks have many digits
    in_view[joined] = False
    others = np.flatnonzero(in_view)
    shown = others[marks.sample(predictor.targets[others], max_rows)]
    size = size_for(len(shown))
    marks.draw(ax, spots[shown], predictor.targets[shown], s=size, alpha=0.5)
    _join(ax, explanation, centre, neighbor_spots)
    outlined = {"s": max(1.3 * size, 45), "edgecolors": INK, "linewidths": 0.8, "zorder": 4}
    marks.draw(ax, neighbor_spots, predictor.targets[joined], **outlined)
    ax.scatter(
        centre[0], centre[1], s=110, c=INK, marker="X", edgecolors="white", linewidths=0.8, zorder=5
    )

    marks.explain(ax, predictor.target, extras)
    notes = [
        full_stop(describe_rule(predictor.settings)),
        *(text for topic, text in remarks_on(explanation) if topic in ("Tied vote", "Tie *")),
        _rest_note(explanation),
        plane.flattening_note(),
        tr("Only the rows around the query are in view.") if zoom else "",
        sample_note(len(shown), len(others), mark("Showing {n:,} of {total:,} other rows.")),
        tr("The query is far from the training data.") if explanation.unusualness.far else "",
    ]
    canvas.caption(ax, capitalized(verdict(explanation)), plane.axis_names, notes)
    _name(ax, explanation, centre, neighbor_spots)
    return ax


def _place_all(predictor: Predictor, plane: Plane) -> np.ndarray:
    batches = np.array_split(np.arange(predictor.n_rows), predictor.n_rows // _ROWS_PER_BATCH + 1)
    return np.concatenate([plane.place_training(batch) for batch in batches])


def _radius(explanation: Explanation) -> float:
    if explanation.settings.radius is not None:
        return explanation.settings.radius
    return explanation.rest.farthest if explanation.rest else explanation.neighbors[-1].distance


def _join(ax: Axes, explanation: Explanation, centre: np.ndarray, spots: np.ndarray) -> None:
    shares = np.array([neighbor.share for neighbor in explanation.neighbors])
    heaviest = 2.2 if len(np.unique(shares.round(12))) > 1 else 1.0
    widths = 0.3 + (heaviest - 0.3) * shares / (shares.max(initial=0) or 1)
    lines = [[centre, spot] for spot in spots]
    ax.add_collection(LineCollection(lines, colors=MUTED, linewidths=widths, zorder=3))


def _name(ax: Axes, explanation: Explanation, centre: np.ndarray, spots: np.ndarray) -> None:
    """Of several neighbours on one spot, the first is named."""
    at_spot: dict[tuple[float, ...], list[str]] = {}
    for neighbor, spot in zip(explanation.neighbors, spots, strict=True):
        if np.isfinite(spot).all():
            at_spot.setdefault(tuple(spot), []).append(name_row(neighbor.row, neighbor.id))
    if at_spot and len(spots) <= _MOST_NAMED:
        names = [first + f" +{len(more)}" * bool(more) for first, *more in at_spot.values()]
        tag(ax, np.array(list(at_spot)), names, centre)


def _rest_note(explanation: Explanation) -> str:
    if not (rest := explanation.rest):
        return ""
    return tr_n(
        "Not joined: {n:,} more row, with {share} of the vote.",
        "Not joined: {n:,} more rows, with {share} of the vote.",
        rest.n_rows,
        share=percent(rest.share),
    )


def _ball(
    predictor: Predictor, plane: Plane, centre: np.ndarray, radius: float, widths: np.ndarray
) -> np.ndarray | None:
    """The spots at this distance from the centre, by the model's own measure, along many rays.

    None if they enclose nothing, as under the cosine, or if the distance jumps, as Hamming's does.
    """
    origin = Searcher.of(plane.lift(centre[None]), predictor.model.searcher.metric)

    def distances(offsets: np.ndarray) -> np.ndarray:
        return kneighbors(origin, Queries(plane.lift(centre + offsets)), 1)[0][:, 0]

    def boundary(rays: np.ndarray) -> np.ndarray | None:
        inner, outer = np.zeros(len(rays)), np.full(len(rays), 1 / _FARTHEST)
        while (is_inside := distances(outer[:, None] * rays) < radius).any():
            if outer.max() > _FARTHEST:
                return None
            inner[is_inside], outer[is_inside] = outer[is_inside], 2 * outer[is_inside]
        for _ in range(_N_HALVINGS):
            middle = (inner + outer) / 2
            is_inside = distances(middle[:, None] * rays) < radius
            inner, outer = np.where(is_inside, middle, inner), np.where(is_inside, outer, middle)
        offsets = outer[:, None] * rays
        return offsets if np.allclose(distances(offsets), radius, rtol=1e-3, atol=0) else None

    if not 0 < radius < np.inf or (semi_axes := boundary(np.diag(widths))) is None:
        return None
    angles = np.linspace(0, 2 * np.pi, _N_RAYS, endpoint=False)
    offsets = boundary(np.c_[np.cos(angles), np.sin(angles)] @ semi_axes)
    return None if offsets is None else centre + offsets
