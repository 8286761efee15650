"""``nearkin fit``: a table in, a tuned, scored and saved model out."""

from argparse import Namespace
from pathlib import Path

import polars as pl

from nearkin import auto
from nearkin.auto.answers import scored_answers
from nearkin.auto.columns import find_formats
from nearkin.auto.frames import is_categorical
from nearkin.auto.roles import is_saved_index
from nearkin.auto.task import has_too_many_classes
from nearkin.cli import summary, terminal
from nearkin.cli.arguments import ROLES, UsageError
from nearkin.cli.paths import check_is_no_table, check_outputs
from nearkin.cli.reading import columns_named, open_data, short_name, with_targets
from nearkin.cli.replacing import check_replaceable
from nearkin.cli.weights import class_parameters, sample_weights
from nearkin.storage import write_model
from nearkin.tables import (
    Origin,
    Rows,
    Spelling,
    Table,
    check_output,
    located,
    parse_columns,
    write_table,
)
from nearkin.tables.cells import as_labels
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
    out = _default_name(args.data) if args.out is None else args.out
    check_outputs([args.data], [out, args.report, args.predictions])
    check_is_no_table(out, "--out", ".nearkin")
    check_is_no_table(args.report, "--report", ".html")

    with terminal.progress("Reading") as advance:
        with open_data(args, [args.target] if args.target else []) as table:
            target = _find_target(args, table)
            roles = _roles(args, table, target)
            rows = table.read()
        task = _find_task(args, table, rows, target)
        weighting = next((name for name in roles if roles[name] == _WEIGHT), None)
        as_weights = [weighting] if weighting else []
        rows, spelling = _parse(
            table, rows, roles | dict.fromkeys(as_weights, "number"), target, task
        )
        roles |= dict.fromkeys(as_weights, "ignore")
        terminal.note(*table.notes)
        X, y = with_zones(rows.cells.drop(target), spelling.zones), rows.cells[target]
        roles |= _unnamed_index(table, rows, {target, *roles})
        if not args.task:
            with located(table, rows):
                task, y = _reconsider(task, X, y, roles)
        _check_enough(args, table, y, task)
        check_output(args.predictions or "", len(rows))
        replaced = check_replaceable(out, X, y) if args.out is None else []
        model = _estimator(args, task, roles).set_params(**class_parameters(args, y, task))
        with located(table, rows):
            weights = sample_weights(X[weighting]) if weighting else None
            every_row = args.predictions is not None
            score = auto.honest_score(
                model, X, y, sample_weight=weights, every_row=every_row, progress=advance
            )
            model.fit(X, y, sample_weight=weights, progress=advance)

        advance("Saving", 0, None)
        origin = Origin(table.columns, table.has_header, spelling, rows.left_out())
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

    notes = [*model.notes_, *summary.score_notes(score), *replaced]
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
            summary.settings_lines(model, weighting),
            *summary.score_blocks(score),
            [
                *summary.saved_lines(out, args.report, args.predictions),
                *summary.stored_lines(model),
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


def _roles(args: Namespace, table: Table, target: str) -> dict[str, str]:
    given = {role: getattr(args, role) for role in ROLES}
    given["group"] = [] if args.group is None else [args.group]
    given["time"] = [] if args.time is None else [args.time]
    given[_WEIGHT] = [] if args.sample_weight is None else [args.sample_weight]
    roles = {target: "target"}
    for role, typed in given.items():
        for name in columns_named(table, typed):
            if roles.setdefault(name, role) != role:
                raise UsageError(f"{name!r} is named by both --{roles[name]} and --{role}.")
    del roles[target]
    return roles


def _find_task(args: Namespace, table: Table, rows: Rows, target: str) -> auto.Task:
    if args.task:
        return auto.Task(args.task, "as you said")
    with located(table, rows, "Correct the cell, or add --task classification."):
        return auto.infer_task(rows.cells[target])


def _parse(
    table: Table, rows: Rows, roles: dict[str, str], target: str, task: auto.Task
) -> tuple[Rows, Spelling]:
    """The rows that have a target value, with numbers and dates parsed as the file spells them."""
    is_regression = task.kind == "regression"
    with located(table, rows, "Correct the cell, or name the column with --category or --ignore."):
        formats = find_formats(
            rows.cells, roles | {target: "number" if is_regression else "category"}
        )
    rows, spelling = parse_columns(table, rows, formats)
    y = rows.cells[target]
    if not is_regression:
        y = as_labels(y).cast(pl.Categorical if is_categorical(y) else pl.String)
    return with_targets(table, rows, y), spelling


def _reconsider(
    task: auto.Task, X: pl.DataFrame, y: pl.Series, roles: dict[str, str]
) -> tuple[auto.Task, pl.Series]:
    """The task and its target, now that the other columns are parsed and can have a say."""
    second = auto.infer_task(y, X, roles)
    if second.kind == task.kind or second == auto.infer_task(y):
        return task, y
    return second, as_labels(y) if second.kind == "classification" else y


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


def _unnamed_index(table: Table, rows: Rows, given: set[str]) -> dict[str, str]:
    """The role of a saved index with no heading, which the name ``column_1`` would hide."""
    first = rows.cells.to_series()
    is_index = not table.headings[0] and is_saved_index(first.alias(""), 0)
    return {first.name: "index"} if is_index and first.name not in given else {}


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
