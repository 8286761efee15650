"""What the two Auto estimators share."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from nearkin.auto.answers import EMPTY_ROW, Answers, Assessment
from nearkin.auto.columns import Column, as_typed, id_column, read_columns
from nearkin.auto.curves import Tuning, json_power
from nearkin.auto.fields import Encoding
from nearkin.auto.folds import plan_validation
from nearkin.auto.frames import as_frame, frame_of, header_of, index_of
from nearkin.auto.notes import take_notes
from nearkin.auto.options import Geometry, read_options
from nearkin.auto.search import Progress, tune
from nearkin.auto.spaces import Space
from nearkin.auto.training import kept_columns, prepare
from nearkin.auto.trials import plain_model
from nearkin.explain import Explanations, FrameView, Territory, explain, survey

#: Values of the space that one batch of queries may take.
_BATCH_VALUES = 1 << 23
_POWERS = {"manhattan": 1.0, "euclidean": 2.0, "sqeuclidean": 2.0, "chebyshev": np.inf}


@dataclass(frozen=True)
class Findings:
    """All that a fit decides. With the training rows, it makes the model."""

    columns: list[Column]
    has_header: bool
    target_name: str | None
    encoding: Encoding
    space: Space
    tuning: Tuning
    notes: list[str]
    index_name: str | None = None  # if a pandas index names the rows, for want of an id column


class AutoKNeighbors(BaseEstimator):
    _classifying: ClassVar[bool]
    territory_: Territory

    def __init__(
        self,
        n_neighbors: Any = None,
        *,
        weights: Any = None,
        p: Any = None,
        metric: Any = None,
        scaling: Any = None,
        cv: Any = None,
        columns: Mapping[Any, str] | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.p = p
        self.metric = metric
        self.scaling = scaling
        self.cv = cv
        self.columns = columns
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None, *, progress: Progress | None = None) -> Self:
        """Decide about each column, choose the settings by validation, and keep all rows.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_columns)
            Numbers, categories, booleans and dates, as such or as text. Cells may be missing.
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,) or a column's name, default=None
            Rows of one group, such as one person's, stay on the same side of every split.
        progress : callable, default=None
            Called with a stage's name, its steps done and its steps in all.
        """
        options = read_options(self)
        self.__dict__.pop("estimator_", None)
        training = prepare(self, X, y, groups, self._classifying)
        columns, table, labels, _, problem = training
        validation = plan_validation(problem, self.cv)
        tuning, space = tune(problem, validation, options, self.n_jobs, progress or _keep_quiet)
        name = getattr(y, "name", None)
        index = index_of(X)
        if index is not None and (id_column(columns) or index.name in {c.name for c in columns}):
            index = None
        findings = Findings(
            columns,
            all(isinstance(name, str) for name in header_of(X) or [None]),
            name if name and isinstance(name, str) else None,
            problem.encoding,
            space,
            tuning,
            take_notes(training, tuning),
            None if index is None else index.name,
        )
        numbers, order = problem.encoding.numbers(problem.cells), problem.order
        ranges = np.array([np.fmin.reduce(numbers), np.fmax.reduce(numbers)])
        del training, problem, numbers
        # Gathering makes a copy: Polars shares memory with the arrays that a frame came from.
        table = (table if index is None else table.hstack([index]))[np.arange(table.height)]
        self.restore(findings, table, labels)
        self.territory_ = survey(self.estimator_.searcher_, ranges, None, self.n_jobs, order)
        return self

    def restore(self, findings: Findings, table: pl.DataFrame, y: np.ndarray) -> Self:
        """Become the model that these findings and training rows make, with no search."""
        best = findings.tuning.best_curve
        geometry = Geometry(best.scaling, best.metric, best.p)
        estimator: Any = plain_model(self._classifying, geometry, self.n_jobs)
        estimator.set_params(n_neighbors=findings.tuning.best_k, weights=best.weights)
        estimator.fit(findings.space.embed(findings.encoding.encode(table), self.n_jobs), y)

        self.findings_, self.training_rows_, self.estimator_ = findings, table, estimator
        self.columns_, self.tuning_, self.notes_ = findings.columns, findings.tuning, findings.notes
        self.used_columns_ = [column.name for column in findings.columns if column.used]
        self.id_column_ = id_column(findings.columns) or findings.index_name
        self.target_name_ = findings.target_name
        self.best_params_ = {
            **geometry._asdict(),
            "weights": best.weights,
            "n_neighbors": findings.tuning.best_k,
        }
        self.n_features_in_ = len(findings.columns)
        self.__dict__.pop("feature_names_in_", None)
        if findings.has_header:
            self.feature_names_in_ = np.array([c.name for c in findings.columns], dtype=object)
        return self

    @property
    def training_targets_(self) -> np.ndarray:
        """The label or value of each of ``training_rows_``."""
        check_is_fitted(self)
        targets = self.estimator_.targets_[:, 0]
        return self.estimator_.output_classes_[0][targets] if self._classifying else targets.copy()

    def predict(self, X: Any) -> np.ndarray:
        """The prediction for each row of X, whose columns are found by name.

        A row whose every cell is empty has no neighbours. It gets the commonest class or the mean,
        with a warning; `assess` marks such rows.
        """
        return self._assess_aloud(X, with_proba=False).predictions

    def assess(self, X: Any, *, with_proba: bool = True) -> Assessment:
        """Predict, and in the same search mark the rows that are empty or far from all others."""
        table = self.read(X)
        self.estimator_.n_jobs = self.n_jobs
        encoding, space = self.findings_.encoding, self.findings_.space
        answers = Answers(self.estimator_, table.height, with_proba)
        far, empty = np.empty(table.height, np.bool_), self._are_empty(table)
        step = max(_BATCH_VALUES // len(space.scale), 1)
        for start in range(0, table.height, step):
            batch = slice(start, start + step)
            cells = encoding.encode(table.slice(start, step))
            answers.ask(space.embed(cells, self.n_jobs), batch)
            far[batch] = self.territory_.is_far(answers.nearest[batch], encoding.numbers(cells))
        answers.guess(empty)
        return answers.assessment(far & ~empty, empty)

    def _assess_aloud(self, X: Any, with_proba: bool) -> Assessment:
        assessment = self.assess(X, with_proba=with_proba)
        empty = np.flatnonzero(assessment.empty)
        if len(empty):
            more = f" and {len(empty) - 1:,} more" if len(empty) > 1 else ""
            answer = "the commonest class" if self._classifying else "the mean"
            warnings.warn(
                f"No prediction can be made for row {empty[0]}{more}: {EMPTY_ROW}. "
                f"The answer there is only {answer}.",
                stacklevel=3,
            )
        return assessment

    def explain(self, X: Any = None) -> Explanations:
        """Trace each row's prediction to its neighbours, in the table's own columns and units.

        ``X=None`` explains each training row as the others would predict it.
        """
        check_is_fitted(self)
        table = self.training_rows_ if X is None else self.read(X)
        self.estimator_.n_jobs = self.n_jobs
        encoding = self.findings_.encoding
        cells = encoding.encode(table)
        measured = [self.used_columns_[i] for i, kind in encoding.fields if kind == "number"]
        view = FrameView(
            self.training_rows_,
            table,
            self.id_column_,
            self.target_name_,
            self.territory_,
            dict(zip(measured, encoding.numbers(cells).T, strict=True)),
            self._are_empty(table),
            self._column_shares,
            self.as_typed,
            self.best_params_["scaling"],
        )
        points = None if X is None else self.findings_.space.embed(cells, self.n_jobs)
        return explain(self.estimator_, points, view)

    def read(self, X: Any) -> pl.DataFrame:
        """The used columns of X, typed as in ``training_rows_``, and the id if X has it."""
        check_is_fitted(self)
        kept = kept_columns(self.columns_)
        header = header_of(X)
        missing = set(self.used_columns_) - set(map(str, header or []))
        if header is None or (missing and not self.findings_.has_header):
            frame = self._named_by_position(as_frame(X))
        elif missing:
            names = ", ".join(repr(name) for name in self.used_columns_ if name in missing)
            raise ValueError(f"The table lacks the column{'s' * (len(missing) > 1)} {names[:500]}.")
        else:
            frame = as_frame(X, {column.name for column in kept})
        present = set(frame.columns)
        table = read_columns(frame, [column for column in kept if column.name in present])
        name = self.findings_.index_name
        index = index_of(X) if name else None
        return table.hstack([index.alias(name)]) if name and index is not None else table

    def as_typed(self, table: pl.DataFrame) -> pl.DataFrame:
        """Rows from `read` or ``training_rows_``, with yes and no spelt as in training."""
        return as_typed(table, self.columns_)

    def _named_by_position(self, frame: pl.DataFrame) -> pl.DataFrame:
        if frame.width != self.n_features_in_:
            raise ValueError(
                f"X has {frame.width} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        pairs = zip(frame.get_columns(), self.columns_, strict=True)
        return frame_of([cells.alias(column.name) for cells, column in pairs])

    def embed(self, X: Any) -> np.ndarray:
        """The rows of X as points of the space in which ``estimator_`` searches."""
        table = self.read(X)
        return self.findings_.space.embed(self.findings_.encoding.encode(table), self.n_jobs)

    def _are_empty(self, table: pl.DataFrame) -> np.ndarray:
        empty = np.ones(table.height, np.bool_)
        for position in range(len(self.used_columns_)):
            empty &= table.to_series(position).is_null().to_numpy()
            if not empty.any():
                break
        return empty

    def _column_shares(self, table: pl.DataFrame, neighbors: np.ndarray) -> np.ndarray | None:
        """What each used column adds to distance**p, from rows already read to some training rows.

        For ``neighbors`` of shape (n_queries, m), the shares have shape (n_queries, m,
        n_used_columns). They add up to 1, or are all 0 at distance 0. In a whitened or projected
        space, a column whose difference offsets the others' has a negative share. The result is
        None if the metric is not of Minkowski's family.
        """
        encoding = self.findings_.encoding
        metric = self.estimator_.effective_metric_
        p = _POWERS.get(metric, self.estimator_.p if metric == "minkowski" else None)
        if p is None:
            return None
        n_queries, n_each = neighbors.shape
        queries = np.repeat(encoding.encode(table), n_each, axis=0)
        others = encoding.encode(self.training_rows_[neighbors.ravel()])
        by_field = self.findings_.space.split_distances(queries, others, p)
        shares = np.zeros((len(queries), len(self.used_columns_)))
        np.add.at(shares.T, [field.column for field in encoding.fields], by_field.T)
        return shares.reshape(n_queries, n_each, len(self.used_columns_))

    def summary(self) -> dict[str, Any]:
        """What the fit decided, ready for `json.dumps`."""
        check_is_fitted(self)
        return {
            "task": "classification" if self._classifying else "regression",
            "target": self.target_name_,
            "n_rows": self.training_rows_.height,
            "columns": [column.to_dict() for column in self.columns_],
            "id_column": self.id_column_,
            "settings": {**self.best_params_, "p": json_power(self.tuning_.best_curve.p)},
            "tuning": self.tuning_.to_dict(),
            "notes": self.notes_,
        }

    def __sklearn_is_fitted__(self) -> bool:
        return "estimator_" in self.__dict__

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _keep_quiet(stage: str, done: int, total: int) -> None:
    pass
