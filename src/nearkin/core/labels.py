"""From what users pass as y and as weights to arrays that can be voted with.

As in ``inputs``, scikit-learn is imported only for input that needs its checks or its messages.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from narwhals.dependencies import is_polars_series
from scipy import sparse

from nearkin.warn import warn

_LONG_LABEL = 64  # characters


def unmasked(values: Any) -> Any:
    """A masked array with NaN or None in its masked cells, which NumPy would expose."""
    if not isinstance(values, np.ma.MaskedArray) or not np.ma.is_masked(values):
        return values
    is_numeric = values.dtype.kind in "biuf"
    filled = np.array(values.data, np.float64 if is_numeric else object)
    filled[np.ma.getmaskarray(values)] = np.nan if is_numeric else None
    return filled


def as_labels(y: Any) -> np.ndarray:
    """y as an array in which each label is still what it was."""
    listed = y.to_numpy() if is_polars_series(y) and not y.dtype.is_numeric() else y
    if (isinstance(y, list | tuple) or listed is not y) and any(
        isinstance(label, str) and len(label) > _LONG_LABEL for label in listed
    ):
        return np.array(listed, dtype=object)  # NumPy's own text pads every label to the longest
    labels = y.toarray() if sparse.issparse(y) else np.asarray(unmasked(y))
    if isinstance(y, list | tuple) and labels.dtype.kind in "US":
        given = np.array(y, dtype=object)
        if not all(isinstance(label, str | bytes) for label in given.flat):
            return given  # NumPy would turn the 1 of [1, "a"] into "1"
    return labels


def check_labels(y: Any, n_rows: int) -> np.ndarray:
    """Labels of shape (n_rows,), or (n_rows, n_outputs) for several outputs."""
    labels = as_labels(y)
    _check_shape(labels, n_rows)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = flattened(labels)
    if labels.dtype == object:
        _refuse_missing(np.frompyfunc(is_missing, 1, 1)(labels).astype(bool))
    elif labels.dtype.kind in "fmM":
        _refuse_missing(~np.isfinite(labels))
    if labels.dtype.kind == "c" or (labels.dtype.kind == "f" and (labels % 1).any()):
        from sklearn.utils.multiclass import check_classification_targets

        check_classification_targets(labels)  # refuses them, in the words that users know
    return labels


def flattened(column: np.ndarray) -> np.ndarray:
    """An array of shape (n_rows, 1) as one of shape (n_rows,), with scikit-learn's warning."""
    from sklearn.exceptions import DataConversionWarning

    warn(
        "A column-vector y was passed when a 1d array was expected. Please change the shape "
        "of y to (n_samples,), for example using ravel().",
        DataConversionWarning,
    )
    return column[:, 0]


def holds_text(labels: np.ndarray) -> bool:
    if labels.dtype != object:
        return labels.dtype.kind in "STU"
    return any(isinstance(label, str | bytes) for label in labels.flat)


def number_classes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each row's position among them."""
    if labels.dtype != object:
        return np.unique(labels, return_inverse=True)
    try:
        distinct = sorted(set(labels))
    except TypeError:  # mixed types, or such as have no order
        distinct = sorted(set(labels), key=lambda label: (type(label).__name__, repr(label)))
    numbers = {label: number for number, label in enumerate(distinct)}
    classes = np.fromiter(distinct, object, len(distinct))
    return classes, np.fromiter(map(numbers.__getitem__, labels), np.int64, len(labels))


def join_labels(*arrays: np.ndarray) -> np.ndarray:
    """One array of all these labels, in which no number has become text."""
    kinds = {array.dtype.kind for array in arrays}
    return np.concatenate(arrays, dtype=None if len(kinds) == 1 or kinds <= set("biuf") else object)


def unite_classes(*arrays: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The distinct labels of all these arrays in order, and each array as positions among them."""
    classes, numbers = number_classes(join_labels(*arrays))
    return classes, np.split(numbers, np.cumsum([len(array) for array in arrays[:-1]], dtype=int))


def plain_values(values: np.ndarray) -> list[Any]:
    """``tolist``, except that it would turn times in nanoseconds into integers."""
    if values.dtype.kind in "mM":
        values = values.astype(f"{values.dtype.kind}8[us]")
    return values.tolist()


def check_targets(y: Any, n_rows: int) -> np.ndarray:
    """A float64 copy of a regressor's y."""
    if sparse.issparse(y):
        raise TypeError("A regressor needs a dense y, not a sparse matrix. Use y.toarray().")
    given = np.asarray(unmasked(y))
    if given.dtype.kind == "c":
        raise ValueError("Complex data not supported: y must hold real numbers.")
    if given.dtype == object:
        given = np.where(np.frompyfunc(is_missing, 1, 1)(given).astype(bool), np.nan, given)
    try:
        targets = np.array(given, np.float64, order="C")
    except ValueError as error:
        raise ValueError(f"y must hold numbers ({error}). Use a classifier for labels.") from None
    _check_shape(targets, n_rows)
    _refuse_missing(~np.isfinite(targets))
    return targets


def check_sample_weight(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    weights = np.array(unmasked(sample_weight), dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    _refuse_bad_weights(weights, "sample_weight")
    return weights


def class_weights(
    class_weight: Any, classes: list[np.ndarray], counts: list[np.ndarray], more_may_come: bool
) -> list[np.ndarray]:
    """For each output, the weight of each class. ``counts`` are their rows that have any weight."""
    per_output = class_weight if isinstance(class_weight, list) else [class_weight] * len(classes)
    if len(per_output) != len(classes):
        raise ValueError(f"class_weight has {len(per_output)} items for {len(classes)} outputs.")
    outputs = zip(per_output, classes, counts, strict=True)
    return [_weights_of_classes(*output, more_may_come) for output in outputs]


def _weights_of_classes(
    class_weight: dict[Any, float] | str,
    classes: np.ndarray,
    counts: np.ndarray,
    more_may_come: bool,
) -> np.ndarray:
    if class_weight == "balanced":
        return counts.sum() / (max(np.count_nonzero(counts), 1) * np.maximum(counts, 1))
    if not isinstance(class_weight, dict):
        raise ValueError(f"class_weight must be 'balanced' or a dict, got {class_weight!r}.")
    return by_class(class_weight, classes, "class_weight", more_may_come)


def by_class(
    given: Mapping[Any, float], classes: np.ndarray, name: str, more_may_come: bool = False
) -> np.ndarray:
    """A number for each class, from the parameter ``name``. Those that it leaves out get 1."""
    known = classes.tolist()
    unknown = [label for label in given if label not in known]
    # A class may be absent from a fold; but with other classes unnamed it looks like a slip.
    if unknown and len(given) - len(unknown) < len(known) and not more_may_come:
        raise ValueError(f"{name} names {unknown}, but the classes are {known}.")
    weights = np.array([given.get(label, 1.0) for label in known], dtype=np.float64)
    _refuse_bad_weights(weights, name)
    return weights


def _refuse_bad_weights(weights: np.ndarray, name: str) -> None:
    bad = np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))
    if len(bad):
        raise ValueError(
            f"{name} must be finite and not negative, but item {bad[0]} is {weights[bad[0]]}."
        )


def _check_shape(y: np.ndarray, n_rows: int) -> None:
    if y.ndim not in (1, 2) or 0 in y.shape[1:]:
        raise ValueError(f"y should be a 1d array, or have a column per output; got {y.shape}.")
    if len(y) != n_rows:
        raise ValueError(
            f"Found input variables with inconsistent numbers of samples: X has {n_rows} rows "
            f"and y has {len(y)}."
        )


def is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True


def _refuse_missing(missing: np.ndarray) -> None:
    if missing.any():
        row = np.argwhere(missing)[0][0]
        raise ValueError(f"Input y contains NaN, infinity or a missing value at row {row}.")
