"""The arguments of ``fit``, checked, parsed and encoded."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import is_classifier
from sklearn.utils.validation import column_or_1d

from nearkin.auto.encoding.columns import (
    Column,
    correct_misspellings,
    decide_columns,
    id_column,
    read_columns,
)
from nearkin.auto.encoding.fields import plan_encoding
from nearkin.auto.encoding.forks import check_polars_runs
from nearkin.auto.encoding.frames import as_frame, as_series, header_of, index_of, is_categorical
from nearkin.auto.rows.problem import Problem, make_problem
from nearkin.core import Targets, labels
from nearkin.core.targets import check_any_weight
from nearkin.estimators.fitting import check_costs, check_has_y
from nearkin.tables import Spelling
from nearkin.tables.cells import (
    MISSING_MARKERS,
    CellError,
    as_labels,
    as_text,
    format_of,
    match_known,
    parse,
)
from nearkin.text import count, quoted


@dataclass(frozen=True)
class Training:
    """A table whose columns have been decided about, with its targets."""

    columns: list[Column]
    table: pl.DataFrame  # the used columns and then the id, parsed
    y: np.ndarray
    classifying: bool
    groups: np.ndarray | None  # numbers from 0
    notes: list[str]  # on cells that were corrected
    has_header: bool
    target_name: str | None
    index_name: str | None  # if a pandas index names the rows, for want of an id column
    sample_weight: np.ndarray | None = None
    weights: np.ndarray | None = None  # the sample weights times the class weights

    def take(self, rows: np.ndarray) -> "Training":
        """Some of the rows, with the same decisions. A single group counts as none."""
        groups = None if self.groups is None else _numbered(pl.Series(self.groups[rows]))
        groups = groups if groups is not None and groups.any() else None
        given, weights = (w if w is None else w[rows] for w in (self.sample_weight, self.weights))
        part = replace(self, table=self.table[rows], y=self.y[rows], groups=groups)
        return replace(part, sample_weight=given, weights=weights)

    def problem(self, random: np.random.RandomState) -> Problem:
        """The rows and their targets, encoded for tuning."""
        used = [column for column in self.columns if column.used]
        encoding = plan_encoding(self.table, used)
        problem = make_problem(
            encoding,
            encoding.encode(self.table),
            _class_numbers(self.y) if self.classifying else self.y,
            self.classifying,
            self.groups,
            random,
        )
        return replace(problem, weights=self.weights, values=None if self.classifying else self.y)


def prepare(estimator: Any, X: Any, y: Any, groups: Any, sample_weight: Any = None) -> Training:
    """Decide about each column of X, and check the targets and the groups."""
    check_has_y(estimator, y)
    check_polars_runs()
    frame, classifying, name = as_frame(X), is_classifier(estimator), getattr(y, "name", None)
    if frame.height < 2:
        raise ValueError(f"Choosing settings takes 2 rows or more; got {frame.height} sample(s).")
    decided = decide_columns(frame, _given_roles(estimator.columns, groups, frame.columns))
    columns, table = decided.columns, read_columns(decided.cells, kept_columns(decided.columns))
    y, corrections = read_y(y, frame.height, classifying, decided.spelling)
    index = index_of(X)
    if index is not None and (id_column(columns) or index.name in frame.columns):
        index = None
    return Training(
        columns,
        table if index is None else table.hstack([index]),
        y,
        classifying,
        _number_groups(frame, columns, groups),
        decided.notes + corrections,
        all(isinstance(heading, str) for heading in header_of(X) or [None]),
        name if name and isinstance(name, str) else None,
        None if index is None else index.name,
        *_read_weights(estimator, y, sample_weight),
    )


def _read_weights(
    estimator: Any, y: np.ndarray, sample_weight: Any
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The sample weights, and those times the class weights. The costs are checked too."""
    targets = Targets.read(y, len(y), is_classifier(estimator), sample_weight)
    check_costs(estimator, targets.classes)
    weights = targets.weighted(getattr(estimator, "class_weight", None)).weights
    if weights is not None:
        check_any_weight(n_counted := int(np.count_nonzero(weights)))
        if n_counted < 2:
            raise ValueError("Choosing settings takes 2 rows or more with a weight above zero.")
    return targets.sample_weight, weights


def kept_columns(columns: list[Column]) -> list[Column]:
    """The columns whose cells a model keeps: those in use, and then the one that names the rows."""
    name = id_column(columns)
    return [c for c in columns if c.used] + [c for c in columns if c.name == name]


def check_y(y: Any, n_rows: int, classifying: bool) -> np.ndarray:
    """One label or value per row."""
    given = labels.as_labels(y)
    if given.ndim == 2 and given.shape[1] > 1:
        raise ValueError(f"y has {given.shape[1]} columns, but an Auto model predicts only one.")
    if classifying:
        return labels.check_labels(given, n_rows)
    return column_or_1d(labels.check_targets(y, n_rows), warn=True)


def read_y(
    y: Any, n_rows: int, classifying: bool, spelling: Spelling
) -> tuple[np.ndarray, list[str]]:
    """`check_y`, with text read as a column of X is. Also returns the notes on corrections."""
    given = labels.as_labels(y)
    is_text = given.ndim == 1 and all(isinstance(label, str) for label in given)
    if not is_text or not len(given):
        return check_y(y, n_rows, classifying), []
    cells = as_series(y, "y").alias(str(getattr(y, "name", None) or "y"))
    if not classifying:
        try:
            numbers = parse(cells, spelling.complete(format_of(cells, "number")))
        except CellError as error:
            raise ValueError(f"y must hold numbers. {error} Use a classifier for labels.") from None
        return check_y(numbers, n_rows, classifying), []
    corrections: list[str] = []
    if not is_categorical(cells):
        cells, corrections = correct_misspellings(as_labels(cells))
        if cells.to_list() != given.tolist():
            given = cells.to_numpy()
        corrections += _on_marker_labels(cells)
    return check_y(given, n_rows, classifying), corrections


def _on_marker_labels(cells: pl.Series) -> list[str]:
    """``?`` and ``NA`` may be classes, as "none" usually is, so they are kept."""
    words = cells.str.to_lowercase()
    counts = cells.filter(words.is_in(MISSING_MARKERS) & (words != "none")).alias("label")
    return [
        f"The label {label!r} ({count(n_rows, 'row')}) counts as a class. If it stands for a "
        "missing answer, leave out those rows."
        for label, n_rows in sorted(counts.value_counts().rows())
    ]


def _class_numbers(y: np.ndarray) -> np.ndarray:
    """Number the classes in the order of their text, so that 10 and "10" give the same folds."""
    classes, numbers = labels.number_classes(y)
    return np.argsort(np.argsort([str(label) for label in classes], kind="stable"))[numbers]


def _given_roles(columns: Any, groups: Any, names: list[str]) -> dict[str, str]:
    """Roles by name. A whole number that is no column's name is a position."""
    roles = {**(columns or {}), **({groups: "group"} if isinstance(groups, str) else {})}

    def name_of(key: Any) -> str:
        is_position = isinstance(key, int) and str(key) not in names and 0 <= key < len(names)
        return names[key] if is_position else str(key)

    return {name_of(key): role for key, role in roles.items()}


def _number_groups(frame: pl.DataFrame, columns: list[Column], groups: Any) -> np.ndarray | None:
    given = [frame[column.name] for column in columns if column.role == "group"]
    if groups is not None and not isinstance(groups, str):
        given.append(as_series(groups, "groups"))
    if not given:
        return None
    if len(given) > 1:
        names = quoted(cells.name for cells in given)
        raise ValueError(f"The groups are given more than once, by {names}. Keep one.")
    cells = as_text(given[0])
    if len(cells) != frame.height:
        raise ValueError(f"groups has {len(cells)} values, but there are {frame.height} rows.")
    if cells.has_nulls():
        row = cells.is_null().arg_true()[0]
        raise CellError(cells.name or "groups", row, "", "is empty, but every row needs a group")
    numbers = _numbered(cells)
    if not numbers.any():
        raise ValueError("All rows are in one group, so none can be set apart for validation.")
    return numbers


def _numbered(groups: pl.Series) -> np.ndarray:
    return as_text(groups).rank("dense").to_numpy().astype(np.int64) - 1


def as_known(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Labels as the model spells them: 1 may have been "1" in training, or "007" become 7."""
    if set(labels.tolist()) <= set(classes.tolist()):
        return labels.astype(classes.dtype)
    spellings = as_text(as_series(classes, "classes")).to_list()
    known = dict(zip(spellings, classes.tolist(), strict=True))
    matched = match_known(as_series(labels, "y"), filter(None, spellings)).to_list()
    pairs = zip(matched, labels.tolist(), strict=True)
    return np.fromiter((known.get(text, label) for text, label in pairs), object, len(labels))
