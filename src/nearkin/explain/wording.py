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
from nearkin.language import mark, tr, tr_n
from nearkin.prediction import EMPTY_ROW, VoteSettings, no_match
from nearkin.scalings import SCALINGS
from nearkin.text import (
    MISSING,
    amount,
    amounts,
    clauses,
    full_stop,
    heading_with,
    listing,
    number,
    numbered,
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
    "uniform": mark("equal votes"),
    "distance": mark("votes weighted by 1/distance"),
    "triangular": mark("votes weighted by a triangular kernel"),
    "gaussian": mark("votes weighted by a Gaussian kernel"),
    "shepard": mark("votes weighted by Shepard's kernel"),
    "shepard2": mark("votes weighted by Shepard's kernel, squared"),
    "custom": mark("votes weighted by a function"),
}
#: The topic of the remark on a row that is far from the training data, which is shown in red.
FAR = mark("Far")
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
    return numbered("row", [row]) if id is None else show(id, _LONGEST_CELL)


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


def _digits(explanation: ExplanationData) -> int:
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
        amount(answer, _digits(explanation)) if is_value else show(answer), explanation.unit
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
    subjects = {
        n: f"{show(n, _LONGEST_CELL)} = {_cell(explanation, n, values[n])}" for n in effects
    }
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
        label = show(explanation.prediction, _LONGEST_CELL)
        first = Step(tr("Usual probability of {label}", label=label), percent(usual))
        last = Step(tr("This row's probability"), percent(answer))
        decimals = int(max(map(abs, sizes)) < 0.05)
        figures = [tr("{change} points", change=f"{100 * size:+z.{decimals}f}") for size in sizes]
    else:
        start, end, *figures = amounts([usual, answer, *sizes], _digits(explanation))
        figures = ["+" * (figure[0] != "-") + figure for figure in figures]
        start, end, *figures = (with_unit(f, explanation.unit) for f in (start, end, *figures))
        first, last = Step(tr("Usual answer"), start), Step(tr("This row"), end)
    pairs = enumerate(zip(lines, figures, strict=True))
    return [first, *(Step(s, f, size, i < n_named) for i, ((s, size), f) in pairs), last]


def reasons(explanation: ExplanationData, most: int) -> list[str]:
    """The largest effects of single columns, each as a phrase."""
    named = (step for step in steps(explanation, most)[1:-1] if step.is_single)
    label = show(explanation.prediction, _LONGEST_CELL)
    has_classes = explanation.outcomes[0].tally
    phrase = mark("{cell}: {change} for {label}") if has_classes else mark("{cell}: {change}")
    return [tr(phrase, cell=step.subject, change=step.figure, label=label) for step in named][:most]


def _cell(explanation: ExplanationData, name: str, value: Any) -> str:
    unit = explanation.units.get(name)
    return tr("(empty)") if value is None else with_unit(show(value, _LONGEST_CELL), unit)


def first_neighbors(explanation: ExplanationData) -> Sequence[Neighbor]:
    """The neighbours to print: all if they are few, or else those that have most of the vote."""
    neighbors = explanation.neighbors
    if len(neighbors) <= _MOST_LINES:
        return neighbors
    return sorted(neighbors, key=lambda neighbor: -neighbor.share)[:_FEW_LINES]


def vote_columns(explanation: ExplanationData, shown: Sequence[Neighbor]) -> list[TableColumn]:
    """Who voted for what, and with how much."""
    target = explanation.target or (tr("Label") if explanation.outcomes[0].tally else tr("Target"))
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
        columns += [TableColumn(tr("Adjustment"), changes, True)]
        columns += [TableColumn(tr("Adjusted"), amounts(adjusted, digits), True)]
    if shown[0].km is None:
        columns.append(table_column(tr("Distance"), [n.distance for n in shown], 4))
    else:
        columns.append(
            TableColumn(tr("km"), [f"{n.km:,.2f}".replace("nan", MISSING) for n in shown], True)
        )
    if any(n.weight not in (None, 1) for n in shown):
        columns.append(table_column(tr("Weight"), [n.weight for n in shown], 3))
    columns.append(TableColumn(tr("Share"), [percent(n.share, 1) for n in shown], True))
    names = [name_row(n.row, n.id) + " *" * n.tied for n in shown]
    return [
        TableColumn(tr("Neighbour"), [tr("this row"), *names], False),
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
    """Topics, still in English, each with a sentence. ``shown`` are the table's neighbours."""
    if explanation.unusualness is None:
        return
    if unshown := [n for n in explanation.neighbors if shown is not None and n not in shown]:
        yield mark("Others"), _unshown(unshown, explanation)
    if explanation.rest:
        yield mark("Also"), _rest(explanation.rest)
    if explanation.neighbors:
        for outcome in explanation.outcomes:
            yield from _count(explanation, outcome)
    if explanation.tie:
        yield mark("Tie *"), _tie(explanation.tie)
    if explanation.adjustments:
        yield mark("Adjusted"), _adjustments(explanation)
    if later := [n.share for n in explanation.neighbors if n.is_later and n.share]:
        yield (
            mark("Later"),
            (
                tr(
                    "{later} of the vote comes from rows dated after this one. To value it as of "
                    "its own date, use --until, or where() in Python.",
                    later=percent(sum(later)),
                )
            ),
        )
    yield _unusualness(explanation.unusualness)
    yield mark("Rule"), full_stop(describe_rule(explanation.settings))


def _adjustments(explanation: ExplanationData) -> str:
    moves = explanation.adjustments
    figures = amounts(list(moves.values()), 3, signed=True)
    figures = [f"{move:+z.1%}" for move in moves.values()] if explanation.is_log else figures
    parts = [
        tr("{change} for {column}", change=figure, column=show(name))
        for name, figure in zip(moves, figures, strict=True)
        if figure.strip("+-0.%")
    ]
    if not parts:
        return tr("The neighbours' values were moved to this row.")
    return tr(
        "The neighbours' values were moved to this row: on average, {parts}.",
        parts=listing(parts, 4),
    )


def _unshown(neighbors: Sequence[Neighbor], explanation: ExplanationData) -> str:
    share = sum(n.share for n in neighbors)
    rows = tr_n("{n:,} more neighbour", "{n:,} more neighbours", len(neighbors))
    if not share or isinstance(neighbors[0].label, tuple):
        return _with_share(rows, share, [])
    if not explanation.outcomes[0].tally:
        mean = amount(sum(n.share / share * _voted(n) for n in neighbors), _digits(explanation))
        said = (
            tr("adjusted mean {mean}", mean=mean)
            if explanation.adjustments
            else tr("mean {mean}", mean=mean)
        )
        return _with_share(rows, share, [said])
    tally: defaultdict[Any, float] = defaultdict(float)
    for neighbor in neighbors:
        tally[neighbor.label] += neighbor.share
    return _with_share(rows, share, [_shares(dict(sorted(tally.items(), key=lambda p: -p[1])))])


def _with_share(rows: str, share: float, tallies: list[str]) -> str:
    if not (share and tallies):
        return tr("{rows}, with {share} of the vote.", rows=rows, share=percent(share))
    return tr(
        "{rows}, with {share} of the vote: {tallies}.",
        rows=rows,
        share=percent(share),
        tallies=clauses(tallies),
    )


def _voted(neighbor: Neighbor) -> float:
    return neighbor.label if neighbor.adjusted is None else neighbor.adjusted


def _rest(rest: Rest) -> str:
    nearest, farthest = number(rest.nearest, 4), number(rest.farthest, 4)
    where = (
        tr("distance {nearest}", nearest=nearest)
        if nearest == farthest
        else tr("distances {nearest} to {farthest}", nearest=nearest, farthest=farthest)
    )
    rows = tr_n("{n:,} more row at {where}", "{n:,} more rows at {where}", rest.n_rows, where=where)
    tallies = [
        _shares(t) if isinstance(t, dict) else tr("mean {mean}", mean=amount(t))
        for t in rest.tallies
    ]
    return _with_share(rows, rest.share, tallies)


def _count(explanation: ExplanationData, outcome: Outcome) -> Iterator[tuple[str, str]]:
    if outcome.tally:
        yield mark("Vote"), full_stop(_shares(outcome.tally))
    elif len(explanation.outcomes) == 1 and explanation.rest is None:
        values = [_voted(n) for n in explanation.neighbors if n.share]
        low, high = amounts([min(values), max(values)], _digits(explanation))
        which = tr("adjusted values") if explanation.adjustments else tr("values")
        if low == high:
            yield (
                mark("Vote"),
                tr("The mean, by share, of {which} that are all {low}.", which=which, low=low),
            )
        else:
            yield (
                mark("Vote"),
                tr(
                    "The mean, by share, of {which} that run from {low} to {high}.",
                    which=which,
                    low=low,
                    high=high,
                ),
            )
        mean = amount(sum(n.share * _voted(n) for n in explanation.neighbors))
        if explanation.adjustments and mean != (limit := amount(outcome.prediction)):
            yield (
                mark("Limit"),
                tr(
                    "That mean is {mean}, but no training value goes past {limit}.",
                    mean=mean,
                    limit=limit,
                ),
            )
    else:
        yield (
            mark("Vote"),
            tr(
                "The mean of the values, by share, is {prediction}.",
                prediction=amount(outcome.prediction),
            ),
        )
    if outcome.level:
        yield mark("Draw"), _level(outcome, explanation.settings.ties)
    if outcome.settled_by == "costs":
        yield mark("Costs"), _overruled(outcome)


def _overruled(outcome: Outcome) -> str:
    answer, likeliest = outcome.prediction, next(iter(outcome.tally))
    less, more = _told_apart([outcome.costs[answer], outcome.costs[likeliest]])
    return tr(
        "The vote alone gives {likeliest}, but answering that is expected to cost {more}, against "
        "{less} for {answer}.",
        likeliest=show(likeliest),
        more=more,
        less=less,
        answer=show(answer),
    )


def _level(outcome: Outcome, ties: str) -> str:
    winner = show(outcome.prediction)
    labels = listing(map(show, outcome.level))
    if outcome.settled_by == "nearness":
        nearest, *others = _told_apart(sorted(outcome.level.values()))
        return tr(
            "{labels} have equal totals; {winner} wins because its rows are nearer (mean distance "
            "{nearest} against {others}).",
            labels=labels,
            winner=winner,
            nearest=nearest,
            others=listing(others),
        )
    if ties == "share":
        return tr(
            "{labels} have equal totals, and nearness does not decide; {winner} wins as the first "
            "in order.",
            labels=labels,
            winner=winner,
        )
    return tr(
        "{labels} have equal totals; {winner} wins as the first in order.",
        labels=labels,
        winner=winner,
    )


def _told_apart(values: list[float]) -> list[str]:
    """With as many digits as it takes for the first two to differ."""
    digits = next((n for n in range(3, 12) if number(values[0], n) != number(values[1], n)), 12)
    return [number(value, digits) for value in values]


def _tie(tie: Tie) -> str:
    places = tr_n("the last place", "the last {n} places", tie.n_places)
    distance = number(tie.distance, 4)
    if tie.shared:
        return tr(
            "{n_rows:,} rows at distance {distance} share {places} equally.",
            n_rows=tie.n_rows,
            distance=distance,
            places=places,
        )
    return tr(
        "{n_rows:,} rows at distance {distance} compete for {places}; the first by distance and "
        "row number won.",
        n_rows=tie.n_rows,
        distance=distance,
        places=places,
    )


def _unusualness(row: Unusualness) -> tuple[str, str]:
    if row.unseen:
        values = listing(
            f"{show(name)} = {show(value, _LONGEST_CELL)}" for name, value in row.unseen
        )
        return (
            mark("Unseen"),
            tr(
                "No training row has {values}. Check the row before you trust the prediction.",
                values=values,
            ),
        )
    if row.strays:
        return FAR, tr_n(
            "{columns} is far outside the training rows' range. Check the row before you trust the "
            "prediction.",
            "{columns} are far outside the training rows' range. Check the row before you trust "
            "the prediction.",
            len(row.strays),
            columns=listing(map(show, row.strays)),
        )
    distance = number(row.nearest, 4)
    if row.far and row.isolation <= _UNUSUAL:
        return FAR, tr("Many of its numbers are extreme at once. Any prediction is a guess.")
    if row.far:
        return FAR, tr(
            "The nearest training row is {distance} away, far more than is usual. Any prediction "
            "is a guess.",
            distance=distance,
        )
    if row.nearest == 0:
        return mark("Typical"), tr("A training row matches this row exactly.")
    if row.isolation <= _UNUSUAL:
        return mark("Typical"), tr(
            "The nearest training row is {distance} away, which is a usual distance in this data.",
            distance=distance,
        )
    most = percent(row.isolation)
    return mark("Unusual"), tr(
        "The nearest training row is {distance} away. This row is more isolated than {most} of the "
        "training rows.",
        distance=distance,
        most=most,
    )


def _shares(tally: dict[Any, float]) -> str:
    return listing((f"{show(label)} ({percent(share)})" for label, share in tally.items()), 8)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
