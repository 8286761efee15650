"""What every index has in common, and the parameters of building and of searching one."""

from typing import NamedTuple, Protocol

import numpy as np

from nearkin.kernels.heaps import Heaps, empty_heaps
from nearkin.metrics import Matrix as Matrix

#: Nanoseconds that a filter spends on a call, whatever its size.
_FILTER_CALL = 6e4
#: The k to plan for before the first search.
USUAL_K = 5


class IndexParams(NamedTuple):
    """How to build an index. Only ``recall`` lets an answer change."""

    algorithm: str = "auto"
    leaf_size: int = 30
    device: str = "cpu"
    recall: float | None = None  # the share of the k nearest rows to find, if not all
    k: int = USUAL_K  # for which the share is measured during the fit
    may_code: bool = False  # whether the coded index may serve ``recall``, which changes answers


class SearchParams(NamedTuple):
    """What to find for each query: the k nearest rows and their ties, or those within a radius."""

    k: int  # at most the number of rows; 0 for a radius search
    radius: float
    capacity: int  # the most rows to return for one query
    n_jobs: int | None
    n_later: int = 0  # queries that are known to follow, and so help to repay a build
    keys: np.ndarray | None = None  # of the queries, if the rows have keys

    def new_heaps(self, n_queries: int) -> Heaps:
        return empty_heaps(n_queries, self.capacity, self.k, self.radius)


class Index(Protocol):
    """A fixed set of rows, numbered from 0, that can be searched from several threads at once."""

    @property
    def name(self) -> str:
        """The algorithm in use. Reading it builds nothing."""

    def search(self, queries: Matrix, params: SearchParams) -> Heaps:
        """The rows near each query, nearest first.

        The queries are valid, and laid out like the rows: both sparse, or both C-ordered in one of
        the storage types.
        """


class Demand(NamedTuple):
    """The searches so far, and those that are known to follow."""

    n_calls: int
    n_queries: int
    k: int
    radius: float

    def nanoseconds(self, per_query: float, to_build: float, n_passes: int = 1) -> float:
        return self.n_calls * n_passes * _FILTER_CALL + self.n_queries * per_query + to_build
