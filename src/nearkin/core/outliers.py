"""A radius classifier's answer for a query that has no neighbour."""

from typing import Any

import numpy as np

from nearkin.core.targets import Targets
from nearkin.warn import warn

#: For each kind of class array, the kinds of label that can be added to it without changing any.
_FITTING_KINDS = {"i": "iu", "u": "iu", "f": "iuf"}


def read_outlier_labels(given: Any, targets: Targets) -> list[Any] | None:
    """The ``outlier_label`` parameter, checked, as a label for each output."""
    if given is None:
        return None
    if isinstance(given, str) and given == "most_frequent":
        weights = targets.sample_weight
        return [
            classes[np.bincount(numbers, weights).argmax()] for classes, numbers in targets.outputs
        ]
    n_outputs = len(targets.classes)
    labels = list(given) if np.ndim(given) else [given] * n_outputs
    if len(labels) != n_outputs:
        raise ValueError(f"outlier_label has {len(labels)} items for {n_outputs} outputs.")
    for classes, label in zip(targets.classes, labels, strict=True):
        with_label(classes, label)
    return labels


def outlier_tallies(
    outliers: np.ndarray, labels: list[Any] | None, targets: Targets, radius: float
) -> list[np.ndarray]:
    """The probabilities of these queries, for each output. Without labels, they are an error."""
    if labels is None:
        raise ValueError(
            f"No neighbors found for test samples {np.array2string(outliers, threshold=20)} "
            f"within radius {radius}. Use a larger radius, or set outlier_label."
        )
    tallies = [classes == label for classes, label in zip(targets.classes, labels, strict=True)]
    for label, tally in zip(labels, tallies, strict=True):
        if not tally.any():
            warn(
                f"Outlier label {label} is not in training classes, so the queries without "
                "neighbours have probability 0 for every class."
            )
    return tallies


def with_label(classes: np.ndarray, label: Any) -> np.ndarray:
    """The classes and then an outlier's label, in a type that is widened only if it must be."""
    if np.ndim(label):
        raise TypeError(f"An outlier_label must be a single label, got {label!r}.")
    kind, needed = classes.dtype.kind, np.min_scalar_type(label)
    if kind != "O" and needed.kind not in _FITTING_KINDS.get(kind, kind):
        raise TypeError(
            f"outlier_label {label!r} is not of the classes' type, which is {classes.dtype}."
        )
    dtype = np.result_type(classes.dtype, needed)
    if dtype.kind == "f" != kind:  # NumPy joins int64 and uint64 as floats
        dtype = np.dtype(np.int64 if kind == "i" else object)
    extended = np.empty(len(classes) + 1, dtype)
    extended[:-1], extended[-1] = classes, label
    return extended
