"""The classes of a plot: their labels, their colours and markers, and which rows are drawn."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.core.labels import as_labels, check_labels, plain_values, unite_classes
from nearkin.language import mark, tr
from nearkin.text import show

#: From the colour-blind-safe sets of Okabe and Ito, and of Paul Tol.
COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933")
#: One more than the colours, so that no pair comes twice. A cross would read as "wrong".
MARKERS = ("o", "s", "^", "D", "v", "P", "*", "<", ">")
INK, MUTED, FAINT = "#1a1a1a", "#666666", "#c8c8c8"
#: For quantities.
COLOR_MAP = "viridis"

#: More looks than this could not be told apart, and a longer label would crowd out the plot.
_MOST_LOOKS = 32
_LONGEST_LABEL = 24
#: However rare a class is, a sample keeps this many of its rows.
_FEWEST_PER_CLASS = 20


class Look(NamedTuple):
    label: str
    color: str
    marker: str


class Key:
    """The looks of some classes. Where there are too many to tell apart, the rarest share one."""

    def __init__(self, labels: list[Any], numbers: np.ndarray) -> None:
        """``numbers`` holds each row's position among the ``labels``."""
        counts = np.bincount(numbers, minlength=len(labels))
        n_own = len(labels) if len(labels) <= _MOST_LOOKS else _MOST_LOOKS - 1
        commonest = np.sort(np.argsort(-counts, kind="stable")[:n_own])
        self.looks = [look(i, show(labels[c], _LONGEST_LABEL)) for i, c in enumerate(commonest)]
        if n_own < len(labels):
            self.looks.append(Look(tr("{n:,} other classes", n=len(labels) - n_own), FAINT, "o"))
        #: For each class, the position of its look.
        self.of_class = np.full(len(labels), n_own)
        self.of_class[commonest] = np.arange(n_own)


def look(position: int, label: str) -> Look:
    return Look(label, COLORS[position % len(COLORS)], MARKERS[position % len(MARKERS)])


def sample(n_rows: int, most: int, groups: np.ndarray | None = None) -> np.ndarray:
    """About ``most`` rows, always the same. Their order is random, so no group hides another."""
    order = np.random.default_rng(0).permutation(n_rows)
    kept = np.arange(n_rows) < most
    if groups is not None and n_rows > most > 0:
        shuffled = groups[order]
        for group in np.flatnonzero(np.bincount(shuffled)):
            kept[np.flatnonzero(shuffled == group)[:_FEWEST_PER_CLASS]] = True
    return order[kept]


def sample_note(
    n_shown: int, total: int, wording: str = mark("Showing {n:,} of {total:,} rows.")
) -> str:
    return tr(wording, n=n_shown, total=total) if n_shown < total else ""


def one_column(values: Any, name: str, n_rows: int | None = None) -> np.ndarray:
    column = as_labels(values)
    column = column[:, 0] if column.shape[1:] == (1,) else column
    if column.ndim != 1 or len(column) == 0:
        raise ValueError(
            tr(
                "{name} must have one value per row, but has shape {shape}.",
                name=name,
                shape=column.shape,
            )
        )
    if n_rows is not None and len(column) != n_rows:
        raise ValueError(
            tr(
                "{name} has {n_values:,} values for {n_rows:,} rows.",
                name=name,
                n_values=len(column),
                n_rows=n_rows,
            )
        )
    return column


def number_together(*columns: np.ndarray) -> tuple[list[Any], list[np.ndarray]]:
    """All the labels in order, and each column as positions among them."""
    classes, numbers = unite_classes(*(check_labels(column, len(column)) for column in columns))
    return plain_values(classes), numbers
