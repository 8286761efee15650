"""``nearkin explain``: the reasons and the neighbours behind one row's prediction."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from nearkin.cli import terminal
from nearkin.cli.parser import UsageError
from nearkin.cli.paths import check_is_no_table, check_outputs
from nearkin.cli.saved import SavedModel
from nearkin.explain import Explanation, explain
from nearkin.files import atomic_write
from nearkin.language import tr
from nearkin.prediction import Rows as ModelRows
from nearkin.tables import Rows, Table, TableError, TypedBatches, as_text, located
from nearkin.text import count, numbered, sentences


def run(args: Namespace) -> None:
    check_outputs([args.model, args.data], [args.out])
    check_is_no_table(args.out, "--out", ".html")
    with terminal.progress(tr("Reading")):
        found, _ = explain_row(args, SavedModel(args))
    if args.out:
        with atomic_write(args.out) as file:
            file.write(found.to_html().encode())
    if args.json:
        terminal.print_json(found.to_dict())
    else:
        terminal.print_result(found)
    if args.out:
        terminal.status(tr("Wrote {out}.", out=args.out))


def explain_row(args: Namespace, model: SavedModel) -> tuple[Explanation, ModelRows]:
    """For the row of DATA that ``--row`` or ``--id`` names, with that row as the model read it."""
    shown = model.stored_columns(args.show) if args.show else None
    with model.open_data() as table:
        model.match(table)
        batches = model.batches(table)
        if args.id is None:
            row = _by_number(table, batches, args.row)
        else:
            row = _by_id(table, batches, model.id_column, args.id)
    with located(table, row):
        (found,) = explain(model.predictor, query := model.read(batches.values(row)))
    terminal.note(*table.notes)
    found = _with_file_rows(found, row.numbers[0], model.training_row_numbers())
    return found if shown is None else found.showing(shown), query


def _with_file_rows(found: Explanation, number: int, training_numbers: np.ndarray) -> Explanation:
    """Number the rows as their files do, and give every id as text."""
    neighbors = tuple(
        replace(each, row=int(training_numbers[each.row]), id=_text(each.id))
        for each in found.neighbors
    )
    return replace(found, row=number, id=_text(found.id), neighbors=neighbors)


def _text(id: object) -> str | None:
    return None if id is None else str(id)


def _by_number(table: Table, batches: TypedBatches, number: int | None) -> Rows:
    if number is None and len(batches) > 1:
        raise UsageError(
            tr(
                "Say which row to explain with --row, from 1 to {n_rows}.",
                n_rows=len(batches),
            )
        )
    if number is not None and number > len(batches):
        raise TableError(
            tr(
                "{name} has {rows}, so no row {number}.",
                name=table.name,
                rows=count(len(batches), "row"),
                number=number,
            )
        )
    matches = (rows.filter(rows.numbers == (number or 1)) for rows in batches.raw())
    return next(filter(len, matches))


def _by_id(table: Table, batches: TypedBatches, column: str | None, wanted: str) -> Rows:
    if column is None or column not in table.columns:
        lack = (
            tr("The model has no id column.")
            if column is None
            else tr("There is no column {column!r}.", column=column)
        )
        raise TableError(sentences(lack, tr("Choose the row with --row.")))
    found = Rows.join(
        rows.filter(as_text(rows.cells[column]).eq_missing(wanted.strip()))
        for rows in batches.raw()
    )
    if not found:
        raise TableError(
            tr(
                "{name} has no row whose {column!r} is {wanted!r}.",
                name=table.name,
                column=column,
                wanted=wanted,
            )
        )
    if len(found) > 1:
        where = numbered("row", found.numbers)
        raise TableError(
            tr(
                "{column!r} is {wanted!r} in {where}. Choose one with --row.",
                column=column,
                wanted=wanted,
                where=where,
            )
        )
    return found
