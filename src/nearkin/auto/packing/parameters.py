"""The estimator's ``parameters``."""

from numbers import Integral
from typing import Any

import numpy as np

from nearkin.auto.base import AutoKNeighbors
from nearkin.auto.packing.stored import NONE, Stored, power, require, typed
from nearkin.auto.rows.folds import gives_splits
from nearkin.auto.selection.curves import json_power
from nearkin.auto.selection.options import read_options
from nearkin.estimators.fitting import costs_of


def write(stored: Stored, model: AutoKNeighbors) -> None:
    """A splitter or a RandomState matters only to another fit, and is dropped."""

    def plain(value: Any) -> Any:
        if isinstance(value, list | tuple | range | np.ndarray):
            return [plain(item) for item in value]
        value = value.item() if isinstance(value, np.generic) else value
        return json_power(value) if isinstance(value, str | int | float) else None  # type: ignore[arg-type]

    parameters = {name: plain(value) for name, value in model.get_params(deep=False).items()}
    if gives_splits(model.cv):
        parameters["cv"] = None
    if model.columns is not None:
        parameters["columns"] = [
            [int(key) if isinstance(key, Integral) else str(key), role]
            for key, role in model.columns.items()
        ]
    if (by_class := getattr(model, "class_weight", None)) is not None:
        parameters["class_weight"] = by_class
    if costs := costs_of(model):
        parameters["costs"] = costs.plain(model.model_.core.targets.classes)
    stored.document["parameters"] = parameters


def read(stored: Stored, kind: type[AutoKNeighbors]) -> AutoKNeighbors:
    packed = stored.value("parameters", dict)
    require(packed.keys() == kind().get_params().keys(), "parameters")
    p, columns = packed["p"], packed["columns"]
    p = [power(each) for each in p] if isinstance(p, list) else power(p)
    typed(packed["random_state"], int, NONE)
    model = kind(**{**packed, "p": p, "columns": None if columns is None else dict(columns)})
    read_options(model)
    return model
