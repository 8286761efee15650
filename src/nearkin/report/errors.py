"""Where the errors fall: by class, or by the size of the prediction."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from nearkin.auto import ClassScore
from nearkin.plot.errors import count_pairs
from nearkin.plot.key import COLORS, MUTED, Look, sample, sample_note
from nearkin.plot.labels import number_together
from nearkin.report.charts import Chart, Scale, dot_size, without_outliers
from nearkin.report.overview import MOST_DOTS, row_tips
from nearkin.report.study import Study
from nearkin.text import number, show, show_column

_MOST_CLASSES_IN_MATRIX = 30
_N_BANDS, _FEWEST_IN_BAND = 5, 5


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
    #: For each band of predictions: its range, its rows, the mean absolute error and the bias.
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
        ClassLine(own, study.look(own.label), taken_for.get(own.label, ""))
        for own in sorted(score.per_class, key=lambda own: (own.recall, -own.n_rows))
    ]
    names, counts = count_pairs(labels, actual, predicted, _MOST_CLASSES_IN_MATRIX)
    return ByClass(lines, names, counts.tolist())


def by_value(study: Study) -> ByValue:
    score = study.score
    shown = sample(score.n_rows, MOST_DOTS)
    spots = np.c_[score.actual[shown], score.predicted[shown]]
    usual = without_outliers(spots.ravel())
    scales = Scale.around("actual", usual), Scale.around("predicted", usual)
    chart = Chart(*scales, "Predicted against actual values", dot_size(len(shown)))
    ends = np.array([chart.x.low, chart.x.high])
    chart.add_trace(ends, ends, MUTED, "dashed")
    chart.add_dots(spots, [Look(tip, COLORS[0], "o") for tip in row_tips(study, shown)])
    note = sample_note(len(shown), score.n_rows)
    note += " Values far from all others are drawn on the edge." * (len(usual) < spots.size)
    return ByValue(chart, note, _bands(score.actual, score.predicted))


def _bands(actual: np.ndarray, predicted: np.ndarray) -> list[tuple[str, ...]]:
    """By prediction, since that is what the reader will know of a new row."""
    n_bands = int(np.clip(len(actual) // _FEWEST_IN_BAND, 1, _N_BANDS))
    edges = np.quantile(predicted, np.arange(1, n_bands) / n_bands)
    numbers = np.searchsorted(edges, predicted)
    bands = [numbers == band for band in np.unique(numbers)]
    ranges = [f"{number(predicted[own].min())} to {number(predicted[own].max())}" for own in bands]
    errors = [predicted[own] - actual[own] for own in bands]
    figures = show_column([float(f(own).mean()) for f in (np.abs, np.asarray) for own in errors], 3)
    sizes, biases = figures[: len(bands)], figures[len(bands) :]
    signed = ["−" + bias[1:] if bias.startswith("-") else "+" + bias for bias in biases]
    return list(zip(ranges, (f"{len(own):,}" for own in errors), sizes, signed, strict=True))
