"""``nearkin update``: add rows to a saved model and remove others, without tuning again."""

from argparse import Namespace
from dataclasses import replace

import numpy as np

from nearkin.auto import AutoKNeighbors
from nearkin.auto.updating import Batch, read_batch, rows_with_ids, updated
from nearkin.cli import terminal
from nearkin.cli.arguments import UsageError
from nearkin.cli.paths import check_is_no_table, check_outputs
from nearkin.cli.reading import open_data
from nearkin.cli.saved import SavedModel
from nearkin.cli.weights import sample_weights
from nearkin.scalings import SCALINGS
from nearkin.storage import write_model
from nearkin.tables import located
from nearkin.text import count, listing, quoted


def run(args: Namespace) -> None:
    if args.data is None and not args.remove:
        raise UsageError("Say what to change, with --add DATA or --remove ID.")
    out = args.out or args.model
    check_outputs([] if args.data is None else [args.data], [out])
    check_is_no_table(args.out, "--out", ".nearkin")
    with terminal.progress("Reading") as advance:
        model = SavedModel(args)
        if not isinstance(estimator := model.estimator, AutoKNeighbors):
            raise ValueError(f"{args.model} is not from nearkin fit, so update it from Python.")
        numbers = model.training_row_numbers()
        removed = _rows_named(estimator, numbers, args.remove)
        batch = None if args.data is None else _read_batch(args, model, estimator)
        advance("Updating", 0, None)
        estimator.model_ = updated(estimator, estimator.model_, removed, batch)
        advance("Saving", 0, None)
        gaps = sorted([*model.origin.gaps, *numbers[removed].tolist()])
        origin = replace(model.origin, gaps=gaps)
        write_model(estimator.set_params(n_jobs=None), out, origin)

    n_rows, n_added = estimator.training_rows_.height, 0 if batch is None else batch.table.height
    changes = [f"removed {count(len(removed), 'row')}"] * bool(len(removed))
    changes += [f"added {count(n_added, 'row')}"] * bool(n_added)
    terminal.status(f"{listing(changes).capitalize()}. {out} now has {count(n_rows, 'row')}.")
    if n_added and model.id_column is None:
        terminal.note(f"The new rows are numbered from {origin.row_numbers(n_rows)[-n_added]}.")
    if len(removed):
        learned = SCALINGS[estimator.best_params_["scaling"]].is_learned
        terminal.note(
            f"The {'learned space' if learned else 'scaling'} and the settings were chosen with "
            "the removed rows. For a model that owes them nothing, fit again without them."
        )


def _rows_named(model: AutoKNeighbors, numbers: np.ndarray, typed: list[str]) -> np.ndarray:
    """By their ids, or else by their numbers in the training file."""
    if model.id_column_ is not None:
        return rows_with_ids(model.model_, typed)
    places = dict(zip(map(str, numbers.tolist()), range(len(numbers)), strict=True))
    if unknown := [text for text in typed if text.strip() not in places]:
        raise ValueError(
            f"The model has no row {quoted(unknown)}. It has no id column, so its rows go by their "
            "numbers in the training file."
        )
    return np.unique([places[text.strip()] for text in typed]).astype(np.int64)


def _read_batch(args: Namespace, model: SavedModel, estimator: AutoKNeighbors) -> Batch:
    with open_data(args, model.origin.columns, model.precedent()) as table:
        position = None
        if args.sample_weight is not None:
            position = table.columns.index(table.column(args.sample_weight))
        rows = model.labelled_rows(table, args.target, position)
    terminal.note(*table.notes)
    with located(table, rows):
        weights = None if position is None else sample_weights(rows.cells.to_series(position))
        return read_batch(estimator, model.queries(rows.cells), rows.cells[model.target], weights)
