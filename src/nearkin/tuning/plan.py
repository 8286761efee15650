"""Sorting a grid's candidates by what they can share: a fitted front, and within it a search."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import get_tags

from nearkin.estimators import KNeighborsClassifier, KNeighborsRegressor
from nearkin.estimators.parameters import InvalidParameterError, check_parameter
from nearkin.tuning.dataset import Params
from nearkin.tuning.pipelines import find_end
from nearkin.voting import Rule

#: The parameters that have no say in which rows are nearest.
_FREE = ("n_neighbors", "weights", "leaf_size", "n_jobs")


class Member(NamedTuple):
    """A candidate, as far as it differs from the others of its `Search`."""

    number: int  # its position in the grid
    settings: Params

    @property
    def rule(self) -> Rule:
        return Rule(int(self.settings["n_neighbors"]), self.settings["weights"])


class Search(NamedTuple):
    """Candidates that have the same neighbours, in rising order of k."""

    model: Any  # unfitted, with the first member's settings
    members: list[Member]

    @property
    def candidates(self) -> list[int]:
        return [member.number for member in self.members]


class Family(NamedTuple):
    """Candidates that have the same front."""

    estimator: Any  # unfitted, configured as one of them
    searches: list[Search]

    @property
    def candidates(self) -> list[int]:
        return [number for search in self.searches for number in search.candidates]


class Stranger(NamedTuple):
    """A candidate that ends in some other estimator, and so shares nothing."""

    estimator: Any
    candidates: list[int]


Group = Family | Stranger


@dataclass
class Plan:
    families: list[Family] = field(default_factory=list)
    strangers: list[Stranger] = field(default_factory=list)
    #: The candidates that no fit would accept, with the reason.
    invalid: dict[int, Exception] = field(default_factory=dict)


def configure(estimator: Any, params: Params) -> Any:
    """An unfitted candidate. A parameter may itself be an estimator, so they are cloned too."""
    return clone(estimator).set_params(**clone(params, safe=False))


def is_shareable(model: Any) -> bool:
    # A subclass may use k in its own `fit`, or vote in its own way.
    return type(model) in (KNeighborsClassifier, KNeighborsRegressor)


def make_plan(estimator: Any, candidates: Sequence[Params]) -> Plan:
    plan = Plan()
    defaults = estimator.get_params()
    configured: dict[Hashable, Any] = {}
    families: dict[Hashable, Family] = {}
    searches: dict[Hashable, Search] = {}
    for index, params in enumerate(candidates):
        # Cloning takes longer than a small vote, so candidates share a configured estimator too.
        shape = frozenset(
            (name, None if name.rpartition("__")[2] in _FREE else token_of(value))
            for name, value in params.items()
        )
        if shape not in configured:
            configured[shape] = configure(estimator, params)
        prefix, model = find_end(configured[shape])
        if not is_shareable(model):
            plan.strangers.append(Stranger(configure(estimator, params), [index]))
            continue
        settings = {name: params.get(prefix + name, getattr(model, name)) for name in _FREE}
        try:
            for name, value in settings.items():
                check_parameter(model, name, value)
        except InvalidParameterError as error:
            plan.invalid[index] = error
            continue

        fixed = _tokens(params, defaults)
        for name in _FREE:
            fixed.pop(prefix + name, None)
        if (key := frozenset(fixed.items())) not in searches:
            whole = configure(estimator, params)
            searches[key] = Search(find_end(whole)[1], [])
            family = families.setdefault(_front_key(whole, fixed), Family(whole, []))
            family.searches.append(searches[key])
        searches[key].members.append(Member(index, settings))

    for search in searches.values():
        search.members.sort(key=lambda member: member.settings["n_neighbors"])
    plan.families = list(families.values())
    return plan


def _front_key(estimator: Any, tokens: dict[str, Hashable]) -> Hashable:
    prefix, _ = find_end(estimator)
    front = {name: token for name, token in tokens.items() if not name.startswith(prefix)}
    if not get_config()["enable_metadata_routing"]:
        # Only with routing does the choice of last step bear on what the pipeline passes it.
        front.pop(prefix.removesuffix("__"), None)
    return prefix, get_tags(estimator).input_tags.pairwise, frozenset(front.items())


def _tokens(params: Params, defaults: Params) -> dict[str, Hashable]:
    """A token for each parameter that changes something; equal tokens mean equal values."""
    tokens = {name: token_of(value) for name, value in params.items()}
    if any(hasattr(value, "fit") or name.endswith("steps") for name, value in params.items()):
        return tokens  # a step that is swapped in brings defaults of its own
    return {
        name: token
        for name, token in tokens.items()
        if name not in defaults or token != token_of(defaults[name])
    }


def token_of(value: Any) -> Hashable:
    """Plain values are compared by type and value, anything else by identity."""
    if isinstance(value, np.number | np.str_ | np.bool_):
        value = value.item()
    if isinstance(value, tuple):
        return tuple(map(token_of, value))
    return (type(value).__name__, value) if isinstance(value, str | int | float) else id(value)
