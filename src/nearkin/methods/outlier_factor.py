"""The local outlier factor (Breunig, Kriegel, Ng and Sander, 2000), under the tie rule "share".

A row's *k-distance* is that of its k-th neighbour. Its *density* is 1 over the mean, among its
neighbours, of the larger of their distance and their own k-distance. Its factor is its neighbours'
mean density over its own. Rows that tie for the last places count in these means by their shares.

Among more than k equal rows the k-distance is 0, the density infinite, and so is the factor of any
row beside them. Such rows, and those that differ only by rounding, take the k-distance that they
would have as one row. There k is at most half of the different rows, so that it never reaches out
to an outlier.
"""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nearkin.core.model import Model
from nearkin.core.neighbors import Queries
from nearkin.core.rules import Rule
from nearkin.core.search import kneighbors
from nearkin.core.searcher import Searcher
from nearkin.core.targets import Targets

#: Added to a mean distance, as in scikit-learn, so that a table of equal rows has a density.
_LEAST_DISTANCE = 1e-10
#: A distance below this share of a row's largest value comes from rounding, by the rows' type.
#: Whole numbers are exact, and so do not count.
_ROUNDING = {"float64": 1e-12, "float32": 4e-7}


class _Shares(NamedTuple):
    """The neighbours of some queries. The first row of a duplicate group stands for it."""

    queries: slice | np.ndarray
    distances: np.ndarray  # (n_queries, m), 0 where the share is
    rows: np.ndarray
    shares: np.ndarray  # adding up to 1 for each query

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Summed in rising order, so that the order of the rows changes no bit."""
        return np.sort(values * self.shares, axis=1).cumsum(axis=1)[:, -1]

    def densities(self, k_distances: np.ndarray) -> np.ndarray:
        return 1 / (self.mean(np.maximum(self.distances, k_distances[self.rows])) + _LEAST_DISTANCE)


class OutlierFactors(NamedTuple):
    """What is known of each training row."""

    k: int
    k_distances: np.ndarray
    densities: np.ndarray
    factors: np.ndarray  # about 1 for an ordinary row, and higher for an outlier

    @classmethod
    def of(cls, model: Model, k: int, n_jobs: int | None) -> Self:
        batches = list(_shares(model, model.searcher.left_out(), k, n_jobs))
        k_distances, densities, factors = np.empty((3, model.searcher.n_rows))
        for near in batches:
            k_distances[near.queries] = near.distances.max(axis=1)
        _widen_zeros(k_distances, batches, model.searcher, k, n_jobs)
        for near in batches:
            densities[near.queries] = near.densities(k_distances)
        for near in batches:
            factors[near.queries] = near.mean(densities[near.rows]) / densities[near.queries]
        return cls(k, k_distances, densities, factors)

    def of_queries(self, model: Model, queries: Queries, n_jobs: int | None) -> np.ndarray:
        """The factors of new rows."""
        factors = np.empty(queries.points.shape[0])
        for near in _shares(model, queries, self.k, n_jobs):
            of_queries = near.densities(self.k_distances)
            factors[near.queries] = near.mean(self.densities[near.rows]) / of_queries
        return factors


def _shares(model: Model, queries: Queries, k: int, n_jobs: int | None) -> Iterator[_Shares]:
    searcher = model.searcher
    model = Model(model.schema, searcher, Targets(np.zeros((searcher.n_rows, 1)), [], False))
    starts, members = searcher.duplicates
    row_of_id = np.r_[np.arange(searcher.n_rows), members[starts[:-1]]]
    for near, (votes,) in model.vote(queries, [Rule(k)], "shares", n_jobs):
        used = slice(near.counts.max())
        ids = near.ids[:, used]
        shares = votes.place_shares[:, used] * model.label_weights()[0].sizes_of(ids)
        distances = np.where(shares != 0, near.distances[:, used], 0)
        yield _Shares(near.queries, distances, row_of_id[np.where(ids < 0, ~ids, ids)], shares)


def _widen_zeros(
    k_distances: np.ndarray, batches: list[_Shares], searcher: Searcher, k: int, n_jobs: int | None
) -> None:
    points, is_zero = searcher.rows, k_distances == 0
    # Only under a plain Minkowski metric is a distance in the unit of the values.
    is_plain = searcher.metric.power is not None and searcher.metric.params.get("w") is None
    if isinstance(points, np.ndarray) and points.dtype.name in _ROUNDING and is_plain:
        sizes = np.abs(points, where=points % 1 != 0, out=np.zeros_like(points)).max(axis=1)
        is_zero = k_distances <= _ROUNDING[points.dtype.name] * sizes
    if not is_zero.any():
        return
    if searcher.metric.is_precomputed and not isinstance(points, np.ndarray):
        # A sparse graph holds no further neighbours to look at.
        k_distances[is_zero] = 0 if is_zero.all() else np.median(k_distances[~is_zero])
        return
    firsts = _first_equal_rows(is_zero, batches)
    distinct = firsts == np.arange(len(firsts))
    if (k := min(k, (int(distinct.sum()) - 1) // 2)) > 0:
        among = searcher.restricted(distinct, n_jobs)
        asked, which = np.unique(firsts[is_zero], return_inverse=True)
        k_distances[is_zero] = kneighbors(among, among.left_out(asked), k, n_jobs)[0][which, -1]


def _first_equal_rows(is_zero: np.ndarray, batches: list[_Shares]) -> np.ndarray:
    """For each row, the first of those that it is linked with by k-distances of 0; or itself."""
    everyone, links = np.arange(len(is_zero)), []
    for near in batches:
        queries, places = np.nonzero(is_zero[near.queries, None] & (near.shares != 0))
        links.append(np.array([everyone[near.queries][queries], near.rows[queries, places]]))
    pairs = np.hstack(links)
    graph = sparse.coo_array((np.ones(pairs.shape[1]), pairs), shape=(len(everyone),) * 2)
    groups = connected_components(graph, directed=False)[1]
    return np.unique(groups, return_index=True)[1][groups]
