"""Any fitted model, seen in its user's columns."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from nearkin.auto import AutoKNeighbors
from nearkin.auto.frames import as_frame
from nearkin.estimators.learner import Learner
from nearkin.explain import Explanations, MatrixView, explain, settings_of
from nearkin.explain.views import dense, plain_values
from nearkin.explain.wording import describe_rule
from nearkin.search import Matrix


class Fitted:
    """A plain model, which searches the user's own numbers. `inspect` picks the right subclass.

    A *table* is a Polars frame of the model's columns. *Points* are the same rows in the space
    where ``core``, the plain model inside, searches.
    """

    target: str | None = None
    scaling: str | None = None

    def __init__(self, core: Any) -> None:
        if not isinstance(core, Learner):
            raise TypeError(
                "Expected a nearkin classifier or regressor, or a pipeline or a fitted search that "
                f"ends in one, not {type(core).__name__}."
            )
        check_is_fitted(core)
        if core.targets_.shape[1] > 1:
            raise ValueError("Only a model with one output can be drawn.")
        self.core: Any = core
        self.n_rows: int = core.searcher_.n_rows
        #: Each training row's position among the ``classes``, or its value.
        self.targets: np.ndarray = core.targets_[:, 0]
        self.classes = plain_values(self.core.output_classes_[0]) if is_classifier(core) else []

    @property
    def names(self) -> list[str]:
        numbered = (f"x{j}" for j in range(self.core.n_features_in_))
        return list(getattr(self.core, "feature_names_in_", numbered))

    @property
    def rule(self) -> str:
        return describe_rule(settings_of(self.core, self.scaling))

    @property
    def has_points(self) -> bool:
        """Whether the rows are places in a space that is small enough to draw."""
        searcher = self.core.searcher_
        return isinstance(searcher.rows, np.ndarray) and not searcher.metric.is_precomputed

    def training(self, rows: np.ndarray) -> pl.DataFrame:
        return self._table(self.core.searcher_.rows[rows])

    def training_ids(self, rows: np.ndarray) -> list[Any] | None:
        ids = getattr(self.core, "row_ids_", None)
        return None if ids is None else plain_values(ids[rows])

    def training_points(self, rows: np.ndarray) -> np.ndarray:
        return dense(self.core.searcher_.rows[rows])

    def read(self, X: Any) -> pl.DataFrame:
        return self._table(self.core.check_queries(X))

    def as_typed(self, table: pl.DataFrame) -> pl.DataFrame:
        return table

    def ids(self, table: pl.DataFrame) -> list[Any] | None:
        return None

    def points(self, table: pl.DataFrame) -> np.ndarray:
        return np.ascontiguousarray(table.to_numpy(), np.float64)

    def explain(self, X: Any) -> Explanations:
        return self.core.explain(X)

    def explain_training(self, rows: np.ndarray) -> Explanations:
        """For these training rows as queries, each of which is its own nearest neighbour."""
        points = self.core.searcher_.rows[rows]
        return explain(self.core, points, MatrixView(self.core, points))

    def answers(self, points: np.ndarray) -> np.ndarray:
        """Class numbers or values, as in ``targets``; -1 or NaN where nobody votes."""
        answers = np.empty(len(points), self.targets.dtype)
        for near, (votes,) in self.core.vote(points, "winners"):
            answers[near.queries] = votes.winners[0] if self.classes else votes.tallies[0, :, 0]
        return answers

    def _table(self, matrix: Matrix) -> pl.DataFrame:
        return pl.DataFrame(dense(matrix), schema=self.names, orient="row")


class _Automatic(Fitted):
    def __init__(self, model: AutoKNeighbors) -> None:
        check_is_fitted(model)
        super().__init__(model.estimator_)
        self._model, self.target = model, model.target_name_
        self.scaling = model.best_params_["scaling"]

    @property
    def names(self) -> list[str]:
        return self._model.used_columns_

    def training(self, rows: np.ndarray) -> pl.DataFrame:
        return self._model.training_rows_[rows]

    def training_ids(self, rows: np.ndarray) -> list[Any] | None:
        return self.ids(self.training(rows))

    def read(self, X: Any) -> pl.DataFrame:
        return self._model.read(X)

    def as_typed(self, table: pl.DataFrame) -> pl.DataFrame:
        return self._model.as_typed(table)

    def ids(self, table: pl.DataFrame) -> list[Any] | None:
        name = self._model.id_column_
        return table[name].to_list() if name is not None and name in table.columns else None

    def points(self, table: pl.DataFrame) -> np.ndarray:
        return self._model.embed(table)

    def explain(self, X: Any) -> Explanations:
        return self._model.explain(X)

    def explain_training(self, rows: np.ndarray) -> Explanations:
        return self.explain(self.training(rows))


class _Piped(Fitted):
    def __init__(self, pipeline: Pipeline, X: Any) -> None:
        super().__init__(pipeline[-1])
        if X is None:
            raise ValueError("A pipeline does not keep its rows as they were: pass them as X.")
        self._steps, self._rows = pipeline[:-1], as_frame(X)
        has_header = hasattr(pipeline, "feature_names_in_")
        self._backend = nw.get_native_namespace(X) if has_header else None
        if self._rows.height != self.n_rows:
            raise ValueError(
                f"X has {self._rows.height:,} rows, but the model was fitted on {self.n_rows:,}."
            )

    @property
    def names(self) -> list[str]:
        return self._rows.columns

    def training(self, rows: np.ndarray) -> pl.DataFrame:
        return self._rows[rows]

    def read(self, X: Any) -> pl.DataFrame:
        self._steps.transform(X)  # refuses the wrong columns
        table = as_frame(X)
        return table.rename(dict(zip(table.columns, self.names, strict=True)))

    def points(self, table: pl.DataFrame) -> np.ndarray:
        X = table.to_numpy()
        if self._backend is not None:
            columns = {cells.name: cells.to_numpy() for cells in table.get_columns()}
            X = nw.from_dict(columns, backend=self._backend).to_native()
        return dense(self.core.check_queries(self._steps.transform(X)))

    def explain(self, X: Any) -> Explanations:
        return self.core.explain(self._steps.transform(X))


def inspect(model: Any, X: Any = None) -> Fitted:
    """``X`` holds the training rows, which only a pipeline does not keep."""
    if hasattr(model, "refit") and not hasattr(model, "best_estimator_"):
        raise ValueError("The search is not fitted, or has no best_estimator_ as refit is False.")
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, Pipeline):
        return _Piped(model, X) if len(model) > 1 else inspect(model[0])
    return _Automatic(model) if isinstance(model, AutoKNeighbors) else Fitted(model)


def one_row(X: Any, name: str) -> Any:
    """A table of one row, from that or from a flat list, a dict or a pandas series."""
    if isinstance(X, dict):
        return pl.DataFrame([X])
    if nw.dependencies.is_pandas_series(X):
        return X.to_frame().T.infer_objects()
    X = [X] if np.ndim(X) == 1 else X
    if (n_rows := np.shape(X)[0] if np.ndim(X) else 0) != 1:
        raise ValueError(f"{name} must be one row, but has {n_rows:,}.")
    return X
