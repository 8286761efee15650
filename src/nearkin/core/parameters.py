"""Checks of the estimators' parameters, each with the words that say what is allowed."""

from collections.abc import Callable, Container, Mapping
from functools import cache
from inspect import signature
from numbers import Integral, Real
from typing import Any, cast

import numpy as np

from nearkin.core.rules import TIE_RULES, WEIGHTINGS
from nearkin.index import ALGORITHMS, is_device


class InvalidParameterError(ValueError, TypeError):
    """A parameter has a wrong type or value. As in scikit-learn, either ``except`` catches it."""


def _is_whole(value: Any) -> bool:
    return type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))


def _one_of(*options: str) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, str) and value in options


_ABSENT = object()
_is_weighting = _one_of(*WEIGHTINGS)
_POSITIVE_WHOLE = (lambda value: _is_whole(value) and value >= 1, "a whole number of at least 1")

_FLAG = (lambda value: isinstance(value, bool | np.bool_), "True or False")
_ALLOWED: dict[str, tuple[Callable[[Any], bool], str]] = {
    "n_neighbors": _POSITIVE_WHOLE,
    "leaf_size": _POSITIVE_WHOLE,
    "radius": (lambda value: isinstance(value, Real) and float(value) >= 0, "a number from 0 up"),
    "p": (
        lambda value: value is None or (isinstance(value, Real) and float(value) > 0),
        "a number greater than 0",
    ),
    "algorithm": (_one_of(*ALGORITHMS), f"one of {ALGORITHMS}"),
    "recall": (
        lambda value: value is None or (isinstance(value, Real) and 0 < float(value) <= 1),
        "None or a share above 0 and at most 1, such as 0.98",
    ),
    "ties": (_one_of(*TIE_RULES), f"one of {TIE_RULES}"),
    "weights": (
        lambda value: _is_weighting(value) or value is None or callable(value),
        f"one of {tuple(WEIGHTINGS)} or a callable",
    ),
    "metric": (
        lambda value: isinstance(value, str) or callable(value) or hasattr(value, "pairwise"),
        "a name or a callable",
    ),
    "device": (is_device, "'cpu', 'cuda', 'cuda:N' or 'torch:cpu'"),
    "mode": (_one_of("connectivity", "distance"), "'connectivity' or 'distance'"),
    "metric_params": (lambda value: value is None or isinstance(value, Mapping), "a dict or None"),
    "n_jobs": (
        lambda value: value is None or (_is_whole(value) and value != 0),
        "None or a whole number other than 0",
    ),
    "contamination": (
        lambda value: (
            _one_of("auto")(value) or (isinstance(value, Real) and 0 < float(value) <= 0.5)
        ),
        "'auto' or a share above 0 and up to 0.5",
    ),
    **dict.fromkeys(("novelty", "copy", "add_indicator", "keep_empty_features"), _FLAG),
    "costs": (
        lambda value: value is None or (hasattr(value, "__len__") and not isinstance(value, str)),
        "None, a dict from labels to the cost of missing them, or a matrix",
    ),
    "class_weight": (
        lambda value: value is None or isinstance(value, dict | list) or _one_of("balanced")(value),
        "None, 'balanced', a dict, or a list of dicts for several outputs",
    ),
}


def check_parameter(owner: object, name: str, value: Any) -> None:
    is_allowed, allowed = _ALLOWED[name]
    if not is_allowed(value):
        raise invalid_parameter(owner, name, value, allowed)


def invalid_parameter(owner: object, name: str, value: Any, allowed: str) -> InvalidParameterError:
    """``owner`` is an estimator, a function, or the name of one."""
    owner_name = (
        owner if isinstance(owner, str) else getattr(owner, "__name__", type(owner).__name__)
    )
    return InvalidParameterError(
        f"The {name!r} parameter of {owner_name} must be {allowed}. Got {value!r} instead."
    )


@cache
def _own_parameters(kind: Any) -> list[str]:
    ours = next(each for each in kind.__mro__ if each.__module__.startswith("nearkin."))
    return [name for name in signature(ours).parameters if name in _ALLOWED]


def check_parameters(owner: object, *names: str, may_be_none: Container[str] = ()) -> None:
    """Check the named parameters, or all that nearkin gives ``owner``. A subclass may have more."""
    for name in names or _own_parameters(cast(Any, type(owner))):
        value = getattr(owner, name, _ABSENT)
        if value is _ABSENT or _ALLOWED[name][0](value) or (value is None and name in may_be_none):
            continue
        raise invalid_parameter(owner, name, value, _ALLOWED[name][1])
