"""The arguments of ``fit``, and their rows in one part of a split."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing, indexable

Params = dict[str, Any]


class Dataset(NamedTuple):
    X: Any
    y: Any
    fit_params: Params
    score_params: dict[str, Params]  # for each scorer, by name

    @property
    def n_rows(self) -> int:
        return _count_rows(self.X)

    def take(self, rows: np.ndarray, columns: np.ndarray | None = None) -> "Dataset":
        """Some of the rows. If X holds distances between rows, only those to ``columns``."""
        if columns is None:
            X = _safe_indexing(self.X, rows)
        elif getattr(self.X, "shape", None) == (self.n_rows, self.n_rows):
            X = _safe_indexing(_safe_indexing(self.X, rows), columns, axis=1)
        else:
            raise ValueError("Precomputed distances must be a square array or sparse matrix.")
        return Dataset(
            X,
            _safe_indexing(self.y, rows),
            self._take_params(self.fit_params, rows),
            {name: self._take_params(params, rows) for name, params in self.score_params.items()},
        )

    def _take_params(self, params: Params, rows: np.ndarray) -> Params:
        return {
            name: _safe_indexing(indexable(value)[0], rows) if self._is_per_row(value) else value
            for name, value in params.items()
        }

    def _is_per_row(self, value: Any) -> bool:
        if isinstance(value, str | Mapping) or not getattr(
            value, "shape", hasattr(value, "__len__")
        ):
            return False
        return _count_rows(value) == self.n_rows


def _count_rows(data: Any) -> int:
    return data.shape[0] if hasattr(data, "shape") else len(data)
