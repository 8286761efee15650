"""The vote: from a query's neighbours to a tally and a winner, under any number of rules."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.kernels.distance import TIE_TOLERANCE
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.label_weights import TieGroups, WeightTable, sum_tie_groups

UNIFORM, DISTANCE, TRIANGULAR, GAUSSIAN, SHEPARD, SHEPARD2, GIVEN = range(7)
BY_TOTAL, BY_NEARNESS, BY_ORDER = range(3)
#: Added to distance / bandwidth, so that a row equal to the query does not take the whole vote.
_SHEPARD_OFFSET = 0.05


class Votes(NamedTuple):
    """The outcome under each rule. What was not asked for, or does not apply, has size 0."""

    #: (n_rules, n_queries): the winning class's number, or -1 if there is no neighbour.
    winners: np.ndarray
    #: (n_rules, n_queries, n_columns): probabilities or weighted means; NaN without neighbours.
    tallies: np.ndarray
    #: Shaped like the ids, for the first rule: a row's share of the vote per unit of its weight.
    place_shares: np.ndarray
    #: (n_queries,), for the first rule: BY_TOTAL, BY_NEARNESS or BY_ORDER.
    settled: np.ndarray


def new_scratch(capacity: int, n_parts: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    """The memory that `vote_on` works in. Two arrays are far quicker to make and pass than ten."""
    n_floats = 3 * capacity + n_parts + 5 * n_columns + 3
    return np.zeros(n_floats), np.empty(2 * (capacity + 1 + n_parts), np.int64)


@kernel
def vote_on(
    distances: np.ndarray,
    ids: np.ndarray,
    counts: np.ndarray,
    start: int,
    stop: int,
    table: WeightTable,
    codes: np.ndarray,
    given_weights: np.ndarray,
    share_ties: bool,
    outcome: Votes,
    floats: np.ndarray,
    integers: np.ndarray,
) -> None:
    """Fill in the zeroed ``outcome`` for the queries ``start:stop``.

    ``codes`` (n_rules, 2) has each rule's k, where 0 lets every listed row vote, and its weighting.
    ``given_weights`` (n_queries, n_places) are those for GIVEN.
    """
    groups, weights, totals, present = _divide_scratch(floats, integers, ids.shape[1], table)
    total = totals[0]
    for query in range(start, stop):
        near = distances[query, : counts[query]]
        n_groups = sum_tie_groups(table, near, ids[query, : counts[query]], share_ties, groups)
        if n_groups == 0:
            _write_no_vote(outcome, query)
            continue
        columns, unanimous_parts = _columns_with_votes(groups, n_groups, total, present)
        given = given_weights[min(query, len(given_weights) - 1)]
        k = kth = first_tied = n_voting = 0
        for rule in range(len(codes)):
            n_listed = groups.places[n_groups]  # below k if few rows have the query's key
            previous, k = k, min(codes[rule, 0] or n_listed, n_listed)
            if k != previous:
                kth = _group_of_place(groups, k, kth if k > previous else 0)
                first_tied, n_voting = _tied_groups(groups, n_groups, kth, share_ties)
            if outcome.tallies.size == 0 and groups.parts[n_voting] <= unanimous_parts:
                outcome.winners[rule, query] = groups.part_columns[0]
                continue

            beyond = kth if groups.places[kth + 1] > k else min(kth + 1, n_groups - 1)
            _weigh_places(groups, k, kth, beyond, codes[rule, 1], given, weights)
            _share_last_places(groups, k, kth, first_tied, n_voting, weights)
            weight_sum = 0.0
            for group in range(n_voting):
                weight_sum += weights[group] * groups.weight_sums[group]
                for part in range(groups.parts[group], groups.parts[group + 1]):
                    total[groups.part_columns[part]] += weights[group] * groups.part_values[part]

            winner = -1
            if outcome.winners.size:
                winner, settled = _pick_winner(
                    groups, n_voting, weights, totals, columns, share_ties
                )
                outcome.winners[rule, query] = winner
                if outcome.settled.size and rule == 0:
                    outcome.settled[query] = settled
            if outcome.tallies.size:
                _write_tally(total, columns, weight_sum, winner, outcome.tallies[rule, query])
            if outcome.place_shares.size and rule == 0:
                shares = outcome.place_shares[query]
                _write_shares(near, weights[:n_voting], weight_sum, share_ties, shares)
            for column in columns:
                total[column] = 0


@routine
def _divide_scratch(
    floats: np.ndarray, integers: np.ndarray, capacity: int, table: WeightTable
) -> tuple[TieGroups, np.ndarray, np.ndarray, np.ndarray]:
    """The tie groups, a weight for each, two totals per column, and the columns with votes."""
    half, n_sums, n_totals = len(integers) // 2, 3 * table.n_columns + 3, 2 * table.n_columns
    rest = floats[n_sums + n_totals :]
    groups = TieGroups(
        rest[:capacity],
        rest[capacity : 2 * capacity],
        integers[: capacity + 1],
        integers[half : half + capacity + 1],
        integers[capacity + 1 : half],
        rest[3 * capacity :],
        floats[:n_sums].reshape((table.n_columns + 1, 3)),
    )
    totals = floats[n_sums : n_sums + n_totals].reshape((2, table.n_columns))
    return groups, rest[2 * capacity : 3 * capacity], totals, integers[half + capacity + 1 :]


@routine
def _write_no_vote(outcome: Votes, query: int) -> None:
    for rule in range(len(outcome.winners)):
        outcome.winners[rule, query] = -1
    for rule in range(len(outcome.tallies)):
        for column in range(outcome.tallies.shape[2]):
            outcome.tallies[rule, query, column] = np.nan


@routine
def _columns_with_votes(
    groups: TieGroups, n_groups: int, seen: np.ndarray, present: np.ndarray
) -> tuple[np.ndarray, int]:
    """The columns that got any vote, and how many parts come before the second of them."""
    n_present, unanimous_parts = 0, 0
    for part in range(groups.parts[n_groups]):
        column = groups.part_columns[part]
        if seen[column] == 0:
            seen[column] = 1
            present[n_present] = column
            n_present += 1
        unanimous_parts += n_present == 1
    for column in present[:n_present]:
        seen[column] = 0
    return present[:n_present], unanimous_parts


@inlined
def _group_of_place(groups: TieGroups, place: int, group: int) -> int:
    while groups.places[group + 1] < place:
        group += 1
    return group


@inlined
def _tied_groups(groups: TieGroups, n_groups: int, kth: int, share_ties: bool) -> tuple[int, int]:
    """The range of groups that compete for the last places."""
    first, stop, distance = kth, kth + 1, groups.distances[kth]
    if share_ties:
        while first > 0 and groups.distances[first - 1] >= distance * (1 - TIE_TOLERANCE):
            first -= 1
        while stop < n_groups and groups.distances[stop] <= distance * (1 + TIE_TOLERANCE):
            stop += 1
    return first, stop


@inlined
def _weigh_places(
    groups: TieGroups,
    k: int,
    kth: int,
    beyond: int,
    weighting: int,
    given: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Set the mean weight of each group's places among the first k."""
    nearest, bandwidth = groups.distances[0], groups.distances[beyond]
    if weighting == DISTANCE:
        unit = 1.0 if 1e-100 < nearest < 1e100 else nearest  # keeps 1/d and its sums in range
        for group in range(kth + 1):
            distance = groups.distances[group]
            weights[group] = 1.0 if distance == unit else unit / distance
    elif weighting == TRIANGULAR:
        for group in range(kth + 1):
            weights[group] = 1 - _fraction(groups.distances[group], bandwidth)
    elif weighting == GAUSSIAN:
        for group in range(kth + 1):
            fraction = _fraction(groups.distances[group], bandwidth)
            weights[group] = math.exp(-0.5 * fraction * fraction)
    elif weighting == SHEPARD:
        for group in range(kth + 1):
            fraction = _fraction(groups.distances[group], bandwidth)
            weights[group] = (1 - fraction) / (fraction + _SHEPARD_OFFSET)
    elif weighting == SHEPARD2:
        for group in range(kth + 1):
            fraction = _fraction(groups.distances[group], bandwidth)
            weights[group] = ((1 - fraction) / (fraction + _SHEPARD_OFFSET)) ** 2
    elif weighting == GIVEN:
        for group in range(kth + 1):
            first, stop = groups.places[group], min(groups.places[group + 1], k)
            weights[group] = 0.0
            for place in range(first, stop):
                weights[group] += given[place]
            weights[group] /= stop - first
    # A named weighting is highest at the first place, so a 0 there means 0 everywhere.
    if weighting == UNIFORM or (weighting != GIVEN and weights[0] == 0):
        for group in range(kth + 1):
            weights[group] = 1.0


@inlined
def _fraction(distance: float, bandwidth: float) -> float:
    """distance / bandwidth, but exactly 1 when they are tied, so that rounding gets no vote."""
    return 1.0 if distance >= bandwidth * (1 - TIE_TOLERANCE) else distance / bandwidth


@inlined
def _share_last_places(
    groups: TieGroups, k: int, kth: int, first_tied: int, stop_tied: int, weights: np.ndarray
) -> None:
    """Split the weight of the contested places equally among the tied rows."""
    n_tied = groups.places[stop_tied] - groups.places[first_tied]
    if n_tied == 1:
        return
    contested = 0.0
    for group in range(first_tied, kth + 1):
        contested += weights[group] * (min(groups.places[group + 1], k) - groups.places[group])
    for group in range(first_tied, stop_tied):
        weights[group] = contested / n_tied


@inlined
def _pick_winner(
    groups: TieGroups,
    n_voting: int,
    weights: np.ndarray,
    totals: np.ndarray,
    columns: np.ndarray,
    share_ties: bool,
) -> tuple[int, int]:
    """The winning class, and what settled it."""
    total = totals[0]
    highest = 0.0
    for column in columns:
        highest = max(highest, total[column])
    level = highest * (1 - TIE_TOLERANCE) if share_ties else highest
    winner, n_level = len(total), 0
    for column in columns:
        if total[column] >= level:
            winner = min(winner, column)
            n_level += 1
    if n_level == 1:
        return winner, BY_TOTAL
    if not share_ties:
        return winner, BY_ORDER
    return _nearest_level_class(groups, n_voting, weights, totals, columns, level)


@routine
def _nearest_level_class(
    groups: TieGroups,
    n_voting: int,
    weights: np.ndarray,
    totals: np.ndarray,
    columns: np.ndarray,
    level: float,
) -> tuple[int, int]:
    total, remoteness = totals[0], totals[1]
    farthest = groups.distances[n_voting - 1]
    for group in range(n_voting):
        distance = groups.distances[group]
        weight = weights[group] * (distance / farthest if distance < farthest else 1.0)
        for part in range(groups.parts[group], groups.parts[group + 1]):
            remoteness[groups.part_columns[part]] += weight * groups.part_values[part]
    least = np.inf
    for column in columns:
        if total[column] >= level:
            least = min(least, remoteness[column] / total[column])
    winner, n_nearest = len(total), 0
    for column in columns:
        mean = remoteness[column] / total[column]
        if total[column] >= level and mean <= least * (1 + TIE_TOLERANCE):
            winner = min(winner, column)
            n_nearest += 1
        remoteness[column] = 0
    return winner, BY_NEARNESS if n_nearest == 1 else BY_ORDER


@inlined
def _write_tally(
    total: np.ndarray, columns: np.ndarray, weight_sum: float, winner: int, tally: np.ndarray
) -> None:
    for column in columns:
        tally[column] = total[column] / weight_sum
    if winner < 0:
        return
    for column in columns:  # make `argmax`, which takes the first of equals, agree
        if column > winner:
            tally[winner] = max(tally[winner], tally[column])
        elif column < winner and tally[column] >= tally[winner]:
            tally[winner] = np.nextafter(tally[column], 2.0)


@inlined
def _write_shares(
    distances: np.ndarray, weights: np.ndarray, weight_sum: float, merged: bool, shares: np.ndarray
) -> None:
    group = -1
    for i in range(len(distances)):
        group += i == 0 or not merged or distances[i] != distances[i - 1]
        shares[i] = weights[group] / weight_sum if group < len(weights) else 0.0
