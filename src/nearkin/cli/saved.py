"""A model from a file, and how a table's columns are matched to it."""

from argparse import Namespace
from collections.abc import Container
from typing import Any

import numpy as np
import polars as pl

from nearkin import auto
from nearkin.estimators.learner import Learner
from nearkin.explain import MatrixView
from nearkin.explain.text import count
from nearkin.storage import read_model
from nearkin.tables import Origin, Spelling, Table, TableError, TypedBatches
from nearkin.tables.cells import CellError, Kind
from nearkin.tables.table import listed


class SavedModel:
    """An automatic model, or a plain one that was saved from Python.

    ``kinds`` has what each column in use holds. ``origin`` lists the training table's columns; for
    a model from Python, the target counts as the last.
    """

    def __init__(self, args: Namespace) -> None:
        model, origin = read_model(args.model)
        self.estimator: Any = model.set_params(n_jobs=args.threads)
        self.classes: np.ndarray | None = getattr(model, "classes_", None)
        self.is_automatic = isinstance(model, auto.AutoKNeighbors)
        if not self.is_automatic and (not isinstance(model, Learner) or model.outputs_2d_):
            raise ValueError(f"{args.model} does not predict one column, so use it from Python.")

        has_names = hasattr(model, "feature_names_in_")
        names = [*getattr(model, "feature_names_in_", [])]
        names = names or [f"x{i}" for i in range(model.n_features_in_)]
        self.kinds: dict[str, Kind] = dict.fromkeys(names, "number")
        if self.is_automatic:
            names = [column.name for column in model.columns_]
            self.kinds = {
                column.name: column.format.kind for column in model.columns_ if column.used
            }
        self.id_column: str | None = getattr(model, "id_column_", None)
        self.target = unused_name(getattr(model, "target_name_", None) or "target", names)
        self.origin = origin or Origin([*names, self.target], has_names, Spelling(), [])

    def match(self, table: Table, target: str | None = None) -> None:
        """Give the table's columns the model's names. ``target`` is the one with the answers."""
        names = self._by_name(table) if table.has_header else None
        if names is None:
            names = self._by_position(table, target)
        if target is not None:
            position = table.columns.index(target)
            if names[position] in self.kinds:
                raise TableError(f"The model predicts from {target!r}, so it cannot be the target.")
            names = [unused_name(name, [self.target]) for name in names]
            names[position] = self.target
        table.rename(names)

    def _by_name(self, table: Table) -> list[str] | None:
        known = set(self.origin.columns)
        found = {table.find(name): name for name in self.origin.columns}
        names = [name if name in known else found.get(name, name) for name in table.columns]
        present = set(names)
        missing = [name for name in self.kinds if name not in present]
        if missing and self.origin.has_header:
            raise TableError(
                f"{table.name} lacks the column{'s' * (len(missing) > 1)} {listed(missing)}, "
                "which the model needs."
            )
        return None if missing else names

    def _by_position(self, table: Table, target: str | None) -> list[str]:
        names = [name for name in self.origin.columns if name != self.target]
        if len(table.columns) not in (len(names), len(names) + 1):
            unnamed = "the model has no column names" if table.has_header else "it has no header"
            raise TableError(
                f"{table.name} has {count(len(table.columns), 'column')}. Since {unnamed}, it "
                f"needs the training table's {len(names):,}, in order, with or without the target."
            )
        if table.has_header or self.origin.has_header:
            table.notes.append("Matched the columns to the model's by position, not by name.")
        if len(table.columns) > len(names):
            where = table.columns if target else self.origin.columns
            names.insert(where.index(target or self.target), self.target)
        return names

    def batches(self, table: Table, more: dict[str, Kind] | None = None) -> TypedBatches:
        return TypedBatches(table, self.kinds | (more or {}), self.origin.spelling)

    def queries(self, cells: pl.DataFrame) -> Any:
        """Typed cells as the estimator takes them."""
        if self.is_automatic:
            return cells
        columns = [cells[name] for name in self.kinds]
        for column in columns:
            if column.has_nulls() and self.estimator.metric != "nan_euclidean":
                row = column.is_null().arg_true()[0]
                raise CellError(column.name, row, "", "is missing, and this model needs every cell")
        frame = pl.DataFrame(columns)
        return frame if self.origin.has_header else frame.to_numpy()

    def assess(self, cells: pl.DataFrame, with_proba: bool) -> auto.Assessment:
        model, X = self.estimator, self.queries(cells)
        if self.is_automatic:
            return model.assess(X, with_proba=with_proba)
        points = model.check_queries(X)
        nearest = model.searcher_.kneighbors(points, 1, model.n_jobs)[0][:, 0]
        far = MatrixView(model, points).territory.is_far(nearest, points)
        proba = model.predict_proba(X) if with_proba else None
        return auto.Assessment(model.predict(X), proba, None, nearest, far, np.zeros_like(far))

    def training_row_numbers(self) -> np.ndarray:
        """The number that each training row has in its file."""
        plain = self.estimator.estimator_ if self.is_automatic else self.estimator
        return self.origin.row_numbers(plain.n_samples_fit_)


def unused_name(name: str, taken: Container[str]) -> str:
    return unused_name(f"{name}_", taken) if name in taken else name
