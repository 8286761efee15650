"""Bringing the content of a format 1 file up to date, so that only one layout is ever read."""

from typing import Any

_PLAIN_PARAMETERS = {
    *("n_neighbors", "radius", "weights", "algorithm", "leaf_size", "p", "metric"),
    *("metric_params", "n_jobs", "ties", "class_weight", "outlier_label", "mode", "device"),
}
_AUTOMATIC_PARAMETERS = {
    *("n_neighbors", "weights", "p", "metric", "scaling", "cv", "columns", "random_state"),
    "n_jobs",
}
#: What format 1 may lack, in an automatic model's findings and in each of its columns.
_FINDINGS: dict[str, Any] = {
    "weights": [],
    "held_out": False,
    "index_name": None,
    "checks_cells": False,
    "smoothing": 0.0,
    "margin_scale": None,
    "folds": [],
}
_COLUMN: dict[str, Any] = {"words": [], "private": False, "length": 0}
_NEW_NAMES = {"fence": "far_beyond", "reach": "damped_beyond"}


def upgrade(packed: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """``defaults`` are the estimator's parameters. Those added since format 1 keep them."""
    if "findings" not in packed:
        return _with_new_parameters(packed, defaults, _PLAIN_PARAMETERS)
    findings = {_NEW_NAMES.get(key, key): value for key, value in packed["findings"].items()}
    findings["columns"] = [
        _COLUMN | column | {"role": _role(column["role"])} for column in findings["columns"]
    ]
    if given := findings["parameters"]["columns"]:
        given = [[key, _role(role)] for key, role in given]
        findings["parameters"] = findings["parameters"] | {"columns": given}
    return packed | {
        "findings": _with_new_parameters(_FINDINGS | findings, defaults, _AUTOMATIC_PARAMETERS),
        "arrays": {k.replace("territory.", "domain."): a for k, a in packed["arrays"].items()},
    }


def _role(old: Any) -> Any:
    """Free text was left out."""
    return "ignore" if old == "text" else old


def _with_new_parameters(
    holder: dict[str, Any], defaults: dict[str, Any], old: set[str]
) -> dict[str, Any]:
    new = {name: value for name, value in defaults.items() if name not in old}
    return holder | {"parameters": new | holder["parameters"]}
