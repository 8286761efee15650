"""The searches that the build of an index must repay."""

from typing import NamedTuple

#: Nanoseconds that a filter spends on a call, whatever its size.
_FILTER_CALL = 6e4


class Demand(NamedTuple):
    """The searches so far, and those that are known to follow."""

    n_calls: int
    n_queries: int
    k: int
    radius: float

    def nanoseconds(self, per_query: float, to_build: float, n_passes: int = 1) -> float:
        return self.n_calls * n_passes * _FILTER_CALL + self.n_queries * per_query + to_build
