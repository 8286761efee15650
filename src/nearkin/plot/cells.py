"""A matrix as coloured cells, with numbers in them where these fit."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from rich.cells import cell_len

from nearkin.plot import canvas
from nearkin.plot.key import INK

#: Font sizes. Smaller text could not be read, and is left out.
_SMALLEST_POINTS, _LARGEST_POINTS = 5.5, 10
#: As a share of the font size.
_DIGIT_WIDTH = 0.68


def label_cells(
    image: AxesImage,
    row_names: Sequence[str],
    column_names: Sequence[str],
    text_of: Callable[[int, int], str],
) -> None:
    """Name the rows and columns, and write in the cells."""
    ax = image.axes
    width, height = canvas.size_in_points(ax) / (len(column_names), len(row_names))
    points = float(np.clip(0.7 * height, _SMALLEST_POINTS, 9))
    canvas.ticks(ax.yaxis, range(len(row_names)), row_names, fontsize=points)
    _name_columns(ax, column_names, width, points)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)

    texts = {cell: text_of(*cell) for cell in np.ndindex(len(row_names), len(column_names))}
    longest = max(2, *map(len, texts.values()))
    points = min(0.85 * width / (_DIGIT_WIDTH * longest), 0.65 * height, _LARGEST_POINTS)
    if points < _SMALLEST_POINTS:
        return
    lightness = image.to_rgba(np.ma.asarray(image.get_array()))[..., :3] @ [0.3, 0.59, 0.11]
    for (row, column), text in texts.items():
        if text:
            color = INK if lightness[row, column] > 0.55 else "white"
            ax.text(column, row, text, color=color, size=points, ha="center", va="center_baseline")


def _name_columns(ax: Axes, names: Sequence[str], width: float, points: float) -> None:
    step = int(np.ceil(1.1 * points / width))
    needed = max(map(cell_len, names)) * points * 0.6
    slant = {"rotation": 45 if width > 2 * points else 90, "ha": "right", "va": "center"}
    style = {**slant, "rotation_mode": "anchor"} if needed > step * width else {}
    canvas.ticks(ax.xaxis, range(len(names))[::step], names[::step], fontsize=points, **style)
