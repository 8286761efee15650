"""Predictions against the truth."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.ticker import PercentFormatter

from nearkin.core import scores
from nearkin.core.labels import check_targets
from nearkin.evaluation import Score, thresholds
from nearkin.language import tr
from nearkin.plot import canvas
from nearkin.plot.cells import label_cells
from nearkin.plot.key import COLORS, FAINT, MUTED, number_together, one_column
from nearkin.plot.marks import MOST_ROWS, size_for
from nearkin.text import number, percent, show

#: With more classes or longer labels, the cells would be too small to read.
_MOST_CLASSES = 40
_LONGEST_LABEL = 20
#: More curves would hide each other.
_MOST_CURVES = 6


def confusion_matrix(actual: Any, predicted: Any, *, ax: Axes | None = None) -> Axes:
    """Count the rows of each class by what was predicted for them. Colour is the class's share.

    Of more than 40 classes, those in the most mistakes are shown, and the others are pooled.

    Parameters
    ----------
    actual, predicted : array-like of shape (n_rows,)
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib Axes
    """
    actual = one_column(actual, "actual")
    predicted = one_column(predicted, "predicted", len(actual))
    labels, (actual, predicted) = number_together(actual, predicted)
    names, counts = count_pairs(labels, actual, predicted, _MOST_CLASSES)
    side = np.clip(3.2 + 0.2 * len(names), 4.4, 10)
    ax = canvas.axes(ax, (side + 1, side))
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = ax.imshow(np.ma.masked_equal(shares, 0), cmap=_blues(), vmin=0, vmax=1)
    canvas.color_bar(ax, image, tr("share of the actual class"), format=PercentFormatter(1))
    edges = np.arange(len(names) + 1) - 0.5
    for rule in ax.hlines, ax.vlines:
        rule(edges, edges[0], edges[-1], FAINT, linewidth=0.4)
    label_cells(image, names, names, lambda *cell: f"{counts[cell] or ''}")
    n_right = int(np.sum(actual == predicted))
    title = tr(
        "{n_right:,} of {n_rows:,} predicted right ({share})",
        n_right=n_right,
        n_rows=len(actual),
        share=percent(n_right / len(actual), 1),
    )
    canvas.caption(ax, title, (tr("predicted"), tr("actual")))
    return ax


def roc_curve(score: Score, labels: Sequence[Any] | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the share of a class that each threshold finds, against its false alarms.

    Parameters
    ----------
    score : Score
        A classifier's, from `nearkin.auto.honest_score` or `nearkin.auto.evaluate`.
    labels : list, optional
        The classes to draw, each against the rest. By default, the rarer of two, or else the six
        with the lowest recall.
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib Axes
    """
    if score.proba is None:
        raise ValueError(
            tr("A ROC curve takes the score of a classifier that gives probabilities.")
        )
    if labels is None:
        table, hardest = thresholds(score), sorted(score.per_class, key=lambda each: each.recall)
        labels = [table.label] if table else [each.label for each in hardest[:_MOST_CURVES]]
    curves, ax, entries = list(map(score.roc_curve, labels)), canvas.axes(ax, (6.4, 4.6)), []
    ax.plot([0, 1], [0, 1], color=MUTED, linestyle="--", linewidth=1)
    for i, (label, (alarms, found)) in enumerate(zip(labels, curves, strict=True)):
        (line,) = ax.plot(alarms, found, color=COLORS[i % len(COLORS)])
        area = np.diff(alarms) @ (found[1:] + found[:-1]) / 2
        entries.append(
            (line, tr("{label} (AUC {area:.3f})", label=show(label, _LONGEST_LABEL), area=area))
        )
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_formatter(PercentFormatter(1))
    canvas.legend(ax, entries)
    canvas.caption(
        ax, tr("ROC curve"), (tr("false alarms, of the other rows"), tr("found, of the class"))
    )
    return ax


def count_pairs(
    labels: list[Any], actual: np.ndarray, predicted: np.ndarray, most: int
) -> tuple[list[str], np.ndarray]:
    """The names of ``most`` classes at most, and the confusion matrix among them."""
    names = [show(label, _LONGEST_LABEL) for label in labels]
    if len(labels) > most:
        wrong = actual != predicted
        mistakes = np.bincount(np.r_[actual[wrong], predicted[wrong]], minlength=len(labels))
        kept = np.sort(np.argsort(-mistakes, kind="stable")[: most - 1])
        places = np.full(len(labels), most - 1)
        places[kept] = np.arange(most - 1)
        actual, predicted = places[actual], places[predicted]
        names = [*(names[c] for c in kept), tr("{n:,} others", n=len(labels) - len(kept))]
    return names, scores.confusion(actual, predicted, len(names))


def predicted_vs_actual(actual: Any, predicted: Any, *, ax: Axes | None = None) -> Axes:
    """Draw a regression's predictions against the true values; many rows as their density.

    Parameters
    ----------
    actual, predicted : array-like of shape (n_rows,)
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib Axes
    """
    actual = one_column(actual, "actual")
    predicted = one_column(predicted, "predicted", len(actual))
    actual, predicted = (check_targets(values, len(values)) for values in (actual, predicted))
    ax = canvas.axes(ax, (5.8, 5.2))
    low, high = min(actual.min(), predicted.min()), max(actual.max(), predicted.max())
    margin = 0.04 * (high - low) or max(abs(low) / 2, 0.5)
    limits = (low - margin, high + margin)
    if len(actual) <= MOST_ROWS:
        ax.scatter(actual, predicted, size_for(len(actual)), COLORS[0], alpha=0.55, linewidths=0)
    else:
        style: dict[str, Any] = {"cmap": _blues(), "bins": "log", "mincnt": 1, "linewidths": 0.1}
        density = ax.hexbin(actual, predicted, gridsize=70, extent=(*limits, *limits), **style)
        canvas.color_bar(ax, density, tr("rows"))
    ax.plot(limits, limits, color=MUTED, linestyle="--", linewidth=1)
    ax.set(xlim=limits, ylim=limits, aspect="equal")
    title = tr(
        "RMSE {rmse} on {n_rows:,} rows",
        rmse=number(scores.rmse(actual, predicted), 4),
        n_rows=len(actual),
    )
    canvas.caption(
        ax, title, (tr("actual"), tr("predicted")), [tr("On the dashed line, they are equal.")]
    )
    return ax


def _blues() -> ListedColormap:
    """Its palest is still told from an empty cell."""
    return ListedColormap(colormaps["Blues"](np.linspace(0.12, 1, 256)))
