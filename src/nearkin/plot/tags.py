"""Naming a few spots, with no name on top of another."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from nearkin.plot.key import INK
from nearkin.plot.lettering import write

#: From a spot to its name, and the room that a marker needs, in points.
_OFFSET, _MARKER = 7, 4
#: The sides to try, in eighths of a turn from the one that faces outwards.
_TURNS = np.array([0, 1, -1, 2, -2, 3, -3, 4]) * np.pi / 4
_HALO = withStroke(linewidth=2.2, foreground="white")


def tag(ax: Axes, spots: np.ndarray, names: list[str], centre: np.ndarray) -> None:
    """Each name goes on a free side of its spot, clear of the lines to ``centre`` if it can be.

    A name with no free side is left out. Call this last: it needs the finished layout.
    """
    figure = ax.figure.figure
    figure.draw_without_rendering()
    pixels = ax.transData.transform(np.r_[spots, [centre]])
    room = _MARKER * figure.dpi / 72
    taken = [Bbox([pixel - room, pixel + room]) for pixel in pixels]
    links = np.linspace(pixels[:-1], pixels[-1], 40).reshape(-1, 2)
    for (x, y), name, (across, up) in zip(spots, names, pixels[:-1] - pixels[-1], strict=True):
        label = ax.annotate("", (x, y), (0, 0), textcoords="offset points", zorder=6)
        write(label, name, fontsize=8, color=INK, in_layout=False, path_effects=[_HALO])
        boxes = {angle: _turn(label, angle) for angle in np.arctan2(up, across) + _TURNS}
        free = [
            angle
            for angle, box in boxes.items()
            if not box.count_overlaps(taken) and ax.bbox.count_contains(box.corners()) == 4
        ]
        if free:
            best = min(free, key=lambda angle: boxes[angle].count_contains(links) > 0)
            taken.append(_turn(label, best))
        else:
            label.remove()


def _turn(label: Text, angle: float) -> Bbox:
    """Put a name on this side of its spot, and return the room that it takes."""
    cos, sin = np.cos(angle), np.sin(angle)
    label.set(
        position=(_OFFSET * cos, _OFFSET * sin),
        ha="center" if abs(cos) < 0.4 else "left" if cos > 0 else "right",
        va="center" if abs(sin) < 0.4 else "bottom" if sin > 0 else "top",
    )
    return label.get_window_extent()
