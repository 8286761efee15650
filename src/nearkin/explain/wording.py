"""An explanation in words: its rule, its headline, and the steps to the answer."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.explain.records import (
    ExplanationData,
)
from nearkin.language import mark, tr, tr_n
from nearkin.prediction import EMPTY_ROW, VoteSettings, no_match
from nearkin.scalings import SCALINGS
from nearkin.text import (
    amount,
    amounts,
    clauses,
    numbered,
    percent,
    show,
    with_unit,
)

#: The effects that are printed one by one, and the characters of a cell.
_MOST_EFFECTS, LONGEST_CELL = 5, 28
#: An effect below this share of the largest is not worth a line of its own.
_LEAST_EFFECT = 0.03
_WEIGHTINGS = {
    "uniform": mark("equal votes"),
    "distance": mark("votes weighted by 1/distance"),
    "triangular": mark("votes weighted by a triangular kernel"),
    "gaussian": mark("votes weighted by a Gaussian kernel"),
    "shepard": mark("votes weighted by Shepard's kernel"),
    "shepard2": mark("votes weighted by Shepard's kernel, squared"),
    "custom": mark("votes weighted by a function"),
}
_PROPER_NAMES = {
    "euclidean",
    "manhattan",
    "chebyshev",
    "mahalanobis",
    "hamming",
    "jaccard",
    "minkowski",
}


def name_row(row: int, id: Any) -> str:
    return numbered("row", [row]) if id is None else show(id, LONGEST_CELL)


def name_metric(metric: str) -> str:
    return tr(metric.title() if metric in _PROPER_NAMES else metric)


def describe_metric(metric: str, p: float | None) -> str:
    if metric == "minkowski":
        return tr("Minkowski distance with p = {p:g}", p=p)
    return tr("{metric} distance", metric=name_metric(metric))


def describe_rule(settings: VoteSettings) -> str:
    size = (
        f"k = {settings.k}" if settings.k else tr("radius {radius}", radius=show(settings.radius))
    )
    if settings.match is not None:
        size = tr("{size} with the same {match}", size=size, match=show(settings.match))
    metric, votes = describe_metric(settings.metric, settings.p), tr(_WEIGHTINGS[settings.weights])
    rule = tr("{size}, {metric}, {votes}", size=size, metric=metric, votes=votes)
    return clauses([rule, tr(SCALINGS[settings.scaling].description) if settings.scaling else ""])


def headline(explanation: ExplanationData) -> str:
    row, said = explanation.row, verdict(explanation)
    if explanation.id is None:
        return tr("Row {row}: {verdict}", row=row, verdict=said)
    return tr("Row {row} (id {id}): {verdict}", row=row, id=show(explanation.id), verdict=said)


def digits_of(explanation: ExplanationData) -> int:
    """Four, or more if the neighbours' values differ only in later ones, as air pressures do."""
    values = [n.label for n in explanation.neighbors if isinstance(n.label, float)] or [0.0]
    size, spread = max(map(abs, values)), max(values) - min(values)
    return int(np.clip(np.log10(size / spread) + 3, 4, 10)) if spread else 6


def verdict(explanation: ExplanationData) -> str:
    if explanation.unusualness is None:
        match = explanation.settings.match
        is_empty = match is None or all(cell is None for cell in explanation.cells)
        cause = tr(EMPTY_ROW) if is_empty else no_match(show(match))
        return tr("no prediction, because {cause}", cause=cause)
    target = "" if explanation.target is None else f"{show(explanation.target)} = "
    is_value = isinstance(answer := explanation.prediction, float) and not explanation.tally
    said = with_unit(
        amount(answer, digits_of(explanation)) if is_value else show(answer), explanation.unit
    )
    said = tr("predicted {answer}", answer=target + said)
    if not explanation.neighbors:
        known = show(explanation.outcomes[0].prediction) != show(None)
        said = said if known else tr("no prediction")
        return tr("{said}, because no training row is within the radius", said=said)
    if len(explanation.outcomes) == 1 and (tally := explanation.tally):
        if explanation.outcomes[0].settled_by == "costs":
            said = tr("{said} because of the costs", said=said)
        if explanation.probability is not None:
            return tr(
                "{said}, with a probability of {probability}",
                said=said,
                probability=percent(explanation.probability),
            )
        share = percent(tally.get(explanation.prediction, 0))
        return tr("{said}, with {share} of the vote", said=said, share=share)
    return said


class Step(NamedTuple):
    """A line on the way from the usual answer to this one."""

    subject: str
    figure: str
    effect: float | None = None  # None for the first line and the last
    is_single: bool = False  # whether it is the effect of one column, or of the place


def steps(explanation: ExplanationData, most: int = _MOST_EFFECTS) -> list[Step]:
    """The usual answer, the largest effects, the sum of the others, and this answer."""
    if (usual := explanation.usual) is None:
        return []
    effects, values = explanation.effects, explanation.values
    answer = usual + sum(effects.values())
    subjects = {n: f"{show(n, LONGEST_CELL)} = {_cell(explanation, n, values[n])}" for n in effects}
    if place := explanation.place:
        effects[place[0]] += effects.pop(place[1])
        degrees = ", ".join(_cell(explanation, n, values[n]) for n in place)
        subjects[place[0]] = tr("place = {degrees}", degrees=degrees)
    least = _LEAST_EFFECT * max(map(abs, effects.values()))
    ranked = sorted(effects, key=lambda name: -abs(effects[name]))
    n_named = min(sum(abs(effect) > least for effect in effects.values()), most)
    n_named += len(ranked) == n_named + 1 and n_named > 0
    lines = [(subjects[name], effects[name]) for name in ranked[:n_named]]
    if others := ranked[n_named:]:
        lines.append(
            (
                tr_n("{n:,} other column", "{n:,} other columns", len(others)),
                sum(effects[name] for name in others),
            )
        )

    sizes = [effect for _, effect in lines]
    if explanation.outcomes[0].tally:
        label = show(explanation.prediction, LONGEST_CELL)
        first = Step(tr("Usual probability of {label}", label=label), percent(usual))
        last = Step(tr("This row's probability"), percent(answer))
        decimals = int(max(map(abs, sizes)) < 0.05)
        figures = [tr("{change} points", change=f"{100 * size:+z.{decimals}f}") for size in sizes]
    else:
        start, end, *figures = amounts([usual, answer, *sizes], digits_of(explanation))
        figures = ["+" * (figure[0] != "-") + figure for figure in figures]
        start, end, *figures = (with_unit(f, explanation.unit) for f in (start, end, *figures))
        first, last = Step(tr("Usual answer"), start), Step(tr("This row"), end)
    pairs = enumerate(zip(lines, figures, strict=True))
    return [first, *(Step(s, f, size, i < n_named) for i, ((s, size), f) in pairs), last]


def reasons(explanation: ExplanationData, most: int) -> list[str]:
    """The largest effects of single columns, each as a phrase."""
    named = (step for step in steps(explanation, most)[1:-1] if step.is_single)
    label = show(explanation.prediction, LONGEST_CELL)
    has_classes = explanation.outcomes[0].tally
    phrase = mark("{cell}: {change} for {label}") if has_classes else mark("{cell}: {change}")
    return [tr(phrase, cell=step.subject, change=step.figure, label=label) for step in named][:most]


def _cell(explanation: ExplanationData, name: str, value: Any) -> str:
    unit = explanation.units.get(name)
    return tr("(empty)") if value is None else with_unit(show(value, LONGEST_CELL), unit)
