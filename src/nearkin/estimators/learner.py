"""Learning from neighbours: what classifiers and regressors share, however they find them."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags

from nearkin.estimators import targets
from nearkin.estimators.base import NeighborsBase
from nearkin.estimators.inputs import naming_columns
from nearkin.search import Matrix, Neighborhoods
from nearkin.voting import Ballots, Votes, class_ballots, value_ballots

Detail = Literal["winners", "tallies", "shares"]
#: The voters near a batch of queries, and the votes under each of ``ballots_``.
VotedBatch = tuple[Neighborhoods, list[Votes]]


class Learner(MultiOutputMixin, NeighborsBase):
    """An estimator whose training rows vote.

    Attributes
    ----------
    targets_ : ndarray of shape (n_samples_fit, n_outputs)
        The values, or each label's position in ``classes_``.
    sample_weight_, row_weights_ : ndarray of shape (n_samples_fit,) or None
        The weights as given, and multiplied by the class weights.
    ballots_ : list of Ballots
        One per output of a classifier; one in all for a regressor.
    """

    targets_: np.ndarray
    outputs_2d_: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of the training rows and their targets.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies each row's vote. A row of weight 0 is never a neighbour.
        """
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        rows = self._start_fit(X)
        self._fit_targets(y, rows.shape[0])
        self.sample_weight_ = targets.check_sample_weight(sample_weight, rows.shape[0])
        self.row_weights_ = self._weigh_rows()
        eligible = None if self.row_weights_ is None else self.row_weights_ > 0
        if eligible is not None and not eligible.any():
            raise ValueError("Every row has a weight of zero: at least one must be above zero.")
        self._fit_searcher(rows, eligible)
        self.ballots_ = self._make_ballots()
        return self

    def _fit_targets(self, y: Any, n_rows: int) -> None:
        raise NotImplementedError

    def _weigh_rows(self) -> np.ndarray | None:
        return self.sample_weight_

    def _make_ballots(self) -> list[Ballots]:
        raise NotImplementedError

    def vote(self, queries: Matrix | None, detail: Detail) -> Iterator[VotedBatch]:
        """Search and vote, batch by batch, for queries that `check_queries` has passed."""
        raise NotImplementedError

    def _collect(self, X: Any, detail: Detail) -> list[np.ndarray]:
        """The winners or the tallies of all queries, for each of ``ballots_``."""
        queries = self.check_queries(X)
        n_queries = self.searcher_.count_queries(queries)
        results = [
            np.empty(n_queries, np.int32)
            if detail == "winners"
            else np.empty((n_queries, ballots.table.n_columns))
            for ballots in self.ballots_
        ]
        with naming_columns(self):
            for near, votes in self.vote(queries, detail):
                for result, output in zip(results, votes, strict=True):
                    result[near.queries] = getattr(output, detail)[0]
        return results


class Classifier(ClassifierMixin, Learner):
    class_weight: Any

    def predict(self, X: Any) -> np.ndarray:
        """The winning class of each query. ``X=None`` predicts each training row from the rest."""
        winners = self._collect(X, "winners")
        labels = [classes[won] for classes, won in zip(self.output_classes_, winners, strict=True)]
        return np.column_stack(labels) if self.outputs_2d_ else labels[0]

    def predict_proba(self, X: Any) -> Any:
        """Each class's share of the vote, of shape (n_queries, n_classes); a list for several y."""
        tallies = self._collect(X, "tallies")
        return tallies if self.outputs_2d_ else tallies[0]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of queries whose every output is predicted right."""
        predicted = self.predict(X)
        labels = targets.check_labels(y, len(predicted))
        if predicted.shape != labels.shape:
            raise ValueError(f"y has shape {labels.shape}, but predictions have {predicted.shape}.")
        kinds = {predicted.dtype.kind, labels.dtype.kind}
        if kinds & set("US") and kinds & set("biuf"):
            raise ValueError("Mix of label input types (string and number) in y and the classes.")
        right = (predicted == labels).reshape(len(labels), -1).all(axis=1)
        weights = targets.check_sample_weight(sample_weight, len(labels))
        return float(np.average(right, weights=weights))

    @property
    def output_classes_(self) -> list[np.ndarray]:
        """``classes_`` as a list with an item per output, even if there is only one."""
        return self.classes_ if self.outputs_2d_ else [self.classes_]

    def _fit_targets(self, y: Any, n_rows: int) -> None:
        labels = targets.check_labels(y, n_rows)
        self.outputs_2d_ = labels.ndim == 2
        numbered = [targets.number_classes(column) for column in labels.reshape(n_rows, -1).T]
        classes = [classes for classes, _ in numbered]
        self.classes_: Any = classes if self.outputs_2d_ else classes[0]
        self.targets_ = np.column_stack([numbers.astype(np.int32) for _, numbers in numbered])

    def _weigh_rows(self) -> np.ndarray | None:
        if self.class_weight is None:
            return self.sample_weight_
        n_rows, n_outputs = self.targets_.shape
        given = self.class_weight
        per_output = given if isinstance(given, list) else [given] * n_outputs
        if len(per_output) != n_outputs:
            raise ValueError(f"class_weight has {len(per_output)} items for {n_outputs} outputs.")
        weights = np.ones(n_rows) if self.sample_weight_ is None else self.sample_weight_
        present = weights > 0
        for chosen, classes, labels in zip(
            per_output, self.output_classes_, self.targets_.T, strict=True
        ):
            weights = weights * targets.weights_of_classes(chosen, classes, labels[present])[labels]
        return weights

    def _make_ballots(self) -> list[Ballots]:
        return [
            class_ballots(labels, len(classes), self.row_weights_, self.searcher_.crowds)
            for classes, labels in zip(self.output_classes_, self.targets_.T, strict=True)
        ]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, Learner):
    def predict(self, X: Any) -> np.ndarray:
        """The vote-weighted mean for each query. ``X=None`` predicts each row from the rest."""
        (means,) = self._collect(X, "tallies")
        return means if self.outputs_2d_ else means[:, 0]

    def _fit_targets(self, y: Any, n_rows: int) -> None:
        values = targets.check_targets(y, n_rows)
        self.outputs_2d_ = values.ndim == 2
        self.targets_ = values.reshape(n_rows, -1)

    def _make_ballots(self) -> list[Ballots]:
        return [value_ballots(self.targets_, self.row_weights_, self.searcher_.crowds)]
