"""Exact, fast and explainable k-nearest-neighbour classification and regression.

Public names load on first use, so that ``nearkin --help`` does not wait for Numba and
scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sklearn.neighbors import sort_graph_by_row_values

    from nearkin.auto import AutoKNeighborsClassifier, AutoKNeighborsRegressor, AutoNearestNeighbors
    from nearkin.condensing import condense
    from nearkin.estimators import (
        VALID_METRICS,
        VALID_METRICS_SPARSE,
        BallTree,
        KDTree,
        KNeighborsClassifier,
        KNeighborsRegressor,
        KNeighborsTransformer,
        KNNImputer,
        LocalOutlierFactor,
        NearestNeighbors,
        RadiusNeighborsClassifier,
        RadiusNeighborsRegressor,
        RadiusNeighborsTransformer,
        kneighbors_graph,
        radius_neighbors_graph,
    )
    from nearkin.language import set_language
    from nearkin.progress import show_progress
    from nearkin.saving import load, save
    from nearkin.tables import read_table
    from nearkin.tuning import GridSearchCV, train_validation_test_split

__version__ = "0.3.0"

__all__ = [
    "VALID_METRICS",
    "VALID_METRICS_SPARSE",
    "AutoKNeighborsClassifier",
    "AutoKNeighborsRegressor",
    "AutoNearestNeighbors",
    "BallTree",
    "GridSearchCV",
    "KDTree",
    "KNNImputer",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "LocalOutlierFactor",
    "NearestNeighbors",
    "RadiusNeighborsClassifier",
    "RadiusNeighborsRegressor",
    "RadiusNeighborsTransformer",
    "condense",
    "kneighbors_graph",
    "load",
    "radius_neighbors_graph",
    "read_table",
    "save",
    "set_language",
    "show_progress",
    "sort_graph_by_row_values",
    "train_validation_test_split",
]

#: The module that each name comes from, if that is not `nearkin.estimators`.
_HOMES = {
    "AutoKNeighborsClassifier": "nearkin.auto",
    "AutoKNeighborsRegressor": "nearkin.auto",
    "AutoNearestNeighbors": "nearkin.auto",
    "GridSearchCV": "nearkin.tuning",
    "condense": "nearkin.condensing",
    "load": "nearkin.saving",
    "read_table": "nearkin.tables",
    "save": "nearkin.saving",
    "set_language": "nearkin.language",
    "show_progress": "nearkin.progress",
    "sort_graph_by_row_values": "sklearn.neighbors",
    "train_validation_test_split": "nearkin.tuning",
}
_PACKAGES = ("auto", "dask", "data", "plot", "report", "storage", "tuning")


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"nearkin.{name}")
    if name in __all__:
        globals()[name] = getattr(import_module(_HOMES.get(name, "nearkin.estimators")), name)
        return globals()[name]
    raise AttributeError(f"module 'nearkin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, *_PACKAGES, "__version__"])
