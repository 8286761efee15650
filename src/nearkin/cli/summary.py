"""What ``fit`` prints about the model: its task, its columns, its settings and what it stores."""

from dataclasses import replace
from typing import Any

from nearkin.cli.blocks import LONGEST_NAME, MOST_LINES, Block, bold, facts, table_lines
from nearkin.columns import Column
from nearkin.explain import describe_rule
from nearkin.language import mark, quote, tr
from nearkin.messages import Reason
from nearkin.prediction import Predictor, Trend
from nearkin.scalings import SCALINGS
from nearkin.tabular import TableModel, Tuning
from nearkin.text import (
    capitalized,
    clauses,
    count,
    listing,
    percent,
    quoted,
    show,
)
from nearkin.training import Task


def task_lines(source: str, n_rows: int, target: str, task: Task) -> Block:
    return [
        bold(
            tr(
                "Predicting {target} from {rows} of {source}",
                target=show(target),
                rows=count(n_rows, "row"),
                source=show(source),
            )
        ),
        tr("{task}: {reason}.", task=capitalized(tr(task.kind)), reason=task.reason),
    ]


def column_lines(columns: list[Column]) -> Block:
    """A line per column; in a wide table, a line per role."""
    alike: dict[Any, list[Column]] = {}
    for column in columns:
        key = column.name if len(columns) <= MOST_LINES else (column.role, column.private)
        alike.setdefault(key, []).append(column)
    rows = [
        (listing((show(c.name, LONGEST_NAME) for c in each), 3), *use_of(each))
        for each in alike.values()
    ]
    return table_lines([(tr("Column"), tr("Used as"), ""), *rows], "<<<")


def left_out_notes(columns: list[Column]) -> list[str]:
    """For a command that prints no table of the columns: those that it left out unasked."""
    left = [c for c in columns if not c.used and c.role != "id" and not c.has_reason(Reason.GIVEN)]
    named = listing(f"{quote(show(c.name, LONGEST_NAME))} ({c.reason})" for c in left)
    private = listing(
        quote(show(c.name, LONGEST_NAME))
        for c in columns
        if c.private and not c.has_reason(Reason.PERSONAL)
    )
    notes = [tr("Left out of the distance: {named}.", named=named)] if left else []
    wording = mark(
        "Neither measured nor shown, as it may identify people: {private}. --id shows it."
    )
    return [*notes, tr(wording, private=private)] if private else notes


def use_of(columns: list[Column]) -> tuple[str, str]:
    """The use and the remarks of one column, or of several with one role."""
    first, n_missing = columns[0], sum(column.n_missing for column in columns)
    is_obvious = first.why is None or first.has_reason(Reason.WHOLE_NUMBERS)
    is_shared = all(column.why == first.why for column in columns)
    remarks = [show(first.reason)] if is_shared and not is_obvious else []
    if first.unit and all(column.unit == first.unit for column in columns):
        remarks.insert(0, tr("in {unit}", unit=show(first.unit, LONGEST_NAME)))
    if first.used and n_missing:
        remarks.append(tr("{cells} missing", cells=count(n_missing, "cell")))
    if first.private:
        return tr("left out"), clauses([*remarks, tr("not stored, unless named with --id")])
    if first.role == "match":
        return tr("match"), tr("neighbours come only from rows with the same value")
    if first.role == "show":
        return tr("shown"), tr("stored, and left out of the distance")
    if first.role == "id":
        return tr("id"), tr(": ").join([tr("left out of the distance"), *remarks])
    use = tr(first.role) if first.used or first.role == "group" else tr("left out")
    return use, clauses(remarks)


def settings_lines(
    predictor: Predictor, tuning: Tuning, given: dict[str, Any], weight_column: str | None
) -> Block:
    """``given`` are the parameters that the model was fitted with."""
    scaling, weights = tuning.best_curve.scaling, []
    lines = [
        (tr("Settings"), describe_rule(replace(predictor.settings, scaling=None))),
        (tr("Scaling"), f"{scaling} ({tr(SCALINGS[scaling].description)})"),
    ]
    if predictor.adjuster:
        lines.append((tr("Adjusted"), _adjustment(predictor.adjuster.trend)))
    lines.append((tr("Chosen by"), tuning.validation))
    if by_class := given.get("class_weight"):
        weights.append(tr("classes balanced") if by_class == "balanced" else _per_label(by_class))
    if weight_column:
        weights.append(
            tr("rows by {weight_column}", weight_column=show(weight_column, LONGEST_NAME))
        )
    if weights:
        lines.append((tr("Weights"), clauses(weights)))
    if costs := given.get("costs"):
        misses = (
            tr(
                "{cost} for missing a row of {label!r}",
                cost=show(cost),
                label=show(label, LONGEST_NAME),
            )
            for label, cost in costs.items()
        )
        lines.append((tr("Costs"), listing([*misses, tr("1 for any other mistake")], 7)))
    return facts(*lines)


def _adjustment(trend: Trend) -> str:
    slopes = tr("by a linear model's slopes")
    slopes = tr("by a linear model's slopes on a log scale") if trend.is_log else slopes
    if trend.strength == 1:
        return slopes
    if trend.strength == 0:
        return tr("{slopes}, only beyond the training range", slopes=slopes)
    wording = mark("{slopes}: at {strength} strength, and in full beyond the training range")
    return tr(wording, slopes=slopes, strength=percent(trend.strength))


def _per_label(numbers: dict[Any, float]) -> str:
    return listing(f"{show(label, LONGEST_NAME)} = {show(n)}" for label, n in numbers.items())


def saved_lines(*names: str | None) -> Block:
    saved = [show(name) for name in names if name]
    return facts((tr("Saved"), listing(saved))) if saved else []


def stored_lines(model: TableModel, n_rows: int) -> Block:
    """What anyone who gets the model file can read."""

    def named(role: str) -> str:
        return quoted((show(c.name, LONGEST_NAME) for c in model.columns.all if c.role == role), 6)

    parts = [
        tr("the {columns} in use", columns=count(len(model.columns.used), "column")),
        tr("the target"),
    ]
    if columns := named("show"):
        parts.append(tr("{columns} to show", columns=columns))
    if name := model.columns.id_name:
        parts.append(tr("the id {name!r}", name=show(name, LONGEST_NAME)))
    if (n_kept := model.table.height) == n_rows:
        stored = tr("{parts}, for all {n_rows:,} rows", parts=listing(parts), n_rows=n_rows)
    else:
        stored = tr(
            "{parts}, for {n_kept:,} of the {n_rows:,} rows",
            parts=listing(parts),
            n_kept=n_kept,
            n_rows=n_rows,
        )
    texts = (columns := named("text")) and tr(
        "this includes the text of {columns}", columns=columns
    )
    return facts((tr("Stored"), clauses([stored, texts])))
