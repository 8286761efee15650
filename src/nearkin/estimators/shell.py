"""What makes an estimator a shell around one immutable model."""

from collections.abc import Callable
from typing import Generic, Protocol, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from nearkin.core import Schema
from nearkin.estimators.parameters import check_parameter
from nearkin.locks import lock_of


class _HasSchema(Protocol):
    @property
    def schema(self) -> Schema: ...


Fitted = TypeVar("Fitted", bound=_HasSchema)


class Shell(BaseEstimator, Generic[Fitted]):
    """Holds the parameters, and one reference, ``model_``, to all that was fitted.

    A fit sets that reference last, and a query reads it once. So a failed fit changes nothing, and
    a query in another thread sees the model as it was before or after.
    """

    model_: Fitted
    n_jobs: int | None

    def fitted_model(self) -> Fitted:
        if "model_" not in self.__dict__:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        if self.n_jobs is not None:
            check_parameter(self, "n_jobs", self.n_jobs)
        return self.model_

    def _update(self, change: Callable[[Fitted | None], Fitted]) -> Self:
        """Replace the model by one made from it. Updates take turns, so that none is lost."""
        with lock_of(self):
            self.model_ = change(self.__dict__.get("model_"))
        return self

    @property
    def n_features_in_(self) -> int:
        return self.fitted_model().schema.n_features

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (names := self.fitted_model().schema.names) is None:
            raise AttributeError("feature_names_in_: the training rows had no column names.")
        return names

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in self.__dict__
