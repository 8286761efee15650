"""``nearkin update``: add rows to a saved model and remove others, without tuning again."""

from argparse import Namespace

import numpy as np

from nearkin.cli import terminal
from nearkin.cli.arguments import UsageError
from nearkin.cli.paths import check_is_no_table, check_outputs
from nearkin.cli.reading import sample_weights
from nearkin.cli.saved import SavedModel
from nearkin.scalings import SCALINGS
from nearkin.storage import write_model
from nearkin.tables import located
from nearkin.tabular import NewRows, TableModel, read_new_rows, rows_with_ids, updated
from nearkin.text import count, listing, quoted


def run(args: Namespace) -> None:
    if args.data is None and not args.remove:
        raise UsageError("Say what to change, with --add DATA or --remove ID.")
    out = args.out or args.model
    check_outputs([] if args.data is None else [args.data], [out])
    check_is_no_table(args.out, "--out", ".nearkin")
    with terminal.progress("Reading") as advance:
        model = SavedModel(args)
        if not isinstance(fitted := model.file.model, TableModel):
            raise ValueError(f"{args.model} is not from nearkin fit, so update it from Python.")
        numbers, parameters = model.training_row_numbers(), model.file.parameters
        removed = _rows_named(fitted, numbers, args.remove)
        added = None if args.data is None else _read_added(args, model, fitted)
        advance("Updating", 0, 0)
        class_weight, costs = parameters.get("class_weight"), model.predictor.rule.costs
        fitted = updated(fitted, removed, added, class_weight, costs, args.threads)
        advance("Saving", 0, 0)
        origin = model.origin.without(numbers[removed])
        write_model(model.file._replace(model=fitted, origin=origin), out)

    n_rows, n_added = fitted.table.height, 0 if added is None else added.table.height
    changes = [f"removed {count(len(removed), 'row')}"] * bool(len(removed))
    changes += [f"added {count(n_added, 'row')}"] * bool(n_added)
    terminal.status(f"{listing(changes).capitalize()}. {out} now has {count(n_rows, 'row')}.")
    if n_added and model.id_column is None:
        terminal.note(f"The new rows are numbered from {origin.row_numbers(n_rows)[-n_added]}.")
    if len(removed):
        learned = SCALINGS[fitted.tuned.geometry.scaling].is_learned
        terminal.note(
            f"The {'learned space' if learned else 'scaling'} and the settings were chosen with "
            "the removed rows. For a model that owes them nothing, fit again without them."
        )


def _rows_named(model: TableModel, numbers: np.ndarray, typed: list[str]) -> np.ndarray:
    """By their ids, or else by their numbers in the training file."""
    if model.columns.id_name is not None:
        return rows_with_ids(model, typed)
    places = dict(zip(map(str, numbers.tolist()), range(len(numbers)), strict=True))
    if unknown := [text for text in typed if text.strip() not in places]:
        raise ValueError(
            f"The model has no row {quoted(unknown)}. It has no id column, so its rows go by their "
            "numbers in the training file."
        )
    return np.unique([places[text.strip()] for text in typed]).astype(np.int64)


def _read_added(args: Namespace, model: SavedModel, fitted: TableModel) -> NewRows:
    with model.open_data() as table:
        name = args.sample_weight or table.weight_column
        position = None if name is None else table.columns.index(table.column(name))
        rows = model.labelled_rows(table, args.target, position)
    terminal.note(*table.notes)
    with located(table, rows):
        weights = None if position is None else sample_weights(rows.cells.to_series(position))
        return read_new_rows(fitted, model.queries(rows.cells), rows.cells[model.target], weights)
