"""Outlier and novelty detection by the local outlier factor."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self, cast

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if

from nearkin.core import Model, Queries
from nearkin.core.parameters import check_parameters
from nearkin.estimators.base import KNeighborsMixin
from nearkin.estimators.fitting import fit_model
from nearkin.methods.outlier_factor import OutlierFactors
from nearkin.warn import warn

#: The threshold of the original paper.
_USUAL_OFFSET = -1.5


@dataclass(frozen=True, eq=False, kw_only=True)
class _ScoredModel(Model):
    scores: OutlierFactors
    offset: float


def _needs_novelty(wanted: bool, method: str) -> Any:
    def check(estimator: "LocalOutlierFactor") -> bool:
        if estimator.novelty != wanted:
            purpose = "score new rows" if wanted else "label the training rows"
            raise AttributeError(
                f"{method} is not available when novelty={not wanted}. Use novelty={wanted} to "
                f"{purpose}."
            )
        return True

    return available_if(check)


@dataclass(eq=False, repr=False)
class LocalOutlierFactor(OutlierMixin, KNeighborsMixin):
    """Find the rows that lie in a sparser place than their neighbours do.

    Rows that tie for the last of the k places share them, and many equal rows do not make their
    neighbours outliers.

    Parameters
    ----------
    n_neighbors : int, default=20
    contamination : "auto" or float, default="auto"
        The share of the training rows to call outliers, up to 0.5; or those with a factor over 1.5.
    novelty : bool, default=False
        False gives `fit_predict`, for the training rows. True gives `predict`, `decision_function`
        and `score_samples`, for new rows.
    algorithm, leaf_size, metric, p, metric_params, n_jobs, recall
        As on `KNeighborsClassifier`.

    Attributes
    ----------
    negative_outlier_factor_ : ndarray of shape (n_samples,)
        About -1 for an ordinary training row, and lower for an outlier.
    n_neighbors_, offset_
        The k in use, and the score below which a row is an outlier.

    Examples
    --------
    >>> LocalOutlierFactor(2).fit_predict([[0], [1], [2], [3], [50]]).tolist()
    [1, 1, 1, 1, -1]
    """

    n_neighbors: int = 20
    _: KW_ONLY
    contamination: float | str = "auto"
    novelty: bool = False

    def fit(self, X: Any, y: Any = None) -> Self:
        """Score each training row.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        self
        """
        check_parameters(self)
        return self._update(lambda _: self._score_rows(fit_model(self, X)))

    def _score_rows(self, model: Model) -> _ScoredModel:
        n_rows = model.searcher.n_rows
        if self.n_neighbors > n_rows:
            warn(
                f"n_neighbors ({self.n_neighbors}) is more than the {n_rows} rows, so n_neighbors "
                "will be set to (n_samples - 1)."
            )
        k = max(min(int(self.n_neighbors), n_rows - 1), 1)
        scores, offset = OutlierFactors.of(model, k, self.n_jobs), _USUAL_OFFSET
        if self.contamination != "auto":
            offset = float(np.percentile(-scores.factors, 100 * float(self.contamination)))
        return _ScoredModel(model.schema, model.searcher, scores=scores, offset=offset)

    @_needs_novelty(False, "fit_predict")
    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and label the training rows. This needs ``novelty=False``.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_samples, n_features)
        y : ignored

        Returns
        -------
        ndarray of shape (n_samples,)
            -1 for an outlier, and 1 for any other row.
        """
        model = self.fit(X)._scored()
        return np.where(-model.scores.factors < model.offset, -1, 1)

    @_needs_novelty(True, "predict")
    def predict(self, X: Any = None) -> np.ndarray:
        """Label new rows. This needs ``novelty=True``.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_queries, n_features)
            None stands for the training rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            -1 for an outlier, and 1 for any other row.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    @_needs_novelty(True, "decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        """Score new rows against the threshold. This needs ``novelty=True``.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_queries, n_features)
            None stands for the training rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            `score_samples` less ``offset_``, which is negative for an outlier.
        """
        model = self._scored()
        return self._score(model, X) - model.offset

    @_needs_novelty(True, "score_samples")
    def score_samples(self, X: Any) -> np.ndarray:
        """Score new rows. This needs ``novelty=True``.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n_queries, n_features)
            None stands for the training rows.

        Returns
        -------
        ndarray of shape (n_queries,)
            The local outlier factors, negated: about -1 for an ordinary row, and lower for others.
        """
        return self._score(self._scored(), X)

    def _score(self, model: _ScoredModel, X: Any) -> np.ndarray:
        if X is None:
            return -model.scores.factors
        return -model.scores.of_queries(model, Queries(model.schema.read(X)), self.n_jobs)

    def _scored(self) -> _ScoredModel:
        return cast(_ScoredModel, self.model_)

    @property
    def negative_outlier_factor_(self) -> np.ndarray:
        """Each training row's score: about -1 if it is ordinary, and lower for an outlier."""
        return -self._scored().scores.factors

    @property
    def n_neighbors_(self) -> int:
        """The k in use, which is less than the number of rows."""
        return self._scored().scores.k

    @property
    def offset_(self) -> float:
        """The score below which a row is an outlier."""
        return self._scored().offset

    @offset_.setter
    def offset_(self, offset: float) -> None:
        self._update(lambda _: replace(self._scored(), offset=float(offset)))
