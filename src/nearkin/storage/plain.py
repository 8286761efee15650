"""What a file keeps of a plain estimator: its parameters, its rows and their targets."""

from dataclasses import replace
from typing import Any

import numpy as np

from nearkin import estimators
from nearkin.core.labels import check_sample_weight
from nearkin.estimators.base import NeighborsBase
from nearkin.estimators.fitting import costs_of
from nearkin.estimators.learner import Classifier, Learner

KINDS = {
    kind.__name__: kind
    for kind in (
        estimators.KNeighborsClassifier,
        estimators.KNeighborsRegressor,
        estimators.KNeighborsTransformer,
        estimators.NearestNeighbors,
        estimators.RadiusNeighborsClassifier,
        estimators.RadiusNeighborsRegressor,
        estimators.RadiusNeighborsTransformer,
    )
}


def pack_plain(model: NeighborsBase) -> dict[str, Any]:
    parameters = model.get_params(deep=False)
    parameters.pop("device", None)  # it belongs to a machine, and changes no answer
    if costs := costs_of(model):
        parameters["costs"] = costs.plain(model.model_.targets.classes)
    for name, value in parameters.items():
        if callable(value):
            raise TypeError(
                f"This model cannot be saved, because its {name} parameter is a function and a "
                "model file holds no code. Use a built-in one by its name, or pickle the model."
            )
    fitted = model.model_
    names, targets = fitted.schema.names, fitted.targets
    # These have no effect until the next fit, so the fit's own values may differ from them.
    at_fit = {
        "metric": fitted.searcher.metric.name,
        "metric_params": fitted.searcher.metric.params,
        "p": None,
        "algorithm": fitted.searcher.params.algorithm,
        "recall": fitted.searcher.params.recall,
        "class_weight": None,  # it is part of ``row_weights``
        "outlier_label": fitted.outlier_labels,
    }
    if fitted.searcher.params.recall is not None:
        at_fit["n_neighbors"] = fitted.searcher.params.k
    packed = {
        "parameters": parameters,
        "at_fit": {name: value for name, value in at_fit.items() if name in parameters},
        "rows": fitted.searcher.rows,
        "feature_names": None if names is None else names.tolist(),
        "row_ids": fitted.row_ids,
    }
    if isinstance(model, Learner):
        packed |= {
            "targets": targets.values if targets.is_2d else targets.values[:, 0],
            "classes": (targets.classes if targets.is_2d else targets.classes[0])
            if targets.classes
            else None,
            "sample_weight": targets.sample_weight,
            "row_weights": targets.weights,
        }
    return packed


def unpack_plain(kind: type[NeighborsBase], packed: dict[str, Any]) -> NeighborsBase:
    for name in kind().get_params().keys() - packed["parameters"].keys() - {"device"}:
        raise KeyError(name)
    model = kind(**packed["parameters"] | packed["at_fit"] | {"device": "cpu"})
    if isinstance(model, Learner):
        _fit_learner(model, packed)
    else:
        model._restore(packed["rows"])
    if (names := packed["feature_names"]) is not None:
        names = np.array([*map(str, names)], object).reshape(model.n_features_in_)
        model.model_ = model.model_.with_names(names)
    if (ids := packed["row_ids"]) is not None:
        model.model_ = replace(model.model_, row_ids=ids.reshape(model.n_samples_fit_))
    return model.set_params(**{name: packed["parameters"][name] for name in packed["at_fit"]})


def _fit_learner(model: Learner, packed: dict[str, Any]) -> None:
    rows, y, classes, weights = (packed[k] for k in ("rows", "targets", "classes", "row_weights"))
    model._rule()
    if weights is None and packed["sample_weight"] is not None:
        raise KeyError("row_weights")
    if not isinstance(model, Classifier):
        model._restore(rows, y, weights)
    else:
        outputs = list(zip(classes, y.T, strict=True)) if y.ndim == 2 else [(classes, y)]
        labels = [labels_of(*output) for output in outputs]
        y = np.column_stack(labels) if y.ndim == 2 else labels[0]
        if all(len(np.unique(numbers)) == len(known) for known, numbers in outputs):
            model._restore(rows, y, weights)
        else:  # a class was declared, and has no rows yet
            model._restore(rows, y, weights, classes, more_may_come=True)
    given = check_sample_weight(packed["sample_weight"], len(y))
    model.model_ = replace(model.model_, targets=replace(model.model_.targets, sample_weight=given))


def labels_of(classes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    if numbers.dtype.kind != "i" or not 0 <= numbers.min() <= numbers.max() < len(classes):
        raise ValueError("a row belongs to no class")
    return classes[numbers]
