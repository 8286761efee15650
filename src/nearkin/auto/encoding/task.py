"""Whether a target holds classes or quantities."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import polars as pl

from nearkin.auto.encoding.frames import as_frame, as_series, is_categorical
from nearkin.auto.encoding.ordering import find_ordering
from nearkin.tables.cells import AmbiguousCellError, as_text, detect, parse

#: Up to this many whole numbers are taken for classes, if each has a few rows.
_MOST_NUMBERED_CLASSES = 20
_ROWS_PER_CLASS = 3
#: So are this many decimals, such as the versions 1.10, 1.20 and 2.10, if each has twice the rows.
_MOST_DECIMAL_CLASSES = 6
#: Between these counts of whole numbers, the other columns may decide otherwise.
_FEWEST_TESTED, _MOST_TESTED = 11, 2000
#: Shares of a column's variance: classes explain at least the first; only classes the second.
_SEPARATE, _WHOLLY_SEPARATE = 0.4, 0.98
_UNEVEN = 4


class Task(NamedTuple):
    kind: Literal["classification", "regression"]
    reason: str


def infer_task(y: Any, X: Any = None, columns: Mapping[str, str] | None = None) -> Task:
    """Tell the task from the target, which may be text as it was typed.

    Given the table ``X``, and any roles for its ``columns``, more than ten whole numbers are also
    judged by whether near numbers belong to near rows.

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
    if X is not None and are_whole and (task := _by_ordering(parsed, as_frame(X), columns or {})):
        return task
    if are_whole and n_distinct <= min(_MOST_NUMBERED_CLASSES, len(values) / _ROWS_PER_CLASS):
        return Task("classification", f"the target has only {n_distinct} different whole numbers")
    if n_distinct <= min(_MOST_DECIMAL_CLASSES, len(values) / (2 * _ROWS_PER_CLASS)):
        return Task("classification", f"the target has only {n_distinct} different values")
    return Task("regression", f"the target has {n_distinct:,} different numbers")


def _by_ordering(numbers: pl.Series, frame: pl.DataFrame, roles: Mapping[str, str]) -> Task | None:
    if len(numbers) != frame.height:
        raise ValueError(f"X has {frame.height} rows and y has {len(numbers)}.")
    n_distinct, known = _count(numbers), numbers.is_not_null()
    if not _FEWEST_TESTED <= n_distinct <= min(_MOST_TESTED, known.sum() / _ROWS_PER_CLASS):
        return None
    found = find_ordering(numbers.drop_nulls().to_numpy(), frame.filter(known), roles)
    has = f"the target has {n_distinct:,} different whole numbers"
    # A quantity thins out towards an end. Classes of like sizes may be numbered in some order.
    sizes = numbers.drop_nulls().unique_counts().to_numpy()
    thins_out = sizes.max() > _UNEVEN * sizes.min()
    if found and found.is_ordered and thins_out and found.separation < _WHOLLY_SEPARATE:
        return Task("regression", f"{has}, and near numbers belong to near rows")
    if found and not found.is_ordered and found.separation > _SEPARATE:
        return Task("classification", f"{has}, which group the rows in no order")
    return None


def has_too_many_classes(labels: pl.Series) -> bool:
    """Whether nearly every row has a label of its own, as in a column of names."""
    return labels.n_unique() > max(0.9 * len(labels), 20)


def _count(cells: pl.Series) -> int:
    return cells.drop_nulls().n_unique()
