"""What ``fit`` and ``evaluate`` show: blocks of lines to print, and the report."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from rich.text import Text

from nearkin.cli.reading import short_name
from nearkin.cli.terminal import aligned, print_result
from nearkin.columns import Column
from nearkin.evaluation import RIVALS, ClassScore, Score, never_predicted, thresholds
from nearkin.explain import describe_rule
from nearkin.messages import Reason
from nearkin.prediction import Predictor, Trend
from nearkin.progress import Progress
from nearkin.scalings import SCALINGS
from nearkin.storage import ModelFile
from nearkin.tables import Table
from nearkin.tabular import TableModel, Tuning
from nearkin.text import amount, count, listing, number, percent, show, show_column
from nearkin.training import Task

Block = Sequence[str | Text]

#: A block fits one screen: this many lines, with names of this many characters.
_MOST_LINES, _LONGEST_NAME = 30, 32
#: The heading of each measure that is given on the score's own scale.
_TOPICS = {
    "accuracy": "Accuracy",
    "balanced accuracy": "Balanced",
    "F1": "F1",
    "RMSE": "RMSE",
    "R²": "R²",
    "MAE": "MAE",
}
_SHUFFLED = " (holds only for rows of the same period or subjects)"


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
    advance("Writing the report", 0, 0)
    from nearkin.report import write_report  # which imports Matplotlib and scikit-learn
    from nearkin.saving import as_estimator

    model = as_estimator(saved).set_params(n_jobs=args.threads)
    write_report(
        args.report, model, score, X, source=short_name(table), notes=table.notes, **details
    )


def task_lines(source: str, n_rows: int, target: str, task: Task) -> Block:
    return [
        _bold(f"Predicting {show(target)} from {count(n_rows, 'row')} of {show(source)}"),
        f"{task.kind.capitalize()}: {task.reason}.",
    ]


def column_lines(columns: list[Column]) -> Block:
    """A line per column; in a wide table, a line per role."""
    alike: dict[Any, list[Column]] = {}
    for column in columns:
        key = column.name if len(columns) <= _MOST_LINES else (column.role, column.private)
        alike.setdefault(key, []).append(column)
    rows = [
        (listing((show(c.name, _LONGEST_NAME) for c in each), 3), *_use(each))
        for each in alike.values()
    ]
    return _table([("Column", "Used as", ""), *rows], "<<<")


def left_out_notes(columns: list[Column]) -> list[str]:
    """For a command that prints no table of the columns: those that it left out unasked."""
    left = [c for c in columns if not c.used and c.role != "id" and not c.is_because(Reason.GIVEN)]
    named = listing(f"{show(c.name, _LONGEST_NAME)!r} ({c.reason})" for c in left)
    private = listing(
        repr(show(c.name, _LONGEST_NAME))
        for c in columns
        if c.private and not c.is_because(Reason.PERSONAL)
    )
    return [f"Left out of the distance: {named}."] * bool(left) + [
        f"Neither measured nor shown, as it may identify people: {private}. --id shows it."
    ] * bool(private)


def _use(columns: list[Column]) -> tuple[str, str]:
    """The use and the remarks of one column, or of several with one role."""
    first, n_missing = columns[0], sum(column.n_missing for column in columns)
    is_obvious = first.why is None or first.is_because(Reason.WHOLE_NUMBERS)
    is_shared = all(column.why == first.why for column in columns)
    remarks = [show(first.reason)] if is_shared and not is_obvious else []
    if first.unit and all(column.unit == first.unit for column in columns):
        remarks.insert(0, f"in {show(first.unit, _LONGEST_NAME)}")
    if first.used and n_missing:
        remarks.append(f"{count(n_missing, 'cell')} missing")
    if first.private:
        return "left out", "; ".join([*remarks, "not stored, unless named with --id"])
    if first.role == "match":
        return "match", "neighbours come only from rows with the same value"
    if first.role == "show":
        return "shown", "stored, and left out of the distance"
    if first.role == "id":
        return "id", ": ".join(["left out of the distance", *remarks])
    return first.role if first.used or first.role == "group" else "left out", "; ".join(remarks)


def settings_lines(
    predictor: Predictor, tuning: Tuning, given: dict[str, Any], weight_column: str | None
) -> Block:
    """``given`` are the parameters that the model was fitted with."""
    weights = []
    if by_class := given.get("class_weight"):
        weights.append("classes balanced" if by_class == "balanced" else _per_label(by_class))
    weights += [f"rows by {show(weight_column, _LONGEST_NAME)}"] if weight_column else []
    costs = given.get("costs") and f"missing {_per_label(given['costs'])}; any other mistake 1"
    scaling = tuning.best_curve.scaling
    return _facts(
        ("Settings", describe_rule(replace(predictor.settings, scaling=None))),
        ("Scaling", f"{scaling} ({SCALINGS[scaling].description})"),
        *([("Adjusted", _adjustment(predictor.adjuster.trend))] if predictor.adjuster else []),
        ("Chosen by", tuning.validation),
        *([("Weights", "; ".join(weights))] if weights else []),
        *([("Costs", costs)] if costs else []),
    )


def _adjustment(trend: Trend) -> str:
    slopes = f"by a linear model's slopes{' on a log scale' * trend.is_log}"
    if trend.strength in (0, 1):
        return slopes + ", only beyond the training range" * (not trend.strength)
    return f"{slopes}: at {percent(trend.strength)} strength, and in full beyond the training range"


def _per_label(numbers: dict[Any, float]) -> str:
    return listing(f"{show(label, _LONGEST_NAME)} = {show(n)}" for label, n in numbers.items())


def score_blocks(score: Score) -> list[Block]:
    figure = score.figure
    low, high = map(figure, score.interval)
    facts = _facts(
        *_cost_facts(score),
        (_TOPICS[score.name], f"{figure(score.value)} (95% interval {low} to {high})"),
        ("Baseline", f"{figure(score.baseline)} ({show(score.baseline_name, 60)})"),
        *(
            (name.capitalize(), f"{figure(value)} ({RIVALS[name]}, on the same rows)")
            for name, value in score.rivals.items()
        ),
        *(
            (_TOPICS[name], number(value, 3) if name in ("R²", "F1") else figure(value))
            for name, value in score.others.items()
            if name in _TOPICS
        ),
        *_range_facts(score),
        *_auc_facts(score),
        *([("Log loss", f"{score.log_loss:.3f}")] if score.log_loss is not None else []),
        ("Tested on", score.method),
        *(
            []
            if score.shuffled is None
            else [("Shuffled", f"{score.name} {figure(score.shuffled)}{_SHUFFLED}")]
        ),
    )
    return [facts, _class_lines(score.per_class), *_threshold_blocks(score)]


def score_json(score: Score) -> dict[str, Any]:
    table = thresholds(score)
    return score.to_dict() | ({"thresholds": table.to_dict()} if table else {})


def _cost_facts(score: Score) -> Iterator[tuple[str, str]]:
    if cost := score.cost:
        value, baseline, name = number(cost.value), number(cost.baseline), cost.baseline_name
        yield "Cost", f"{value} per row, against {baseline} for {show(name, 60)}"


def _auc_facts(score: Score) -> Iterator[tuple[str, str]]:
    if score.auc_interval is not None:
        low, high = score.auc_interval
        yield "AUC", f"{score.auc:.3f} (95% interval {low:.3f} to {high:.3f}; 0.5 is chance)"


def _range_facts(score: Score) -> Iterator[tuple[str, str]]:
    if "MAPE" in score.others:
        yield (
            "MAPE",
            f"{percent(score.others['MAPE'], 1)} (the mean error, as a share of the value)",
        )
    if score.bounds is not None and score.coverage is not None:
        width = amount(float(np.median(np.ptp(score.bounds, axis=1))), 3)
        held = f"held {percent(score.coverage, 1)} of the values, with a median width of {width}"
        yield "90% range", f"{held} (predict --interval 0.9)"


def _threshold_blocks(score: Score) -> list[Block]:
    if (table := thresholds(score)) is None:
        return []
    label, lines = show(table.label, _LONGEST_NAME), table.lines
    columns = {
        "Above": [percent(line.threshold, 1) for line in lines],
        "Flagged": [percent(line.flagged, 1) for line in lines],
        "Recall": [percent(line.recall) for line in lines],
        "Precision": [show(None) if x.precision is None else percent(x.precision) for x in lines],
        "Lift": [show(None) if line.lift is None else f"{line.lift:.1f}" for line in lines],
        "Missed": [f"{line.missed:,}" for line in lines],
        "False alarms": [f"{line.false_alarms:,}" for line in lines],
        **({"Cost": show_column([line.cost for line in lines], 3)} if score.cost else {}),
        "N": [number(line.miss_cost) for line in lines],
        "": ["in use" * line.in_use for line in lines],
    }
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    bands = table.calibration
    calibration = [
        ("Predicted", *(percent(band.predicted) for band in bands)),
        ("Actual", *(percent(band.actual) for band in bands)),
    ]
    return [
        [
            f"Flagging rows by their probability of {label} (choose a line with --cost {label}=N):",
            *_table(rows, ">" * len(columns)),
        ],
        [
            f"Calibration: the share of {label} in {count(len(bands), 'band')} of rows",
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
            " to ".join(map(percent, each.interval)),
            show(None) if each.precision is None else percent(each.precision),
            f"{each.f1:.2f}",
        )
        for each in shown
    ]
    lines = _table(
        [("Class", "Rows", "Recall", "95% interval", "Precision", "F1"), *rows], "<>>>>>"
    )
    more = f"These have the most mistakes; --json lists all {len(classes):,} classes."
    return [*lines, more] if len(shown) < len(classes) else lines


def score_notes(score: Score) -> list[str]:
    notes = score.notes + never_predicted(score)
    if score.standing == "ranks":
        measure = "cost" if score.cost else "accuracy"
        return [
            *notes,
            f"The model ranks rows clearly better than chance (AUC {score.auc:.3f}), though its "
            f"{measure} does not beat always giving one answer. Go by the "
            "probabilities, from predict --proba.",
        ]
    doubt = "The model is not clearly better than the baseline."
    return notes if score.standing == "better" else [*notes, doubt]


def saved_lines(*names: str | None) -> Block:
    saved = [show(name) for name in names if name]
    return _facts(("Saved", listing(saved))) if saved else []


def stored_lines(model: TableModel, n_rows: int) -> Block:
    """What anyone who gets the model file can read."""
    parts = [f"the {count(len(model.columns.used), 'column')} in use", "the target"]
    parts += (
        [f"the id {show(model.columns.id_name, _LONGEST_NAME)!r}"] if model.columns.id_name else []
    )
    shown = [repr(show(c.name, _LONGEST_NAME)) for c in model.columns.all if c.role == "show"]
    parts[2:2] = [f"{listing(shown)} to show"] * bool(shown)
    texts = [repr(show(c.name, _LONGEST_NAME)) for c in model.columns.all if c.role == "text"]
    n_kept = model.table.height
    which = "all" if n_kept == n_rows else f"{n_kept:,} of the"
    stored = f"{listing(parts)}, for {which} {n_rows:,} rows"
    return _facts(
        ("Stored", stored + f"; this includes the text of {listing(texts)}" * bool(texts))
    )


def _facts(*facts: tuple[str, str]) -> Block:
    return [Text.assemble((f"{topic:<10}", "bold"), "  ", fact) for topic, fact in facts]


def _table(rows: Sequence[Sequence[str]], sides: str) -> Block:
    heading, *lines = aligned(rows, sides)
    return [_bold(heading), *lines]


def _bold(line: str) -> Text:
    return Text.assemble((line, "bold"))


def _natural_order(label: str) -> list[tuple[int, str]]:
    """So that class 10 comes after class 9."""
    return [(len(part) * part.isdigit(), part) for part in re.split(r"(\d+)", label)]
