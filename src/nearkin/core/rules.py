"""The settings of a vote."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from nearkin.core.costs import Costs
from nearkin.kernels import vote

Weights: TypeAlias = str | Callable[[np.ndarray], np.ndarray] | None

WEIGHTINGS = {
    "uniform": vote.UNIFORM,
    "distance": vote.DISTANCE,
    "triangular": vote.TRIANGULAR,
    "gaussian": vote.GAUSSIAN,
    "shepard": vote.SHEPARD,
    "shepard2": vote.SHEPARD2,
}
#: The weightings that take their bandwidth from place k + 1.
_KERNELS = ("triangular", "gaussian", "shepard", "shepard2")
TIE_RULES = ("share", "first")


class Rule(NamedTuple):
    """Who votes, and with what weight. Rules that share a search agree in all the rest."""

    k: int  # 0 lets every row within the radius vote
    weights: Weights = "uniform"
    ties: str = "share"
    radius: float = np.inf
    costs: Costs | None = None  # with them, the class of least expected cost wins

    @property
    def n_places(self) -> int:
        """The places that must be known: a kernel takes its bandwidth from the next one."""
        return self.k + (self.weights in _KERNELS)

    @property
    def keeps_groups(self) -> bool:
        """Whether a duplicate group can vote as one. If not, its rows must be listed."""
        return self.ties == "share" and (self.k > 0 or not callable(self.weights))
