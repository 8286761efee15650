"""An explanation in words: a headline, a table of the neighbours, and a few remarks."""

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
    TreePart,
    Unusualness,
)
from nearkin.prediction import EMPTY_ROW, VoteSettings, no_match
from nearkin.scalings import SCALINGS
from nearkin.text import count, heading_with, listing, number, percent, show, show_column, with_unit

#: The neighbours that are printed, and the characters of a cell, so that a table fits a screen.
_MOST_LINES = 25
_LONGEST_CELL = 28
#: A column with a cell wider than the first is free text, which is shown up to the second.
_WIDEST_LABEL, _WIDEST_TEXT = 40, 80
#: A column is worth a mention from this share on.
_NOTABLE = 0.1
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


def verdict(explanation: ExplanationData) -> str:
    if explanation.unusualness is None:
        match = explanation.settings.match
        is_empty = match is None or all(cell is None for cell in explanation.cells)
        return f"no prediction, because {EMPTY_ROW if is_empty else no_match(show(match))}"
    target = "" if explanation.target is None else f"{show(explanation.target)} = "
    said = f"predicted {target}{with_unit(show(explanation.prediction), explanation.unit)}"
    if not explanation.neighbors:
        known = show(explanation.outcomes[0].prediction) != show(None)
        return f"{said if known else 'no prediction'}, because no training row is within the radius"
    if len(explanation.outcomes) == 1 and (tally := explanation.tally):
        why = " because of the costs" * (explanation.outcomes[0].settled_by == "costs")
        return f"{said}{why}, with {percent(tally.get(explanation.prediction, 0))} of the vote"
    return said


def vote_columns(explanation: ExplanationData) -> list[TableColumn]:
    """Who voted for what, and with how much."""
    shown = explanation.neighbors[:_MOST_LINES]
    target = explanation.target or ("Label" if explanation.outcomes[0].tally else "Target")
    columns = [
        table_column(heading_with(target, explanation.unit), [n.label for n in shown]).cut(),
        table_column("Distance", [n.distance for n in shown], 4),
        TableColumn("Share", [percent(n.share, 1) for n in shown], True),
    ]
    if shown[0].weight is not None:
        columns.insert(2, table_column("Weight", [n.weight for n in shown], 3))
    names = [name_row(n.row, n.id) + " *" * n.tied for n in shown]
    return [
        TableColumn("Neighbour", ["this row", *names], False),
        *(column._replace(cells=["", *column.cells]) for column in columns),
    ]


def value_columns(explanation: ExplanationData, most: int) -> dict[int, TableColumn]:
    """The user's columns by position, the most relevant first; or those asked for."""
    order = np.arange(len(explanation.names))
    if explanation.parts is not None:
        order = np.argsort(-np.abs(explanation.parts).max(axis=0), kind="stable")
    if explanation.shown is not None:
        order = np.array([*map(list(explanation.names).index, explanation.shown)], np.intp)
        most = len(order)
    names, units = explanation.names, explanation.units
    rows = [explanation.cells, *(n.cells for n in explanation.neighbors[:_MOST_LINES])]
    return {
        j: table_column(heading_with(names[j], units.get(names[j])), [row.item(j) for row in rows])
        for j in order[:most].tolist()
    }


def remarks(explanation: ExplanationData) -> Iterator[tuple[str, str]]:
    """Topics, each with a sentence."""
    if explanation.unusualness is None:
        return
    if unshown := explanation.neighbors[_MOST_LINES:]:
        yield "Not shown", _unshown(unshown, bool(explanation.outcomes[0].tally))
    if explanation.rest:
        yield "Also", _rest(explanation.rest)
    if explanation.neighbors:
        for outcome in explanation.outcomes:
            yield from _count(explanation, outcome)
    if explanation.tie:
        yield "Tie *", _tie(explanation.tie)
    yield from _columns(explanation)
    if explanation.trees:
        yield "Trees", _trees(explanation.trees)
    yield _unusualness(explanation.unusualness)
    yield "Rule", f"{describe_rule(explanation.settings)}."


def _unshown(neighbors: Sequence[Neighbor], has_classes: bool) -> str:
    share = sum(n.share for n in neighbors)
    sentence = f"{count(len(neighbors), 'more neighbour')}, with {percent(share)} of the vote"
    if not share or isinstance(neighbors[0].label, tuple):
        return f"{sentence}."
    if not has_classes:
        return f"{sentence}: mean {show(sum(n.share / share * n.label for n in neighbors))}."
    tally: defaultdict[Any, float] = defaultdict(float)
    for neighbor in neighbors:
        tally[neighbor.label] += neighbor.share
    return f"{sentence}: {_shares(dict(sorted(tally.items(), key=lambda pair: -pair[1])))}."


def _rest(rest: Rest) -> str:
    nearest, farthest = number(rest.nearest, 4), number(rest.farthest, 4)
    where = f"distance {nearest}" if nearest == farthest else f"distances {nearest} to {farthest}"
    sentence = (
        f"{count(rest.n_rows, 'more row')} at {where}, with {percent(rest.share)} of the vote"
    )
    tallies = [_shares(t) if isinstance(t, dict) else f"mean {show(t)}" for t in rest.tallies]
    return f"{sentence}: {'; '.join(tallies)}." if rest.share else f"{sentence}."


def _count(explanation: ExplanationData, outcome: Outcome) -> Iterator[tuple[str, str]]:
    if outcome.tally:
        yield "Vote", f"{_shares(outcome.tally)}."
    elif len(explanation.outcomes) == 1 and explanation.rest is None:
        values = sorted(n.label for n in explanation.neighbors if n.share)
        spread = f"run from {show(values[0])} to {show(values[-1])}"
        spread = f"are all {show(values[0])}" if values[0] == values[-1] else spread
        yield "Vote", f"The mean, by share, of values that {spread}."
    else:
        yield "Vote", f"The mean of the values, by share, is {show(outcome.prediction)}."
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


def _columns(explanation: ExplanationData) -> Iterator[tuple[str, str]]:
    if explanation.parts is None or explanation.unusualness is None or len(explanation.names) < 2:
        return
    names, (nearness, distance) = explanation.names, explanation.parts
    if nearness.any() and not explanation.unusualness.far:
        alike = _notable(names, nearness, sized=False)
        yield "Alike in", f"{alike}, where the neighbours match this row better than other rows do."
    if distance.min() < -_NOTABLE:  # shares would run past 100%
        apart, back = (_notable(names, part, sized=False) for part in (distance, -distance))
        yield "Differ in", f"{apart}, partly offset by {back}."
    elif distance.any():
        yield "Differ in", f"{_notable(names, distance)}, as shares of the distance to this row."


def _trees(part: TreePart) -> str:
    return (
        f"Boosted trees supply {percent(part.distance)} of the distance to these neighbours, and "
        f"{percent(part.nearness)} of what makes them nearer than other rows."
    )


def _notable(names: Sequence[str], shares: np.ndarray, sized: bool = True) -> str:
    ranked = np.argsort(-shares, kind="stable")[:3]
    if shares[ranked[1]] >= _NOTABLE or shares[ranked[0]] > 0.5:
        ranked = ranked[shares[ranked] >= _NOTABLE]
    ranked = ranked[shares[ranked] > 0]
    return listing(show(names[j]) + f" ({percent(shares[j])})" * sized for j in ranked)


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
