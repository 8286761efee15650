"""Drawing rows: by class in colour and shape, or by value in colour alone."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from nearkin.language import tr
from nearkin.plot import canvas
from nearkin.plot.key import COLOR_MAP, INK, Key, sample
from nearkin.text import show

#: More markers than this would only cover each other.
MOST_ROWS = 5000


class Marks:
    """Targets are class numbers if there are ``labels``, and otherwise values."""

    def __init__(self, labels: list[Any], targets: np.ndarray) -> None:
        self.key = Key(labels, targets) if labels else None
        self.scale = ScalarMappable(Normalize(targets.min(), targets.max()), COLOR_MAP)

    def sample(self, targets: np.ndarray, most: int) -> np.ndarray:
        return sample(len(targets), most, self.key.of_class[targets] if self.key else None)

    def draw(self, ax: Axes, spots: np.ndarray, targets: np.ndarray, **style: Any) -> None:
        """In one collection, so that the rows lie on each other in the order given."""
        present = are_present(spots)
        (xs, ys), targets = spots[present].T, targets[present]
        style = {"s": size_for(len(xs)), "linewidths": 0, "zorder": 2, **style}
        if self.key is None:
            ax.scatter(xs, ys, c=self.scale.to_rgba(targets), **style)
            return
        looks = self.key.of_class[targets]
        colors = to_rgba_array([look.color for look in self.key.looks])
        shapes = [outline(look.marker) for look in self.key.looks]
        ax.scatter(xs, ys, c=colors[looks], **style).set_paths([shapes[i] for i in looks])

    def explain(self, ax: Axes, target: str | None, extras: list[canvas.Entry]) -> None:
        """Add the legend or the colour bar."""
        if self.key:
            canvas.legend(ax, [*map(canvas.entry, self.key.looks), *extras])
            return
        canvas.color_bar(ax, self.scale, show(target or tr("target")))
        if extras:
            canvas.legend(ax, extras, inside=True)


def ring(ax: Axes, spots: np.ndarray, size: float) -> None:
    xs, ys = spots.T
    ax.scatter(xs, ys, s=size, facecolors="none", edgecolors=INK, linewidths=1.1, zorder=4)


def outline(marker: str) -> Path:
    """A marker's shape, about one unit wide, and about as heavy as any other."""
    style = MarkerStyle(marker)
    growth = {"s": 0.88, "D": 0.85, "*": 1.45, "P": 1.1, "o": 1}.get(marker, 1.08)
    return style.get_path().transformed(style.get_transform() + Affine2D().scale(growth))


def size_for(n_rows: int) -> float:
    """A marker's area, in square points."""
    return float(np.clip(450 / np.sqrt(max(n_rows, 1)), 9, 60))


def are_present(spots: np.ndarray) -> np.ndarray:
    return np.isfinite(spots).all(axis=1)


def missing_note(*spots: np.ndarray) -> str:
    n_missing = sum(int((~are_present(each)).sum()) for each in spots)
    return (
        tr("Not drawn, for a missing value: {n_missing:,}.", n_missing=n_missing)
        if n_missing
        else ""
    )
