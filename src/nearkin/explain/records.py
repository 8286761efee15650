"""The parts of an explanation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np


@dataclass(frozen=True, eq=False)
class Neighbor:
    """A training row with a place in the vote."""

    row: int  # its position among the training rows
    id: Any  # from the id column or the pandas index; None if there is none
    label: Any  # its class or target value; a tuple of them for several outputs
    distance: float
    share: float  # of the whole vote
    weight: float | None  # its sample weight times its class weight, if the model has any
    tied: bool  # whether it is one of the rows that compete for the last places
    names: Sequence[str] = field(repr=False)
    cells: np.ndarray = field(repr=False)

    @property
    def values(self) -> dict[str, Any]:
        """The row in the user's columns and units."""
        return dict(zip(self.names, self.cells.tolist(), strict=True))


@dataclass(frozen=True)
class Rest:
    """The voters that are too many to list."""

    n_rows: int
    nearest: float
    farthest: float
    share: float
    #: For each output: each label's share of the whole vote, or these rows' weighted mean.
    tallies: tuple[dict[Any, float] | float, ...]


@dataclass(frozen=True)
class Tie:
    """More rows at the k-th distance than there are places left for them."""

    distance: float
    n_rows: int
    n_places: int
    shared: bool  # whether they split those places, or the first of them took all


@dataclass(frozen=True)
class Outcome:
    """The result for one output."""

    prediction: Any
    #: The labels that got votes, the winner first, as in ``predict_proba``. Empty for regression.
    tally: dict[Any, float]
    #: What picked the winner: its total, or among level classes its voters' nearness or its order.
    settled_by: Literal["total", "nearness", "order"] | None = None
    #: If classes were level: for each, the vote-weighted mean distance of its voters.
    level: dict[Any, float] = field(default_factory=dict)


class ColumnPart(NamedTuple):
    """One column's part in who the neighbours are. The shares are None if the metric has none."""

    name: str
    value: Any
    #: Its share of what makes the neighbours nearer than training rows at large.
    nearness: float | None
    #: Its share of the distance that is left. Negative where a learned space lets it offset others.
    distance: float | None


@dataclass(frozen=True)
class Unusualness:
    """How a row compares with the training data."""

    nearest: float  # the distance to the nearest training row
    isolation: float  # the share of training rows that have a nearer neighbour than that
    far: bool
    strays: tuple[str, ...]  # the columns whose value is far outside their training range


@dataclass(frozen=True)
class Settings:
    """The rule under which the vote was held."""

    k: int | None
    radius: float | None
    weights: str  # "custom" for a function
    ties: str
    metric: str
    p: float | None  # the power, if the metric is Minkowski's
    scaling: str | None = None  # the space that an automatic model chose
