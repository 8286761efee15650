"""The remarks below an explanation's table: the vote, any tie, and how usual the row is."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from nearkin.core.neighbor_list import Tie
from nearkin.explain.records import ExplanationData, Neighbor, Outcome, Rest, Unusualness
from nearkin.explain.wording import LONGEST_CELL, describe_rule, digits_of
from nearkin.language import mark, tr, tr_n
from nearkin.text import amount, amounts, clauses, full_stop, listing, number, percent, show

#: A row is unusual if more than this share of training rows have a nearer neighbour.
_UNUSUAL = 0.95
#: The topic of the remark on a row that is far from the training data, which is shown in red.
FAR = mark("Far")
_LATER = mark(
    "{later} of the vote comes from rows dated after this one. To value it as of its own date, "
    "use --until, or where() in Python."
)


def remarks_on(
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
        yield mark("Later"), tr(_LATER, later=percent(sum(later)))
    yield _unusualness(explanation.unusualness)
    yield mark("Rule"), full_stop(describe_rule(explanation.settings))
    if explanation.settings.n_excluded:
        yield mark("Excluded"), _excluded(explanation.settings.n_excluded)


def _excluded(n_rows: int) -> str:
    return tr_n(
        "{n:,} training row may not vote. The neighbours are the nearest of the others.",
        "{n:,} training rows may not vote. The neighbours are the nearest of the others.",
        n_rows,
    )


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
        return tr("Each neighbour's value was adjusted for how it differs from this row.")
    return tr(
        "Each neighbour's value was adjusted for how it differs from this row: on average, "
        "{parts}.",
        parts=listing(parts, 4),
    )


def _unshown(neighbors: Sequence[Neighbor], explanation: ExplanationData) -> str:
    share = sum(n.share for n in neighbors)
    rows = tr_n("{n:,} more neighbour", "{n:,} more neighbours", len(neighbors))
    if not share or isinstance(neighbors[0].label, tuple):
        return _with_share(rows, share, [])
    if not explanation.outcomes[0].tally:
        mean = amount(sum(n.share / share * _voted(n) for n in neighbors), digits_of(explanation))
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
        low, high = amounts([min(values), max(values)], digits_of(explanation))
        which = tr("adjusted values") if explanation.adjustments else tr("values")
        wording = mark("The mean, by share, of {which} that run from {low} to {high}.")
        wording = (
            mark("The mean, by share, of {which} that are all {low}.") if low == high else wording
        )
        yield mark("Vote"), tr(wording, which=which, low=low, high=high)
        mean = amount(sum(n.share * _voted(n) for n in explanation.neighbors))
        if explanation.adjustments and mean != (limit := amount(outcome.prediction)):
            wording = mark("That mean is {mean}, but no training value goes past {limit}.")
            yield mark("Limit"), tr(wording, mean=mean, limit=limit)
    else:
        mean = amount(outcome.prediction)
        yield mark("Vote"), tr("The mean of the values, by share, is {mean}.", mean=mean)
    if outcome.level:
        yield mark("Tied vote"), _level(outcome, explanation.settings.ties)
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
            f"{show(name)} = {show(value, LONGEST_CELL)}" for name, value in row.unseen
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
        return mark("Typical"), tr("The nearest training row is as close as is usual in this data.")
    most = percent(row.isolation)
    return mark("Unusual"), tr(
        "The nearest training row is {distance} away. This row is more isolated than {most} of the "
        "training rows.",
        distance=distance,
        most=most,
    )


def _shares(tally: dict[Any, float]) -> str:
    return listing((f"{show(label)} ({percent(share)})" for label, share in tally.items()), 8)
