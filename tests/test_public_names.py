"""What users see in ``help`` and in tab completion."""

import inspect
import re
from importlib import import_module
from importlib.util import find_spec

import pytest

import nearkin
from nearkin.explain import Explanation, Explanations

PACKAGES = ["auto", "plot", "report", "tuning", *(["dask"] if find_spec("dask") else [])]
PUBLIC = {
    getattr(module, name)
    for module in (nearkin, *(import_module(f"nearkin.{name}") for name in PACKAGES))
    for name in module.__all__
    if callable(getattr(module, name))
}


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("nearkin")


def functions():
    found = {thing for thing in PUBLIC if inspect.isfunction(thing)}
    for kind in (*filter(inspect.isclass, PUBLIC), Explanation, Explanations):
        offered = dir(kind(name="x") if kind is nearkin.auto.Column else kind)
        methods = [
            pair for pair in inspect.getmembers(kind, inspect.isroutine) if pair[0] in offered
        ]
        found |= {inspect.unwrap(method) for name, method in methods if name[0] != "_"}
    return sorted(filter(is_ours, found), key=lambda function: function.__qualname__)


def undescribed(thing):
    """The parameters that have no line in the section "Parameters"."""
    section = re.search(r"Parameters\n-+\n(.*?)(\n\n\w+\n---|$)", inspect.getdoc(thing) or "", re.S)
    lines = re.findall(r"^[\w*][^:\n]*", section[1], re.M) if section else []
    return set(inspect.signature(thing).parameters) - {"self", *re.findall(r"\w+", " ".join(lines))}


@pytest.mark.parametrize("function", functions(), ids=lambda function: function.__qualname__)
def test_a_function_describes_its_parameters_and_its_result(function):
    assert undescribed(function) == set()
    if not re.match(r"None|.*Iterator\[None\]", str(inspect.signature(function).return_annotation)):
        assert "Returns\n---" in inspect.getdoc(function)


ESTIMATORS = [
    kind for kind in PUBLIC if inspect.isclass(kind) and {"fit", "query"} & set(dir(kind))
]


@pytest.mark.parametrize("kind", sorted(ESTIMATORS, key=str), ids=str)
def test_an_estimator_describes_its_parameters_and_attributes(kind):
    assert undescribed(kind) == set()
    assert "Examples\n---" in inspect.getdoc(kind)
    attributes = inspect.getmembers(kind, lambda member: isinstance(member, property))
    assert [name for name, member in attributes if name[0] != "_" and not member.__doc__] == []


def test_tab_completion_offers_only_what_the_docstrings_describe():
    model = nearkin.AutoKNeighborsClassifier(1, scaling="standard").fit([[0.5], [1.5]], ["a", "b"])
    attributes = [name for name in dir(model) if name[0] != "_" and name[-1] == "_"]
    for thing, names in ((model, attributes), (model.columns_[0], dir(model.columns_[0]))):
        text = " ".join(kind.__doc__ or "" for kind in type(thing).__mro__)
        assert {name for name in names if name not in text} <= {"to_dict"}
