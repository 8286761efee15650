"""``nearkin fit``: a table in, a tuned, scored and saved model out."""

from argparse import Namespace
from pathlib import Path

import polars as pl

from nearkin import auto
from nearkin.auto.answers import scored_answers
from nearkin.auto.encoding.task import has_too_many_classes
from nearkin.auto.selection.prototypes import count_kept
from nearkin.cli import source, summary, terminal
from nearkin.cli.arguments import UsageError
from nearkin.cli.paths import check_is_no_table, check_outputs
from nearkin.cli.reading import open_data, short_name, with_targets
from nearkin.cli.replacing import check_replaceable
from nearkin.cli.weights import class_parameters, sample_weights
from nearkin.condensing import become_condensed
from nearkin.storage import write_model
from nearkin.tables import (
    Origin,
    Rows,
    Table,
    check_output,
    located,
    write_table,
)
from nearkin.tables.zones import with_zones
from nearkin.text import count, quoted, unused_name

_FEWEST_ROWS = 4
_WEIGHT = "sample-weight"
_ESTIMATORS = {
    "classification": auto.AutoKNeighborsClassifier,
    "regression": auto.AutoKNeighborsRegressor,
}


def run(args: Namespace) -> None:
    if args.p and args.metric and "minkowski" not in args.metric:
        raise UsageError("--p goes with the minkowski metric only. Leave out --p or --metric.")
    if args.condense and args.report:
        raise UsageError(
            "A report shows rows that --condense drops. Leave out one of them; nearkin evaluate "
            "--report writes the page of a condensed model."
        )
    out = _default_name(args.data) if args.out is None else args.out
    check_outputs([args.data], [out, args.report, args.predictions])
    check_is_no_table(out, "--out", ".nearkin")
    check_is_no_table(args.report, "--report", ".html")

    with terminal.progress("Reading") as advance:
        with open_data(args, [args.target] if args.target else []) as table:
            target = _find_target(args, table)
            more = {"group": args.group, "time": args.time, _WEIGHT: args.sample_weight}
            roles = source.given_roles(args, table, target, more)
            rows = table.read()
        task = source.find_task(args, table, rows, target)
        weighting = next((name for name in roles if roles[name] == _WEIGHT), None)
        as_weights = [weighting] if weighting else []
        rows, spelling = source.parse(
            table, rows, roles | dict.fromkeys(as_weights, "number"), source.Target(target, task)
        )
        rows = with_targets(table, rows, rows.cells[target])
        roles |= dict.fromkeys(as_weights, "ignore")
        terminal.note(*table.notes)
        X, y = with_zones(rows.cells.drop(target), spelling.zones), rows.cells[target]
        roles |= source.unnamed_index(table, rows, {target, *roles})
        if not args.task:
            with located(table, rows):
                task, y = source.reconsider(task, X, y, roles)
        _check_enough(args, table, y, task)
        check_output(args.predictions or "", len(rows))
        replaced = check_replaceable(out, X, y) if args.out is None else []
        model = _estimator(args, task, roles).set_params(**class_parameters(args, y, task))
        with located(table, rows):
            weights = sample_weights(X[weighting]) if weighting else None
            every_row = args.predictions is not None
            score = auto.honest_score(
                model,
                X,
                y,
                sample_weight=weights,
                condense=args.condense,
                every_row=every_row,
                progress=advance,
            )
            model.fit(X, y, sample_weight=weights, progress=advance)
        settings, notes, stored = model.get_params(), model.notes_, rows
        if args.condense:
            stored = rows.filter(_condense(model, args.condense, advance))

        advance("Saving", 0, None)
        origin = Origin(
            table.columns, table.has_header, spelling, stored.left_out(rows.numbers[-1])
        )
        write_model(model.set_params(n_jobs=None), out, origin)
        if args.predictions:
            write_table([_cross_fitted(model, score, rows, y)], args.predictions)
        if args.report:
            advance("Writing the report", 0, None)
            from nearkin.report import write_report

            write_report(
                args.report,
                model.set_params(n_jobs=args.threads),
                score,
                source=short_name(table),
                row_numbers=rows.numbers.to_numpy(),
                training_row_numbers=rows.numbers.to_numpy(),
                notes=table.notes,
            )

    notes = [*notes, *summary.score_notes(score), *replaced]
    if args.json:
        terminal.print_json(
            model.summary()
            | {
                "task_reason": task.reason,
                "score": summary.score_json(score),
                "notes": table.notes + notes,
            }
            | {"data": args.data, "model": out, "report": args.report}
            | {"predictions": args.predictions}
        )
    else:
        summary.print_blocks(
            summary.task_lines(short_name(table), len(rows), target, task),
            summary.column_lines(model.columns_),
            summary.settings_lines(model, settings, weighting),
            *summary.score_blocks(score),
            [
                *summary.saved_lines(out, args.report, args.predictions),
                *summary.stored_lines(model, len(rows)),
            ],
        )
    terminal.note(*notes)


def _default_name(data: str) -> str:
    return f"{Path(data).stem if Path(data).is_file() else 'model'}.nearkin"


def _find_target(args: Namespace, table: Table) -> str:
    if len(table.columns) == 1:
        raise ValueError(
            f"{table.name} has only one column, {table.columns[0][:60]!r}. If it should have "
            "more, name what parts them with --separator."
        )
    if args.target is None:
        raise UsageError(
            f"Say which column to predict with --target. There are {quoted(table.columns, 13)}."
        )
    return table.column(args.target)


def _condense(model: auto.AutoKNeighbors, share: float, advance: terminal.Advance) -> pl.Series:
    """Condense the model in place, and return the mask of the rows that it keeps."""
    whole = model.model_
    try:
        n_kept = count_kept(whole.core, share)
    except ValueError as error:
        raise ValueError(str(error).replace("keep=", "--condense ")) from None
    kept = become_condensed(model, whole, n_kept, advance)
    return pl.repeat(False, whole.table.height, eager=True).scatter(kept, True)


def _cross_fitted(
    model: auto.AutoKNeighbors, score: auto.Score, rows: Rows, y: pl.Series
) -> pl.DataFrame:
    """Each row's id or number, its target, and the answer of a model that was made without it."""
    answers, name = scored_answers(score, len(rows)), model.id_column_
    columns: dict[str, pl.Series] = {}
    for cells in (rows.cells[name] if name else rows.numbers.alias("row"), y):
        columns[unused_name(cells.name, [*answers.columns, *columns])] = cells
    return pl.DataFrame(columns).hstack(answers)


def _check_enough(args: Namespace, table: Table, y: pl.Series, task: auto.Task) -> None:
    n_rows = len(y)
    has = f"{table.name} has {count(n_rows, 'row')}"
    if n_rows < _FEWEST_ROWS:
        raise ValueError(f"{has}, and it takes at least {_FEWEST_ROWS} to fit and score a model.")
    if isinstance(args.validation, int) and args.validation > n_rows:
        raise ValueError(f"{has}, too few for {args.validation:,} folds.")
    if task.kind == "classification" and not args.task and has_too_many_classes(y):
        raise ValueError(
            f"{has} and {y.n_unique():,} different values of {y.name!r}, too few of each to learn "
            "from. Choose another --target, or insist with --task classification."
        )


def _estimator(args: Namespace, task: auto.Task, roles: dict[str, str]) -> auto.AutoKNeighbors:
    return _ESTIMATORS[task.kind](
        args.k,
        weights=args.weights,
        p=args.p,
        metric=args.metric,
        scaling=args.scaling,
        cv=args.validation,
        columns=roles or None,
        random_state=args.seed,
        n_jobs=args.threads,
    )
