"""The vote: from a query's neighbours to a tally and a winner, under any number of rules."""

import math
from typing import NamedTuple

import numpy as np

from nearkin.kernels.distance import TIE_TOLERANCE
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.rings import BallotTable, Rings, gather_rings

UNIFORM, DISTANCE, TRIANGULAR, GAUSSIAN, GIVEN = range(5)
BY_TOTAL, BY_NEARNESS, BY_ORDER = range(3)


class Rules(NamedTuple):
    codes: np.ndarray  # (n_rules, 2) k, where 0 lets every listed row vote, and the weighting
    given: np.ndarray  # (n_queries, n_places) the weights for GIVEN
    share_ties: bool


class Outcome(NamedTuple):
    """The results. An array of size 0 is not wanted; the last two describe the first rule."""

    winners: np.ndarray  # (n_rules, n_queries)
    tallies: np.ndarray  # (n_rules, n_queries, n_columns) zeroed
    place_shares: np.ndarray  # like the voters, zeroed: a row's share per unit of its own weight
    settled: np.ndarray  # (n_queries,) BY_TOTAL, BY_NEARNESS or BY_ORDER


@kernel
def hold_votes(
    distances: np.ndarray,
    voters: np.ndarray,
    counts: np.ndarray,
    start: int,
    stop: int,
    table: BallotTable,
    rules: Rules,
    outcome: Outcome,
    rings: Rings,
    weights: np.ndarray,
    totals: np.ndarray,
    present: np.ndarray,
) -> None:
    """Vote for those of the queries ``start:stop`` that have a voter.

    ``weights`` (one per ring), ``totals`` (2, n_columns, zeroed) and ``present`` are scratch space.
    """
    total = totals[0]
    for query in range(start, stop):
        near = distances[query, : counts[query]]
        n_rings = gather_rings(table, near, voters[query, : counts[query]], rules.share_ties, rings)
        if n_rings == 0:
            continue
        columns, unanimous_parts = _list_columns(rings, n_rings, total, present)
        given = rules.given[min(query, len(rules.given) - 1)]
        k = kth = first_tied = n_voting = 0
        for rule in range(len(rules.codes)):
            previous, k = k, rules.codes[rule, 0] or rings.places[n_rings]
            if k != previous:
                kth = _ring_of_place(rings, k, kth if k > previous else 0)
                first_tied, n_voting = _tied_rings(rings, n_rings, kth, rules.share_ties)
            if outcome.tallies.size == 0 and rings.parts[n_voting] <= unanimous_parts:
                outcome.winners[rule, query] = rings.part_columns[0]
                continue

            beyond = kth if rings.places[kth + 1] > k else min(kth + 1, n_rings - 1)
            _weigh_places(rings, k, kth, beyond, rules.codes[rule, 1], given, weights)
            _share_last_places(rings, k, kth, first_tied, n_voting, weights)
            turnout = 0.0
            for ring in range(n_voting):
                turnout += weights[ring] * rings.turnouts[ring]
                for part in range(rings.parts[ring], rings.parts[ring + 1]):
                    total[rings.part_columns[part]] += weights[ring] * rings.part_values[part]

            winner = -1
            if outcome.winners.size:
                winner, settled = _elect(
                    rings, n_voting, weights, totals, columns, rules.share_ties
                )
                outcome.winners[rule, query] = winner
                if outcome.settled.size and rule == 0:
                    outcome.settled[query] = settled
            if outcome.tallies.size:
                _write_tally(total, columns, turnout, winner, outcome.tallies[rule, query])
            if outcome.place_shares.size and rule == 0:
                shares = outcome.place_shares[query]
                _write_shares(near, weights[:n_voting], turnout, rules.share_ties, shares)
            for column in columns:
                total[column] = 0


@routine
def _list_columns(
    rings: Rings, n_rings: int, seen: np.ndarray, present: np.ndarray
) -> tuple[np.ndarray, int]:
    """The columns that got any vote, and how many parts come before the second of them."""
    n_present, unanimous_parts = 0, 0
    for part in range(rings.parts[n_rings]):
        column = rings.part_columns[part]
        if seen[column] == 0:
            seen[column] = 1
            present[n_present] = column
            n_present += 1
        unanimous_parts += n_present == 1
    for column in present[:n_present]:
        seen[column] = 0
    return present[:n_present], unanimous_parts


@inlined
def _ring_of_place(rings: Rings, place: int, ring: int) -> int:
    while rings.places[ring + 1] < place:
        ring += 1
    return ring


@inlined
def _tied_rings(rings: Rings, n_rings: int, kth: int, share_ties: bool) -> tuple[int, int]:
    """The range of rings that compete for the last places."""
    first, stop, distance = kth, kth + 1, rings.distances[kth]
    if share_ties:
        while first > 0 and rings.distances[first - 1] >= distance * (1 - TIE_TOLERANCE):
            first -= 1
        while stop < n_rings and rings.distances[stop] <= distance * (1 + TIE_TOLERANCE):
            stop += 1
    return first, stop


@inlined
def _weigh_places(
    rings: Rings,
    k: int,
    kth: int,
    beyond: int,
    weighting: int,
    given: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Set the mean weight of each ring's places among the first k."""
    nearest, bandwidth = rings.distances[0], rings.distances[beyond]
    if weighting == DISTANCE:
        unit = 1.0 if 1e-100 < nearest < 1e100 else nearest  # keeps 1/d and its sums in range
        for ring in range(kth + 1):
            distance = rings.distances[ring]
            weights[ring] = 1.0 if distance == unit else unit / distance
    elif weighting == TRIANGULAR:
        for ring in range(kth + 1):
            weights[ring] = 1 - _fraction(rings.distances[ring], bandwidth)
    elif weighting == GAUSSIAN:
        for ring in range(kth + 1):
            fraction = _fraction(rings.distances[ring], bandwidth)
            weights[ring] = math.exp(-0.5 * fraction * fraction)
    elif weighting == GIVEN:
        for ring in range(kth + 1):
            first, stop = rings.places[ring], min(rings.places[ring + 1], k)
            weights[ring] = 0.0
            for place in range(first, stop):
                weights[ring] += given[place]
            weights[ring] /= stop - first
    # Only the triangle can be 0 everywhere, and it is highest at the first place.
    if weighting == UNIFORM or (weighting == TRIANGULAR and weights[0] == 0):
        for ring in range(kth + 1):
            weights[ring] = 1.0


@inlined
def _fraction(distance: float, bandwidth: float) -> float:
    """distance / bandwidth, but exactly 1 when they are tied, so that rounding gets no vote."""
    return 1.0 if distance >= bandwidth * (1 - TIE_TOLERANCE) else distance / bandwidth


@inlined
def _share_last_places(
    rings: Rings, k: int, kth: int, first_tied: int, stop_tied: int, weights: np.ndarray
) -> None:
    """Split the weight of the contested places equally among the tied rows."""
    n_tied = rings.places[stop_tied] - rings.places[first_tied]
    if n_tied == 1:
        return
    contested = 0.0
    for ring in range(first_tied, kth + 1):
        contested += weights[ring] * (min(rings.places[ring + 1], k) - rings.places[ring])
    for ring in range(first_tied, stop_tied):
        weights[ring] = contested / n_tied


@inlined
def _elect(
    rings: Rings,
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
    return _nearest_level_class(rings, n_voting, weights, totals, columns, level)


@routine
def _nearest_level_class(
    rings: Rings,
    n_voting: int,
    weights: np.ndarray,
    totals: np.ndarray,
    columns: np.ndarray,
    level: float,
) -> tuple[int, int]:
    total, remoteness = totals[0], totals[1]
    farthest = rings.distances[n_voting - 1]
    for ring in range(n_voting):
        distance = rings.distances[ring]
        weight = weights[ring] * (distance / farthest if distance < farthest else 1.0)
        for part in range(rings.parts[ring], rings.parts[ring + 1]):
            remoteness[rings.part_columns[part]] += weight * rings.part_values[part]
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
    total: np.ndarray, columns: np.ndarray, turnout: float, winner: int, tally: np.ndarray
) -> None:
    for column in columns:
        tally[column] = total[column] / turnout
    if winner < 0:
        return
    for column in columns:  # make `argmax`, which takes the first of equals, agree
        if column > winner:
            tally[winner] = max(tally[winner], tally[column])
        elif column < winner and tally[column] >= tally[winner]:
            tally[winner] = np.nextafter(tally[column], 2.0)


@inlined
def _write_shares(
    distances: np.ndarray, weights: np.ndarray, turnout: float, merged: bool, shares: np.ndarray
) -> None:
    ring = -1
    for i in range(len(distances)):
        ring += i == 0 or not merged or distances[i] != distances[i - 1]
        shares[i] = weights[ring] / turnout if ring < len(weights) else 0.0
