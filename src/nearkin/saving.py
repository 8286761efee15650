"""From an estimator to a model file and back."""

import os
from numbers import Real
from typing import Any

import numpy as np

import nearkin
from nearkin.core import Costs
from nearkin.language import tr
from nearkin.storage import ModelFile, naming_damage, read_model, write_model
from nearkin.tabular import TableModel
from nearkin.text import listing, sentences

#: The estimators that can be saved. A file can name no other class.
ESTIMATORS = (
    *("AutoKNeighborsClassifier", "AutoKNeighborsRegressor", "NearestNeighbors"),
    *("KNeighborsClassifier", "KNeighborsRegressor", "KNeighborsTransformer"),
    *("RadiusNeighborsClassifier", "RadiusNeighborsRegressor", "RadiusNeighborsTransformer"),
)
#: The parameters that a file may lack: a machine's own, and those that are newer than the file.
_OPTIONAL = {"device", "adjust", "keep_wild"}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a file, which takes the place of an old one only when complete.

    The file contains the training rows, so share it only with those who may see them.

    Parameters
    ----------
    model : a fitted estimator of nearkin's
        The file holds no code, so a function as its metric or its weights raises `TypeError`.
    path : str or path

    Examples
    --------
    >>> from nearkin import KNeighborsClassifier
    >>> save(KNeighborsClassifier(1).fit([[0], [9]], ["low", "high"]), "levels.nearkin")
    >>> load("levels.nearkin").predict([[7]]).tolist()
    ['high']
    """
    name = type(model).__name__
    if name not in ESTIMATORS or getattr(nearkin, name) is not type(model):
        hint = tr("Save its best_estimator_.") if hasattr(model, "best_estimator_") else ""
        kind = f"{type(model).__module__}.{name}"
        refusal = tr(
            "save takes a model and then a path. A model file can hold nearkin's {names}, but not "
            "a {kind}.",
            names=listing(ESTIMATORS, len(ESTIMATORS)),
            kind=kind,
        )
        raise TypeError(sentences(refusal, hint))
    fitted = model.model_  # read once, since another thread may be changing the estimator
    parameters = {key: _as_data(key, value) for key, value in model.get_params(deep=False).items()}
    parameters.pop("device", None)  # it belongs to a machine, and changes no answer
    if costs := Costs.of(parameters.get("costs")):
        parameters["costs"] = costs.plain(fitted.targets.classes)
    if not isinstance(fitted, TableModel):
        _as_data("metric", fitted.searcher.metric.name)  # the fit's may differ from the parameter
    write_model(ModelFile(name, parameters, fitted), path)


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` or ``nearkin fit`` wrote. No code from the file is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        Fitted, and giving the same answers as the saved one, bit for bit.

    Raises
    ------
    nearkin.storage.ModelFileError
        A `ValueError`, if the file is cut short, damaged or of a newer format.
    """
    saved = read_model(path)
    with naming_damage(path):
        return as_estimator(saved)


def as_estimator(saved: ModelFile) -> Any:
    is_automatic = isinstance(saved.model, TableModel)
    if saved.estimator not in ESTIMATORS or saved.estimator.startswith("Auto") != is_automatic:
        raise ValueError(tr("{estimator!r} is not a kind of model", estimator=saved.estimator))
    estimator = getattr(nearkin, saved.estimator)(**saved.parameters)
    for name in estimator.get_params(deep=False).keys() - saved.parameters.keys() - _OPTIONAL:
        raise KeyError(name)
    estimator.model_ = saved.model
    return estimator


def _as_data(name: str, value: Any) -> Any:
    """A parameter as a file can hold it. Splits and random states matter only to another fit."""
    if callable(value) or hasattr(value, "pairwise"):
        raise TypeError(
            tr(
                "This model cannot be saved, because its {name} parameter is a function and a "
                "model file holds no code. Use a built-in one by its name, or pickle the model.",
                name=name,
            )
        )
    is_splitting = name == "cv" and not isinstance(value, str | Real)
    if is_splitting or isinstance(value, np.random.RandomState):
        return None
    return list(value) if isinstance(value, range) else value
