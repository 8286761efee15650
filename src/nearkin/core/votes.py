"""Counting the votes of a batch of neighbours, and gathering the batches."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from nearkin.core.label_weights import LabelWeights
from nearkin.core.neighbors import Neighbors
from nearkin.core.rules import WEIGHTINGS, Rule
from nearkin.kernels import vote
from nearkin.kernels.distance import TIE_TOLERANCE
from nearkin.kernels.vote import Votes
from nearkin.threads import parallel_for

#: How much of `Votes` to fill in. Each includes those before it; regression always has tallies.
Detail = Literal["winners", "tallies", "shares"]

SETTLED_BY: dict[int, Literal["total", "nearness", "order"]] = {
    vote.BY_TOTAL: "total",
    vote.BY_NEARNESS: "nearness",
    vote.BY_ORDER: "order",
}
_NO_GIVEN_WEIGHTS = np.empty((1, 0))
_NOT_EXPLAINED: tuple[np.ndarray, np.ndarray] = np.empty((0, 0)), np.empty(0, np.int8)


#: The neighbours of some of the queries, and their votes for each of the model's `LabelWeights`.
Batch = tuple[Neighbors, list[Votes]]


class Answers(NamedTuple):
    """The ``winners`` and ``tallies`` of all the queries, for each of the `LabelWeights`."""

    winners: list[np.ndarray]
    tallies: list[np.ndarray]


def gather(batches: Iterable[Batch], n_queries: int, nearest: np.ndarray | None = None) -> Answers:
    """Join the batches. Each query's least distance goes into ``nearest``, if that is given."""
    whole: list[list[np.ndarray]] = []
    for near, votes in batches:
        if nearest is not None:
            nearest[near.queries] = near.nearest
        parts = Answers([], [])
        for output in votes:
            parts.winners.append(output.winners)
            parts.tallies.append(output.tallies)
        if len(near.counts) == n_queries:
            return parts
        whole = whole or [
            [np.empty((len(a), n_queries, *a.shape[2:]), a.dtype) for a in arrays]
            for arrays in parts
        ]
        for results, arrays in zip(whole, parts, strict=True):
            for result, array in zip(results, arrays, strict=True):
                result[:, near.queries] = array
    return Answers(*whole)


def bytes_per_query(outputs: Sequence[LabelWeights], rules: Sequence[Rule], detail: Detail) -> int:
    """The size of one query's votes."""
    size = 0
    for output in outputs:
        size += 4 + 8 * output.table.n_columns * _has_tallies(output, rules, detail)
    return len(rules) * size


def _has_tallies(output: LabelWeights, rules: Sequence[Rule], detail: Detail) -> bool:
    return detail != "winners" or not output.has_classes or rules[0].costs is not None


def count_votes(
    near: Neighbors,
    outputs: Sequence[LabelWeights],
    rules: Sequence[Rule],
    detail: Detail,
    n_jobs: int | None,
    classes: Sequence[np.ndarray] = (),
) -> list[Votes]:
    """Vote under each rule, for each output. Rules run fastest in rising order of k.

    Every winner is picked here, so this is where costs apply. They need each output's ``classes``.
    """
    costs = rules[0].costs
    # A function's weights come from Python, so each such rule takes a pass of its own.
    passes = [(rules, _NO_GIVEN_WEIGHTS)]
    for rule in rules:
        if callable(rule.weights):
            passes = [([rule], _given_weights(near, outputs[0], rule)) for rule in rules]
            break

    (n_queries, capacity), results = near.ids.shape, []
    for output in outputs:
        with_tallies = _has_tallies(output, rules, detail)
        explained = _NOT_EXPLAINED
        if detail == "shares":
            explained = np.zeros((n_queries, capacity)), np.zeros(n_queries, np.int8)
        votes = Votes(
            np.empty((len(rules) * output.has_classes, n_queries), np.int32),
            np.zeros((len(rules) * with_tallies, n_queries, output.table.n_columns)),
            *explained,
        )
        for i, (some, given) in enumerate(passes):
            _run_kernel(near, output, some, given, _from_rule(votes, i) if i else votes, n_jobs)
        if output.unit != 1:
            np.multiply(votes.tallies, output.unit, out=votes.tallies)
        if costs is not None:
            for winners, tallies in zip(votes.winners, votes.tallies, strict=True):
                np.copyto(winners, costs.decide(classes, tallies), where=winners >= 0)
        results.append(votes)
    return results


def _from_rule(votes: Votes, i: int) -> Votes:
    return Votes(votes.winners[i:], votes.tallies[i:], *_NOT_EXPLAINED)


def _run_kernel(
    near: Neighbors,
    output: LabelWeights,
    rules: Sequence[Rule],
    given: np.ndarray,
    outcome: Votes,
    n_jobs: int | None,
) -> None:
    table, (n_queries, capacity) = output.table, near.ids.shape
    settings = _codes(rules), given, rules[0].ties == "share"
    n_parts = min(capacity * output.longest, len(table.values) + output.longest)

    def run(start: int, stop: int) -> None:
        scratch = vote.new_scratch(capacity, n_parts, table.n_columns)
        vote.vote_on(*near[1:], start, stop, table, *settings, outcome, *scratch)

    parallel_for(run, n_queries, capacity * (5 + 2 * len(rules)) * min(output.longest, 8), n_jobs)


def _codes(rules: Sequence[Rule]) -> np.ndarray:
    """Each rule's k and weighting, as the kernel takes them."""
    codes = np.empty((len(rules), 2), np.int64)
    for i, (k, weights, _, _, _) in enumerate(rules):
        codes[i, 0] = k
        codes[i, 1] = vote.GIVEN if callable(weights) else WEIGHTINGS[weights or "uniform"]
    return codes


def level_classes(tally: np.ndarray) -> np.ndarray:
    """The classes whose shares of one query's vote tie for the highest."""
    return np.flatnonzero(tally >= tally.max() * (1 - TIE_TOLERANCE))


def places_taken(sizes: np.ndarray) -> np.ndarray:
    """How many places the entries up to each one fill, from `LabelWeights.sizes_of` their ids."""
    # The running minimum from the right lets an excluded row shrink the group before it.
    return np.minimum.accumulate(sizes.cumsum(axis=-1)[..., ::-1], axis=-1)[..., ::-1]


def _given_weights(near: Neighbors, output: LabelWeights, rule: Rule) -> np.ndarray:
    """A weights function's result for each query and place. It is never shown any padding."""
    if not callable(function := rule.weights):
        return _NO_GIVEN_WEIGHTS
    if rule.k:
        ends = places_taken(output.sizes_of(near.ids) * near.listed)
        repeats = np.diff(np.minimum(ends, rule.k), axis=1, prepend=0)
        distances = np.repeat(near.distances.ravel(), repeats.ravel()).reshape(-1, rule.k)
        return _call(function, distances)
    weights = np.zeros(near.distances.shape)
    for count in np.unique(near.counts[near.counts > 0]):
        alike = near.counts == count
        distances = near.distances[alike, :count]
        weights[alike, :count] = _call(lambda row: np.stack(list(function(row))), distances)
    return weights


def _call(function: Callable[[np.ndarray], np.ndarray], distances: np.ndarray) -> np.ndarray:
    """A function's weights for (n_queries, k) distances, checked and brought near 1."""
    weights = np.asarray(function(distances), dtype=np.float64)
    if weights.shape != distances.shape:
        raise ValueError(
            f"The weights function must return the shape of its argument, {distances.shape}, "
            f"but returned {weights.shape}."
        )
    if not (weights >= 0).all():
        raise ValueError("The weights function returned a negative weight or NaN.")
    largest = weights.max(axis=1, keepdims=True)
    # Infinite weights, as from 1/d, take the whole vote; all zeros count as uniform.
    degenerate = (largest == 0) | np.isinf(largest)
    scaled = np.where(degenerate, weights == largest, np.ldexp(weights, -np.frexp(largest)[1]))
    return np.ascontiguousarray(scaled)
