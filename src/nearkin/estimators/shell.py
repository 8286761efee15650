"""What makes an estimator a shell around one immutable model."""

from collections.abc import Callable
from typing import Any, Generic, Protocol, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from nearkin.core import Schema
from nearkin.core.costs import without_classes
from nearkin.core.parameters import check_parameter
from nearkin.locks import lock_of


class _HasSchema(Protocol):
    @property
    def schema(self) -> Schema: ...


Fitted = TypeVar("Fitted", bound=_HasSchema)


class Shell(BaseEstimator, Generic[Fitted]):
    """Holds the parameters, and one reference to all that was fitted.

    A fit sets that reference last, and a query reads it once. So a failed fit changes nothing, and
    a query in another thread sees the model as it was before or after.

    Subclasses are dataclasses, whose fields are their parameters.
    """

    n_jobs: int | None

    @property
    def model_(self) -> Fitted:
        """The immutable model. Its type is internal, and may change."""
        if "_model" not in self.__dict__:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        if self.n_jobs is not None:
            check_parameter(self, "n_jobs", self.n_jobs)
        return self._model

    @model_.setter
    def model_(self, model: Fitted) -> None:
        self._model = model

    def _update(self, change: Callable[[Fitted | None], Fitted]) -> Self:
        """Replace the model by one made from it. Updates take turns, so that none is lost."""
        with lock_of(self):
            self._model = change(self.__dict__.get("_model"))
        return self

    def _remove(self, without_rows: Callable[[Any], Any]) -> Self:
        """`_update` to a model of fewer rows. The parameters lose the classes that it has lost."""

        def change(_: object) -> Fitted:
            after = without_rows(before := self.model_)
            classes = (model.targets.classes for model in (cast(Any, before), after))
            self.set_params(**without_classes(self.get_params(deep=False), *classes))
            return after

        return self._update(change)

    @property
    def n_features_in_(self) -> int:
        """The number of columns that ``fit`` was given."""
        return self.model_.schema.n_features

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of the columns that ``fit`` was given, if they had any."""
        if (names := self.model_.schema.names) is None:
            raise AttributeError("feature_names_in_: the training rows had no column names.")
        return names

    @feature_names_in_.setter
    def feature_names_in_(self, names: Any) -> None:
        """SHAP sets None on a copy of a model, so that it takes arrays without a warning."""
        names = None if names is None else np.array(names, object).reshape(self.n_features_in_)
        self._update(lambda _: cast(Any, self.model_).with_names(names))

    def __dir__(self) -> list[str]:
        return [name for name in super().__dir__() if name != "model_"]

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__
