"""How the candidates of a search did."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from nearkin.language import mark, tr
from nearkin.plot import canvas
from nearkin.plot.cells import label_cells
from nearkin.plot.key import COLOR_MAP, COLORS, INK, Look, look, sample_note
from nearkin.plot.marks import ring
from nearkin.plot.searches import Results, read_search, show_setting
from nearkin.text import number, show

#: With more lines or longer labels, the plot would not fit a page.
_MOST_HEAT_MAP_LINES = 40
_LONGEST_LABEL = 44
_BEST_LINES = mark("Showing {n:,} of {total:,} lines, the best.")


def score_curves(
    search: Any,
    *,
    by: str | Sequence[str] | None = None,
    score: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the validation score against k, with the winner ringed and its spread over the folds.

    Parameters
    ----------
    search
        A fitted `GridSearchCV`, an Auto model, or a dict from k to a score.
    by : name or names of settings, optional
        Draw a line for each value of these, such as ``"weights"`` or ``"p"``, with the other
        settings at their best. By default: all that a grid varies, or an Auto model's weights.
    score : str, optional
        Which of a search's several scores; or ``"loss"``, by which an Auto model chooses. For a
        dict, what to call the score: the lowest wins if the name has "error" or "loss" in it,
        unless it starts with "neg".
    ax : matplotlib Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib Axes
    """
    results = read_search(search, by=by, score=score)
    ax, lines, entries = canvas.axes(ax), results.best_lines(len(COLORS)), []
    for i, line in enumerate(lines):
        style, wins = look(i, show(line.label, _LONGEST_LABEL)), line is results.winner
        (drawn,) = ax.plot(
            line.xs, line.means, color=style.color, marker=style.marker, ms=4.5, mew=0
        )
        drawn.set(
            markevery=len(line.xs) // 60 + 1,
            linewidth=1.8 if wins else 1.1,
            zorder=3 if wins else 2,
        )
        if len(results.lines) > 1:
            entries.append((drawn, style.label))
        if wins and results.spread_name:
            ax.fill_between(line.xs, *results.band, color=style.color, alpha=0.14, linewidth=0)
    ring(ax, np.array([[results.winning_x, results.winning_score]]), 150)

    if wants_log_scale([k for line in lines for k in line.xs]):
        ax.set_xscale("log")
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
        ax.xaxis.set_major_formatter("{x:g}")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.grid(axis="y", alpha=0.25)
    if entries:
        hollow = {"markerfacecolor": "none", "markeredgewidth": 1.1, "markersize": 11}
        canvas.legend(ax, [*entries, canvas.entry(Look(tr("winner"), INK, "o"), **hollow)])
    notes = [
        results.spread_name
        and tr("The band is ± one {spread_name}.", spread_name=results.spread_name),
        results.note,
        sample_note(len(lines), len(results.lines), _BEST_LINES),
    ]
    canvas.caption(ax, _title(results), (results.x_name, tr(results.score_name)), notes)
    return ax


def wants_log_scale(ks: Sequence[int]) -> bool:
    """Whether the ks crowd at the low end."""
    distinct = np.unique(ks)
    return distinct[-1] >= 20 * distinct[0] and len(distinct) < 0.7 * np.ptp(distinct)


def heat_map(
    search: Any,
    *,
    x: str = "n_neighbors",
    by: str | Sequence[str] | None = None,
    score: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a search's scores as coloured cells, with the winner framed.

    Parameters
    ----------
    x : str, default="n_neighbors"
        The setting that runs from left to right.
    search, by, score, ax
        As in `score_curves`. There is a line of cells wherever that would draw a curve.

    Returns
    -------
    matplotlib Axes
    """
    results = read_search(search, x, by, score)
    lines = results.best_lines(_MOST_HEAT_MAP_LINES)
    values = {show_setting(value): value for line in lines for value in line.xs}
    names = list(values)
    if all(isinstance(value, Real) for value in values.values()):
        names.sort(key=values.__getitem__)
    scores = np.full((len(lines), len(names)), np.nan)
    for row, line in zip(scores, lines, strict=True):
        row[[names.index(show_setting(value)) for value in line.xs]] = line.means

    width, height = np.clip(3 + 0.5 * len(names), 6, 12), max(1.6 + 0.3 * len(lines), 3)
    ax = canvas.axes(ax, (width, height))
    image = ax.imshow(scores, cmap=COLOR_MAP + "_r" * (score == "loss"), aspect="auto")
    canvas.color_bar(ax, image, tr(results.score_name))
    labels = [show(line.label, _LONGEST_LABEL) for line in lines]
    label_cells(image, labels, names, lambda *cell: _cell_text(scores[cell]))
    row_number = next(i for i, line in enumerate(lines) if line is results.winner)
    corner = (names.index(show_setting(results.winning_x)) - 0.5, row_number - 0.5)
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, ec=INK, lw=2, clip_on=False, zorder=3))
    notes = [results.note, sample_note(len(lines), len(results.lines), _BEST_LINES)]
    canvas.caption(ax, _title(results), (results.x_name, ""), notes)
    return ax


def _cell_text(score: float) -> str:
    if np.isnan(score):
        return ""
    return f"{score:.3f}" if 0.01 <= abs(score) <= 1 else number(score)


def _title(results: Results) -> str:
    settings = [f"{results.x_name} = {show_setting(results.winning_x)}", results.winner.label]
    score = f"{tr(results.score_name)} {number(results.winning_score, 4)}"
    return tr("Best: {settings} ({score})", settings=", ".join(filter(None, settings)), score=score)
