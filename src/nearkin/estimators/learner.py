"""Learning from neighbours: what classifiers and regressors share, however they find them."""

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from nearkin.estimators import targets
from nearkin.estimators.base import NeighborsBase, can_grow
from nearkin.estimators.inputs import naming_columns, row_ids
from nearkin.search import Matrix, Neighborhoods
from nearkin.voting import Ballots, Rule, Votes, class_ballots, count_votes, value_ballots

if TYPE_CHECKING:
    from nearkin.explain import Explanations

Detail = Literal["winners", "tallies", "shares"]
#: The voters near a batch of queries, and the votes under each of ``ballots_``.
VotedBatch = tuple[Neighborhoods, list[Votes]]
#: The voters near a batch of queries, and their places' weights if these are already known.
Polled = tuple[Neighborhoods, np.ndarray | None]


class Learner(MultiOutputMixin, NeighborsBase):
    """An estimator whose training rows vote.

    Attributes
    ----------
    targets_ : ndarray of shape (n_samples_fit, n_outputs)
        The values, or each label's position in ``classes_``.
    sample_weight_, row_weights_ : ndarray of shape (n_samples_fit,) or None
        The weights as given, and multiplied by the class weights.
    row_ids_ : ndarray of shape (n_samples_fit,) or None
        A pandas frame's index, by which `explain` names the rows.
    ballots_ : list of Ballots
        One per output of a classifier; one in all for a regressor.
    """

    targets_: np.ndarray
    outputs_2d_: bool
    ties: str

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of the training rows and their targets.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies each row's vote. A row of weight 0 is never a neighbour.
        """
        with self._all_or_nothing():
            rows = self._start_fit(X)
            self._read_targets(y, sample_weight, rows.shape[0])
            self.row_ids_ = row_ids(X)
            self._fit_searcher(rows, self._settle_weights(more_may_come=False))
            self.ballots_ = self._make_ballots()
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        earlier = copy.copy(self)
        with self._all_or_nothing():
            rows = self._start_batch(X)
            self._read_targets(y, sample_weight, rows.shape[0])
            self.row_ids_ = row_ids(X)
            if earlier.__sklearn_is_fitted__():
                self._put_after(earlier)
            self._declare(classes)
            self._add_to_searcher(rows, self._settle_weights(more_may_come=True))
            self.__dict__.pop("ballots_", None)
        return self

    @cached_property
    def ballots_(self) -> list[Ballots]:
        """Made by ``fit``, but after ``partial_fit`` only once there is a vote."""
        return self._make_ballots()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # joblib maps large arrays read-only, for which every kernel would be compiled again.
        if any(not each.table.values.flags.writeable for each in state.get("ballots_", ())):
            self.ballots_ = copy.deepcopy(self.ballots_)

    def _read_targets(self, y: Any, sample_weight: Any, n_rows: int) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        self._fit_targets(y, n_rows)
        self.sample_weight_ = targets.check_sample_weight(sample_weight, n_rows)

    def _put_after(self, earlier: Self) -> None:
        """Put the targets and weights of an earlier model before these."""
        (n_before, n_outputs), n_new = earlier.targets_.shape, len(self.targets_)
        if self.targets_.shape[1] != n_outputs:
            raise ValueError(
                f"y has {self.targets_.shape[1]} outputs, but the model has {n_outputs}."
            )
        self.outputs_2d_ = earlier.outputs_2d_
        self._join_targets(earlier)
        if earlier.row_ids_ is not None or self.row_ids_ is not None:
            self.row_ids_ = targets.join_labels(
                np.arange(n_before) if earlier.row_ids_ is None else earlier.row_ids_,
                np.arange(n_new) + n_before if self.row_ids_ is None else self.row_ids_,
            )
        before, new = earlier.sample_weight_, self.sample_weight_
        if before is not None or new is not None:
            before = np.ones(n_before) if before is None else before
            self.sample_weight_ = np.concatenate([before, np.ones(n_new) if new is None else new])

    def _settle_weights(self, more_may_come: bool) -> np.ndarray | None:
        """Set ``row_weights_``, and return the mask of rows that can be neighbours, if not all."""
        self.row_weights_ = self._weigh_rows(more_may_come)
        eligible = None if self.row_weights_ is None else self.row_weights_ > 0
        if eligible is not None and not eligible.any():
            raise ValueError("Every row has a weight of zero: at least one must be above zero.")
        return eligible

    def _fit_targets(self, y: Any, n_rows: int) -> None:
        raise NotImplementedError

    def _join_targets(self, earlier: Self) -> None:
        self.targets_ = np.concatenate([earlier.targets_, self.targets_])

    def _declare(self, classes: Any) -> None:
        """Make room for classes that have no rows yet."""

    def _weigh_rows(self, more_may_come: bool) -> np.ndarray | None:
        return self.sample_weight_

    def _make_ballots(self) -> list[Ballots]:
        raise NotImplementedError

    def explain(self, X: Any = None) -> "Explanations":
        """For each query, the training rows that voted and their shares of the vote.

        ``X=None`` explains each training row as the rest would predict it.
        """
        from nearkin.explain import MatrixView, explain  # which loads Polars and Rich

        queries = self.check_queries(X)
        with naming_columns(self):
            return explain(self, queries, MatrixView(self, queries, row_ids(X)))

    def voting_rule(self) -> Rule:
        """The current settings of the vote, which may have been changed since ``fit``."""
        raise NotImplementedError

    def vote(self, queries: Matrix | None, detail: Detail) -> Iterator[VotedBatch]:
        """Search and vote, batch by batch, for queries that `check_queries` has passed."""
        rules = [self.voting_rule()]
        n_columns = sum(1 if detail == "winners" else b.table.n_columns for b in self.ballots_)
        for near, given in self._poll(queries, rules[0], 8 * n_columns):
            votes = [
                count_votes(near, ballots, rules, self.ties, detail, self.n_jobs, given)
                for ballots in self.ballots_
            ]
            yield near, votes

    def _poll(self, queries: Matrix | None, rule: Rule, bytes_per_query: int) -> Iterator[Polled]:
        raise NotImplementedError

    def _poll_one(self, query: np.ndarray, rule: Rule) -> Neighborhoods | None:
        """`_poll` for a single row, if there is a shortcut."""
        return None

    def _collect(self, X: Any, detail: Detail) -> list[np.ndarray]:
        """The winners or the tallies of all queries, for each of ``ballots_``."""
        queries = self.check_queries(X)
        if isinstance(queries, np.ndarray) and len(queries) == 1:
            rules = [self.voting_rule()]
            if lone := self._poll_one(queries, rules[0]):  # batching would double the time
                return [
                    getattr(count_votes(lone, ballots, rules, self.ties, detail), detail)[0]
                    for ballots in self.ballots_
                ]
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
        labels = [self._name(i, won) for i, won in enumerate(self._collect(X, "winners"))]
        return np.column_stack(labels) if self.outputs_2d_ else labels[0]

    def _name(self, output: int, winners: np.ndarray) -> np.ndarray:
        return self.output_classes_[output].take(winners)

    @available_if(can_grow)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add training rows, with the answers that one ``fit`` on all of them would give.

        A batch may bring new classes. ``classes`` (a list of them for several outputs) names any
        that should have a column in `predict_proba` before their first row comes. The metric and
        the algorithm stay those of the first batch.
        """
        return self._partial_fit(X, y, sample_weight, classes)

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
        is_numeric = predicted.dtype.kind in "biuf" or labels.dtype.kind in "biuf"
        if is_numeric and (targets.holds_text(predicted) or targets.holds_text(labels)):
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

    def _join_targets(self, earlier: Self) -> None:
        numbers = self._add_classes(earlier.output_classes_)
        self.targets_ = np.concatenate([_renumbered(earlier.targets_, numbers), self.targets_])

    def _declare(self, classes: Any) -> None:
        if classes is None:
            return
        per_output = classes if self.outputs_2d_ else [classes]
        if len(per_output) != self.targets_.shape[1]:
            raise ValueError(f"classes needs an item for each of {self.targets_.shape[1]} outputs.")
        self._add_classes([targets.check_labels(list(c), len(c)) for c in per_output])

    def _add_classes(self, more: list[np.ndarray]) -> list[np.ndarray]:
        """Extend ``classes_`` and renumber ``targets_``. Return the numbers of the added labels."""
        classes, moved, added = [], [], []
        for own, other in zip(self.output_classes_, more, strict=True):
            joined, numbers = targets.number_classes(targets.join_labels(other, own))
            classes.append(joined)
            moved.append(numbers[len(other) :])
            added.append(numbers[: len(other)])
        self.classes_ = classes if self.outputs_2d_ else classes[0]
        self.targets_ = _renumbered(self.targets_, moved)
        return added

    def _weigh_rows(self, more_may_come: bool) -> np.ndarray | None:
        if self.class_weight is None:
            return self.sample_weight_
        classes, outputs = self.output_classes_, self.targets_.T
        weights = (
            np.ones(len(self.targets_)) if self.sample_weight_ is None else self.sample_weight_
        )
        counts = [
            np.bincount(labels[weights > 0], minlength=len(known))
            for known, labels in zip(classes, outputs, strict=True)
        ]
        per_class = targets.class_weights(self.class_weight, classes, counts, more_may_come)
        for factors, labels in zip(per_class, outputs, strict=True):
            weights = targets.multiply_weights(weights, factors[labels])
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

    @available_if(can_grow)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add training rows, with the answers that one ``fit`` on all of them would give.

        The metric and the algorithm stay those of the first batch.
        """
        return self._partial_fit(X, y, sample_weight)

    def _fit_targets(self, y: Any, n_rows: int) -> None:
        values = targets.check_targets(y, n_rows)
        self.outputs_2d_ = values.ndim == 2
        self.targets_ = values.reshape(n_rows, -1)

    def _make_ballots(self) -> list[Ballots]:
        return [value_ballots(self.targets_, self.row_weights_, self.searcher_.crowds)]


def _renumbered(labels: np.ndarray, numbers: list[np.ndarray]) -> np.ndarray:
    """Labels of shape (n_rows, n_outputs), with class c of output j as ``numbers[j][c]``."""
    if all(np.array_equal(new, np.arange(len(new))) for new in numbers):
        return labels
    columns = [new.astype(np.int32)[old] for new, old in zip(numbers, labels.T, strict=True)]
    return np.column_stack(columns)
