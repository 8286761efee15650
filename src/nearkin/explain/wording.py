"""An explanation in words: a headline, the steps to the answer, the neighbours, and remarks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from rich.cells import cell_len, set_cell_size

from nearkin.core.neighbor_list import Tie
from nearkin.explain.records import (
    ExplanationData,
    Neighbor,
    Outcome,
    Rest,
    Unusualness,
)
from nearkin.prediction import EMPTY_ROW, VoteSettings, no_match
from nearkin.scalings import SCALINGS
from nearkin.text import (
    MISSING,
    amount,
    amounts,
    count,
    heading_with,
    listing,
    number,
    percent,
    show,
    show_column,
    with_unit,
)

#: Up to the first number of neighbours, all are printed. Of more, only the second number are.
_MOST_LINES, _FEW_LINES = 10, 5
#: The effects that are printed one by one, and the characters of a cell.
_MOST_EFFECTS, _LONGEST_CELL = 5, 28
#: A column with a cell wider than the first is free text, which is shown up to the second.
_WIDEST_LABEL, _WIDEST_TEXT = 40, 80
#: An effect below this share of the largest is not worth a line of its own.
_LEAST_EFFECT = 0.03
#: A row is unusual if more than this share of training rows have a nearer neighbour.
_UNUSUAL = 0.95
_WEIGHTINGS = {
    "uniform": "equal votes",
    "distance": "votes weighted by 1/distance",
    "triangular": "votes weighted by a triangular kernel",
    "gaussian": "votes weighted by a Gaussian kernel",
    "shepard": "votes weighted by Shepard's kernel",
    "shepard2": "votes weighted by Shepard's kernel, squared",
    "custom": "votes weighted by a function",
}
#: The topic of the remark on a row that is far from the training data, which is shown in red.
FAR = "Far"
_PROPER_NAMES = {
    "euclidean",
    "manhattan",
    "chebyshev",
    "mahalanobis",
    "hamming",
    "jaccard",
    "minkowski",
}


class TableColumn(NamedTuple):
    heading: str
    cells: list[str]  # the query's, then each neighbour's
    is_numeric: bool
    is_text: bool = False

    def cut(self, spare: float = 0) -> "TableColumn":
        """With free text cut to the width of another cell, and this much more."""
        if not self.is_text:
            return self
        width = int(min(_LONGEST_CELL + spare, _WIDEST_TEXT))
        cells = [
            c if cell_len(c) <= width else set_cell_size(c, width - 1) + "…" for c in self.cells
        ]
        return self._replace(cells=cells)


def table_column(heading: str, values: Sequence[Any], digits: int = 6) -> TableColumn:
    if any(_is_sentence(value) for value in values):
        cells = [show(value)[: 2 * _WIDEST_TEXT] for value in values]
        return TableColumn(show(heading, _LONGEST_CELL), cells, False, True).cut(_WIDEST_TEXT)
    cells = show_column(values, digits, _LONGEST_CELL)
    return TableColumn(show(heading, _LONGEST_CELL), cells, any(map(_is_number, values)))


def _is_sentence(value: Any) -> bool:
    return isinstance(value, str) and cell_len(value) > _WIDEST_LABEL


def name_row(row: int, id: Any) -> str:
    return f"row {row}" if id is None else show(id, _LONGEST_CELL)


def name_metric(metric: str) -> str:
    return metric.title() if metric in _PROPER_NAMES else metric


def describe_metric(metric: str, p: float | None) -> str:
    if metric == "minkowski":
        return f"Minkowski distance with p = {p:g}"
    return f"{name_metric(metric)} distance"


def describe_rule(settings: VoteSettings) -> str:
    which = f"k = {settings.k}" if settings.k else f"radius {show(settings.radius)}"
    which += "" if settings.match is None else f" with the same {show(settings.match)}"
    metric = describe_metric(settings.metric, settings.p)
    space = "" if settings.scaling is None else f"; {SCALINGS[settings.scaling].description}"
    return f"{which}, {metric}, {_WEIGHTINGS[settings.weights]}{space}"


def headline(explanation: ExplanationData) -> str:
    subject = f"Row {explanation.row}"
    if explanation.id is not None:
        subject += f" (id {show(explanation.id)})"
    return f"{subject}: {verdict(explanation)}"


def _digits(explanation: ExplanationData) -> int:
    """Four, or more if the neighbours' values differ only in later ones, as air pressures do."""
    values = [n.label for n in explanation.neighbors if isinstance(n.label, float)] or [0.0]
    size, spread = max(map(abs, values)), max(values) - min(values)
    return int(np.clip(np.log10(size / spread) + 3, 4, 10)) if spread else 6


def verdict(explanation: ExplanationData) -> str:
    if explanation.unusualness is None:
        match = explanation.settings.match
        is_empty = match is None or all(cell is None for cell in explanation.cells)
        return f"no prediction, because {EMPTY_ROW if is_empty else no_match(show(match))}"
    target = "" if explanation.target is None else f"{show(explanation.target)} = "
    is_value = isinstance(answer := explanation.prediction, float) and not explanation.tally
    said = with_unit(
        amount(answer, _digits(explanation)) if is_value else show(answer), explanation.unit
    )
    said = f"predicted {target}{said}"
    if not explanation.neighbors:
        known = show(explanation.outcomes[0].prediction) != show(None)
        return f"{said if known else 'no prediction'}, because no training row is within the radius"
    if len(explanation.outcomes) == 1 and (tally := explanation.tally):
        why = " because of the costs" * (explanation.outcomes[0].settled_by == "costs")
        if explanation.probability is not None:
            return f"{said}{why}, with a probability of {percent(explanation.probability)}"
        return f"{said}{why}, with {percent(tally.get(explanation.prediction, 0))} of the vote"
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
    subjects = {
        n: f"{show(n, _LONGEST_CELL)} = {_cell(explanation, n, values[n])}" for n in effects
    }
    if place := explanation.place:
        effects[place[0]] += effects.pop(place[1])
        subjects[place[0]] = "place = " + ", ".join(_cell(explanation, n, values[n]) for n in place)
    least = _LEAST_EFFECT * max(map(abs, effects.values()))
    ranked = sorted(effects, key=lambda name: -abs(effects[name]))
    n_named = min(sum(abs(effect) > least for effect in effects.values()), most)
    n_named += len(ranked) == n_named + 1 and n_named > 0
    lines = [(subjects[name], effects[name]) for name in ranked[:n_named]]
    if others := ranked[n_named:]:
        lines.append((count(len(others), "other column"), sum(effects[name] for name in others)))

    sizes = [effect for _, effect in lines]
    if explanation.outcomes[0].tally:
        of = show(explanation.prediction, _LONGEST_CELL)
        first = Step(f"Usual probability of {of}", percent(usual))
        last = Step("This row's probability", percent(answer))
        decimals = int(max(map(abs, sizes)) < 0.05)
        figures = [f"{100 * size:+z.{decimals}f} points" for size in sizes]
    else:
        start, end, *figures = amounts([usual, answer, *sizes], _digits(explanation))
        figures = ["+" * (figure[0] != "-") + figure for figure in figures]
        start, end, *figures = (with_unit(f, explanation.unit) for f in (start, end, *figures))
        first, last = Step("Usual answer", start), Step("This row", end)
    pairs = enumerate(zip(lines, figures, strict=True))
    return [first, *(Step(s, f, size, i < n_named) for i, ((s, size), f) in pairs), last]


def reasons(explanation: ExplanationData, most: int) -> list[str]:
    """The largest effects of single columns, each as a phrase."""
    named = (step for step in steps(explanation, most)[1:-1] if step.is_single)
    of = f" for {show(explanation.prediction, _LONGEST_CELL)}" * bool(explanation.outcomes[0].tally)
    return [f"{step.subject}: {step.figure}{of}" for step in named][:most]


def _cell(explanation: ExplanationData, name: str, value: Any) -> str:
    unit = explanation.units.get(name)
    return "(empty)" if value is None else with_unit(show(value, _LONGEST_CELL), unit)


def first_neighbors(explanation: ExplanationData) -> Sequence[Neighbor]:
    """The neighbours to print: all if they are few, or else those that have most of the vote."""
    neighbors = explanation.neighbors
    if len(neighbors) <= _MOST_LINES:
        return neighbors
    return sorted(neighbors, key=lambda neighbor: -neighbor.share)[:_FEW_LINES]


def vote_columns(explanation: ExplanationData, shown: Sequence[Neighbor]) -> list[TableColumn]:
    """Who voted for what, and with how much."""
    target = explanation.target or ("Label" if explanation.outcomes[0].tally else "Target")
    labels = [n.label for n in shown]
    columns = [table_column(heading_with(target, explanation.unit), labels).cut()]
    if shown[0].adjusted is not None:
        columns[0] = columns[0]._replace(cells=amounts(labels, max(_digits(explanation), 6)))
    if explanation.adjustments:
        adjusted, digits = [n.adjusted for n in shown], _digits(explanation)
        figures = amounts([*(n.adjusted - n.label for n in shown), *adjusted], digits, True)
        changes = figures[: len(shown)]
        if explanation.is_log:
            changes = [f"{n.adjusted / n.label - 1:+z.1%}" if n.label else "" for n in shown]
        columns += [TableColumn("Adjustment", changes, True)]
        columns += [TableColumn("Adjusted", amounts(adjusted, digits), True)]
    if shown[0].km is None:
        columns.append(table_column("Distance", [n.distance for n in shown], 4))
    else:
        columns.append(
            TableColumn("km", [f"{n.km:,.2f}".replace("nan", MISSING) for n in shown], True)
        )
    if any(n.weight not in (None, 1) for n in shown):
        columns.append(table_column("Weight", [n.weight for n in shown], 3))
    columns.append(TableColumn("Share", [percent(n.share, 1) for n in shown], True))
    names = [name_row(n.row, n.id) + " *" * n.tied for n in shown]
    return [
        TableColumn("Neighbour", ["this row", *names], False),
        *(column._replace(cells=["", *column.cells]) for column in columns),
    ]


def value_columns(
    explanation: ExplanationData, shown: Sequence[Neighbor], most: int
) -> dict[int, TableColumn]:
    """The user's columns by position, the most relevant first; or those asked for."""
    order = np.arange(len(explanation.names))
    if effects := explanation.effects:
        # Adjusted columns come first, and then those kept to be shown. km says more than degrees.
        sizes = {n: 0 if n in explanation.place else abs(size) for n, size in effects.items()}
        keys = [
            (n not in explanation.adjustments, -sizes.get(n, np.inf)) for n in explanation.names
        ]
        order = np.array(sorted(order, key=keys.__getitem__))
    elif explanation.parts is not None:
        order = np.argsort(-np.abs(explanation.parts).max(axis=0), kind="stable")
    if explanation.shown is not None:
        order = np.array([*map(list(explanation.names).index, explanation.shown)], np.intp)
        most = len(order)
    names, units = explanation.names, explanation.units
    rows = [explanation.cells, *(n.cells for n in shown)]
    return {
        j: table_column(heading_with(names[j], units.get(names[j])), [row.item(j) for row in rows])
        for j in order[:most].tolist()
    }


def remarks(
    explanation: ExplanationData, shown: Sequence[Neighbor] | None = None
) -> Iterator[tuple[str, str]]:
    """Topics, each with a sentence. ``shown`` are the neighbours in the table, if not all."""
    if explanation.unusualness is None:
        return
    if unshown := [n for n in explanation.neighbors if shown is not None and n not in shown]:
        yield "Others", _unshown(unshown, explanation)
    if explanation.rest:
        yield "Also", _rest(explanation.rest)
    if explanation.neighbors:
        for outcome in explanation.outcomes:
            yield from _count(explanation, outcome)
    if explanation.tie:
        yield "Tie *", _tie(explanation.tie)
    if explanation.adjustments:
        yield "Adjusted", _adjustments(explanation)
    if later := [n.share for n in explanation.neighbors if n.is_later and n.share]:
        yield (
            "Later",
            (
                f"{percent(sum(later))} of the vote comes from rows dated after this one. To "
                "value it as of its own date, use --until, or where() in Python."
            ),
        )
    yield _unusualness(explanation.unusualness)
    yield "Rule", f"{describe_rule(explanation.settings)}."


def _adjustments(explanation: ExplanationData) -> str:
    moves = explanation.adjustments
    figures = amounts(list(moves.values()), 3, signed=True)
    figures = [f"{move:+z.1%}" for move in moves.values()] if explanation.is_log else figures
    parts = [
        f"{figure} for {show(name)}"
        for name, figure in zip(moves, figures, strict=True)
        if figure.strip("+-0.%")
    ]
    average = f": on average, {listing(parts, 4)}" * bool(parts)
    return f"The neighbours' values were moved to this row{average}."


def _unshown(neighbors: Sequence[Neighbor], explanation: ExplanationData) -> str:
    share = sum(n.share for n in neighbors)
    sentence = f"{count(len(neighbors), 'more neighbour')}, with {percent(share)} of the vote"
    if not share or isinstance(neighbors[0].label, tuple):
        return f"{sentence}."
    if not explanation.outcomes[0].tally:
        mean = sum(n.share / share * _voted(n) for n in neighbors)
        which = "adjusted mean" if explanation.adjustments else "mean"
        return f"{sentence}: {which} {amount(mean, _digits(explanation))}."
    tally: defaultdict[Any, float] = defaultdict(float)
    for neighbor in neighbors:
        tally[neighbor.label] += neighbor.share
    return f"{sentence}: {_shares(dict(sorted(tally.items(), key=lambda pair: -pair[1])))}."


def _voted(neighbor: Neighbor) -> float:
    return neighbor.label if neighbor.adjusted is None else neighbor.adjusted


def _rest(rest: Rest) -> str:
    nearest, farthest = number(rest.nearest, 4), number(rest.farthest, 4)
    where = f"distance {nearest}" if nearest == farthest else f"distances {nearest} to {farthest}"
    sentence = (
        f"{count(rest.n_rows, 'more row')} at {where}, with {percent(rest.share)} of the vote"
    )
    tallies = [_shares(t) if isinstance(t, dict) else f"mean {amount(t)}" for t in rest.tallies]
    return f"{sentence}: {'; '.join(tallies)}." if rest.share else f"{sentence}."


def _count(explanation: ExplanationData, outcome: Outcome) -> Iterator[tuple[str, str]]:
    if outcome.tally:
        yield "Vote", f"{_shares(outcome.tally)}."
    elif len(explanation.outcomes) == 1 and explanation.rest is None:
        values = [_voted(n) for n in explanation.neighbors if n.share]
        low, high = amounts([min(values), max(values)], _digits(explanation))
        spread = f"are all {low}" if low == high else f"run from {low} to {high}"
        which = "adjusted values" if explanation.adjustments else "values"
        yield "Vote", f"The mean, by share, of {which} that {spread}."
        mean = amount(sum(n.share * _voted(n) for n in explanation.neighbors))
        if explanation.adjustments and mean != (limit := amount(outcome.prediction)):
            yield "Limit", f"That mean is {mean}, but no training value goes past {limit}."
    else:
        yield "Vote", f"The mean of the values, by share, is {amount(outcome.prediction)}."
    if outcome.level:
        yield "Draw", _level(outcome, explanation.settings.ties)
    if outcome.settled_by == "costs":
        yield "Costs", _overruled(outcome)


def _overruled(outcome: Outcome) -> str:
    answer, likeliest = outcome.prediction, next(iter(outcome.tally))
    less, more = _told_apart([outcome.costs[answer], outcome.costs[likeliest]])
    return (
        f"The vote alone gives {show(likeliest)}, but answering that is expected to cost {more}, "
        f"against {less} for {show(answer)}."
    )


def _level(outcome: Outcome, ties: str) -> str:
    winner = show(outcome.prediction)
    level = f"{listing(map(show, outcome.level))} have equal totals"
    if outcome.settled_by == "nearness":
        nearest, *others = _told_apart(sorted(outcome.level.values()))
        return (
            f"{level}; {winner} wins because its rows are nearer "
            f"(mean distance {nearest} against {listing(others)})."
        )
    equally_near = ", and nearness does not decide" if ties == "share" else ""
    return f"{level}{equally_near}; {winner} wins as the first in order."


def _told_apart(values: list[float]) -> list[str]:
    """With as many digits as it takes for the first two to differ."""
    digits = next((n for n in range(3, 12) if number(values[0], n) != number(values[1], n)), 12)
    return [number(value, digits) for value in values]


def _tie(tie: Tie) -> str:
    places = "place" if tie.n_places == 1 else f"{tie.n_places} places"
    tied = f"{tie.n_rows:,} rows at distance {number(tie.distance, 4)}"
    if tie.shared:
        return f"{tied} share the last {places} equally."
    return f"{tied} compete for the last {places}; the first by distance and row number won."


def _unusualness(row: Unusualness) -> tuple[str, str]:
    if row.unseen:
        values = listing(
            f"{show(name)} = {show(value, _LONGEST_CELL)}" for name, value in row.unseen
        )
        return (
            "Unseen",
            f"No training row has {values}. Check the row before you trust the prediction.",
        )
    if row.strays:
        verb = "is" if len(row.strays) == 1 else "are"
        return FAR, (
            f"{listing(map(show, row.strays))} {verb} far outside the training rows' range. "
            "Check the row before you trust the prediction."
        )
    nearest = f"The nearest training row is {number(row.nearest, 4)} away"
    if row.far and row.isolation <= _UNUSUAL:
        return FAR, "Many of its numbers are extreme at once. Any prediction is a guess."
    if row.far:
        return FAR, f"{nearest}, far more than is usual. Any prediction is a guess."
    if row.nearest == 0:
        return "Typical", "A training row matches this row exactly."
    if row.isolation <= _UNUSUAL:
        return "Typical", f"{nearest}, which is a usual distance in this data."
    most = percent(row.isolation)
    return "Unusual", f"{nearest}. This row is more isolated than {most} of the training rows."


def _shares(tally: dict[Any, float]) -> str:
    return listing((f"{show(label)} ({percent(share)})" for label, share in tally.items()), 8)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
