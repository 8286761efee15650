"""Whether a target holds classes or quantities."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from nearkin.columns import Encoding, TypedTable, Vector, as_series, is_categorical, type_table
from nearkin.language import mark, mark_n, tr, tr_n
from nearkin.tables import AmbiguousCellError, as_text, detect, misspellings, parse

#: Up to this many whole numbers are taken for classes, if each has a few rows.
_MOST_NUMBERED_CLASSES = 20
#: Numbers are taken for classes only if each has at least this many rows on average.
_ROWS_PER_CLASS = 3
#: So are this many decimals, such as the versions 1.10, 1.20 and 2.10, if each has twice the rows.
_MOST_DECIMAL_CLASSES = 6
#: Between these counts of whole numbers, the other columns may decide otherwise.
_FEWEST_TESTED, _MOST_TESTED = 11, 2000
#: Numbers are classes only if they explain more than this share of some column's variance.
_SEPARATE = 0.4
#: They are a quantity only if they explain less than this share of every column's.
_WHOLLY_SEPARATE = 0.98
#: A quantity thins out: its commonest value has over this many times the rows of its rarest.
_UNEVEN = 4
#: These bound the time of that test: its rows, and the levels of a category that it looks at.
_MOST_ROWS, _MOST_LEVELS = 20_000, 64
#: A column tells the numbers apart if its F ratio is above this.
_CLEAR_RATIO = 3
_LABELS = mark_n("the target has only one label", "the target has {n:,} different labels")
_VALUES = mark_n("the target has only one value", "the target has only {n} different values")


class Task(NamedTuple):
    """The ``kind`` of task, ``"classification"`` or ``"regression"``, with the ``reason``."""

    kind: Literal["classification", "regression"]
    reason: str


def infer_task(y: Any, X: Any = None, columns: Mapping[str, str] | None = None) -> Task:
    """Tell whether a target holds classes or quantities.

    Parameters
    ----------
    y : array-like of shape (n_samples,)
        The target, which may be text as it was typed.
    X : data frame or array-like, default=None
        The table. With it, more than ten different whole numbers are also judged by whether near
        numbers belong to near rows.
    columns : dict, default=None
        Roles for the columns of X, as on `AutoKNeighborsClassifier`.

    Returns
    -------
    Task
        The ``kind``, ``"classification"`` or ``"regression"``, and the ``reason``.

    Examples
    --------
    >>> infer_task(["1", "2", "2", "1"]).kind, infer_task([1.5, 2.25, 7.0]).kind
    ('classification', 'regression')
    """
    cells = as_series(y, "y")
    if X is not None and (task := task_by_columns(cells, lambda: type_table(X, columns or {}))):
        return task
    if is_categorical(cells) or (format := detect(cells)).kind != "number":
        labels = as_text(cells)
        n_joined = 0 if is_categorical(cells) else len(misspellings(labels))
        return _classes(_LABELS, _count(labels) - n_joined)
    try:
        parsed = parse(cells, format)
    except AmbiguousCellError:  # such as 1,234, which the other columns may settle
        return Task("regression", tr("the target holds numbers"))
    values = parsed.drop_nulls()
    n = _count(values)
    if n <= 2:
        return _classes(_VALUES, n)
    if _count(as_text(cells).filter(parsed.is_not_null())) > n <= 5:
        return Task("classification", tr("the target has labels that differ only as text"))
    if (values % 1 == 0).all() and n <= min(_MOST_NUMBERED_CLASSES, len(values) / _ROWS_PER_CLASS):
        reason = tr("the target has only {n} different whole numbers", n=n)
        return Task("classification", reason)
    if n <= min(_MOST_DECIMAL_CLASSES, len(values) / (2 * _ROWS_PER_CLASS)):
        return _classes(_VALUES, n)
    return Task("regression", tr("the target has {n:,} different numbers", n=n))


def _classes(wording: tuple[str, str], n: int) -> Task:
    return Task("classification", tr_n(*wording, n))


def task_by_columns(y: pl.Series, get_table: Callable[[], TypedTable]) -> Task | None:
    """The task of a target of many whole numbers, if the table's columns show it clearly."""
    if is_categorical(y) or (format := detect(y)).kind != "number" or format.unit:
        return None
    try:
        numbers = parse(y, format)
    except AmbiguousCellError:
        return None
    known = numbers.drop_nulls()
    n_distinct, are_whole = known.n_unique(), (known % 1 == 0).all()
    if not (
        are_whole
        and _FEWEST_TESTED <= n_distinct <= min(_MOST_TESTED, len(known) / _ROWS_PER_CLASS)
    ):
        return None
    table = get_table()
    if len(y) != table.values.height:
        raise ValueError(
            tr("X has {n_rows} rows and y has {n_y}.", n_rows=table.values.height, n_y=len(y))
        )
    table = table._replace(values=table.values.filter(numbers.is_not_null()))
    is_ordered, separation = _find_ordering(known, table)
    # Classes of like sizes may be numbered in some order, so order alone does not make a quantity.
    sizes = known.unique_counts().to_numpy()
    if is_ordered and sizes.max() > _UNEVEN * sizes.min() and separation < _WHOLLY_SEPARATE:
        reason = mark(
            "the target has {n:,} different whole numbers, and near numbers belong to near rows"
        )
        return Task("regression", tr(reason, n=n_distinct))
    if not is_ordered and separation > _SEPARATE:
        reason = mark(
            "the target has {n:,} different whole numbers, which group the rows in no order"
        )
        return Task("classification", tr(reason, n=n_distinct))
    return None


def _find_ordering(numbers: pl.Series, table: TypedTable) -> tuple[bool, float]:
    """Whether near numbers belong to near rows, and the most of any column's variance they explain.

    Rows are grouped by their number, and the groups' means are compared in each column, as in an
    analysis of variance. A quantity's means move little from one number to the next. Those of
    numbered classes jump as far as between any two (von Neumann's ratio).
    """
    values, groups = _distinct_rows(numbers, table)
    sizes = np.bincount(groups)
    n_rows, n_groups = len(groups), len(sizes)
    if n_groups < 3 or n_rows < 2 * n_groups:
        return False, 0
    found = []
    for column in values:
        ranks = stats.zscore(stats.rankdata(column))
        means = np.bincount(groups, ranks) / sizes
        between = sizes @ means**2
        within = max(float(n_rows - between), 1e-9) / (n_rows - n_groups)
        if between / (n_groups - 1) > _CLEAR_RATIO * within:
            steps = np.mean(np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]))
            trend = np.corrcoef(means, np.arange(n_groups))[0, 1] ** 2 * n_groups
            found.append((steps - within, between / (n_groups - 1) - within, trend, 1 - within))
    if not found:
        return False, 0
    steps, spreads, trends, separations = np.array(found).T
    # A sum of a few coarse columns jumps about too, but it rises with them.
    has_trend = trends.max() > 9 + 2 * np.log(len(found))
    return bool(has_trend or steps.sum() < 0.4 * spreads.sum()), separations.max()


def _distinct_rows(
    numbers: pl.Series, table: TypedTable
) -> tuple[Iterator[np.ndarray], np.ndarray]:
    """A sample's values in each field, with a category as indicators; and each row's group."""
    used = list(table.columns.used.values())
    used = [column for column in used if not isinstance(column, Vector)] or used
    # Copies would look like a class. The hashes also pick a sample whatever the rows' order.
    columns = [*(table.values[column.name] for column in used), numbers]
    hashes = np.sum([cells.hash().to_numpy() for cells in columns], axis=0)
    rows = np.unique(hashes, return_index=True)[1][:_MOST_ROWS]
    if len(rows) < min(len(numbers), _MOST_ROWS) / 10:  # in a coarse table, equal rows are chance
        rows = np.argsort(hashes)[:: len(hashes) // _MOST_ROWS + 1]
    sample = table.values[rows]
    encoding = Encoding([column.learned(sample[column.name]) for column in used])

    def fields() -> Iterator[np.ndarray]:
        for kind, cells in zip(encoding.kinds, encoding.encode(sample).T, strict=True):
            if kind == "code":
                yield from (cells == level for level in range(_MOST_LEVELS))
            else:
                yield np.nan_to_num(cells, nan=-np.inf)

    varying = (values for values in fields() if (values != values[0]).any())
    return varying, np.unique(numbers.to_numpy()[rows], return_inverse=True)[1]


def has_too_many_classes(labels: pl.Series) -> bool:
    """Whether nearly every row has a label of its own, as in a column of names."""
    return labels.n_unique() > max(0.9 * len(labels), 20)


def _count(cells: pl.Series) -> int:
    return cells.drop_nulls().n_unique()
