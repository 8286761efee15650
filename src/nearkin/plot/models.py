"""From what users pass as a model to its `Predictor`."""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
from sklearn.pipeline import Pipeline

from nearkin.auto import AutoKNeighbors
from nearkin.columns import as_frame
from nearkin.estimators import Learner
from nearkin.language import tr
from nearkin.prediction import MatrixRows, Predictor


def predictor_of(model: object, X: Any = None) -> Predictor:
    """``X`` holds the training rows, which only a pipeline does not keep."""
    if hasattr(model, "refit") and not hasattr(model, "best_estimator_"):
        raise ValueError(
            tr("The search is not fitted, or has no best_estimator_ as refit is False.")
        )
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, Pipeline):
        return _of_pipeline(model, X) if len(model) > 1 else predictor_of(model[0])
    return model._predictor() if isinstance(model, AutoKNeighbors) else _of_plain(model)


def _of_plain(model: object) -> Predictor:
    if not isinstance(model, Learner):
        raise TypeError(
            tr(
                "Expected a nearkin classifier or regressor, or a pipeline or a fitted search that "
                "ends in one, not {kind}.",
                kind=type(model).__name__,
            )
        )
    if model.model_.targets.values.shape[1] > 1:
        raise ValueError(tr("Only a model with one output can be drawn."))
    return model._predictor()


def _of_pipeline(pipeline: Pipeline, X: Any) -> Predictor:
    if isinstance(pipeline[-1], AutoKNeighbors):
        raise TypeError(tr("To draw an automatic model, pass it without its pipeline."))
    predictor = _of_plain(pipeline[-1])
    if X is None:
        raise ValueError(tr("A pipeline does not keep its rows as they were: pass them as X."))
    given, model = as_frame(X), predictor.model
    if given.height != predictor.n_rows:
        raise ValueError(
            tr(
                "X has {n_given:,} rows, but the model was fitted on {n_rows:,}.",
                n_given=given.height,
                n_rows=predictor.n_rows,
            )
        )
    backend = nw.get_native_namespace(X) if hasattr(pipeline, "feature_names_in_") else None
    rows = _PipelineRows(model.searcher.rows, model.row_ids, model, given, pipeline[:-1], backend)
    return replace(predictor, training=rows)


@dataclass(frozen=True, eq=False)
class _PipelineRows(MatrixRows):
    """The table is what goes into a pipeline, and the points are what reaches its last step."""

    given: pl.DataFrame
    steps: Pipeline
    backend: ModuleType | None  # of the frames that the steps take; None for arrays

    @property
    def names(self) -> list[str]:
        return self.given.columns

    @property
    def table(self) -> pl.DataFrame:
        return self.given

    def take(self, rows: np.ndarray | slice) -> Self:
        return replace(super().take(rows), given=self.given[rows])

    def read(self, X: Any) -> Self:
        rows, table = super().read(self.steps.transform(X)), as_frame(X)
        return replace(rows, given=table.rename(dict(zip(table.columns, self.names, strict=True))))

    def of_table(self, table: pl.DataFrame) -> Self:
        X = table.to_numpy()
        if self.backend is not None:
            columns = {cells.name: cells.to_numpy() for cells in table.get_columns()}
            X = nw.from_dict(columns, backend=self.backend).to_native()
        points = self.model.schema.read(self.steps.transform(X))
        return replace(self, points=points, index=None, given=table)


def one_row(X: Any, name: str) -> Any:
    """A table of one row, from that or from a flat list, a dict or a pandas series."""
    if isinstance(X, dict):
        return pl.DataFrame([X])
    if nw.dependencies.is_pandas_series(X):
        return X.to_frame().T.infer_objects()
    X = [X] if np.ndim(X) == 1 else X
    if (n_rows := np.shape(X)[0] if np.ndim(X) else 0) != 1:
        raise ValueError(
            tr("{name} must be one row, but has {n_rows:,}.", name=name, n_rows=n_rows)
        )
    return X
