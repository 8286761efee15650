"""The whole at a glance: the score against its baseline, and a map of the rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import to_hex

from nearkin.core.labels import number_classes
from nearkin.evaluation import Score
from nearkin.plot.key import COLOR_MAP, Look, sample, sample_note
from nearkin.plot.planes import PrincipalPlane, plane_for
from nearkin.report.charts import Chart, Scale, dot_size, without_outliers
from nearkin.report.study import Study
from nearkin.text import number, percent, show

#: Each dot adds to the page's size, and more would only cover each other.
MOST_DOTS = 1500
_MOST_BACKGROUND_DOTS = 600
_BACKGROUND = Look("training rows", "#d5d9de", "o")
#: The palest end of the colours would be lost on white.
_PALEST = 0.92


class Lead(NamedTuple):
    """The figures as text, and the lengths of their bars in per cent."""

    value: str
    interval: list[str]
    baseline: str
    baseline_name: str
    bars: list[float]  # of the value, the interval's ends and the baseline
    standing: str  # see `Score.standing`
    gain: str  # the share of the baseline's error that the model avoids
    others: dict[str, str]


class Map(NamedTuple):
    chart: Chart
    legend: list[Look]
    gradient: list[str]  # for regression: colours, from the least value to the greatest
    ends: list[str]
    notes: list[str]


def lead(study: Study) -> Lead:
    score = study.score
    figures = np.array([score.value, *score.interval, score.baseline])
    value, low, high, baseline = (_figure(score, figure) for figure in figures)
    error, *_, guessing = 1 - figures if study.is_classifying else figures
    full = 1 if study.is_classifying else figures[np.isfinite(figures)].max(initial=0) or 1
    others = {
        name: {"R²": number, "MAPE": _share}.get(name, partial(_figure, score))(other)
        for name, other in score.others.items()
    }
    if score.shuffled is not None:
        others["for rows of the same period or subjects,"] = _figure(score, score.shuffled)
    ranking = {"AUC": score.auc, "log loss": score.log_loss}
    others |= {name: f"{figure:.3f}" for name, figure in ranking.items() if figure is not None}
    baseline_name = score.baseline_name
    if cost := score.cost:
        others = {"accuracy": value} | others
        figures = np.array([cost.value, *cost.interval, cost.baseline])
        value, low, high, baseline = map(_quantity, figures)
        error, guessing, full = cost.value, cost.baseline, np.abs(figures).max() or 1
        baseline_name = cost.baseline_name
    bars = np.clip(np.nan_to_num(100 * figures / full), 0, 100).round(1).tolist()
    gain = (
        percent(1 - error / guessing)
        if score.standing == "better" and 0 <= error < guessing
        else ""
    )
    return Lead(value, [low, high], baseline, baseline_name, bars, score.standing, gain, others)


def _figure(score: Score, value: float) -> str:
    return _share(value) if score.task == "classification" else _quantity(value)


def _share(value: float) -> str:
    return percent(value, 1)


def _quantity(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else number(value)


def map_of(study: Study) -> Map | None:
    """The scored rows where the model sees them. None if its rows are no points of a space."""
    score, predictor = study.score, study.predictor
    if not predictor.has_points:
        return None
    groups = number_classes(score.actual)[1] if study.key and len(score.labels) < 100 else None
    shown = sample(score.n_rows, MOST_DOTS, groups)
    plane = plane_for(predictor, None, None)
    spots = plane.place(study.scored(score.rows[shown]).table)
    if not np.isfinite(spots).all():  # the model has a place even for a row with an empty cell
        plane = PrincipalPlane(predictor)
        spots = plane.place(study.scored(score.rows[shown]).table)
    background = np.empty((0, 2))
    if not study.scores_own_rows:
        background = plane.place_training(sample(predictor.n_rows, _MOST_BACKGROUND_DOTS))
        background = background[np.isfinite(background).all(axis=1)]

    every = np.r_[spots, background]
    usual = [without_outliers(values) for values in every.T]
    style = "" if plane.is_whole else "bare"
    x, y = (Scale.around(*axis, style=style) for axis in zip(plane.axis_names, usual, strict=True))
    chart = Chart(x, y, "A map of the rows", dot_size(len(every)))
    chart.add_dots(background, [_BACKGROUND._replace(label="")] * len(background))
    legend, gradient, ends = _add_rows(chart, study, shown, spots)
    notes = [
        plane.flattening_note(),
        sample_note(len(shown), score.n_rows),
        "Rows far from all others are drawn on the edge." * (min(map(len, usual)) < len(every)),
    ]
    legend += [_BACKGROUND] * bool(len(background))
    return Map(chart, legend, gradient, ends, list(filter(None, notes)))


def _add_rows(
    chart: Chart, study: Study, shown: np.ndarray, spots: np.ndarray
) -> tuple[list[Look], list[str], list[str]]:
    score = study.score
    actual, predicted = score.actual[shown], score.predicted[shown]
    tips = row_tips(study, shown)
    if study.key:
        looks = [look for look in map(study.look, actual.tolist()) if look]
        tipped = [look._replace(label=tip) for look, tip in zip(looks, tips, strict=True)]
        chart.add_dots(spots, tipped, actual != predicted)
        return [look for look in study.key.looks if look in set(looks)], [], []

    usual = without_outliers(actual)
    low, high = usual.min(), usual.max()
    shades = _shades(np.clip((actual - low) / (high - low or 1), 0, 1))
    listed = np.isin(score.rows[shown], [mistake.row for mistake in score.mistakes])
    chart.add_dots(spots, [Look(*pair, "o") for pair in zip(tips, shades, strict=True)], listed)
    return [], _shades(np.linspace(0, 1, 7)), [_quantity(low), _quantity(high)]


def row_tips(study: Study, shown: np.ndarray) -> list[str]:
    """What pointing at a dot says, for these of the score's predictions."""
    score = study.score
    actual, predicted = score.actual[shown].tolist(), score.predicted[shown].tolist()
    return [
        f"{name}: {show(truth, 40)}" + f", predicted {show(answer, 40)}" * (truth != answer)
        for name, truth, answer in zip(
            study.scored_names(score.rows[shown]), actual, predicted, strict=True
        )
    ]


def _shades(shares: np.ndarray) -> list[str]:
    return [to_hex(color) for color in colormaps[COLOR_MAP](_PALEST * shares)]
