"""Outlier and novelty detection by the local outlier factor."""

from dataclasses import KW_ONLY, dataclass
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

    The other parameters are those of `NearestNeighbors`. Rows that tie for the last of the k places
    share them, and many equal rows do not make their neighbours outliers.

    Parameters
    ----------
    n_neighbors : int, default=20
    contamination : "auto" or float, default="auto"
        The share of the training rows to call outliers, up to 0.5; or those with a factor over 1.5.
    novelty : bool, default=False
        False gives `fit_predict`, for the training rows. True gives `predict`, `decision_function`
        and `score_samples`, for new rows.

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
        """Score each row of X, of shape (n_samples, n_features). ``y`` is ignored."""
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
        """Fit, and give -1 for each outlier among the rows of X and 1 for the others."""
        model = self.fit(X)._scored()
        return np.where(-model.scores.factors < model.offset, -1, 1)

    @_needs_novelty(True, "predict")
    def predict(self, X: Any = None) -> np.ndarray:
        """-1 for each outlier among the queries, and 1 for the others."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    @_needs_novelty(True, "decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        """`score_samples` less ``offset_``: negative for an outlier."""
        model = self._scored()
        return self._score(model, X) - model.offset

    @_needs_novelty(True, "score_samples")
    def score_samples(self, X: Any) -> np.ndarray:
        """Each query's local outlier factor, negated. ``X=None`` scores the training rows."""
        return self._score(self._scored(), X)

    def _score(self, model: _ScoredModel, X: Any) -> np.ndarray:
        if X is None:
            return -model.scores.factors
        return -model.scores.of_queries(model, Queries(model.schema.read(X)), self.n_jobs)

    def _scored(self) -> _ScoredModel:
        return cast(_ScoredModel, self.model_)

    @property
    def negative_outlier_factor_(self) -> np.ndarray:
        return -self._scored().scores.factors

    @property
    def n_neighbors_(self) -> int:
        return self._scored().scores.k

    @property
    def offset_(self) -> float:
        return self._scored().offset
