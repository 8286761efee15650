"""From a model's vote to explanations."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from nearkin.explain.columns import apportion
from nearkin.explain.explanation import Explanation, Explanations
from nearkin.explain.records import Neighbor, Outcome, Rest, Settings, Tie, Unusualness
from nearkin.explain.roll import Roll, find_tie, is_tied, split, with_places
from nearkin.explain.views import Comparison, View, plain_values
from nearkin.kernels import vote
from nearkin.kernels.distance import MINKOWSKI, TIE_TOLERANCE
from nearkin.search import Matrix, Neighborhoods, Searcher
from nearkin.voting import Ballots, Rule, Votes

#: Neighbours are compared with this many training rows at large, to see what sets them apart.
_ORDINARY_ROWS = 48
#: What is left of a label's share when all its rows have been taken out of a crowd.
_ROUNDING = 1e-13
_SETTLED_BY: dict[int, Literal["total", "nearness", "order"]] = {
    vote.BY_TOTAL: "total",
    vote.BY_NEARNESS: "nearness",
    vote.BY_ORDER: "order",
}


class VotingModel(Protocol):
    """A fitted plain estimator. A classifier also has ``output_classes_``."""

    searcher_: Searcher
    ballots_: list[Ballots]
    targets_: np.ndarray
    row_weights_: np.ndarray | None
    ties: str
    n_jobs: int | None

    def voting_rule(self) -> Rule: ...

    def vote(
        self, queries: Matrix | None, detail: Literal["shares"]
    ) -> Iterator[tuple[Neighborhoods, list[Votes]]]: ...


def explain(model: VotingModel, queries: Matrix | None, view: View) -> Explanations:
    """One explanation per query; for None, per training row as the others would predict it."""
    explainer = _Explainer(model, queries, view)
    found = {}
    for near, votes in model.vote(queries, "shares"):
        found.update({each.row: each for each in explainer.explain_batch(near, votes)})
    return Explanations(found[row] for row in range(len(found)))


def settings_of(model: VotingModel, scaling: str | None = None) -> Settings:
    (k, weights), metric = model.voting_rule(), model.searcher_.metric
    formula = metric.formula
    return Settings(
        k=k or None,
        radius=None if k else getattr(model, "radius", None),
        weights="custom" if callable(weights) else weights or "uniform",
        ties=model.ties,
        metric="custom" if callable(metric.name) else metric.name,
        p=formula.p if formula is not None and formula.kind == MINKOWSKI else None,
        scaling=scaling,
    )


class _Vote(NamedTuple):
    """One query's vote, read back."""

    query: int
    listed: Roll
    rest: Rest | None
    outcomes: tuple[Outcome, ...]


class _Explainer:
    def __init__(self, model: VotingModel, queries: Matrix | None, view: View) -> None:
        self.model, self.queries, self.view = model, queries, view
        self.searcher, self.ballots, self.rule = (
            model.searcher_,
            model.ballots_,
            model.voting_rule(),
        )
        self.classes = [plain_values(each) for each in getattr(model, "output_classes_", [])]
        self.settings = settings_of(model, view.scaling)
        self.ties = self._ties_lost_to_order()

    def explain_batch(self, near: Neighborhoods, votes: list[Votes]) -> Iterator[Explanation]:
        read = [self._read_vote(near, votes, i) for i in range(len(near.counts))]
        other_distances, other_rows = self._ordinary_rows(near.positions())
        rows = [np.r_[v.listed.voters, other] for v, other in zip(read, other_rows, strict=True)]
        comparisons = self.view.compare(near.positions(), rows)
        for one, comparison, others in zip(read, comparisons, other_distances, strict=True):
            yield self._assemble(one, comparison, others)

    def _assemble(self, one: _Vote, comparison: Comparison, others: np.ndarray) -> Explanation:
        query, listed, tie = one.query, one.listed, self.ties.get(one.query)
        whole = {"row": query, "id": self.view.query_id(query), "target": self.view.target}
        whole |= {"settings": self.settings, "names": comparison.names, "cells": comparison.query}
        if self.view.is_empty(query):
            return Explanation(**whole, outcomes=(Outcome(None, {}),))
        shares = listed.place_shares * self.ballots[0].turnout(listed.voters)
        parts = None
        if comparison.shares is not None and len(shares):
            parts = apportion(comparison.shares, np.r_[listed.distances, others], shares)
        return Explanation(
            **whole,
            outcomes=one.outcomes,
            neighbors=tuple(self._neighbors(listed, shares, tie, comparison)),
            rest=one.rest,
            tie=tie,
            unusualness=self._unusualness(query, listed),
            parts=parts,
        )

    def _read_vote(self, near: Neighborhoods, votes: list[Votes], i: int) -> _Vote:
        query, k, ballots = int(near.positions()[i]), self.rule.k, self.ballots[0]
        roll = Roll.of(near, i, votes[0].place_shares[i])
        if k and self.model.ties == "share":
            self.ties[query] = find_tie(roll, ballots, k, "share")
        roll = with_places(roll, ballots, k, self.model.ties)
        listed, rest = split(roll, self.searcher, ballots, k)
        if self.classes:
            outcomes = [self._election(j, roll, each, i) for j, each in enumerate(votes)]
        else:
            outcomes = [Outcome(mean, {}) for mean in votes[0].tallies[0, i].tolist()]
        return _Vote(query, listed, self._summarise(rest), tuple(outcomes))

    def _ties_lost_to_order(self) -> dict[int, Tie | None]:
        """Under ``ties="first"`` the vote never sees the rows that lost a tie: look for them."""
        ties: dict[int, Tie | None] = {}
        if self.rule.k and self.model.ties == "first":
            for near in self.searcher.nearest(self.queries, self.rule.k, True, self.model.n_jobs):
                for i, query in enumerate(near.positions().tolist()):
                    roll = Roll.of(near, i, np.zeros(near.counts[i]))
                    ties[query] = find_tie(roll, self.ballots[0], self.rule.k, "first")
        return ties

    def _election(self, output: int, roll: Roll, votes: Votes, i: int) -> Outcome:
        classes, winner, tally = self.classes[output], votes.winners[0, i], votes.tallies[0, i]
        if len(roll.voters) == 0:
            outliers = getattr(self.model, "outlier_label_", None)
            return Outcome(None if outliers is None else outliers[output], {})
        settled_by, level = _SETTLED_BY[votes.settled[i]], {}
        if settled_by != "total":
            distances = roll.totals(self.ballots[output], roll.distances)
            level_classes = np.flatnonzero(tally >= tally[winner] * (1 - TIE_TOLERANCE))
            level = {classes[c]: float(distances[c] / tally[c]) for c in level_classes}
        return Outcome(classes[winner], _by_label(classes, tally, 0), settled_by, level)

    def _summarise(self, rest: Roll) -> Rest | None:
        if len(rest.voters) == 0:
            return None
        totals = [rest.totals(ballots) for ballots in self.ballots]
        share = float(totals[0][-1])
        tallies: list[Any]
        if self.classes:
            pairs = zip(self.classes, totals, strict=True)
            tallies = [_by_label(classes, own[:-1], _ROUNDING) for classes, own in pairs]
        else:
            tallies = (totals[0][:-1] / (share or np.nan) * self.ballots[0].unit).tolist()
        n_rows, distances = int(rest.sizes(self.ballots[0]).sum()), rest.distances
        return Rest(n_rows, float(distances.min()), float(distances.max()), share, tuple(tallies))

    def _neighbors(
        self, listed: Roll, shares: np.ndarray, tie: Tie | None, comparison: Comparison
    ) -> Iterator[Neighbor]:
        rows, weights = listed.voters, self.model.row_weights_
        ids, cells = self.view.training_ids(rows), comparison.cells[: len(rows)].copy()
        for i, row in enumerate(rows.tolist()):
            labels = self.model.targets_[row].tolist()
            if self.classes:
                labels = [own[label] for own, label in zip(self.classes, labels, strict=True)]
            yield Neighbor(
                row=row,
                id=ids[i],
                label=labels[0] if len(labels) == 1 else tuple(labels),
                distance=float(listed.distances[i]),
                share=float(shares[i]),
                weight=None if weights is None else float(weights[row]),
                tied=tie is not None and bool(is_tied(listed.distances[i], tie.distance)),
                names=comparison.names,
                cells=cells[i],
            )

    def _unusualness(self, query: int, listed: Roll) -> Unusualness:
        nearest = listed.distances[:1] if len(listed.voters) else self._nearest_beyond(query)
        territory, strays = self.view.territory, tuple(self.view.stray_columns(query))
        far = bool(strays) or bool(nearest[0] > territory.fence)
        return Unusualness(float(nearest[0]), float(territory.isolation(nearest)[0]), far, strays)

    def _nearest_beyond(self, query: int) -> np.ndarray:
        """The nearest distance of a query that has no row within the radius."""
        distances, rows = self.searcher.kneighbors(
            self._points(np.array([query])), min(2, self.searcher.n_eligible)
        )
        others = distances[0] if self.queries is not None else distances[rows != query]
        return np.r_[others, np.inf][:1]

    def _ordinary_rows(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distances to a sample of the training rows, and their numbers, for each query."""
        if self.searcher.metric.formula is None:  # such a distance has no parts to compare
            return np.empty((len(queries), 0)), np.empty((len(queries), 0), np.int64)
        weights = self.model.row_weights_
        rows = self.searcher.n_rows if weights is None else np.flatnonzero(weights)
        size = min(_ORDINARY_ROWS, self.searcher.n_eligible)
        sample = np.random.default_rng(0).choice(rows, size, replace=False)
        searcher = Searcher(self.searcher.rows[sample], self.searcher.metric)
        distances, found = searcher.kneighbors(self._points(queries), size, self.model.n_jobs)
        return distances, sample[found]

    def _points(self, queries: np.ndarray) -> Matrix:
        return (self.searcher.rows if self.queries is None else self.queries)[queries]


def _by_label(classes: list[Any], shares: np.ndarray, floor: float) -> dict[Any, float]:
    """The shares above the floor, largest first."""
    present = np.flatnonzero(shares > floor)
    ranked = present[np.argsort(-shares[present], kind="stable")]
    return {classes[c]: float(shares[c]) for c in ranked}
