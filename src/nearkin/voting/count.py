"""Counting the votes of a batch of queries."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from nearkin.kernels import vote
from nearkin.kernels.rings import Rings
from nearkin.search import Neighborhoods
from nearkin.search.threads import spread
from nearkin.voting.ballots import Ballots
from nearkin.voting.rules import WEIGHTINGS, Rule, call_weights

_NO_GIVEN_WEIGHTS = np.empty((1, 0))


class Votes(NamedTuple):
    """The outcome under each rule. What was not asked for, or does not apply, has size 0."""

    #: (n_rules, n_queries): the winning class's number, or -1 if nobody voted.
    winners: np.ndarray
    #: (n_rules, n_queries, n_columns): probabilities or weighted means; NaN if nobody voted.
    tallies: np.ndarray
    #: Shaped like the voters, for the first rule: times `Ballots.turnout`, a row's share.
    place_shares: np.ndarray
    #: (n_queries,), for the first rule: ``BY_TOTAL``, ``BY_NEARNESS`` or ``BY_ORDER``.
    settled: np.ndarray


def count_votes(
    near: Neighborhoods,
    ballots: Ballots,
    rules: Sequence[Rule],
    ties: str,
    detail: Literal["winners", "tallies", "shares"] = "tallies",
    n_jobs: int | None = None,
    given: np.ndarray | None = None,
) -> Votes:
    """Vote under each rule, on neighbourhoods that `poll` found for them.

    Each ``detail`` includes those before it; regression always has tallies. Rules run fastest in
    rising order of k. ``given`` holds a weight per query and place, to use for a callable's.
    """
    n_queries, capacity = near.voters.shape
    n_rules, n_columns = len(rules), ballots.table.n_columns
    with_tallies, with_shares = detail != "winners" or not ballots.elects, detail == "shares"
    outcome = vote.Outcome(
        np.empty((n_rules * ballots.elects, n_queries), np.int32),
        np.zeros((n_rules * with_tallies, n_queries, n_columns)),
        np.zeros((n_queries * with_shares, capacity)),
        np.zeros(n_queries * with_shares, np.int8),
    )
    if any(callable(rule.weights) for rule in rules):
        for i, rule in enumerate(rules):
            own = vote.Outcome(*(a[i : i + 1] for a in outcome[:2]), *(
                a if i == 0 else a[:0] for a in outcome[2:]
            ))  # fmt: skip
            weights = given
            if callable(rule.weights) and given is None:
                weights = call_weights(rule.weights, _place_distances(near, ballots, rule.k))
            _hold(near, ballots, [rule], ties, weights, own, n_jobs)
    else:
        _hold(near, ballots, rules, ties, None, outcome, n_jobs)
    if np.count_nonzero(near.counts) < n_queries:
        outcome.winners[:, near.counts == 0] = -1
        outcome.tallies[:, near.counts == 0] = np.nan
    if ballots.unit != 1:
        np.multiply(outcome.tallies, ballots.unit, out=outcome.tallies)
    return Votes(*outcome)


def _hold(
    near: Neighborhoods,
    ballots: Ballots,
    rules: Sequence[Rule],
    ties: str,
    given: np.ndarray | None,
    outcome: vote.Outcome,
    n_jobs: int | None,
) -> None:
    table = ballots.table
    n_queries, capacity = near.voters.shape
    codes = [(k, vote.GIVEN if callable(w) else WEIGHTINGS[w or "uniform"]) for k, w in rules]
    compiled = vote.Rules(
        np.array(codes, np.int64), _NO_GIVEN_WEIGHTS if given is None else given, ties == "share"
    )
    n_parts = min(capacity * ballots.longest, len(table.values) + ballots.longest)

    def hold(start: int, stop: int) -> None:
        rings = Rings(
            np.empty(capacity),
            np.empty(capacity),
            np.empty(capacity + 1, np.int64),
            np.empty(capacity + 1, np.int64),
            np.empty(n_parts, np.int32),
            np.empty(n_parts),
            np.zeros((table.n_columns + 1, 3)),
        )
        scratch = np.empty(capacity), np.zeros((2, table.n_columns)), np.empty(n_parts, np.int32)
        vote.hold_votes(*near[1:], start, stop, table, compiled, outcome, rings, *scratch)

    spread(hold, n_queries, capacity * (5 + 2 * len(rules)) * min(ballots.longest, 8), n_jobs)


def _place_distances(near: Neighborhoods, ballots: Ballots, k: int) -> np.ndarray:
    """The distance at each of the first k places, of which a crowd takes many."""
    sizes = np.where(near.voters < 0, -1, ballots.table.sizes[near.voters]) * near.listed
    # The running minimum from the right lets a left-out row shrink the crowd before it.
    ends = np.minimum.accumulate(np.cumsum(sizes, axis=1)[:, ::-1], axis=1)[:, ::-1]
    taken = np.diff(np.minimum(ends, k), axis=1, prepend=0)
    return np.repeat(near.distances.ravel(), taken.ravel()).reshape(-1, k)
