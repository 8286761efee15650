"""Whether a target holds classes or quantities."""

from typing import Any, Literal, NamedTuple

import polars as pl

from nearkin.auto.frames import as_series, is_categorical
from nearkin.tables.cells import AmbiguousCellError, as_text, detect, parse

#: Up to this many whole numbers are taken for classes, if each has a few rows.
_MOST_NUMBERED_CLASSES = 20
_ROWS_PER_CLASS = 3
#: So are this many decimals, such as the versions 1.10, 1.20 and 2.10, if each has twice the rows.
_MOST_DECIMAL_CLASSES = 6


class Task(NamedTuple):
    kind: Literal["classification", "regression"]
    reason: str


def infer_task(y: Any) -> Task:
    """Tell the task from the target, which may be text as it was typed.

    Examples
    --------
    >>> infer_task(["1", "2", "2", "1"]).kind, infer_task([1.5, 2.25, 7.0]).kind
    ('classification', 'regression')
    """
    cells = as_series(y, "y")
    if is_categorical(cells) or (format := detect(cells)).kind != "number":
        n_labels = _count(as_text(cells))
        labels = "only one label" if n_labels == 1 else f"{n_labels:,} different labels"
        return Task("classification", f"the target has {labels}")
    try:
        parsed = parse(cells, format)
    except AmbiguousCellError:  # such as 1,234, which the other columns may settle
        return Task("regression", "the target holds numbers")
    values = parsed.drop_nulls()
    n_distinct = _count(values)
    if n_distinct <= 2:
        few = "one value" if n_distinct == 1 else f"{n_distinct} different values"
        return Task("classification", f"the target has only {few}")
    if _count(as_text(cells).filter(parsed.is_not_null())) > n_distinct <= 5:
        return Task("classification", "the target has labels that differ only as text")
    are_whole = bool((values % 1 == 0).all())
    if are_whole and n_distinct <= min(_MOST_NUMBERED_CLASSES, len(values) / _ROWS_PER_CLASS):
        return Task("classification", f"the target has only {n_distinct} different whole numbers")
    if n_distinct <= min(_MOST_DECIMAL_CLASSES, len(values) / (2 * _ROWS_PER_CLASS)):
        return Task("classification", f"the target has only {n_distinct} different values")
    return Task("regression", f"the target has {n_distinct:,} different numbers")


def has_too_many_classes(labels: pl.Series) -> bool:
    """Whether nearly every row has a label of its own, as in a column of names."""
    return labels.n_unique() > max(0.9 * len(labels), 20)


def _count(cells: pl.Series) -> int:
    return cells.drop_nulls().n_unique()
