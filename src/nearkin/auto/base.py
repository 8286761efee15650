"""What the two Auto estimators share."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from nearkin.auto.fitting import fit_model
from nearkin.auto.model import AutoModel
from nearkin.auto.one_row import read_to_assess
from nearkin.auto.rows.training import prepare
from nearkin.auto.selection.curves import Tuning, json_power
from nearkin.auto.selection.options import read_options
from nearkin.auto.selection.trials import Plain
from nearkin.auto.selection.tuner import Progress
from nearkin.auto.shell import TableShell
from nearkin.auto.updating import read_batch, rows_with_ids, updated
from nearkin.estimators.fitting import costs_of
from nearkin.explain import Assessment, Explanations, View, explain
from nearkin.explain.flags import EMPTY_ROW, FlagCounts, no_match
from nearkin.warn import warn


class PredictionWarning(UserWarning):
    """Some predictions deserve less trust than the model's score suggests."""


class AutoKNeighbors(TableShell):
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

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        *,
        sample_weight: Any = None,
        progress: Progress | None = None,
    ) -> Self:
        """Decide about each column, choose the settings by validation, and keep all rows.

        Parameters
        ----------
        X : data frame or array-like of shape (n_samples, n_columns)
            Numbers, categories, booleans and dates, as such or as text. Cells may be missing.
        y : array-like of shape (n_samples,)
        groups : array-like of shape (n_samples,) or a column's name, default=None
            Rows of one group, such as one person's, stay on the same side of every split.
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies each row's vote, and its part in choosing the settings. A row of weight 0
            has no say in anything.
        progress : callable, default=None
            Called with a stage's name, its steps done and its steps in all.
        """
        read_options(self)
        training = partial(prepare, self, X, y, groups, sample_weight)
        return self._update(lambda _: fit_model(self, training(), progress))

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, *, sample_weight: Any = None
    ) -> Self:
        """Add rows, and keep the space and the settings. On an unfitted model, this is `fit`.

        A refused batch changes nothing. A new class needs no notice, so ``classes`` is ignored.
        """

        def add(model: AutoModel | None) -> AutoModel:
            if model is None:
                return fit_model(self, prepare(self, X, y, None, sample_weight), None)
            batch = read_batch(self, X, y, sample_weight)
            return updated(self, model, np.empty(0, np.int64), batch)

        read_options(self)
        return self._update(add)

    def remove(self, ids: Any) -> Self:
        """Take out every row that has one of these ids, and keep the space and the settings.

        With no ``id_column_``, the ids are positions, and later rows move up. An unknown id changes
        nothing. The rows are not in a file that is saved afterwards, but the space was made with
        them: only a new `fit` owes them nothing.
        """

        def take_out(_: AutoModel | None) -> AutoModel:
            model = self.model_
            return updated(self, model, rows_with_ids(model, ids), None)

        return self._update(take_out)

    def predict(self, X: Any) -> np.ndarray:
        """The prediction for each row of X, whose columns are found by name. A dict is one row.

        A `PredictionWarning` sums up the rows to distrust, which `assess` marks. A row whose every
        cell is empty, or that has no match, has no neighbours and gets the commonest class or the
        mean.
        """
        return self._assess_aloud(X, with_proba=False).predictions

    def assess(self, X: Any, *, with_proba: bool = True) -> Assessment:
        """Predict, and in the same search flag the rows whose predictions deserve less trust."""
        view = self.view()
        return view.assess(read_to_assess(view.training, X), with_proba)

    def _assess_aloud(self, X: Any, with_proba: bool) -> Assessment:
        return self._warn(self.assess(X, with_proba=with_proba))

    def _warn(self, found: Assessment) -> Assessment:
        unanswered = [flag for flag in found.flags if flag.kind in ("empty", "unmatched")]
        for flag in unanswered:
            empty, cause = flag.rows, EMPTY_ROW if flag.kind == "empty" else no_match(flag.column)
            more = f" and {len(empty) - 1:,} more" if len(empty) > 1 else ""
            answer = "the commonest class" if is_classifier(self) else "the mean"
            answer = "the cheapest on average" if costs_of(self) else answer
            warn(
                f"No prediction can be made for row {empty[0]}{more}: {cause}. "
                f"The answer there is only {answer}.",
                PredictionWarning,
            )
        if flags := [flag for flag in found.flags if flag not in unanswered]:
            counts = FlagCounts().add(flags, np.arange(len(found.predictions)))
            advice = "nearkin.auto.cross_predict gives cross-fitted answers."
            warn(" ".join(counts.notes("row", advice)), PredictionWarning)
        return found

    def explain(self, X: Any = None) -> Explanations:
        """Trace each row's prediction to its neighbours, in the table's own columns and units.

        ``X=None`` explains each training row as the others would predict it; if the space is
        boosted, in that of the row's own fold, which was learned without it.
        """
        view = self.view()
        return explain(view, None if X is None else view.training.read(X))

    def view(self) -> View:
        return super().view().with_costs(costs_of(self))

    @property
    def estimator_(self) -> Plain:
        model = self.model_
        estimator = model.findings.estimator(is_classifier(self), self.n_jobs)
        estimator.model_ = model.core
        if costs := costs_of(self):
            estimator.set_params(costs=costs.given)
        return estimator

    @property
    def tuning_(self) -> Tuning:
        return self.model_.findings.tuning

    @property
    def best_params_(self) -> dict[str, Any]:
        tuning = self.tuning_
        curve = tuning.best_curve
        return {**curve.geometry._asdict(), "weights": curve.weights, "n_neighbors": tuning.best_k}

    def summary(self) -> dict[str, Any]:
        """What the fit decided, ready for `json.dumps`."""
        return {
            "task": "classification" if is_classifier(self) else "regression",
            "target": self.model_.findings.target_name,
            "n_rows": self.training_rows_.height,
            "columns": [column.to_dict() for column in self.columns_],
            "id_column": self.id_column_,
            "settings": {**self.best_params_, "p": json_power(self.tuning_.best_curve.p)},
            "tuning": self.tuning_.to_dict(),
            "notes": self.notes_,
        }
