"""``nearkin fit``: a table in, a tuned, scored and saved model out."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

import polars as pl

from nearkin import auto
from nearkin.auto.columns import USED_ROLES, is_named_as_id
from nearkin.cli import summary, terminal
from nearkin.cli.arguments import ROLES, UsageError
from nearkin.cli.paths import check_is_no_table, check_outputs
from nearkin.cli.reading import columns_named, open_data, short_name, with_answers
from nearkin.explain.text import count, listing
from nearkin.storage import write_model
from nearkin.tables import Origin, Rows, Spelling, Table, located, type_columns
from nearkin.tables.cells import AmbiguousCellError, Kind, as_labels, as_text, loose_key, slips
from nearkin.tables.table import listed

_FEWEST_ROWS = 4
_ESTIMATORS = {
    "classification": auto.AutoKNeighborsClassifier,
    "regression": auto.AutoKNeighborsRegressor,
}


def run(args: Namespace) -> None:
    if args.p and args.metric and "minkowski" not in args.metric:
        raise UsageError("--p goes with the minkowski metric only. Leave out --p or --metric.")
    out = _default_name(args.data) if args.out is None else args.out
    check_outputs([args.data], [out, args.report])
    check_is_no_table(out, "--out", ".nearkin")
    check_is_no_table(args.report, "--report", ".html")

    with terminal.progress("Reading") as advance:
        with open_data(args, [args.target] if args.target else []) as table:
            target = _find_target(args, table)
            roles = _roles(args, table, target)
            rows = table.read()
        task = _find_task(args, table, rows, target)
        rows, spelling = _typed(table, rows, roles, target, task)
        terminal.note(*table.notes)
        y = rows.cells[target]
        _check_enough(args, table, y, task)
        indexes = _saved_indexes(table, rows, {target, *roles})
        model = _estimator(args, task, roles | dict.fromkeys(indexes, "ignore"))
        X = rows.cells.drop(target)
        with located(table, rows):
            score = auto.honest_score(model, X, y, progress=advance)
            model.fit(X, y, progress=advance)
        for i, column in enumerate(model.columns_):
            if column.name in indexes:
                model.columns_[i] = replace(column, reason="the saved index of a data frame")

        advance("Saving", 0, None)
        origin = Origin(table.columns, table.has_header, spelling, rows.gaps())
        write_model(model.set_params(n_jobs=None), out, origin)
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

    notes = [*model.notes_, *_lookalike_notes(model), *summary.score_notes(score)]
    if args.json:
        terminal.print_json(
            model.summary()
            | {"task_reason": task.reason, "score": score.to_dict(), "notes": table.notes + notes}
            | {"data": args.data, "model": out, "report": args.report}
        )
    else:
        summary.print_blocks(
            summary.task_lines(short_name(table), len(rows), target, task),
            summary.column_lines(model.columns_),
            summary.settings_lines(model),
            *summary.score_blocks(score),
            summary.saved_lines(out, args.report),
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
            f"Say which column to predict with --target. There are {listed(table.columns, 12)}."
        )
    return table.column(args.target)


def _roles(args: Namespace, table: Table, target: str) -> dict[str, str]:
    given = {role: getattr(args, role) for role in ROLES}
    given["group"] = [] if args.group is None else [args.group]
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
        try:
            return auto.infer_task(rows.cells[target])
        except AmbiguousCellError:  # such as 1,234, which the rest of the file may settle
            return auto.Task("regression", "the target holds numbers")


def _typed(
    table: Table, rows: Rows, roles: dict[str, str], target: str, task: auto.Task
) -> tuple[Rows, Spelling]:
    """The rows that have an answer, with their numbers and dates as values."""
    kinds: dict[str, Kind] = {
        name: "text"
        for name, dtype in rows.cells.schema.items()
        if is_named_as_id(name) or dtype in (pl.Categorical, pl.Enum)
    }
    kinds |= {name: USED_ROLES.get(role, "text") for name, role in roles.items()}
    kinds[target] = "number" if task.kind == "regression" else "text"
    cells, spelling = type_columns(table, rows, kinds)
    words = [c for c in cells if c.dtype == pl.String and c.name not in roles]
    cells = cells.with_columns(_without_slips(table, column) for column in words)
    answers = cells[target] if task.kind == "regression" else as_labels(cells[target])
    return with_answers(table, rows.with_cells(cells.get_columns()), answers), spelling


def _without_slips(table: Table, column: pl.Series) -> pl.Series:
    usual = slips(as_text(column))
    if not usual:
        return column
    changes = listing(f"{slip!r} as {word!r}" for slip, word in usual.items())
    table.notes.append(f"In column {column.name!r}, read {changes}.")
    return as_text(column).replace(usual)


def _check_enough(args: Namespace, table: Table, y: pl.Series, task: auto.Task) -> None:
    n_rows = len(y)
    has = f"{table.name} has {count(n_rows, 'row')}"
    if n_rows < _FEWEST_ROWS:
        raise ValueError(f"{has}, and it takes at least {_FEWEST_ROWS} to fit and score a model.")
    if isinstance(args.validation, int) and args.validation > n_rows:
        raise ValueError(f"{has}, too few for {args.validation:,} folds.")
    if task.kind == "classification" and not args.task and y.n_unique() > max(0.9 * n_rows, 20):
        raise ValueError(
            f"{has} and {y.n_unique():,} different values of {y.name!r}, too few of each to learn "
            "from. Choose another --target, or insist with --task classification."
        )


def _saved_indexes(table: Table, rows: Rows, named: set[str]) -> list[str]:
    """Row numbers that pandas or R added. Row names are left to become the id."""
    return [n for n in table.saved_index if n not in named and rows.cells[n].dtype.is_integer()]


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


def _lookalike_notes(model: auto.AutoKNeighbors) -> list[str]:
    alike: dict[object, list[str]] = {}
    for label in getattr(model, "classes_", []):
        alike.setdefault(loose_key(label), []).append(repr(str(label)))
    sets = [listing(labels) for labels in alike.values() if len(labels) > 1]
    return [f"{labels} look alike, but count as different classes." for labels in sets[:3]]
