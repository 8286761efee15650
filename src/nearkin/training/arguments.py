"""The arguments of ``fit``, checked."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import polars as pl

from nearkin.columns import (
    Columns,
    TypedTable,
    as_series,
    on_missing_codes,
    read_y,
    target_format,
    why_not_classes,
)
from nearkin.core import Targets
from nearkin.core.labels import holds_text
from nearkin.core.targets import check_any_weight
from nearkin.language import tr
from nearkin.messages import Message
from nearkin.tables import CellError, as_text
from nearkin.text import quoted


@dataclass(frozen=True, eq=False)
class Training:
    """A table whose columns have their kinds, with its targets."""

    columns: Columns
    table: pl.DataFrame  # as `Columns.read` gives it
    targets: Targets
    groups: np.ndarray | None  # numbers from 0, if the user gave groups
    target_name: str | None
    notes: list[Message]  # on how the cells were read
    #: By name, each row's number in the columns that may name subjects.
    subjects: dict[str, np.ndarray] = field(default_factory=dict)
    subject: str | None = None  # the one of them that became the groups

    def take(self, rows: np.ndarray) -> Self:
        """The rows at these rising positions, with only their classes. One group counts as none."""
        groups = None if self.groups is None else _numbered(pl.Series(self.groups[rows]))
        groups = groups if groups is not None and groups.any() else None
        targets = self.targets.without(np.delete(np.arange(self.table.height), rows))
        subjects = {name: numbers[rows] for name, numbers in self.subjects.items()}
        table = self.table[rows]
        return replace(self, table=table, targets=targets, groups=groups, subjects=subjects)


def read_training(
    table: TypedTable,
    y: Any,
    classifying: bool,
    groups: Any = None,
    sample_weight: Any = None,
    class_weight: Any = None,
) -> Training:
    """Check the targets, the groups and the weights that go with a table."""
    n_rows, name = table.values.height, getattr(y, "name", None)
    columns, typed = table.columns, y
    format = columns.target if classifying else target_format(y, table.spelling)
    columns = replace(columns, target=format.for_any_file()) if format.unit else columns
    y, notes = read_y(y, n_rows, classifying, format)
    if not classifying:
        notes += on_missing_codes(pl.Series(str(name or "y"), y))
    elif holds_text(y) and (why := why_not_classes(as_series(typed, "y").alias(str(name or "y")))):
        notes.append(why)
    targets = Targets.read(y, n_rows, classifying, sample_weight).weighted(class_weight)
    if targets.eligible is not None:
        check_any_weight(n_counted := int(targets.eligible.sum()))
        if n_counted < 2:
            raise ValueError(tr("Choosing settings takes 2 rows or more with a weight above zero."))
    given = table.groups + ([] if groups is None else [as_series(groups, "groups")])
    return Training(
        columns,
        table.values,
        targets,
        _number_groups(given, n_rows) if given else None,
        name if name and isinstance(name, str) else None,
        table.notes + notes,
        {numbers.name: numbers.to_numpy() for numbers in table.subjects},
    )


def _number_groups(given: list[pl.Series], n_rows: int) -> np.ndarray:
    if len(given) > 1:
        names = quoted(cells.name for cells in given)
        raise ValueError(
            tr("The groups are given more than once, by {names}. Keep one.", names=names)
        )
    cells = as_text(given[0])
    if len(cells) != n_rows:
        raise ValueError(
            tr(
                "groups has {n_values} values, but there are {n_rows} rows.",
                n_values=len(cells),
                n_rows=n_rows,
            )
        )
    if cells.has_nulls():
        row = cells.is_null().arg_true()[0]
        raise CellError(
            cells.name or "groups", row, "", tr("is empty, but every row needs a group")
        )
    numbers = _numbered(cells)
    if not numbers.any():
        raise ValueError(tr("All rows are in one group, so none can be set apart for validation."))
    return numbers


def _numbered(groups: pl.Series) -> np.ndarray:
    return as_text(groups).rank("dense").to_numpy().astype(np.int64) - 1
