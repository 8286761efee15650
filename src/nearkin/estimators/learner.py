"""Classifiers and regressors, whether their neighbours are the k nearest or within a radius."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from nearkin.core import Rule, Weights
from nearkin.core.scores import checked_accuracy
from nearkin.estimators.base import NeighborsBase, can_grow
from nearkin.estimators.fitting import remove_rows

if TYPE_CHECKING:
    from nearkin.explain import Explanations
    from nearkin.prediction import Predictor


@dataclass(eq=False, repr=False, kw_only=True)
class Learner(MultiOutputMixin, NeighborsBase):
    """An estimator whose training rows vote."""

    weights: Weights = "uniform"
    device: str = "cpu"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Keep a copy of the training rows and their targets.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : array-like of shape (n_samples,) or (n_samples, n_outputs)
        sample_weight : array-like of shape (n_samples,), default=None
            Multiplies each row's vote. A row of weight 0 is never a neighbour.

        Returns
        -------
        self
        """
        self._rule()
        return self._fit(X, y, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        """Predict each query by the vote of its neighbours.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_queries, n_features)
            None stands for each training row, which is then not its own neighbour.

        Returns
        -------
        ndarray of shape (n_queries,) or (n_queries, n_outputs)
            The winning class, or the vote-weighted mean of the neighbours' targets.
        """
        model, rule = self.model_, self._rule()
        answers = model.answer(model.queries(X), [rule], "winners", self.n_jobs)
        return model.predictions(answers, rule)

    @available_if(can_grow)
    def remove(self, rows: Any) -> Self:
        """Remove training rows. The answers become those of a ``fit`` without them.

        Parameters
        ----------
        rows : int or array-like of int
            Row numbers. Later rows move up.

        Returns
        -------
        self
        """
        return self._remove(lambda model: remove_rows(self, model, rows))

    def explain(self, X: Any = None) -> "Explanations":
        """Trace each prediction to the training rows that voted, and their shares of the vote.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_queries, n_features)
            None stands for each training row, which is then not its own neighbour.

        Returns
        -------
        Explanations
            One for each query. Print it, or index it.

        Examples
        --------
        >>> from nearkin import KNeighborsRegressor
        >>> model = KNeighborsRegressor(2).fit([[0], [1], [9]], [10, 20, 90])
        >>> [(each.row, each.share) for each in model.explain([[0.4]])[0].neighbors]
        [(0, 0.5), (1, 0.5)]
        """
        from nearkin.explain import explain  # which loads Polars and Rich

        predictor = self._predictor()
        return explain(predictor, None if X is None else predictor.training.read(X))

    def _predictor(self) -> "Predictor":
        """The fitted model under its present settings, for explanations, plots and scores."""
        from nearkin.prediction import Predictor

        return Predictor.of_plain(self.model_, self._rule(), self.n_jobs)

    def _rule(self) -> Rule:
        """The settings of the vote, checked. They may have been changed since ``fit``."""
        raise NotImplementedError


class Classifier(ClassifierMixin, Learner):
    def predict_proba(self, X: Any) -> Any:
        """Give each class's share of the vote.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_queries, n_features)
            None stands for each training row, which is then not its own neighbour.

        Returns
        -------
        ndarray of shape (n_queries, n_classes), or a list of them for several outputs
            The columns are in the order of ``classes_``.
        """
        model, rule = self.model_, self._rule()
        answers = model.answer(model.queries(X), [rule], "tallies", self.n_jobs)
        probabilities = model.probabilities(answers, rule)
        return probabilities if model.targets.is_2d else probabilities[0]

    @available_if(can_grow)
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add training rows. The answers become those of one ``fit`` on all the rows.

        The metric and the algorithm stay those of the first batch.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`. A batch may bring new classes.
        classes : array-like, or a list of them for several outputs, default=None
            Classes that should have a column in `predict_proba` before their first row comes.

        Returns
        -------
        self
        """
        self._rule()
        return self._add(X, y, sample_weight, classes)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy on labelled rows.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_queries, n_features)
        y : array-like of shape (n_queries,) or (n_queries, n_outputs)
        sample_weight : array-like of shape (n_queries,), default=None

        Returns
        -------
        float
            The share of the queries whose every output is predicted right.
        """
        return checked_accuracy(y, self.predict(X), sample_weight)

    @property
    def classes_(self) -> Any:
        """The labels, in the order of `predict_proba`'s columns; a list for several outputs."""
        targets = self.model_.targets
        return targets.classes if targets.is_2d else targets.classes[0]

    @property
    def outputs_2d_(self) -> bool:
        """Whether y had a column for each output."""
        return self.model_.targets.is_2d

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, Learner):
    @available_if(can_grow)
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add training rows. The answers become those of one ``fit`` on all the rows.

        The metric and the algorithm stay those of the first batch.

        Parameters
        ----------
        X, y, sample_weight
            As in `fit`.

        Returns
        -------
        self
        """
        self._rule()
        return self._add(X, y, sample_weight)
