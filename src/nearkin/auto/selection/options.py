"""From an Auto estimator's parameters to the settings that it may try."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from nearkin.auto.encoding.columns import ROLES
from nearkin.auto.rows.folds import gives_splits
from nearkin.auto.rows.problem import Problem
from nearkin.auto.selection.curves import Geometry
from nearkin.core.parameters import (
    InvalidParameterError,
    check_parameter,
    check_parameters,
    invalid_parameter,
)
from nearkin.scalings import SCALINGS

#: Copies agree if their targets differ by less than this share of what others' do.
_AGREEMENT = 0.5


@dataclass(frozen=True)
class Options:
    geometries: list[Geometry]
    weightings: list[str] | None  # None for the `usual_weightings`
    ks: list[int] | None  # None to start from a usual range, and widen it as needed


def read_options(model: Any) -> Options:
    """Check all parameters, and list what they allow."""
    check_parameter(model, "n_jobs", model.n_jobs)
    check_parameters(model, "class_weight", "costs")
    _check_cv(model)
    check_columns(model)
    ks, weightings, powers, metrics, scalings = (
        _choices(model, name) for name in ("n_neighbors", "weights", "p", "metric", "scaling")
    )
    if powers and metrics and "minkowski" not in metrics:
        raise InvalidParameterError(f"p applies only to the minkowski metric, not to {metrics}.")
    if "precomputed" in metrics:
        raise _invalid(model, "metric", "a metric between rows, not 'precomputed'")
    if "haversine" in metrics and scalings != ["none"]:
        raise InvalidParameterError("The haversine metric needs scaling 'none'.")
    geometries = [
        Geometry(scaling, metric, p)
        for scaling in scalings or [name for name, own in SCALINGS.items() if own.is_tried_unasked]
        for metric in metrics or ["minkowski"]
        for p in ((powers or SCALINGS[scaling].powers) if metric == "minkowski" else [None])
    ]
    return Options(geometries, weightings or None, sorted(ks) or None)


def usual_weightings(problem: Problem) -> list[str]:
    """The weightings that are tried unasked, the simplest first.

    Validation keeps copies apart, so it cannot see that a new row is best answered by its own copy.
    Where copies agree, the one weighting is that which gives a near row most say.
    """
    if _copies_agree(problem):
        return ["shepard2"]
    return ["uniform", "distance", "shepard", "shepard2"]


def _copies_agree(problem: Problem) -> bool:
    """Whether a copy's target is clearly nearer to its original's than to another copy's."""
    if problem.copies is None:
        return False
    targets, groups = problem.targets[problem.order], problem.copies[problem.order]
    originals = np.unique(groups, return_index=True)[1][groups]
    is_copy = originals != np.arange(len(groups))
    own = targets[is_copy]
    errors = np.abs([targets[originals[is_copy]] - own, np.roll(own, 1) - own])
    to_original, to_other = (np.sign(errors) if problem.classifying else errors).sum(axis=1)
    return bool(to_original < _AGREEMENT * to_other)


def _choices(model: Any, name: str) -> list[Any]:
    """The values that a parameter allows; none if it leaves the choice open."""
    given = getattr(model, name)
    if given is None:
        return []
    values = list(given) if isinstance(given, list | tuple | range | np.ndarray) else [given]
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    if not values or any(value is None or callable(value) for value in values):
        raise _invalid(model, name, "None, a name or number, or a list of them")
    for value in values:
        if name != "scaling":
            check_parameter(model, name, value)
        elif value not in tuple(SCALINGS):
            raise _invalid(model, name, f"one or more of {tuple(SCALINGS)}")
    return list(dict.fromkeys(values))


def _check_cv(model: Any) -> None:
    cv = model.cv
    if isinstance(cv, str):
        is_allowed = cv == "loo"
    elif isinstance(cv, Real):
        is_allowed = int(cv) >= 2 if isinstance(cv, Integral) else 0 < float(cv) < 1
    else:
        is_allowed = cv is None or hasattr(cv, "split") or gives_splits(cv)
    if not is_allowed:
        allowed = "None, 'loo', 2 or more folds, a share between 0 and 1, a splitter or a list"
        raise _invalid(model, "cv", allowed)


def check_columns(model: Any) -> None:
    columns = {} if model.columns is None else model.columns
    if not isinstance(columns, Mapping) or any(role not in ROLES for role in columns.values()):
        raise _invalid(model, "columns", f"a dict from column names to roles among {ROLES}")


def _invalid(model: Any, name: str, allowed: str) -> InvalidParameterError:
    return invalid_parameter(model, name, getattr(model, name), allowed)
