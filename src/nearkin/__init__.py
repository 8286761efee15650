"""Exact, fast and explainable k-nearest-neighbour classification and regression.

Public names load on first use, so that ``nearkin --help`` does not wait for Numba and
scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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
        sort_graph_by_row_values,
    )
    from nearkin.progress import show_progress
    from nearkin.storage import load, save
    from nearkin.tables import read_table
    from nearkin.tuning import GridSearchCV, train_validation_test_split

__version__ = "0.1.0"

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
    "show_progress",
    "sort_graph_by_row_values",
    "train_validation_test_split",
]

_HOMES = {
    "AutoKNeighborsClassifier": "auto",
    "AutoKNeighborsRegressor": "auto",
    "AutoNearestNeighbors": "auto",
    "GridSearchCV": "tuning",
    "condense": "condensing",
    "load": "storage",
    "read_table": "tables",
    "save": "storage",
    "show_progress": "progress",
    "train_validation_test_split": "tuning",
}


def __getattr__(name: str) -> Any:
    if name in ("auto", "dask", "data", "plot", "report", "storage", "tuning"):
        return import_module(f"nearkin.{name}")
    if name in __all__:
        value = getattr(import_module(f"nearkin.{_HOMES.get(name, 'estimators')}"), name)
        globals()[name] = value
        return value
    raise AttributeError(f"module 'nearkin' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
