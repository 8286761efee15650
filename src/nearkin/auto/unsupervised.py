"""Search in a raw table that has no target."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from nearkin.auto.encoding.frames import as_frame
from nearkin.auto.model import AutoModel, Findings
from nearkin.auto.rows.problem import Problem
from nearkin.auto.rows.training import prepare
from nearkin.auto.selection.curves import Geometry, Tuning
from nearkin.auto.selection.options import check_columns
from nearkin.auto.shell import TableShell
from nearkin.auto.spaces.learning import SpaceLearner
from nearkin.core import Targets
from nearkin.core.model import NO_TARGETS
from nearkin.core.parameters import check_parameter, invalid_parameter
from nearkin.scalings import SCALINGS


class AutoNearestNeighbors(TableShell):
    """Find the most similar rows of a raw table.

    The columns are read and encoded as by `AutoKNeighborsClassifier`. With no target, nothing can
    be tuned: each column in use counts alike.

    Parameters
    ----------
    n_neighbors : int, default=5
    scaling : {"standard", "robust", "minmax", "none"}, default="standard"
    metric : str, default="minkowski"
    p : float, default=2
    columns : dict, default=None
        Roles by column name, such as ``{"shop": "match", "notes": "ignore"}``.
    n_jobs : int, default=None

    Attributes
    ----------
    columns_, used_columns_, id_column_, notes_, training_rows_
        As in `AutoKNeighborsClassifier`.

    Examples
    --------
    >>> import polars as pl
    >>> homes = pl.DataFrame({"id": ["A1", "A2", "A3"], "area": [50, 120, 64]})
    >>> model = AutoNearestNeighbors(2).fit(homes)
    >>> model.neighbors(pl.DataFrame({"area": [60]}))["neighbor"].to_list()
    ['A3', 'A1']
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        scaling: str = "standard",
        metric: str = "minkowski",
        p: float = 2,
        columns: Mapping[Any, str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.scaling = scaling
        self.metric = metric
        self.p = p
        self.columns = columns
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decide about each column, scale it, and keep all rows. ``y`` is ignored."""
        return self._update(lambda _: self._fit(X)[0])

    def _fit(self, X: Any) -> tuple[AutoModel, Problem]:
        geometry, zeros = self._geometry(), np.zeros(as_frame(X).height)
        if len(zeros) < 2:
            raise ValueError(f"Scaling takes 2 rows or more; got {len(zeros)} sample(s).")
        training = prepare(self, X, zeros, None)
        problem = training.problem(np.random.RandomState(0))
        findings = Findings(
            training.columns,
            training.has_header,
            None,
            problem.encoding,
            SpaceLearner(problem, problem.order).learn(self.scaling),
            Tuning.of_given(geometry, self.n_neighbors),
            training.notes,
            training.index_name,
        )
        table, targets = training.table[np.arange(len(zeros))], Targets(zeros[:, None], [], False)
        model = AutoModel.of(
            findings, table, targets, type(self).__name__, self.n_jobs, problem.order
        )
        return replace(model, core=replace(model.core, targets=NO_TARGETS)), problem

    def _geometry(self) -> Geometry:
        for name in ("n_neighbors", "metric", "p", "n_jobs"):
            check_parameter(self, name, getattr(self, name))
        check_columns(self)
        plain = tuple(name for name, own in SCALINGS.items() if not own.is_learned)
        allowed = ("none",) if self.metric == "haversine" else plain
        if self.scaling not in allowed:
            raise invalid_parameter(self, "scaling", self.scaling, f"one of {allowed}")
        if not isinstance(self.metric, str) or self.metric == "precomputed":
            raise invalid_parameter(self, "metric", self.metric, "a named metric between rows")
        return Geometry(self.scaling, self.metric, self.p if self.metric == "minkowski" else None)

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Distances and row numbers, as from `NearestNeighbors.kneighbors`.

        Where a row has too few matches or no value at all, the rest are infinity and -1.
        """
        listed = self._comparables(n_neighbors, [])
        rows = None if X is None else listed.view.training.read(X)
        shape = listed.view.n_rows if rows is None else len(rows), listed.k
        distances, numbers = np.full(shape, np.inf), np.full(shape, -1)
        for which, _, found in listed.search(rows):
            k = found.rows.shape[1]
            distances[which, :k], numbers[which, :k] = found.distances, found.rows
        return (distances, numbers) if return_distance else numbers

    def _n_listed(self) -> int:
        return self.n_neighbors
