"""Changing a model's rows, while its space and its settings stay.

Whatever quotes a removed row goes with it: its categories, its words and most of the fit's notes.
What was averaged over many rows stays: centres, scales, weights, projections, trees and curves.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.columns import Boolean, Columns, Id, as_known, as_series, read_y, take_rows
from nearkin.core import Costs, Targets
from nearkin.core.inputs import check_row_numbers
from nearkin.language import tr, tr_n
from nearkin.messages import Note
from nearkin.personal import PERSONAL_HEADING
from nearkin.tables import CellError, as_text, check_polars_runs, is_named_as_id
from nearkin.tabular.model import TableModel
from nearkin.text import count, quoted

#: These quote no row and no label, so they stay when rows are removed.
_NOTES_ON_COLUMNS = (
    *(Note.RESTATED_TARGET, Note.LEAK, Note.DRIFT, Note.ROW_ORDER, Note.SUBJECTS),
    *(Note.REPEATED_ID, Note.SERIAL, Note.PERSONAL, Note.PERSONAL_INDEX),
)


class NewRows(NamedTuple):
    """Rows to add, read as the model's own were."""

    table: pl.DataFrame
    targets: Targets
    model: TableModel  # to add them to, whose columns can take them


def read_new_rows(model: TableModel, X: Any, y: Any, sample_weight: Any) -> NewRows:
    check_polars_runs()
    columns, classes = model.columns, model.targets.classes
    try:
        table = columns.read(X)
    except CellError as error:
        if not isinstance(column := columns.used.get(error.column), Boolean):
            raise
        category, cells = column.as_category(model.table[column.name])  # for "maybe" beside "yes"
        model = replace(
            model, columns=columns.replaced([category]), table=model.table.with_columns(cells)
        )
        return read_new_rows(model, X, y, sample_weight)
    if table.height == 0:
        raise ValueError(tr("There are no rows to add."))
    if columns.id_name not in (None, *table.columns) and not columns.id_is_index:
        raise ValueError(
            tr("The new rows lack the id column {id_name!r}.", id_name=columns.id_name)
        )
    y, _ = read_y(y, table.height, bool(classes), columns.target)
    y = as_known(y, classes[0]) if classes else y
    return NewRows(table, Targets.read(y, table.height, bool(classes), sample_weight), model)


def rows_with_ids(model: TableModel, ids: Any) -> np.ndarray:
    """The positions of the rows that have these ids. With no id column, ids are positions."""
    if (name := model.columns.id_name) is None:
        check_no_private_id(model, "by_position=True")
        return check_row_numbers(ids, model.table.height)
    ids = [ids] if isinstance(ids, str) or not np.iterable(ids) else list(ids)
    wanted, known = as_text(as_series(ids, "ids")), as_text(model.table[name])
    unknown = wanted.filter(~wanted.is_in(known.implode()).fill_null(False))
    if len(unknown):
        raise ValueError(
            tr_n(
                "The model has no row whose {name!r} is {ids}.",
                "The model has no rows whose {name!r} is {ids}.",
                len(unknown),
                name=name,
                ids=quoted(unknown),
            )
        )
    return np.flatnonzero(known.is_in(wanted.implode()).fill_null(False).to_numpy())


def rows_that_meet(model: TableModel, condition: Any) -> np.ndarray:
    """The mask of the training rows for which a Polars expression is true."""
    if not isinstance(condition, pl.Expr):
        raise TypeError(
            tr(
                "where takes a Polars expression, such as pl.col('area') > 50, not a {kind}.",
                kind=type(condition).__name__,
            )
        )
    check_polars_runs()
    frame = model.columns.exported(model.table)
    if model.targets.values.size and (name := model.target_name or "target") not in frame.columns:
        frame = frame.with_columns(as_series(model.targets.as_given(), name).alias(name))
    if unknown := [name for name in condition.meta.root_names() if name not in frame.columns]:
        raise ValueError(
            tr(
                "The model does not store {unknown}, only {columns}. To keep a column without "
                "measuring it, fit with the role 'show'.",
                unknown=quoted(unknown),
                columns=quoted(frame.columns),
            )
        )
    try:
        mask = frame.select(condition)
    except pl.exceptions.PolarsError as error:
        types = ", ".join(
            tr("{name!r} is {dtype}", name=name, dtype=frame[name].dtype)
            for name in condition.meta.root_names()
        )
        raise ValueError(
            tr("The condition does not suit the stored columns: {types}.", types=types)
        ) from error
    if mask.dtypes != [pl.Boolean] or mask.height not in (1, frame.height):
        raise ValueError(tr("The condition must give one true or false for each training row."))
    return np.broadcast_to(mask.to_series().fill_null(False).to_numpy(), frame.height).copy()


def check_no_private_id(model: TableModel, option: str) -> None:
    """A number that was meant as a private id would remove another row. ``option`` insists."""
    ids = (column for column in model.columns.all if isinstance(column, Id) and column.private)
    if private := [
        c.name
        for c in ids
        if c.has_digits or is_named_as_id(c.name) or PERSONAL_HEADING.search(c.name)
    ]:
        raise ValueError(
            tr(
                "The model does not store {private}, so it cannot find a row by that. To remove "
                "rows by their place in the training table, use {option}.",
                private=quoted(private),
                option=option,
            )
        )


def updated(
    model: TableModel,
    removed: np.ndarray,
    added: NewRows | None,
    class_weight: Any,
    costs: Costs | None,
    n_jobs: int | None,
) -> TableModel:
    """The model without the rows at the positions ``removed``, and with the ``added`` ones."""
    kept = np.delete(np.arange(model.table.height), removed)
    columns, table, targets = model.columns, take_rows(model.table, kept), model.targets
    if added is not None:
        _check_new_ids(columns, table, added.table)
        table = pl.concat([table, added.table], how="diagonal_relaxed", rechunk=True)
        columns = columns.replaced([c.grown(added.table[n]) for n, c in columns.used.items()])
        targets = targets.followed_by(added.targets)
    targets = targets.without(removed)
    _check_enough(len(targets.values), model)
    targets = targets.weighted(class_weight, more_may_come=True)
    if targets.eligible is not None:
        _check_enough(int(targets.eligible.sum()), model)
    if costs and added is not None:
        costs.table(targets.classes)
    return with_rows(replace(model, columns=columns), kept, table, targets, n_jobs)


def with_rows(
    model: TableModel, kept: np.ndarray, table: pl.DataFrame, targets: Targets, n_jobs: int | None
) -> TableModel:
    """The model of a ``table`` that starts with the old rows at the rising positions ``kept``."""
    columns, notes = model.columns, model.notes
    tuned = model.tuned.moved(kept, np.arange(len(kept)), table.height)
    if len(kept) < model.table.height:
        removed = model.table[np.delete(np.arange(model.table.height), kept)]
        encoding = columns.encoding
        categories = {field: encoding.category_of(field) for field in encoding.code_fields}
        tuned = tuned.forgetting({f: c.vacant_codes(table[c.name]) for f, c in categories.items()})
        columns = columns.replaced(
            [c.forgetting(removed[n], table[n]) for n, c in columns.used.items()]
        )
        notes = [note for note in notes if note.kind in _NOTES_ON_COLUMNS]
    names = set(table.columns)
    stored = (column for column in columns.all if column.name in names)
    columns = columns.replaced([replace(c, n_missing=table[c.name].null_count()) for c in stored])
    tuned = replace(tuned, spacings=model.domain.new_spacings)
    changed = TableModel.of(columns, table, targets, tuned, model.target_name, notes, n_jobs)
    return replace(changed, smoothing=model.smoothing, domain=changed.domain.after(model.domain))


def _check_enough(n_rows: int, model: TableModel) -> None:
    if n_rows < (k := model.tuned.rule.k):
        raise ValueError(
            tr(
                "That would leave {rows} to vote, and the model has k = {k:,}. Fit it again "
                "instead.",
                rows=count(n_rows, "row"),
                k=k,
            )
        )


def _check_new_ids(columns: Columns, old: pl.DataFrame, new: pl.DataFrame) -> None:
    """Where each row has an id of its own, an id that comes again means a row added twice."""
    if columns.id_name is None or columns.id_is_index:
        return
    known, given = (as_text(table[columns.id_name]).drop_nulls() for table in (old, new))
    again = given.filter(given.is_in(known.implode()) | given.is_duplicated())
    if len(again) and known.is_unique().all():
        ids = quoted(again.unique(maintain_order=True), 5)
        raise ValueError(
            tr(
                "Two rows would have the same {id_name!r}: {ids}. To replace a row, remove the old "
                "one.",
                id_name=columns.id_name,
                ids=ids,
            )
        )
