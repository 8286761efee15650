"""The axes, and the words around them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.lines import Line2D
from rich.console import Console
from rich.text import Text

from nearkin.plot.key import FAINT, MUTED, Look
from nearkin.plot.lettering import write
from nearkin.text import sentences

#: The font size of the notes under a plot.
_NOTE_POINTS = 8
#: The width of an average character, as a share of the font's size.
_CHARACTER_WIDTH = 0.53
#: A longer legend would be taller than the plot, and so gets another column.
_LEGEND_LINES = 18

#: A legend's picture and its text.
Entry = tuple[Artist, str]


def axes(ax: Axes | None, size: tuple[float, float] = (7.2, 4.8)) -> Axes:
    """The given axes, or those of a new figure of this many inches."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="compressed").add_subplot()
        ax.spines[["top", "right"]].set_visible(False)
    return ax


def caption(ax: Axes, title: str, axis_names: Sequence[str], notes: Iterable[str] = ()) -> None:
    """The notes stand between the title and the picture."""
    write(ax.xaxis.label, axis_names[0])
    write(ax.yaxis.label, axis_names[1])
    lines = _wrap(ax, sentences(*notes), _NOTE_POINTS)
    if lines:
        note = ax.annotate("", (0, 1), (0, 5), xycoords=ax.transAxes, textcoords="offset points")
        write(note, "\n".join(lines), fontsize=_NOTE_POINTS, color=MUTED, va="bottom")
    heading = ax.set_title("", loc="left", pad=8 + 1.3 * _NOTE_POINTS * len(lines))
    write(heading, "\n".join(_wrap(ax, title, 11)), fontsize=11)


def size_in_points(ax: Axes) -> np.ndarray:
    return np.array(ax.bbox.size) / ax.figure.dpi * 72


def _wrap(ax: Axes, text: str, points: float) -> list[str]:
    """By Rich, which knows that a Chinese character is twice as wide as a letter."""
    width = size_in_points(ax)[0] / (points * _CHARACTER_WIDTH)
    lines = Text(text).wrap(Console(), max(int(width), 24), overflow="fold")
    return [line.plain.rstrip() for line in lines if line.plain]


def ticks(axis: Axis, positions: Sequence[float], labels: Sequence[str], **style: Any) -> None:
    axis.set_ticks(positions, labels)
    for artist, label in zip(axis.get_ticklabels(), labels, strict=True):
        write(artist, label, **style)


def legend(ax: Axes, entries: Sequence[Entry], inside: bool = False) -> None:
    """Beside the axes, unless it is short and the figure would not make room for it."""
    if not entries:
        return
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1), "frameon": False}
    if inside or (len(entries) <= 8 and ax.figure.figure.get_layout_engine() is None):
        place = {"loc": "best"}
    box = ax.legend(
        [handle for handle, _ in entries],
        ["."] * len(entries),  # Matplotlib would drop a label that starts with an underscore
        ncols=-(-len(entries) // _LEGEND_LINES),
        fontsize=9,
        borderaxespad=0.2,
        handletextpad=0.4,
        columnspacing=0.8,
        **place,
    )
    for artist, (_, label) in zip(box.get_texts(), entries, strict=True):
        write(artist, label)


def entry(look: Look, **style: Any) -> Entry:
    style = {"linestyle": "", "markeredgewidth": 0, "markersize": 7, **style}
    return Line2D([], [], color=look.color, marker=look.marker, **style), look.label


def color_bar(ax: Axes, colors: ScalarMappable, label: str, **style: Any) -> None:
    bar = ax.figure.colorbar(colors, ax=ax, fraction=0.05, pad=0.03, aspect=28, **style)
    bar.ax.spines["outline"].set_color(FAINT)
    write(bar.ax.yaxis.label, label)
