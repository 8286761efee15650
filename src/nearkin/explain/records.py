"""What is said about a prediction, as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from nearkin.core.neighbor_list import Tie
from nearkin.explain.effects import Reasons
from nearkin.prediction import VoteSettings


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
    adjusted: Any = None  # in regression, the value with which it votes
    km: float | None = None  # from the query, if rows have a place
    is_later: bool = False  # whether it is dated after the query, in a regression along time

    @property
    def values(self) -> dict[str, Any]:
        """The row in the user's columns and units."""
        return dict(zip(self.names, self.cells.tolist(), strict=True))


@dataclass(frozen=True)
class Rest:
    """The neighbours that are too many to list."""

    n_rows: int
    nearest: float
    farthest: float
    share: float
    #: For each output: each label's share of the whole vote, or these rows' mean adjusted value.
    tallies: tuple[dict[Any, float] | float, ...]


@dataclass(frozen=True)
class Outcome:
    """The result for one output."""

    prediction: Any
    #: The labels that got votes, with their shares, the largest first. Empty for regression.
    tally: dict[Any, float]
    #: What picked the winner: its total, or among level classes its rows' nearness or its order;
    #: or the costs, if without them another class would have won.
    settled_by: Literal["total", "nearness", "order", "costs"] | None = None
    #: If classes were level: for each, the vote-weighted mean distance of its rows.
    level: dict[Any, float] = field(default_factory=dict)
    #: If there are costs: the expected cost of the prediction, and of each label with votes.
    costs: dict[Any, float] = field(default_factory=dict)


class ColumnPart(NamedTuple):
    """One column's part in who the neighbours are. The shares are None if the metric has none."""

    name: str
    value: Any
    #: Its share of what makes the neighbours nearer than other training rows.
    nearness: float | None
    #: Its share of the distance that is left. Negative where a learned space lets it offset others.
    distance: float | None


class TreePart(NamedTuple):
    """The part of boosted trees in who the neighbours are, as `ColumnPart` measures it.

    The trees read the columns, so it lies within the columns' parts, not beside them.
    """

    nearness: float
    distance: float


@dataclass(frozen=True)
class Unusualness:
    """How a row compares with the training data."""

    nearest: float  # the distance to the nearest training row
    isolation: float  # the share of training rows that have a nearer neighbour than that
    far: bool
    strays: tuple[str, ...]  # the columns whose value is far outside their training range
    unseen: tuple[tuple[str, str], ...] = ()  # columns and categories that no training row has


@dataclass(frozen=True, eq=False, repr=False)
class ExplanationData:
    """The parts of an `Explanation`, which describes them."""

    row: int
    id: Any
    target: str | None
    settings: VoteSettings
    outcomes: tuple[Outcome, ...]
    names: Sequence[str]
    cells: np.ndarray
    neighbors: tuple[Neighbor, ...] = ()
    rest: Rest | None = None
    tie: Tie | None = None
    unusualness: Unusualness | None = None
    parts: tuple[np.ndarray, np.ndarray] | None = None  # see `columns`
    trees: TreePart | None = None
    shown: Sequence[str] | None = field(default=None, kw_only=True)  # the columns to print
    unit: str | None = field(default=None, kw_only=True)
    units: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    place: Sequence[str] = field(default=(), kw_only=True)  # the latitude and the longitude
    probability: float | None = field(default=None, kw_only=True)  # if it is not the vote's share
    adjustments: dict[str, float] = field(default_factory=dict, kw_only=True)
    is_log: bool = field(default=False, kw_only=True)
    reasons: Reasons | None = field(default=None, kw_only=True)

    @property
    def usual(self) -> float | None:
        """The training rows' mean, or the predicted class's share of them."""
        return None if self.reasons is None else self.reasons.steps.usual

    @property
    def effects(self) -> dict[str, float]:
        """What each column adds to the value or to the class's probability, the largest first."""
        return {} if self.reasons is None else dict(self.reasons.steps.effects)

    @property
    def prediction(self) -> Any:
        """The label or value; a tuple of them for several outputs."""
        return one_or_all(outcome.prediction for outcome in self.outcomes)

    @property
    def tally(self) -> Any:
        """Each label's share of the vote, winner first; a tuple of such for several outputs."""
        return one_or_all(outcome.tally for outcome in self.outcomes)

    @property
    def values(self) -> dict[str, Any]:
        """The row in the user's columns and units."""
        return dict(zip(self.names, self.cells.tolist(), strict=True))

    @property
    def columns(self) -> list[ColumnPart]:
        """What each column does to make the neighbours near, and to keep them apart."""
        unknown = [None] * len(self.names)
        parts = [unknown, unknown] if self.parts is None else [p.tolist() for p in self.parts]
        return list(map(ColumnPart, self.names, self.cells.tolist(), *parts))


def one_or_all(per_output: Iterable[Any]) -> Any:
    items = tuple(per_output)
    return items[0] if len(items) == 1 else items
