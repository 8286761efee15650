"""What every estimator of a raw table has, with or without a target."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from sklearn.utils import Tags

from nearkin.auto.comparables import Comparables
from nearkin.auto.encoding.columns import Column, in_utc
from nearkin.auto.model import AutoModel
from nearkin.estimators.shell import Shell
from nearkin.explain import View


class TableShell(Shell[AutoModel]):
    def neighbors(
        self, X: Any = None, n_neighbors: int | None = None, *, columns: Sequence[str] | None = None
    ) -> pl.DataFrame:
        """The nearest training rows of each row of X, as a Polars frame with a line per pair.

        It has ``query``, ``rank``, ``neighbor`` and ``distance``; the neighbour's target and its
        ``share`` of the model's vote, if there is a target; its ``columns``; and ``warning``.
        Rows go by their ids, or else by their positions.

        Parameters
        ----------
        X : data frame or array-like, default=None
            None lists the nearest others of each training row.
        n_neighbors : int, default=None
            None is 5, or the parameter of an `AutoNearestNeighbors`.
        columns : list of str, default=None
            None shows all those in use.
        """
        return self._comparables(n_neighbors, columns).frame(X)

    def _comparables(self, k: int | None, columns: Sequence[str] | None) -> Comparables:
        return Comparables.of(self.view(), self._n_listed() if k is None else k, columns)

    def _n_listed(self) -> int:
        return 5

    def embed(self, X: Any) -> np.ndarray:
        """The rows of X as points of the space that is searched."""
        return self.view().training.read(X).points

    def view(self) -> View:
        """The fitted model, as explanations and plots see it."""
        return self.model_.view(self.n_jobs)

    @property
    def training_rows_(self) -> pl.DataFrame:
        model = self.model_
        return in_utc(model.table, model.findings.columns)

    @property
    def columns_(self) -> list[Column]:
        return list(self.model_.findings.columns)

    @property
    def used_columns_(self) -> list[str]:
        return list(self.model_.findings.used_columns)

    @property
    def id_column_(self) -> str | None:
        return self.model_.findings.id_column

    @property
    def notes_(self) -> list[str]:
        return list(self.model_.findings.notes)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
