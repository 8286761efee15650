"""From a model's vote to explanations."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nearkin.columns import kilometres
from nearkin.core import Neighbors, Queries, Searcher, Votes
from nearkin.core.labels import plain_values
from nearkin.core.neighbor_list import NeighborList, Tie
from nearkin.core.search import kneighbors
from nearkin.core.votes import SETTLED_BY, level_classes
from nearkin.explain.effects import Reasons, Walks
from nearkin.explain.explanation import Explanation, Explanations
from nearkin.explain.records import Neighbor, Outcome, Rest, TreePart, Unusualness
from nearkin.prediction import Comparison, Predictor, Rows, mask_of

#: Neighbours are compared with a sample of this many training rows, to see what sets them apart.
_SAMPLE_ROWS = 48
#: A tie may bring in this many rows beyond k before it is summarised.
_MOST_EXTRA_ROWS = 20
#: How many rows to list from within a radius.
_ROWS_WITHOUT_K = 30
#: What is left of a label's share when all its rows have been taken out of a duplicate group.
_ROUNDING = 1e-13


def explain(predictor: Predictor, rows: Rows | None) -> Explanations:
    """One explanation per row; for None, per training row as the others would predict it."""
    if rows is not None:
        return _explain(predictor, rows, rows.queries)
    found: dict[int, Explanation] = {}
    k = min(predictor.rule.k, max(predictor.model.searcher.n_eligible - 1, 1))
    predictor = replace(predictor, rule=predictor.rule._replace(k=k))
    for which, fair in predictor.leaving_out(np.arange(predictor.n_rows)):
        some = _explain(fair, fair.training.take(which), fair.model.searcher.left_out(which))
        found |= {row: replace(one, row=row) for row, one in zip(which.tolist(), some, strict=True)}
    return Explanations(found[row] for row in range(len(found)))


def _explain(predictor: Predictor, rows: Rows, queries: Queries) -> Explanations:
    explainer, found, nearest = _Explainer(predictor, rows, queries), {}, np.empty(len(rows))
    for near, votes in predictor.voter.vote(queries, [predictor.rule], "shares", predictor.n_jobs):
        found.update({each.row: each for each in explainer.explain_batch(near, votes)})
        nearest[near.queries] = near.nearest
    predictor.complete_nearest(queries, nearest)
    return Explanations(
        replace(found[row], unusualness=unusual)
        for row, unusual in enumerate(_unusualness(predictor, rows, nearest))
    )


def _unusualness(predictor: Predictor, rows: Rows, nearest: np.ndarray) -> list[Unusualness | None]:
    """From the flags that `Predictor.assess` gives too. None for a row that gets no prediction."""
    flags, n_rows = predictor.flag(rows, nearest), len(rows)
    strays: list[tuple[str, ...]] = [()] * n_rows
    unseen: list[tuple[tuple[str, str], ...]] = [()] * n_rows
    for flag in flags:
        for row in flag.rows if flag.kind == "stray" else ():
            strays[row] += (flag.column,)
        for row, value in zip(flag.rows, flag.values, strict=False):
            unseen[row] += ((flag.column, value),)
    figures = nearest, predictor.domain.isolation(nearest), mask_of(flags, n_rows, "far", "unseen")
    found = map(Unusualness, *(column.tolist() for column in figures), strays, unseen)
    has_none = mask_of(flags, n_rows, "empty", "unmatched")
    return [None if is_none else each for each, is_none in zip(found, has_none, strict=True)]


class _Vote(NamedTuple):
    """One query's vote, read back."""

    listed: NeighborList
    rest: Rest | None
    tie: Tie | None
    outcomes: tuple[Outcome, ...]


class _Explainer:
    def __init__(self, predictor: Predictor, rows: Rows, queries: Queries) -> None:
        self.predictor, self.rows, self.queries = predictor, rows, queries
        self.model, self.rule, self.settings = predictor.voter, predictor.rule, predictor.settings
        self.classes = [plain_values(each) for each in predictor.model.targets.classes]
        self.outputs, self.walks = self.model.label_weights(), Walks.of(predictor)

    def explain_batch(self, near: Neighbors, votes: list[Votes]) -> Iterator[Explanation]:
        which, predictor = near.positions(), self.predictor
        rows, queries = self.rows.take(which), self.queries.take(which)
        lists = list(NeighborList.each(self.model, near, votes[0].place_shares))
        ties = self._ties(queries, lists)
        adjuster = predictor.adjuster
        levels = adjuster.trend.levels(rows.cells) if adjuster else np.zeros(len(which))
        read = [self._read_vote(x, ties[i], votes, i, levels[i]) for i, x in enumerate(lists)]
        sample_distances, sample_rows = self._sample(queries)
        compared = [np.r_[v.listed.ids, each] for v, each in zip(read, sample_rows, strict=True)]
        comparisons = rows.compare(predictor.training, compared)
        ids, empty = rows.ids, rows.empty
        for i, (one, comparison) in enumerate(zip(read, comparisons, strict=True)):
            head = int(which[i]), ids[i], predictor.target, self.settings
            if empty[i] or (self.settings.match is not None and not one.listed.n_rows):
                yield Explanation(*head, (Outcome(None, {}),), *comparison[:2])
                continue
            parts = trees = None
            if comparison.shares is not None and len(one.listed.ids):
                distances = np.r_[one.listed.distances, sample_distances[i]]
                parts = _column_parts(comparison.shares, distances, one.listed.shares)
                if (shares := comparison.tree_shares) is not None:
                    both = _column_parts(np.c_[shares, 1 - shares], distances, one.listed.shares)
                    trees = TreePart(*(float(each[0]) for each in both))
            row, voters = rows.take(np.array([i])), predictor.training.take(one.listed.ids)
            neighbors = tuple(self._neighbors(one, comparison, row, voters))
            column = max(int(votes[0].winners[0, i]), 0) if self.classes else 0
            left_out = None if queries.exclude is None else int(queries.exclude[i])
            reasons = Reasons(self.walks, rows.cells[i], left_out, column) if self.walks else None
            smoothed = predictor.smoothing and predictor.smoothing(votes[0].tallies[0, [i]])
            yield Explanation(
                *head,
                one.outcomes,
                *comparison[:2],
                neighbors,
                one.rest,
                one.tie,
                None,
                parts,
                trees,
                unit=predictor.unit,
                units=predictor.units,
                place=predictor.place,
                probability=None if smoothed is None else float(smoothed[0, column]),
                adjustments=self._adjustments(one.listed.shares, row, voters),
                is_log=bool(adjuster and adjuster.trend.is_log),
                reasons=reasons,
            )

    def _ties(self, queries: Queries, lists: list[NeighborList]) -> list[Tie | None]:
        rule, ties = self.rule, dict[int, Tie | None]()
        if rule.k == 0:
            return [None] * len(lists)
        if rule.ties == "share":
            return [each.tie(rule) for each in lists]
        # Under "first" the vote never sees the rows that lost a tie, so look for them.
        for near in self.model.neighbors(
            queries, [rule._replace(ties="share")], self.predictor.n_jobs
        ):
            found = (each.tie(rule) for each in NeighborList.each(self.model, near))
            ties.update(zip(near.positions().tolist(), found, strict=True))
        return [ties[i] for i in range(len(lists))]

    def _read_vote(
        self, found: NeighborList, tie: Tie | None, votes: list[Votes], i: int, level: float
    ) -> _Vote:
        voting, n_listed = found.voting(self.rule), self.rule.k or _ROWS_WITHOUT_K
        if voting.n_rows <= n_listed + _MOST_EXTRA_ROWS:
            n_listed = voting.n_rows
        listed, rest = voting.split(n_listed)
        if self.classes:
            outcomes = [self._outcome(j, voting, each, i) for j, each in enumerate(votes)]
        else:
            means, adjuster = votes[0].tallies[0, i], self.predictor.adjuster
            means = adjuster.predictions(means, np.array([level])) if adjuster else means
            outcomes = [Outcome(mean, {}) for mean in means.tolist()]
        return _Vote(listed, self._summarise(rest, level), tie, tuple(outcomes))

    def _outcome(self, output: int, voting: NeighborList, votes: Votes, i: int) -> Outcome:
        classes, winner, tally = self.classes[output], votes.winners[0, i], votes.tallies[0, i]
        if winner < 0:
            outliers = self.model.outlier_labels
            return Outcome(None if outliers is None else outliers[output], {})
        shares, costs = _by_label(classes, tally, 0), {}
        if self.rule.costs is not None:
            (expected,) = self.rule.costs.expected(self.model.targets.classes, tally[None])
            costs = {classes[c]: float(expected[c]) for c in (winner, *np.flatnonzero(tally))}
        if winner != tally.argmax() and costs:
            return Outcome(classes[winner], shares, "costs", {}, costs)
        settled_by, level = SETTLED_BY[votes.settled[i]], {}
        if settled_by != "total":
            distances = voting.totals(self.outputs[output], voting.distances)
            level = {classes[c]: float(distances[c] / tally[c]) for c in level_classes(tally)}
        return Outcome(classes[winner], shares, settled_by, level, costs)

    def _summarise(self, rest: NeighborList, level: float) -> Rest | None:
        if len(distances := rest.distances) == 0:
            return None
        totals = [rest.totals(output) for output in self.outputs]
        share = float(totals[0][-1])
        tallies: list[Any]
        if self.classes:
            pairs = zip(self.classes, totals, strict=True)
            tallies = [_by_label(classes, total[:-1], _ROUNDING) for classes, total in pairs]
        else:
            means = totals[0][:-1] / (share or np.nan) * self.outputs[0].unit
            if adjuster := self.predictor.adjuster:
                means = adjuster.trend.move(means, np.array([level]))
            tallies = means.tolist()
        ends = float(distances.min()), float(distances.max())
        return Rest(rest.n_rows, *ends, share, tuple(tallies))

    def _neighbors(
        self, one: _Vote, comparison: Comparison, query: Rows, voters: Rows
    ) -> Iterator[Neighbor]:
        predictor, listed, targets = self.predictor, one.listed, self.predictor.model.targets
        rows, shares = listed.ids, listed.shares
        ids, cells = voters.ids, comparison.cells[: len(rows)].copy()
        more: dict[str, np.ndarray] = {}
        if not self.classes and not targets.is_2d:
            more["adjusted"] = predictor.adjusted(query, np.zeros_like(rows), rows)
        if place := predictor.place:
            more["km"] = kilometres(query.numbers_in(place), voters.numbers_in(place))
        if time := predictor.time:
            more["is_later"] = (voters.numbers_in([time]) > query.numbers_in([time]))[:, 0]
        for i, row in enumerate(rows.tolist()):
            labels = targets.values[row].tolist()
            if self.classes:
                labels = [
                    of_output[label] for of_output, label in zip(self.classes, labels, strict=True)
                ]
            yield Neighbor(
                row=row,
                id=ids[i],
                label=labels[0] if len(labels) == 1 else tuple(labels),
                distance=float(listed.distances[i]),
                share=float(shares[i]),
                weight=None if targets.weights is None else float(targets.weights[row]),
                tied=one.tie is not None and bool(one.tie.includes(listed.distances[i])),
                names=comparison.names,
                cells=cells[i],
                **{name: values.item(i) for name, values in more.items()},
            )

    def _adjustments(self, shares: np.ndarray, query: Rows, voters: Rows) -> dict[str, float]:
        if self.predictor.adjuster is None or not shares.any():
            return {}
        trend, names = self.predictor.adjuster.trend, query.names
        rises = np.average(trend.terms(query.cells) - trend.terms(voters.cells), 0, shares)
        rises = np.bincount(query.column_of_fields[trend.axes.fields], rises, len(names))
        moves = np.expm1(rises) if trend.is_log else rises
        return {names[j]: float(moves[j]) for j in np.argsort(-np.abs(rises)) if rises[j]}

    def _sample(self, queries: Queries) -> tuple[np.ndarray, np.ndarray]:
        """For each query, the distances to a sample of the training rows, and their numbers."""
        searcher, n_queries = self.model.searcher, queries.points.shape[0]
        if searcher.metric.formula is None:  # such a distance has no parts to compare
            return np.empty((n_queries, 0)), np.empty((n_queries, 0), np.int64)
        rows = searcher.n_rows if searcher.eligible is None else np.flatnonzero(searcher.eligible)
        size = min(_SAMPLE_ROWS, searcher.n_eligible)
        sample = np.random.default_rng(0).choice(rows, size, replace=False)
        among = Searcher.of(searcher.rows[sample], searcher.metric)
        distances, found = kneighbors(among, Queries(queries.points), size, self.predictor.n_jobs)
        return distances, sample[found]


def _column_parts(
    shares: np.ndarray, distances: np.ndarray, votes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's `ColumnPart.nearness` and `ColumnPart.distance`.

    ``shares`` (m, d) and ``distances`` (m,) are those of the neighbours, which have these
    ``votes``, followed by those of a sample of the training rows.
    """
    distances = np.where(np.isfinite(distances), distances, 0)
    parts = shares * (distances / (distances.max() or 1))[:, None]
    left = votes / (votes.sum() or 1) @ parts[: len(votes)]
    saved = np.maximum(parts[len(votes) :].mean(axis=0) - left, 0)
    return saved / (saved.sum() or 1), left / (left.sum() or 1)


def _by_label(classes: list[Any], shares: np.ndarray, least: float) -> dict[Any, float]:
    """The shares above ``least``, largest first."""
    present = np.flatnonzero(shares > least)
    ranked = present[np.argsort(-shares[present], kind="stable")]
    return {classes[c]: float(shares[c]) for c in ranked}
