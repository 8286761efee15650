"""From an automatic estimator's parameters to checked `Settings`."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import LeaveOneOut, PredefinedSplit

from nearkin.core.parameters import check_parameter, check_parameters, invalid_parameter
from nearkin.fitting import Settings, as_choices
from nearkin.scalings import SCALINGS
from nearkin.training import gives_splits

#: The parameters that take None, one value or a list of values to try.
_SEARCHED = ("n_neighbors", "weights", "p", "metric", "scaling")


def settings_of(estimator: Any) -> Settings:
    check_parameters(estimator, "n_jobs", "class_weight", "costs")
    for name in _SEARCHED:
        _check_choices(estimator, name, getattr(estimator, name))
    if not isinstance(state := estimator.random_state, Integral | np.random.RandomState | None):
        raise invalid_parameter(estimator, "random_state", state, "None, a seed or a RandomState")
    names = *_SEARCHED, "random_state", "n_jobs", "class_weight", "costs", "adjust", "keep_wild"
    for name, allowed in (("adjust", (None, True, False)), ("keep_wild", (True, False))):
        if not any(getattr(estimator, name, False) is value for value in allowed):
            raise invalid_parameter(estimator, name, getattr(estimator, name), f"one of {allowed}")
    given = {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
    return Settings.of(is_classifier(estimator), cv=_checked_cv(estimator, estimator.cv), **given)


def _check_choices(estimator: Any, name: str, given: Any) -> None:
    values = as_choices(given)
    if (given is not None and not values) or any(v is None or callable(v) for v in values):
        raise invalid_parameter(estimator, name, given, "None, a name or number, or a list of them")
    if name == "metric" and "precomputed" in values:
        raise invalid_parameter(estimator, name, given, "a metric between rows, not 'precomputed'")
    for value in values:
        if name != "scaling":
            check_parameter(estimator, name, value)
        elif value not in tuple(SCALINGS):
            raise invalid_parameter(estimator, name, given, f"one or more of {tuple(SCALINGS)}")


def _checked_cv(estimator: Any, cv: Any) -> Any:
    """Two of scikit-learn's splitters become the plain values that they stand for."""
    if isinstance(cv, LeaveOneOut):
        return "loo"
    if isinstance(cv, PredefinedSplit):
        return list(cv.split())
    if isinstance(cv, Real):
        is_allowed = int(cv) >= 2 if isinstance(cv, Integral) else 0 < float(cv) < 1
    else:
        is_allowed = cv is None or gives_splits(cv) or (isinstance(cv, str) and cv == "loo")
    if not is_allowed:
        allowed = "None, 'loo', 2 or more folds, a share between 0 and 1, a splitter or a list"
        raise invalid_parameter(estimator, "cv", cv, allowed)
    return cv
