"""What every estimator of a raw table can do, and the one that only searches."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import clone
from sklearn.utils import Tags

from nearkin.columns import Column, type_table
from nearkin.core.parameters import check_parameters, invalid_parameter
from nearkin.estimators import Shell, costs_of
from nearkin.fitting import fit_without_target
from nearkin.prediction import Predictor
from nearkin.scalings import SCALINGS
from nearkin.tabular import Comparables, Geometry, TableModel, predictor_for, rows_that_meet


@dataclass(eq=False, repr=False, kw_only=True)
class TableShell(Shell[TableModel]):
    columns: Mapping[Any, str] | None = None
    n_jobs: int | None = None

    def neighbors(
        self, X: Any = None, n_neighbors: int | None = None, *, columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        """List the nearest training rows of each row of X.

        Parameters
        ----------
        X : data frame or array-like, default=None
            None lists the nearest others of each training row.
        n_neighbors : int, default=None
            None is 5, or the parameter of an `AutoNearestNeighbors`.
        columns : list of str, default=None
            The neighbours' columns to show. None shows all that are stored.

        Returns
        -------
        polars.DataFrame
            A line for each pair, with ``query``, ``rank``, ``neighbor`` and ``distance``; ``km``,
            if rows have a place; the neighbour's target, in regression its ``adjusted`` value, and
            its ``share`` of the model's vote, if there is a target; its ``columns``; and
            ``warning``. Rows go by their ids, or else by their positions.
        """
        return self._comparables(n_neighbors, columns).frame(X)

    def where(self, condition: pl.Expr) -> Self:
        """Make a model in which only the training rows that meet a condition vote.

        The space and the settings stay, and so do the rows' numbers. The other rows are still
        stored, also in a saved file. This model is left as it is.

        Parameters
        ----------
        condition : polars.Expr
            On the columns of ``training_rows_`` and on the target, by its name. A row for which it
            is null does not vote.

        Returns
        -------
        estimator
            Fitted, and of the same class.

        Examples
        --------
        >>> homes = pl.DataFrame({"area": [50, 64, 120], "floor": [1, 9, 2]})
        >>> low = AutoNearestNeighbors(1).fit(homes).where(pl.col("floor") < 5)
        >>> low.neighbors({"area": 60, "floor": 8})["neighbor"].to_list()
        [0]
        """
        model, limited = self.model_, clone(self)
        limited.model_ = model.restricted(rows_that_meet(model, condition), self.n_jobs)
        return limited

    def embed(self, X: Any) -> np.ndarray:
        """Map rows to the space that is searched.

        Parameters
        ----------
        X : data frame, array-like, dict of one row, or list of dicts

        Returns
        -------
        ndarray of shape (n_rows, n_axes)
        """
        return self._predictor().training.read(X).points

    @property
    def training_rows_(self) -> pl.DataFrame:
        """The training rows' used columns, those to show and the id, in the user's units."""
        model = self.model_
        return model.columns.exported(model.table)

    @property
    def columns_(self) -> list[Column]:
        """Each column's role, with the reason."""
        return list(self.model_.columns.all)

    @property
    def used_columns_(self) -> list[str]:
        """The names of the columns that count in the distance."""
        return list(self.model_.columns.used)

    @property
    def id_column_(self) -> str | None:
        """The column that names the rows, or else the name of a pandas index."""
        return self.model_.columns.id_name

    @property
    def notes_(self) -> list[str]:
        """What deserves a look, such as a class with a single row."""
        return list(map(str, self.model_.notes))

    def _predictor(self) -> Predictor:
        """The fitted model under its present costs, for predictions, explanations and plots."""
        return predictor_for(self.model_, costs_of(self), self.n_jobs)

    def _comparables(self, k: int | None, columns: Sequence[str] | None) -> Comparables:
        return Comparables.of(self._predictor(), 5 if k is None else k, columns)

    def _roles(self) -> Mapping[Any, str]:
        return {} if self.columns is None else self.columns

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False, repr=False)
class AutoNearestNeighbors(TableShell):
    """Find the most similar rows of a raw table.

    The columns are read and encoded as by `AutoKNeighborsClassifier`. With no target, nothing can
    be tuned: each column in use counts alike.

    Parameters
    ----------
    n_neighbors : int, default=5
        How many rows `neighbors` and `kneighbors` find, unless they are told.
    scaling : {"standard", "robust", "minmax", "none"}, default="standard"
    metric : str, default="minkowski"
    p : float, default=2
        The power of the Minkowski metric.
    columns : dict, default=None
        Roles by column name, such as ``{"shop": "match", "notes": "ignore"}``.
    n_jobs : int, default=None
        The number of threads. It never changes an answer.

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

    n_neighbors: int = 5
    _: KW_ONLY
    scaling: str = "standard"
    metric: str = "minkowski"
    p: float = 2

    def fit(self, X: Any, y: Any = None) -> Self:
        """Give each column its role, scale it, and keep all rows.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_columns)
        y : ignored

        Returns
        -------
        self
        """
        check_parameters(self)
        plain = tuple(name for name, scaling in SCALINGS.items() if not scaling.is_learned)
        allowed = ("none",) if self.metric == "haversine" else plain
        if self.scaling not in allowed:
            raise invalid_parameter(self, "scaling", self.scaling, f"one of {allowed}")
        if not isinstance(self.metric, str) or self.metric == "precomputed":
            raise invalid_parameter(self, "metric", self.metric, "a named metric between rows")
        geometry = Geometry(
            self.scaling, self.metric, self.p if self.metric == "minkowski" else None
        )
        table = type_table(X, self._roles())
        return self._update(
            lambda _: fit_without_target(table, geometry, self.n_neighbors, self.n_jobs)[0]
        )

    def kneighbors(
        self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Find the nearest training rows, as `NearestNeighbors.kneighbors` does.

        Parameters
        ----------
        X : data frame or array-like, default=None
            None means each training row, which is not its own neighbour.
        n_neighbors : int, default=None
            How many rows to find, if not the estimator's ``n_neighbors``.
        return_distance : bool, default=True

        Returns
        -------
        distances : ndarray of shape (n_queries, n_neighbors)
            Only if ``return_distance``. Infinite where a row has too few matches, or no value.
        rows : ndarray of shape (n_queries, n_neighbors)
            -1 where the distance is infinite.
        """
        listed = self._comparables(n_neighbors, [])
        rows = None if X is None else listed.predictor.training.read(X)
        shape = listed.predictor.n_rows if rows is None else len(rows), listed.k
        distances, numbers = np.full(shape, np.inf), np.full(shape, -1)
        for which, _, found in listed.search(rows):
            k = found.rows.shape[1]
            distances[which, :k], numbers[which, :k] = found.distances, found.rows
        return (distances, numbers) if return_distance else numbers

    def _comparables(self, k: int | None, columns: Sequence[str] | None) -> Comparables:
        return super()._comparables(self.n_neighbors if k is None else k, columns)
