"""Charts as positions in per cent, for the templates to draw at any size."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from matplotlib.ticker import LogLocator, MaxNLocator

from nearkin.plot.key import MARKERS, Look
from nearkin.plot.marks import outline
from nearkin.text import number, show_column

#: The room around the values, as a share of their range.
_MARGIN = 0.05
#: Values farther than this many widths from the bulk would squeeze all others into a corner.
_OUTLYING = 1.5
#: In characters.
_PHONE_WIDTH = 36


@dataclass(frozen=True)
class Scale:
    name: str
    low: float
    high: float
    is_log: bool = False
    style: str = ""  # "percent", "whole", or "bare" for no ticks

    @classmethod
    def around(cls, name: str, values: np.ndarray, is_log: bool = False, style: str = "") -> Self:
        low, high = float(np.min(values)), float(np.max(values))
        if is_log:
            return cls(name, low / 1.15, high * 1.15, True, style)
        margin = _MARGIN * (high - low) or abs(low) / 10 or 1
        return cls(name, low - margin, high + margin, False, style)

    def place(self, values: np.ndarray) -> np.ndarray:
        """From 0 to 100. What lies outside is put on the edge."""
        spaced = np.log if self.is_log else np.asarray
        low, high = spaced(self.low), spaced(self.high)
        return np.clip(100 * (spaced(values) - low) / (high - low), 0, 100).round(1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        if self.style == "bare":
            return []
        choices = [self._ticks(n_steps) for n_steps in (6, 4, 2)]
        fitting = (
            choice for choice in choices if sum(len(text) + 1 for _, text in choice) <= _PHONE_WIDTH
        )
        return next(fitting, choices[-1])

    def _ticks(self, n_steps: int) -> list[tuple[float, str]]:
        is_whole = self.style == "whole"
        even = MaxNLocator(n_steps, steps=[1, 2, 5, 10], integer=is_whole, min_n_ticks=1)
        locator = LogLocator(subs=(1, 2, 5), numticks=9) if self.is_log else even
        values = np.asarray(locator.tick_values(self.low, self.high))
        values = values[(values >= self.low) & (values <= self.high)]
        if self.style == "percent":
            values = values[(values >= 0) & (values <= 1 + 1e-9)]
            labels = [f"{number(100 * value, 4)}%" for value in values]
        else:
            labels = show_column(values.tolist(), 12 if np.abs(values).max() < 1e9 else 4)
        return list(zip(self.place(values).tolist(), labels, strict=True))


class Dot(NamedTuple):
    x: float
    y: float
    look: Look  # its label shows when the reader points at it
    is_ringed: bool


class Trace(NamedTuple):
    points: str
    color: str
    kind: str  # a class of the style sheet


@dataclass
class Chart:
    """``y`` runs upwards here, and downwards in the dots and traces, as in SVG."""

    x: Scale
    y: Scale
    description: str
    dot_size: float = 7
    dots: list[Dot] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)

    def add_dots(
        self, spots: np.ndarray, looks: Sequence[Look], ringed: np.ndarray | bool = False
    ) -> None:
        rings = np.broadcast_to(ringed, len(spots)).tolist()
        self.dots += map(Dot, *self._place(*spots.T), looks, rings)

    def add_trace(self, xs: np.ndarray, ys: np.ndarray, color: str, kind: str) -> None:
        points = " ".join(f"{x},{y}" for x, y in zip(*self._place(xs, ys), strict=True))
        self.traces.append(Trace(points, color, kind))

    def _place(self, xs: np.ndarray, ys: np.ndarray) -> tuple[list[float], list[float]]:
        return self.x.place(xs).tolist(), (100 - self.y.place(ys)).round(1).tolist()


def without_outliers(values: np.ndarray) -> np.ndarray:
    low, high = np.quantile(values, [0.02, 0.98], method="nearest")
    reach = _OUTLYING * (high - low) or np.inf
    return values[(values >= low - reach) & (values <= high + reach)]


def dot_size(n_dots: int) -> float:
    """In pixels."""
    return round(float(np.clip(30 / max(n_dots, 1) ** 0.25, 4.5, 10)), 1)


def marker_paths() -> dict[str, tuple[str, str]]:
    """For each marker, an id and the SVG path of its shape, about one unit wide."""

    def path(marker: str) -> str:
        if marker == "o":
            return "M-.5 0a.5 .5 0 0 0 1 0a.5 .5 0 0 0-1 0"
        corners = np.asarray(outline(marker).vertices)[:-1]
        return "M" + " ".join(f"{x:.2f},{-y:.2f}" for x, y in corners) + "z"

    return {marker: (f"m{i}", path(marker)) for i, marker in enumerate(MARKERS)}
