"""``nearkin neighbors``: a line for each row of a table and each of its nearest rows."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from nearkin.cli import summary, terminal
from nearkin.cli.arguments import ROLES
from nearkin.cli.output import Output
from nearkin.cli.parser import UsageError
from nearkin.cli.reading import columns_named
from nearkin.cli.saved import SavedModel
from nearkin.cli.source import Source
from nearkin.fitting import fit_without_target
from nearkin.language import tr
from nearkin.prediction import FlagCounts
from nearkin.progress import Progress
from nearkin.storage import ModelFile, is_model_file
from nearkin.tables import Table, TypedBatches, located
from nearkin.tabular import Comparables, Geometry, or_row_numbers


def run(args: Namespace) -> None:
    if args.model == args.data == "-":
        raise UsageError(tr("Only one of the two tables can come from standard input."))
    output, flags = Output(args.out, [args.model, args.data or args.model]), FlagCounts()
    with terminal.progress(tr("Reading"), hidden=output.is_screen) as advance:
        model, comparables = (_of_model if is_model_file(args.model) else _of_table)(args)
        if args.data is None:
            output.check(model.predictor.n_rows * min(args.k, model.predictor.n_rows - 1))
            output.write(_among_themselves(model, comparables, flags, advance))
            row_word = "row"
        else:
            with model.open_data() as table:
                model.match(table)
                batches, row_word = model.batches(table), table.line_word
                output.check(len(batches) * min(args.k, model.predictor.n_rows))
                terminal.note(*table.notes)
                output.write(_of_file(model, comparables, table, batches, flags, advance))
    output.announce("line")
    terminal.note(*flags.notes(row_word))


def _of_model(args: Namespace) -> tuple[SavedModel, Comparables]:
    for option in (*ROLES, "place", "target", "scaling"):
        if getattr(args, option):
            raise UsageError(
                tr(
                    "--{option} is for a table, and {model} is a model. Give it to nearkin fit.",
                    option=option,
                    model=args.model,
                )
            )
    model = SavedModel(args)
    shown = model.stored_columns(args.show) if args.show else None
    return model, Comparables.of(model.predictor, args.k, shown, model.training_row_numbers())


def _of_table(args: Namespace) -> tuple[SavedModel, Comparables]:
    source = Source(args, args.model, predicts=False)
    geometry = Geometry(args.scaling or "standard", "minkowski", 2)
    fitted, _ = fit_without_target(source.typed, geometry, 1, args.threads)
    terminal.note(*fitted.notes, *summary.left_out_notes(fitted.columns.all))
    model = SavedModel(args, ModelFile("AutoNearestNeighbors", {}, fitted, source.origin()))
    comparables = Comparables.of(model.predictor, args.k, None, source.rows.numbers.to_numpy())
    asked, targets = columns_named(source.table, args.show), {source.target} - {None}
    if asked or targets:
        names = list(dict.fromkeys([*map(str, targets), *(asked or comparables.columns)]))
        comparables = replace(comparables, columns=names, cells=source.X)
    return model, comparables


def _among_themselves(
    model: SavedModel, comparables: Comparables, flags: FlagCounts, advance: Progress
) -> Iterator[pl.DataFrame]:
    numbers = model.training_row_numbers()
    advance(tr("Searching"), 0, len(numbers))
    for which, lines, raised in comparables.pieces(None):
        flags.add(raised, numbers[which])
        yield lines
        advance(tr("Searching"), int(which[-1]) + 1, len(numbers))


def _of_file(
    model: SavedModel,
    comparables: Comparables,
    table: Table,
    batches: TypedBatches,
    flags: FlagCounts,
    advance: Progress,
) -> Iterator[pl.DataFrame]:
    advance(tr("Searching"), 0, len(batches))
    n_known = 0
    for rows in batches.raw():
        numbers, lines = rows.numbers.to_numpy(), rows.lines.to_numpy()
        names = rows.numbers
        if model.id_column is not None and model.id_column in table.columns:
            names = or_row_numbers(rows.cells[model.id_column], numbers)
        with located(table, rows):
            queries = model.read(batches.values(rows))
        for which, found, raised in comparables.pieces(queries, names):
            flags.add(raised, lines[which])
            yield found
            is_same = pl.col("query").cast(pl.String) == pl.col("neighbor").cast(pl.String)
            n_known += found.select((is_same & (pl.col("distance") == 0)).sum()).item()
            advance(tr("Searching"), int(np.max(numbers[which], initial=0)), len(batches))
    if n_known > len(batches) / 2:
        terminal.note(
            tr(
                "{n_known:,} of the rows are their own neighbours. For the nearest other rows of "
                "each, leave out the second table.",
                n_known=n_known,
            )
        )
