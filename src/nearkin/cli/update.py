"""``nearkin update``: add rows to a saved model and remove others."""

from argparse import Namespace

import numpy as np

from nearkin.cli import terminal
from nearkin.cli.parser import UsageError
from nearkin.cli.paths import check_is_no_table, check_outputs
from nearkin.cli.reading import sample_weights
from nearkin.cli.replacing import row_hashes
from nearkin.cli.saved import SavedModel
from nearkin.core.costs import without_classes
from nearkin.files import locked
from nearkin.fitting import Settings, change_rows, wild_notes
from nearkin.language import mark, tr
from nearkin.storage import write_model
from nearkin.tables import located
from nearkin.tabular import NewRows, TableModel, check_no_private_id, read_new_rows, rows_with_ids
from nearkin.text import count, quoted, sentences

#: If the model has this many of the new rows in the same order, that is no chance.
_FEWEST_IN_ORDER = 10
_TRACES = mark(
    "The removed rows are gone from the file, but they helped to choose its scaling and settings. "
    "To undo that too, fit again without them."
)


def run(args: Namespace) -> None:
    if args.data is None and not args.remove:
        raise UsageError(tr("Say what to change, with --add DATA or --remove ID."))
    out = args.out or args.model
    check_outputs([] if args.data is None else [args.data], [out])
    check_is_no_table(args.out, "--out", ".nearkin")
    with locked(out), terminal.progress(tr("Reading")) as advance:
        model = SavedModel(args)
        if not isinstance(fitted := model.file.model, TableModel):
            raise ValueError(
                tr("{model} is not from nearkin fit, so update it from Python.", model=args.model)
            )
        numbers, parameters = model.training_row_numbers(), model.file.parameters
        removed = _rows_named(fitted, numbers, args.remove, args.by_number)
        added = None if args.data is None else _read_added(args, model, fitted)
        if added is not None and not args.again:
            _check_are_new(added, removed, args.data)
        advance(tr("Updating"), 0, 0)
        classes, given = fitted.targets.classes, parameters | {"n_jobs": args.threads}
        del given["columns"]
        origin, known = model.origin.without(numbers[removed]), wild_notes(fitted)
        n_added = 0 if added is None else added.table.height
        numbers = origin.row_numbers(n_rows := len(numbers) - len(removed) + n_added)
        fitted = change_rows(fitted, removed, added, Settings.of(bool(classes), **given), numbers)
        parameters = parameters | without_classes(parameters, classes, fitted.targets.classes)
        advance(tr("Saving"), 0, 0)
        write_model(model.file._replace(parameters=parameters, model=fitted, origin=origin), out)

    gone, new = count(len(removed), "row"), count(n_added, "row")
    if len(removed) and n_added:
        change = tr("Removed {gone} and added {new}.", gone=gone, new=new)
    else:
        change = tr("Added {new}.", new=new) if n_added else tr("Removed {gone}.", gone=gone)
    terminal.status(
        sentences(change, tr("{out} now has {rows}.", out=out, rows=count(n_rows, "row")))
    )
    if n_added and model.id_column is None:
        terminal.note(tr("The new rows are numbered from {first}.", first=numbers[-n_added]))
    terminal.note(*(note for note in wild_notes(fitted) if note not in known))
    if not fitted.tuned.n_changed:  # since it was last tuned
        terminal.note(tr("The rows have changed so much that the settings were chosen again."))
    elif len(removed):
        terminal.note(tr(_TRACES))


def _rows_named(
    model: TableModel, numbers: np.ndarray, typed: list[str], by_number: bool
) -> np.ndarray:
    """By their ids, or else by their numbers in the training file."""
    if typed and not by_number:
        if model.columns.id_name is not None:
            return rows_with_ids(model, typed)
        check_no_private_id(model, "--by-number")
    places = dict(zip(map(str, numbers.tolist()), range(len(numbers)), strict=True))
    if unknown := [text for text in typed if text.strip() not in places]:
        raise ValueError(
            tr(
                "The model has no row {unknown}. Without an id column, rows go by their numbers in "
                "the training file.",
                unknown=quoted(unknown),
            )
        )
    return np.unique([places[text.strip()] for text in typed]).astype(np.int64)


def _read_added(args: Namespace, model: SavedModel, fitted: TableModel) -> NewRows:
    with model.open_data() as table:
        name = args.sample_weight or table.weight_column or model.origin.weight_column
        position = None if name is None else table.columns.index(table.column(name))
        rows = model.labelled_rows(table, args.target, position)
    terminal.note(*table.notes)
    with located(table, rows):
        weights = None if position is None else sample_weights(rows.cells.to_series(position))
        return read_new_rows(fitted, model.queries(rows.cells), rows.cells[model.target], weights)


def _check_are_new(added: NewRows, removed: np.ndarray, name: str) -> None:
    """Refuse rows that were added before. In a coarse table, new rows equal old ones by chance."""
    model = added.model  # whose columns can hold the new values too
    old = np.delete(row_hashes(model, model.table, model.targets.as_given()), removed)
    new = row_hashes(model, added.table, added.targets.as_given())
    n_known, n_twins = int(np.isin(new, old).sum()), len(old) - len(np.unique(old))
    are_unlikely = n_known > min(len(new) / 2, max(len(new) / 10, 2)) and n_twins < 0.02 * len(old)
    if are_unlikely or (len(new) >= _FEWEST_IN_ORDER and new.tobytes() in old.tobytes()):
        raise ValueError(
            tr(
                "The model already has {n_known:,} of the {rows} of {name}. To add them a second "
                "time, use --again.",
                n_known=n_known,
                rows=count(len(new), "row"),
                name=name,
            )
        )
