"""A fitted automatic model as plain JSON and arrays of numbers, and the checked way back.

Each part has a module, with a ``write`` and a ``read`` that checks all that it reads. Every key is
required: `nearkin.storage.format1` supplies those that an older file lacks. Beside the parts, the
document holds ``task``, ``notes``, ``has_header``, ``target_name``, ``checks_cells``,
``smoothing`` and ``index_name`` (of a last kept column that came from a pandas index).

The points that are searched are not stored: they follow from the rest, bit for bit.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from nearkin.auto.base import AutoKNeighbors
from nearkin.auto.encoding.forks import check_polars_runs
from nearkin.auto.estimators import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.auto.model import AutoModel, Findings
from nearkin.auto.packing import domain, folds, parameters, space, table, tuning, weights
from nearkin.auto.packing.stored import NONE, Stored, require, typed
from nearkin.auto.rows.training import check_y
from nearkin.estimators.fitting import costs_of

_MODELS = {"classification": AutoKNeighborsClassifier, "regression": AutoKNeighborsRegressor}


def pack(model: AutoKNeighbors) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """All of a fitted model but its targets."""
    fitted = model.model_
    findings = fitted.findings
    stored = Stored(
        {
            "task": "classification" if is_classifier(model) else "regression",
            "has_header": findings.has_header,
            "target_name": findings.target_name,
            "index_name": findings.index_name,
            "notes": findings.notes,
            "checks_cells": findings.checks_cells,
            "smoothing": findings.smoothing,
        }
    )
    parameters.write(stored, model)
    table.write(stored, findings.columns, fitted.table, findings.encoding)
    space.write(stored, findings.space)
    folds.write(stored, findings.space, findings.fold_spaces)
    tuning.write(stored, findings.tuning)
    weights.write(stored, fitted.core.targets)
    domain.write(stored, fitted.domain)
    return stored.document, stored.arrays


def unpack(document: Any, arrays: Mapping[str, np.ndarray], y: np.ndarray) -> AutoKNeighbors:
    """The model that was packed. Whatever does not fit together raises ValueError."""
    check_polars_runs()
    try:
        return _unpack(Stored(document, dict(arrays)), y)
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"a part is missing or of the wrong type ({error})") from error


def _unpack(stored: Stored, y: np.ndarray) -> AutoKNeighbors:
    model = parameters.read(stored, _MODELS[stored.value("task", str)])
    y = check_y(y, len(y), is_classifier(model))
    index_name = stored.value("index_name", str, NONE)
    columns, rows, encoding = table.read(stored, len(y), index_name)
    search, smoothing = tuning.read(stored, len(y)), stored.value("smoothing", float)
    require(0 <= smoothing < 1, "smoothing")
    is_boosted = search.best_curve.scaling == "boosted"
    whole, of_folds = folds.read(stored, space.read(stored, encoding), encoding, len(y), is_boosted)
    findings = Findings(
        columns,
        stored.value("has_header", bool),
        stored.value("target_name", str, NONE),
        encoding,
        whole,
        search,
        [typed(note, str) for note in stored.value("notes", list)],
        index_name,
        checks_cells=stored.value("checks_cells", bool),
        smoothing=smoothing,
        fold_spaces=of_folds,
    )
    bounds = domain.read(stored, encoding)
    core = findings.fit_core(
        rows, y, is_classifier(model), model.n_jobs, *weights.read(stored, len(y))
    )
    if costs := costs_of(model):  # a matrix must fit; a dict may name a class that has been removed
        costs.plain(core.targets.classes)
    model.model_ = AutoModel(findings, rows, core, bounds, type(model).__name__)
    return model
