"""A metric's entry in the table, and a metric with its parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from nearkin.kernels import distance
from nearkin.kernels.distance import Formula
from nearkin.metrics.functions import BlockFunction


class Traits(NamedTuple):
    """What the indexes and explanations need to know of a metric."""

    algorithms: tuple[str, ...] = ("brute",)  # that may be asked for by name
    takes_sparse: bool = False  # its formula gains nothing from a column of zeros
    #: How an index over dense rows bounds its formula, to rule rows out.
    bounded_by: Literal["filter_space", "mismatches", "shared_columns"] = "filter_space"
    #: From its formula and two arrays of rows to what each column adds, up to a factor per pair.
    terms: Callable[[Formula, np.ndarray, np.ndarray], np.ndarray] | None = None
    needs_every_column: bool = False  # whether `terms` must be given the columns of zeros too


@dataclass(frozen=True)
class Metric:
    """A metric with its parameters checked: a ``formula``, a ``function``, or "precomputed"."""

    name: str | Callable[..., float]  # scikit-learn's ``effective_metric_``
    params: dict[str, Any]  # and its ``effective_metric_params_``
    formula: Formula | None = None
    function: BlockFunction | None = None
    flaw: str = ""  # why it cannot measure rows of this width, if it cannot
    traits: Traits = field(default_factory=Traits)

    @property
    def allows_nan(self) -> bool:
        return self.name == "nan_euclidean"

    @property
    def is_precomputed(self) -> bool:
        """Whether a row holds its distances from the training rows, in place of features."""
        return self.name == "precomputed"

    @property
    def power(self) -> float | None:
        """The p of a Minkowski metric, weighted or not; None for any other."""
        formula = self.formula
        return formula.p if formula is not None and formula.kind == distance.MINKOWSKI else None

    @property
    def label(self) -> str:
        """What to call it in a message."""
        if isinstance(self.name, str):
            return self.name
        return getattr(self.name, "__name__", type(self.name).__name__)
