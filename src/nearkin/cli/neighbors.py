"""``nearkin neighbors``: a line for each row of a table and each of its nearest rows."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.auto import AutoNearestNeighbors
from nearkin.auto.comparables import Comparables, or_row_numbers
from nearkin.cli import source, summary, terminal
from nearkin.cli.arguments import ROLES, UsageError
from nearkin.cli.output import Output
from nearkin.cli.reading import columns_named, open_data
from nearkin.cli.saved import SavedModel
from nearkin.explain.flags import FlagCounts
from nearkin.storage import is_model_file
from nearkin.tables import Origin, Table, TypedBatches, located
from nearkin.tables.zones import with_zones


def run(args: Namespace) -> None:
    if args.model == args.data == "-":
        raise UsageError("Only one of the two tables can come from standard input.")
    output, flags = Output(args.out, [args.model, args.data or args.model]), FlagCounts()
    with terminal.progress("Reading", hidden=output.is_screen) as advance:
        model, comparables = (_of_model if is_model_file(args.model) else _of_table)(args)
        if args.data is None:
            output.check(model.view.n_rows * min(args.k, model.view.n_rows - 1))
            output.write(_among_themselves(model, comparables, flags, advance))
            row_word = "row"
        else:
            with open_data(args, model.origin.columns, model.precedent()) as table:
                model.match(table)
                batches, row_word = model.batches(table), table.line_word
                output.check(len(batches) * min(args.k, model.view.n_rows))
                terminal.note(*table.notes)
                output.write(_of_file(model, comparables, table, batches, flags, advance))
    output.announce("line")
    terminal.note(*flags.notes(row_word))


def _of_model(args: Namespace) -> tuple[SavedModel, Comparables]:
    for option in (*ROLES, "target", "scaling"):
        if getattr(args, option):
            raise UsageError(
                f"--{option} is for a table, and {args.model} is a model. Give it to nearkin fit."
            )
    model = SavedModel(args)
    shown = model.stored_columns(args.show) if args.show else None
    return model, Comparables.of(model.view, args.k, shown, model.training_row_numbers())


def _of_table(args: Namespace) -> tuple[SavedModel, Comparables]:
    with open_data(args, [], path=args.model) as table:
        target = None if args.target is None else table.column(args.target)
        roles, asked = source.given_roles(args, table, target), columns_named(table, args.show)
        rows = table.read()
    roles |= source.unnamed_index(table, rows, {target, *roles})
    rows, spelling = source.parse(table, rows, roles)
    terminal.note(*table.notes)
    roles |= {} if target is None else {target: "ignore"}
    search = AutoNearestNeighbors(
        1, scaling=args.scaling or "standard", columns=roles, n_jobs=args.threads
    )
    with located(table, rows):
        search.fit(cells := with_zones(rows.cells, spelling.zones))
    terminal.note(*search.notes_, *summary.left_out_notes(search.columns_))
    model = SavedModel(
        args, (search, Origin(table.columns, table.has_header, spelling, rows.left_out()))
    )
    comparables = Comparables.of(model.view, args.k, None, rows.numbers.to_numpy())
    if asked or target is not None:
        names = list(
            dict.fromkeys(([] if target is None else [target]) + (asked or comparables.columns))
        )
        comparables = replace(comparables, columns=names, cells=cells)
    return model, comparables


def _among_themselves(
    model: SavedModel, comparables: Comparables, flags: FlagCounts, advance: terminal.Advance
) -> Iterator[pl.DataFrame]:
    numbers = model.training_row_numbers()
    advance("Searching", 0, len(numbers))
    for which, lines, own in comparables.pieces(None):
        flags.add(own, numbers[which])
        yield lines
        advance("Searching", which[-1] + 1, len(numbers))


def _of_file(
    model: SavedModel,
    comparables: Comparables,
    table: Table,
    batches: TypedBatches,
    flags: FlagCounts,
    advance: terminal.Advance,
) -> Iterator[pl.DataFrame]:
    advance("Searching", 0, len(batches))
    n_known = 0
    for rows in batches.raw():
        numbers, lines = rows.numbers.to_numpy(), rows.lines.to_numpy()
        names = rows.numbers
        if model.id_column is not None and model.id_column in table.columns:
            names = or_row_numbers(rows.cells[model.id_column], numbers)
        with located(table, rows):
            queries = model.view.training.read(model.queries(batches.values(rows)))
        for which, found, own in comparables.pieces(queries, names):
            flags.add(own, lines[which])
            yield found
            is_same = pl.col("query").cast(pl.String) == pl.col("neighbor").cast(pl.String)
            n_known += found.select((is_same & (pl.col("distance") == 0)).sum()).item()
            advance("Searching", int(np.max(numbers[which], initial=0)), len(batches))
    if n_known > len(batches) / 2:
        terminal.note(
            f"{n_known:,} of the rows are their own neighbours. For the nearest other rows of "
            "each, leave out the second table."
        )
