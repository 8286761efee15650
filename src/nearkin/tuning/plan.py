"""Sorting a grid's candidates by what they can share: the preprocessing, and then the search."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import get_tags

from nearkin.core import Rule
from nearkin.core.parameters import InvalidParameterError, check_parameter
from nearkin.estimators import KNeighborsClassifier, KNeighborsRegressor, costs_of
from nearkin.tuning.dataset import Params
from nearkin.tuning.pipelines import find_end

#: The parameters that have no say in which rows are nearest.
_FREE = ("n_neighbors", "weights", "leaf_size", "n_jobs")


class Member(NamedTuple):
    """A candidate, as far as it differs from the others of its `SharedSearch`."""

    number: int  # its position in the grid
    settings: Params


class SharedSearch(NamedTuple):
    """Candidates that have the same neighbours, in rising order of k."""

    model: Any  # unfitted, with the largest k
    members: list[Member]

    @property
    def candidates(self) -> list[int]:
        return [member.number for member in self.members]

    @property
    def rules(self) -> list[Rule]:
        pairs = ((given["n_neighbors"], given["weights"]) for _, given in self.members)
        ties, costs = self.model.ties, costs_of(self.model)
        return [Rule(int(k), weights, ties, costs=costs) for k, weights in pairs]


class CandidateGroup(NamedTuple):
    """Candidates that have the same preprocessing."""

    estimator: Any  # unfitted, configured as one of them
    searches: list[SharedSearch]

    @property
    def candidates(self) -> list[int]:
        return [number for search in self.searches for number in search.candidates]


class OtherEstimator(NamedTuple):
    """A candidate that ends in some other estimator, and so shares nothing."""

    estimator: Any
    candidates: list[int]


Work = CandidateGroup | OtherEstimator


@dataclass
class Plan:
    groups: list[CandidateGroup] = field(default_factory=list)
    others: list[OtherEstimator] = field(default_factory=list)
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
    groups: dict[Hashable, CandidateGroup] = {}
    searches: dict[Hashable, SharedSearch] = {}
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
            plan.others.append(OtherEstimator(configure(estimator, params), [index]))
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
            searches[key] = SharedSearch(find_end(whole)[1], [])
            group = groups.setdefault(_preprocessing_key(whole, fixed), CandidateGroup(whole, []))
            group.searches.append(searches[key])
        searches[key].members.append(Member(index, settings))

    for search in searches.values():
        search.members.sort(key=lambda member: member.settings["n_neighbors"])
        # A fit with `recall` prepares the search for its own k.
        search.model.set_params(n_neighbors=search.members[-1].settings["n_neighbors"])
    plan.groups = list(groups.values())
    return plan


def _preprocessing_key(estimator: Any, tokens: dict[str, Hashable]) -> Hashable:
    prefix, _ = find_end(estimator)
    preprocessing = {name: token for name, token in tokens.items() if not name.startswith(prefix)}
    if not get_config()["enable_metadata_routing"]:
        # Only with routing does the choice of last step bear on what the pipeline passes it.
        preprocessing.pop(prefix.removesuffix("__"), None)
    return prefix, get_tags(estimator).input_tags.pairwise, frozenset(preprocessing.items())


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
