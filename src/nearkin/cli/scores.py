"""How ``fit`` and ``evaluate`` show a score: as lines, as JSON, and as the report."""

import re
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from nearkin.cli.blocks import LONGEST_NAME, MOST_LINES, Block, facts, table_lines
from nearkin.cli.reading import short_name
from nearkin.cli.terminal import aligned
from nearkin.evaluation import (
    RIVALS,
    ClassScore,
    Score,
    cost_option,
    never_predicted,
    other_figures,
    thresholds,
)
from nearkin.language import mark, tr, tr_n
from nearkin.progress import Progress
from nearkin.storage import ModelFile
from nearkin.tables import Table
from nearkin.text import amount, between, number, percent, show, show_column

#: The headings of the measures and of the rivals.
_TOPICS = {
    "accuracy": mark("Accuracy"),
    "balanced accuracy": mark("Balanced"),
    "RMSE": "RMSE",
    "linear": mark("Linear"),
    "last value": mark("Last value"),
}
_GLOSSES = {
    "balanced accuracy": mark("{value} (the accuracy if each class counted alike)"),
    "MAPE": mark("{value} (the mean error, as a share of the value)"),
}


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


def score_blocks(score: Score) -> list[Block]:
    return [facts(*_measures(score)), _class_lines(score.per_class), *_threshold_blocks(score)]


def score_json(score: Score) -> dict[str, Any]:
    table = thresholds(score)
    return score.to_dict() | ({"thresholds": table.to_dict()} if table else {})


def _measures(score: Score) -> Iterator[tuple[str, str]]:
    figure, (low, high) = score.figure, map(score.figure, score.interval)
    if cost := score.cost:
        value, baseline, name = (
            number(cost.value),
            number(cost.baseline),
            show(cost.baseline_name, 60),
        )
        wording = mark("{value} per row, against {baseline} for {name}")
        yield tr("Cost"), tr(wording, value=value, baseline=baseline, name=name)
    wording = mark("{value} (95% interval {low} to {high})")
    yield tr(_TOPICS[score.name]), tr(wording, value=figure(score.value), low=low, high=high)
    yield tr("Baseline"), f"{figure(score.baseline)} ({show(score.baseline_name, 60)})"
    for name, other in score.rivals.items():
        wording = mark("{value} ({rival}, on the same rows)")
        yield tr(_TOPICS[name]), tr(wording, value=figure(other), rival=tr(RIVALS[name]))
    for name, value in other_figures(score).items():
        yield tr(_TOPICS.get(name, name)), tr(_GLOSSES.get(name, "{value}"), value=value)
    if score.bounds is not None and score.coverage is not None:
        width = amount(float(np.median(np.ptp(score.bounds, axis=1))), 3)
        wording = mark(
            "held {coverage} of the values, with a median width of {width} (predict --interval 0.9)"
        )
        yield tr("90% range"), tr(wording, coverage=percent(score.coverage, 1), width=width)
    if ends := score.auc_interval:
        wording = mark("{auc:.3f} (95% interval {low:.3f} to {high:.3f}; 0.5 is chance)")
        yield "AUC", tr(wording, auc=score.auc, low=ends[0], high=ends[1])
    if score.log_loss is not None:
        yield tr("Log loss"), f"{score.log_loss:.3f}"
    yield tr("Tested on"), score.method
    if score.shuffled is not None:
        wording = mark("{name} {shuffled} (holds only for rows of the same period or subjects)")
        yield tr("Shuffled"), tr(wording, name=tr(score.name), shuffled=figure(score.shuffled))


def _threshold_blocks(score: Score) -> list[Block]:
    if (table := thresholds(score)) is None:
        return []
    label, lines = show(table.label, LONGEST_NAME), table.lines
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
        tr("Miss cost N"): [number(line.miss_cost) for line in lines],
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
                "Flagging rows by their probability of {label} (choose a line with {option}):",
                label=label,
                option=cost_option(label, "N"),
            ),
            *table_lines(rows, ">" * len(columns)),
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
    if len(classes) > MOST_LINES:
        shown = sorted(classes, key=lambda each: (each.recall - 1) * each.n_rows)[: MOST_LINES // 2]
    rows = [
        (
            show(each.label, LONGEST_NAME),
            f"{each.n_rows:,}",
            percent(each.recall),
            between(*map(percent, each.interval)),
            show(None) if each.precision is None else percent(each.precision),
            f"{each.f1:.2f}",
        )
        for each in shown
    ]
    lines = table_lines(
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
    if score.standing == "worse":
        return [*notes, tr("The model is clearly worse than the baseline.")]
    doubt = tr("The model is not clearly better than the baseline.")
    return notes if score.standing == "better" else [*notes, doubt]


def _natural_order(label: str) -> list[tuple[int, str]]:
    """So that class 10 comes after class 9."""
    return [(len(part) * part.isdigit(), part) for part in re.split(r"(\d+)", label)]
