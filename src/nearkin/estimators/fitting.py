"""From an estimator's parameters and the arguments of ``fit`` to a `Model`."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.utils import get_tags

from nearkin.core import Costs, Model, Schema, Searcher, Targets
from nearkin.core.inputs import (
    check_radians,
    check_row_numbers,
    read_training_rows,
    row_ids,
)
from nearkin.core.labels import check_labels, join_labels
from nearkin.core.outliers import read_outlier_labels
from nearkin.core.targets import check_any_weight
from nearkin.index import IndexParams, Matrix, check_algorithm
from nearkin.metrics import Metric, resolve_metric
from nearkin.personal import are_personal


def read_rows(estimator: Any, X: Any) -> tuple[Matrix, Schema, Metric, IndexParams]:
    """The training rows, their columns, and how to measure and index them."""
    rows, schema = read_training_rows(
        X, type(estimator).__name__, estimator.metric == "precomputed"
    )
    metric = resolve_metric(estimator.metric, estimator.p, estimator.metric_params, rows.shape[1])
    if isinstance(rows, np.ndarray):  # sparse rows go to brute force, whatever was asked for
        check_algorithm(metric, estimator.algorithm)
    if metric.name == "haversine":
        check_radians(rows)
        schema = schema._replace(are_radians=True)
    device = getattr(estimator, "device", "cpu")
    params = IndexParams(estimator.algorithm, int(estimator.leaf_size), device)
    recall = getattr(estimator, "recall", None)
    if recall is not None and recall < 1 and device == "cpu":  # a device searches exactly
        k = int(estimator.n_neighbors or params.k)
        params = params._replace(recall=float(recall), k=k, may_code=True)
    return rows, schema, metric, params


def check_has_y(estimator: object, y: Any) -> None:
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")


def costs_of(estimator: object) -> Costs | None:
    return Costs.of(getattr(estimator, "costs", None))


def check_costs(estimator: object, classes: list[np.ndarray]) -> None:
    if costs := costs_of(estimator):
        costs.table(classes)


def fit_model(
    estimator: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    classes: Any = None,
    *,
    earlier: Model | None = None,
    more_may_come: bool = False,
) -> Model:
    """A model of these rows, after those of an ``earlier`` one, whose metric and index it keeps."""
    if earlier is None:
        rows, schema, metric, params = read_rows(estimator, X)
    else:
        rows, schema = earlier.schema.read(X), earlier.schema

    targets = None
    if get_tags(estimator).target_tags.required:
        check_has_y(estimator, y)
        targets = Targets.read(y, rows.shape[0], is_classifier(estimator), sample_weight)
        targets = _declaring(earlier.targets.followed_by(targets) if earlier else targets, classes)
        targets = targets.weighted(getattr(estimator, "class_weight", None), None, more_may_come)
        if not more_may_come:
            check_costs(estimator, targets.classes)
    eligible, n_jobs = None if targets is None else targets.eligible, estimator.n_jobs
    if eligible is not None:
        check_any_weight(int(eligible.sum()))

    if earlier is None:
        searcher = Searcher.of(
            rows, metric, params, eligible=eligible, names=schema.names, n_jobs=n_jobs
        )
    else:
        searcher = earlier.searcher.extended(rows, eligible, n_jobs)
    model = Model(schema, searcher)
    if targets is None:
        return model
    return replace(
        model,
        targets=targets,
        row_ids=_ids_after(earlier, _harmless_ids(X), searcher.n_rows),
        outlier_labels=read_outlier_labels(getattr(estimator, "outlier_label", None), targets),
    )


def remove_rows(estimator: Any, model: Model, rows: Any) -> Model:
    """The model that a fit without these rows would make."""
    n_rows, targets = model.searcher.n_rows, model.targets
    removed = check_row_numbers(rows, n_rows)
    if targets.values.size:
        class_weight = getattr(estimator, "class_weight", None)
        targets = targets.without(removed).weighted(class_weight, more_may_come=True)
    labels = read_outlier_labels(getattr(estimator, "outlier_label", None), targets)
    if targets.eligible is not None:
        check_any_weight(int(targets.eligible.sum()))
    searcher = model.searcher.without(removed, targets.eligible, estimator.n_jobs)
    ids = None if model.row_ids is None else np.delete(model.row_ids, removed)
    return Model(model.schema, searcher, targets, ids, labels)


def take_rows(model: Model, rows: np.ndarray, targets: Targets, n_jobs: int | None) -> Model:
    """A model of a copy of some of the rows, which have these targets."""
    if targets.eligible is not None:
        check_any_weight(int(targets.eligible.sum()))
    searcher = model.searcher.take(rows, targets.eligible, n_jobs)
    ids = None if model.row_ids is None else model.row_ids[rows]
    return Model(model.schema, searcher, targets, ids)


def _declaring(targets: Targets, classes: Any) -> Targets:
    """Make room for classes that may have no rows yet."""
    if classes is None:
        return targets
    per_output = classes if targets.is_2d else [classes]
    if len(per_output) != len(targets.classes):
        raise ValueError(f"classes needs an item for each of {len(targets.classes)} outputs.")
    return targets.with_classes([check_labels(list(labels), len(labels)) for labels in per_output])


def _harmless_ids(X: Any) -> np.ndarray | None:
    """A pandas frame's index, unless it may identify people."""
    if (ids := row_ids(X)) is None:
        return None
    sample = list(set(map(str, ids[:: len(ids) // 100 + 1])))
    return None if are_personal(str(X.index.name), sample) else ids


def _ids_after(earlier: Model | None, ids: np.ndarray | None, n_rows: int) -> np.ndarray | None:
    """Where only some rows have ids, the others go by their numbers."""
    if earlier is None or (earlier.row_ids is None and ids is None):
        return ids
    n_before = earlier.searcher.n_rows
    return join_labels(
        np.arange(n_before) if earlier.row_ids is None else earlier.row_ids,
        np.arange(n_before, n_rows) if ids is None else ids,
    )
