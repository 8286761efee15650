"""What ``fit`` and ``evaluate`` show: blocks of lines to print, and the report."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rich.cells import cell_len
from rich.text import Text

from nearkin.cli.reading import short_name
from nearkin.cli.terminal import aligned, print_result
from nearkin.columns import Column
from nearkin.evaluation import RIVALS, ClassScore, Score, never_predicted, thresholds
from nearkin.explain import describe_rule
from nearkin.language import mark, quote, tr, tr_n
from nearkin.messages import Reason
from nearkin.prediction import Predictor, Trend
from nearkin.progress import Progress
from nearkin.scalings import SCALINGS
from nearkin.storage import ModelFile
from nearkin.tables import Table
from nearkin.tabular import TableModel, Tuning
from nearkin.text import (
    amount,
    between,
    capitalized,
    clauses,
    count,
    listing,
    number,
    percent,
    quoted,
    show,
    show_column,
)
from nearkin.training import Task

Block = Sequence[str | Text]

#: A block fits one screen: this many lines, with names of this many characters.
_MOST_LINES, _LONGEST_NAME = 30, 32
#: The heading of each rival, and of each measure that is given on the score's own scale.
_TOPICS = {
    "accuracy": mark("Accuracy"),
    "balanced accuracy": mark("Balanced"),
    "F1": "F1",
    "RMSE": "RMSE",
    "R²": "R²",
    "MAE": "MAE",
    "linear": mark("Linear"),
    "last value": mark("Last value"),
}


def print_blocks(*blocks: Block) -> None:
    lines = [line for block in blocks if block for line in ("", *block)][1:]
    texts = (Text(line) if isinstance(line, str) else line for line in lines)
    print_result(Text("\n").join(texts), wrap=False)


def write_page(
    args: Namespace,
    saved: ModelFile,
    score: Score,
    X: Any,
    table: Table,
    advance: Progress,
    **details: Any,
) -> None:
    """Write the report that ``--report`` asks for. The ``details`` are `render_report`'s."""
    advance(tr("Writing the report"), 0, 0)
    from nearkin.report import write_report  # which imports Matplotlib and scikit-learn
    from nearkin.saving import as_estimator

    model = as_estimator(saved).set_params(n_jobs=args.threads)
    write_report(
        args.report, model, score, X, source=short_name(table), notes=table.notes, **details
    )


def task_lines(source: str, n_rows: int, target: str, task: Task) -> Block:
    return [
        _bold(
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
        key = column.name if len(columns) <= _MOST_LINES else (column.role, column.private)
        alike.setdefault(key, []).append(column)
    rows = [
        (listing((show(c.name, _LONGEST_NAME) for c in each), 3), *use_of(each))
        for each in alike.values()
    ]
    return _table([(tr("Column"), tr("Used as"), ""), *rows], "<<<")


def left_out_notes(columns: list[Column]) -> list[str]:
    """For a command that prints no table of the columns: those that it left out unasked."""
    left = [c for c in columns if not c.used and c.role != "id" and not c.is_because(Reason.GIVEN)]
    named = listing(f"{quote(show(c.name, _LONGEST_NAME))} ({c.reason})" for c in left)
    private = listing(
        quote(show(c.name, _LONGEST_NAME))
        for c in columns
        if c.private and not c.is_because(Reason.PERSONAL)
    )
    return [tr("Left out of the distance: {named}.", named=named)] * bool(left) + [
        tr(
            "Neither measured nor shown, as it may identify people: {private}. --id shows it.",
            private=private,
        )
    ] * bool(private)


def use_of(columns: list[Column]) -> tuple[str, str]:
    """The use and the remarks of one column, or of several with one role."""
    first, n_missing = columns[0], sum(column.n_missing for column in columns)
    is_obvious = first.why is None or first.is_because(Reason.WHOLE_NUMBERS)
    is_shared = all(column.why == first.why for column in columns)
    remarks = [show(first.reason)] if is_shared and not is_obvious else []
    if first.unit and all(column.unit == first.unit for column in columns):
        remarks.insert(0, tr("in {unit}", unit=show(first.unit, _LONGEST_NAME)))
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
    return tr(first.role) if first.used or first.role == "group" else tr("left out"), clauses(
        remarks
    )


def settings_lines(
    predictor: Predictor, tuning: Tuning, given: dict[str, Any], weight_column: str | None
) -> Block:
    """``given`` are the parameters that the model was fitted with."""
    weights = []
    if by_class := given.get("class_weight"):
        weights.append(tr("classes balanced") if by_class == "balanced" else _per_label(by_class))
    weights += (
        [tr("rows by {weight_column}", weight_column=show(weight_column, _LONGEST_NAME))]
        if weight_column
        else []
    )
    costs = _per_label(given.get("costs") or {})
    scaling = tuning.best_curve.scaling
    return _facts(
        (tr("Settings"), describe_rule(replace(predictor.settings, scaling=None))),
        (tr("Scaling"), f"{scaling} ({tr(SCALINGS[scaling].description)})"),
        *([(tr("Adjusted"), _adjustment(predictor.adjuster.trend))] if predictor.adjuster else []),
        (tr("Chosen by"), tuning.validation),
        *([(tr("Weights"), clauses(weights))] if weights else []),
        *(
            [(tr("Costs"), tr("missing {costs}; any other mistake 1", costs=costs))]
            if costs
            else []
        ),
    )


def _adjustment(trend: Trend) -> str:
    slopes = (
        tr("by a linear model's slopes on a log scale")
        if trend.is_log
        else tr("by a linear model's slopes")
    )
    if trend.strength in (0, 1):
        return (
            slopes
            if trend.strength
            else tr("{slopes}, only beyond the training range", slopes=slopes)
        )
    return tr(
        "{slopes}: at {strength} strength, and in full beyond the training range",
        slopes=slopes,
        strength=percent(trend.strength),
    )


def _per_label(numbers: dict[Any, float]) -> str:
    return listing(f"{show(label, _LONGEST_NAME)} = {show(n)}" for label, n in numbers.items())


def score_blocks(score: Score) -> list[Block]:
    figure = score.figure
    low, high = map(figure, score.interval)
    facts = _facts(
        *_cost_facts(score),
        (
            tr(_TOPICS[score.name]),
            tr(
                "{value} (95% interval {low} to {high})",
                value=figure(score.value),
                low=low,
                high=high,
            ),
        ),
        (tr("Baseline"), f"{figure(score.baseline)} ({show(score.baseline_name, 60)})"),
        *(
            (
                tr(_TOPICS[name]),
                tr(
                    "{value} ({rival}, on the same rows)",
                    value=figure(value),
                    rival=tr(RIVALS[name]),
                ),
            )
            for name, value in score.rivals.items()
        ),
        *(
            (tr(_TOPICS[name]), number(value, 3) if name in ("R²", "F1") else figure(value))
            for name, value in score.others.items()
            if name in _TOPICS
        ),
        *_range_facts(score),
        *_auc_facts(score),
        *([(tr("Log loss"), f"{score.log_loss:.3f}")] if score.log_loss is not None else []),
        (tr("Tested on"), score.method),
        *(
            []
            if score.shuffled is None
            else [
                (
                    tr("Shuffled"),
                    tr(
                        "{name} {shuffled} (holds only for rows of the same period or subjects)",
                        name=tr(score.name),
                        shuffled=figure(score.shuffled),
                    ),
                )
            ]
        ),
    )
    return [facts, _class_lines(score.per_class), *_threshold_blocks(score)]


def score_json(score: Score) -> dict[str, Any]:
    table = thresholds(score)
    return score.to_dict() | ({"thresholds": table.to_dict()} if table else {})


def _cost_facts(score: Score) -> Iterator[tuple[str, str]]:
    if cost := score.cost:
        value, baseline, name = number(cost.value), number(cost.baseline), cost.baseline_name
        yield (
            tr("Cost"),
            tr(
                "{value} per row, against {baseline} for {name}",
                value=value,
                baseline=baseline,
                name=show(name, 60),
            ),
        )


def _auc_facts(score: Score) -> Iterator[tuple[str, str]]:
    if score.auc_interval is not None:
        low, high = score.auc_interval
        yield (
            "AUC",
            tr(
                "{auc:.3f} (95% interval {low:.3f} to {high:.3f}; 0.5 is chance)",
                auc=score.auc,
                low=low,
                high=high,
            ),
        )


def _range_facts(score: Score) -> Iterator[tuple[str, str]]:
    if "MAPE" in score.others:
        share = percent(score.others["MAPE"], 1)
        yield (
            "MAPE",
            tr("{share} (the mean error, as a share of the value)", share=share),
        )
    if score.bounds is not None and score.coverage is not None:
        width = amount(float(np.median(np.ptp(score.bounds, axis=1))), 3)
        yield (
            tr("90% range"),
            tr(
                "held {coverage} of the values, with a median width of {width} (predict --interval "
                "0.9)",
                coverage=percent(score.coverage, 1),
                width=width,
            ),
        )


def _threshold_blocks(score: Score) -> list[Block]:
    if (table := thresholds(score)) is None:
        return []
    label, lines = show(table.label, _LONGEST_NAME), table.lines
    columns = {
        tr("Above"): [percent(line.threshold, 1) for line in lines],
        tr("Flagged"): [percent(line.flagged, 1) for line in lines],
        tr("Recall"): [percent(line.recall) for line in lines],
        tr("Precision"): [
            show(None) if x.precision is None else percent(x.precision) for x in lines
        ],
        tr("Lift"): [show(None) if line.lift is None else f"{line.lift:.1f}" for line in lines],
        tr("Missed"): [f"{line.missed:,}" for line in lines],
        tr("False alarms"): [f"{line.false_alarms:,}" for line in lines],
        **({tr("Cost"): show_column([line.cost for line in lines], 3)} if score.cost else {}),
        "N": [number(line.miss_cost) for line in lines],
        "": [tr("in use") * line.in_use for line in lines],
    }
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    bands = table.calibration
    calibration = [
        (tr("Predicted"), *(percent(band.predicted) for band in bands)),
        (tr("Actual"), *(percent(band.actual) for band in bands)),
    ]
    return [
        [
            tr(
                "Flagging rows by their probability of {label} (choose a line with --cost "
                "{label}=N):",
                label=label,
            ),
            *_table(rows, ">" * len(columns)),
        ],
        [
            tr_n(
                "Calibration: the share of {label} in {n} band of rows",
                "Calibration: the share of {label} in {n} bands of rows",
                len(bands),
                label=label,
            ),
            *aligned(calibration, "<" + ">" * len(bands)),
        ],
    ]


def _class_lines(classes: list[ClassScore]) -> Block:
    if not classes:
        return []
    shown = sorted(classes, key=lambda each: _natural_order(str(each.label)))
    if len(classes) > _MOST_LINES:
        shown = sorted(classes, key=lambda each: (each.recall - 1) * each.n_rows)[
            : _MOST_LINES // 2
        ]
    rows = [
        (
            show(each.label, _LONGEST_NAME),
            f"{each.n_rows:,}",
            percent(each.recall),
            between(*map(percent, each.interval)),
            show(None) if each.precision is None else percent(each.precision),
            f"{each.f1:.2f}",
        )
        for each in shown
    ]
    lines = _table(
        [(tr("Class"), tr("Rows"), tr("Recall"), tr("95% interval"), tr("Precision"), "F1"), *rows],
        "<>>>>>",
    )
    more = tr(
        "These have the most mistakes; --json lists all {n_classes:,} classes.",
        n_classes=len(classes),
    )
    return [*lines, more] if len(shown) < len(classes) else lines


def score_notes(score: Score) -> list[str]:
    notes = score.notes + never_predicted(score)
    if score.standing == "ranks":
        measure = tr("cost") if score.cost else tr("accuracy")
        return [
            *notes,
            tr(
                "The model ranks rows clearly better than chance (AUC {auc:.3f}), though its "
                "{measure} does not beat always giving one answer. Go by the probabilities, from "
                "predict --proba.",
                auc=score.auc,
                measure=measure,
            ),
        ]
    doubt = tr("The model is not clearly better than the baseline.")
    return notes if score.standing == "better" else [*notes, doubt]


def saved_lines(*names: str | None) -> Block:
    saved = [show(name) for name in names if name]
    return _facts((tr("Saved"), listing(saved))) if saved else []


def stored_lines(model: TableModel, n_rows: int) -> Block:
    """What anyone who gets the model file can read."""

    def named(role: str) -> str:
        return quoted((show(c.name, _LONGEST_NAME) for c in model.columns.all if c.role == role), 6)

    parts = [
        tr("the {columns} in use", columns=count(len(model.columns.used), "column")),
        tr("the target"),
    ]
    if columns := named("show"):
        parts.append(tr("{columns} to show", columns=columns))
    if name := model.columns.id_name:
        parts.append(tr("the id {name!r}", name=show(name, _LONGEST_NAME)))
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
    return _facts((tr("Stored"), clauses([stored, texts])))


def _facts(*facts: tuple[str, str]) -> Block:
    return [
        Text.assemble((topic + " " * (10 - cell_len(topic)), "bold"), "  ", fact)
        for topic, fact in facts
    ]


def _table(rows: Sequence[Sequence[str]], sides: str) -> Block:
    heading, *lines = aligned(rows, sides)
    return [_bold(heading), *lines]


def _bold(line: str) -> Text:
    return Text.assemble((line, "bold"))


def _natural_order(label: str) -> list[tuple[int, str]]:
    """So that class 10 comes after class 9."""
    return [(len(part) * part.isdigit(), part) for part in re.split(r"(\d+)", label)]
