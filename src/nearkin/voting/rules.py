"""The settings of a vote, and the search that they call for."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from nearkin.kernels import vote
from nearkin.search import Matrix, Neighborhoods, Searcher

Weights: TypeAlias = str | Callable[[np.ndarray], np.ndarray] | None

WEIGHTINGS = {
    "uniform": vote.UNIFORM,
    "distance": vote.DISTANCE,
    "triangular": vote.TRIANGULAR,
    "gaussian": vote.GAUSSIAN,
}
TIE_RULES = ("share", "first")


class Rule(NamedTuple):
    k: int  # 0 lets every listed row vote, as for a radius
    weights: Weights = "uniform"

    @property
    def n_places(self) -> int:
        """The places that must be known: a kernel takes its bandwidth from the next one."""
        return self.k + (self.weights in ("triangular", "gaussian"))


def poll(
    searcher: Searcher,
    queries: Matrix | None,
    rules: Sequence[Rule],
    ties: str,
    n_jobs: int | None = None,
    bytes_per_query: int = 0,
) -> Iterator[Neighborhoods]:
    """The one search that serves all these rules, batch by batch."""
    searcher.check_k(queries, max(rule.k for rule in rules))
    n_places = min(max(rule.n_places for rule in rules), searcher.count_candidates(queries))
    if any(callable(rule.weights) for rule in rules):
        bytes_per_query += 32 * n_places  # a callable sees every place, even inside a crowd
    return searcher.nearest(queries, n_places, ties == "share", n_jobs, bytes_per_query)


def call_weights(function: Callable[[np.ndarray], np.ndarray], distances: np.ndarray) -> np.ndarray:
    """A callable's weights for (n_queries, k) distances, checked and brought near 1."""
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
