"""From the arguments of ``fit`` to a `Problem`."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.utils import check_random_state
from sklearn.utils.validation import column_or_1d

from nearkin.auto.columns import Column, decide_columns, id_column, read_columns
from nearkin.auto.fields import plan_encoding
from nearkin.auto.frames import as_frame, as_series
from nearkin.auto.problem import Problem, pose
from nearkin.estimators import targets
from nearkin.tables.cells import CellError, as_text


class Training(NamedTuple):
    columns: list[Column]
    table: pl.DataFrame  # the used columns and then the id, read
    y: np.ndarray
    classes: np.ndarray | None
    problem: Problem


def prepare(model: Any, X: Any, y: Any, groups: Any, classifying: bool) -> Training:
    if y is None:
        name = type(model).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    frame = as_frame(X)
    if frame.height < 2:
        raise ValueError(f"Choosing settings takes 2 rows or more; got {frame.height} sample(s).")
    y = check_y(y, frame.height, classifying)
    overrides = _overrides(model.columns, groups, frame.columns)
    columns = decide_columns(frame, overrides)
    table = read_columns(frame, kept_columns(columns))

    used = [column for column in columns if column.used]
    encoding = plan_encoding(table, used)
    classes, numbers = targets.number_classes(y) if classifying else (None, y)
    problem = pose(
        encoding,
        [column.name for column in used],
        encoding.encode(table),
        numbers,
        classifying,
        _number_groups(frame, columns, groups),
        check_random_state(model.random_state),
    )
    return Training(columns, table, y, classes, problem)


def kept_columns(columns: list[Column]) -> list[Column]:
    """The columns whose cells a model keeps: those in use, and then the one that names the rows."""
    name = id_column(columns)
    return [c for c in columns if c.used] + [c for c in columns if c.name == name]


def check_y(y: Any, n_rows: int, classifying: bool) -> np.ndarray:
    """One label or value per row."""
    given = targets.as_labels(y)
    if given.ndim == 2 and given.shape[1] > 1:
        raise ValueError(f"y has {given.shape[1]} columns, but an Auto model predicts only one.")
    if classifying:
        return targets.check_labels(given, n_rows)
    return column_or_1d(targets.check_targets(y, n_rows), warn=True)


def _overrides(columns: Any, groups: Any, names: list[str]) -> dict[str, str]:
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
        names = " and ".join(repr(cells.name) for cells in given)
        raise ValueError(f"The groups are given more than once, by {names}. Keep one.")
    cells = as_text(given[0])
    if len(cells) != frame.height:
        raise ValueError(f"groups has {len(cells)} values, but there are {frame.height} rows.")
    if cells.has_nulls():
        row = cells.is_null().arg_true()[0]
        raise CellError(cells.name or "groups", row, "", "is empty, but every row needs a group")
    numbers = cells.rank("dense").to_numpy().astype(np.int64) - 1
    if not numbers.any():
        raise ValueError("All rows are in one group, so none can be set apart for validation.")
    return numbers
