"""Where the errors fall: by class, or by the size of the prediction."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from nearkin.core.scores import relative_errors
from nearkin.evaluation import ClassScore, Score, quantile_bands
from nearkin.language import mark, tr
from nearkin.plot.errors import count_pairs
from nearkin.plot.key import COLORS, MUTED, Look, number_together, sample, sample_note
from nearkin.report.charts import Chart, Scale, dot_size, without_outliers
from nearkin.report.study import Study
from nearkin.text import amount, amounts, between, percent, sentences, show

#: A larger matrix would not fit across the page.
_MOST_CLASSES_IN_MATRIX = 30
#: The bands of predictions, and the fewest rows of which a mean error is shown.
_N_BANDS, _FEWEST_IN_BAND = 5, 5
#: Each dot adds to the page's size, and more would only cover each other.
_MOST_DOTS = 1500


class ClassLine(NamedTuple):
    score: ClassScore
    look: Look | None
    taken_for: str  # the commonest wrong answer, with its count


class ByClass(NamedTuple):
    lines: list[ClassLine]  # the hardest class first
    names: list[str]
    counts: list[list[int]]


class ByValue(NamedTuple):
    chart: Chart
    note: str
    headings: list[str]  # still in English
    #: For each band of predictions: its range, and a cell under each heading.
    bands: list[tuple[str, ...]]


def by_class(study: Study) -> ByClass:
    score = study.score
    labels, (actual, predicted) = number_together(score.actual, score.predicted)
    wrong = actual != predicted
    pairs = Counter(zip(actual[wrong].tolist(), predicted[wrong].tolist(), strict=True))
    taken_for: dict[object, str] = {}
    for (truth, answer), n_rows in pairs.most_common():
        taken_for.setdefault(labels[truth], f"{show(labels[answer], 24)} ({n_rows:,})")
    lines = [
        ClassLine(each, study.look(each.label), taken_for.get(each.label, ""))
        for each in sorted(score.per_class, key=lambda each: (each.recall, -each.n_rows))
    ]
    names, counts = count_pairs(labels, actual, predicted, _MOST_CLASSES_IN_MATRIX)
    return ByClass(lines, names, counts.tolist())


def by_value(study: Study) -> ByValue:
    score = study.score
    shown = sample(score.n_rows, _MOST_DOTS)
    spots = np.c_[score.actual[shown], score.predicted[shown]]
    usual = without_outliers(spots.ravel())
    scales = Scale.around(tr("actual"), usual), Scale.around(tr("predicted"), usual)
    chart = Chart(*scales, tr("Predicted against actual values"), dot_size(len(shown)))
    ends = np.array([chart.x.low, chart.x.high])
    chart.add_trace(ends, ends, MUTED, "dashed")
    chart.add_dots(spots, [Look(tip, COLORS[0], "o") for tip in _row_tips(study, shown)])
    on_edge = tr("Values far from all others are drawn on the edge.") * (len(usual) < spots.size)
    note = sentences(sample_note(len(shown), score.n_rows), on_edge)
    columns = _bands(score)
    return ByValue(chart, note, list(columns)[1:], list(zip(*columns.values(), strict=True)))


def _row_tips(study: Study, shown: np.ndarray) -> list[str]:
    """What pointing at a dot says, for these of the score's predictions."""
    score = study.score
    lines = study.scored_names(score.rows[shown]), score.actual[shown], score.predicted[shown]
    return [
        tr(
            "{name}: {truth}, predicted {answer}",
            name=name,
            truth=amount(truth, 6),
            answer=amount(answer),
        )
        for name, truth, answer in zip(*lines, strict=True)
    ]


def _bands(score: Score) -> dict[str, list[str]]:
    """By prediction, since that is what the reader will know of a new row."""
    actual, predicted, weights = score.actual, score.predicted, score.weights
    bands = quantile_bands(predicted, _FEWEST_IN_BAND, _N_BANDS)

    def means(values: np.ndarray) -> list[float]:
        return [
            float(np.average(values[b], 0, weights if weights is None else weights[b]))
            for b in bands
        ]

    errors = predicted - actual
    figures = amounts(means(np.abs(errors)) + means(errors), 3)
    columns = {
        "": [between(amount(predicted[b].min(), 3), amount(predicted[b].max(), 3)) for b in bands],
        mark("Rows"): [f"{band.sum():,}" for band in bands],
        mark("Mean error"): figures[: len(bands)],
    }
    if "MAPE" in score.others:
        columns[mark("As a share")] = list(map(percent, means(relative_errors(actual, predicted))))
    columns[mark("Bias")] = ["−" + b[1:] if b[0] == "-" else "+" + b for b in figures[len(bands) :]]
    if score.bounds is not None:
        columns[mark("Width of 90% range")] = amounts(means(np.ptp(score.bounds, axis=1)), 3)
        columns[mark("It held")] = list(map(percent, means(score.are_held)))
    return columns
