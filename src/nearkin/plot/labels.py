"""Labels as users pass them to a plot."""

from typing import Any

import numpy as np

from nearkin.core.labels import as_labels, check_labels, plain_values, unite_classes


def one_column(values: Any, name: str, n_rows: int | None = None) -> np.ndarray:
    column = as_labels(values)
    column = column[:, 0] if column.shape[1:] == (1,) else column
    if column.ndim != 1 or len(column) == 0:
        raise ValueError(f"{name} must have one value per row, but has shape {column.shape}.")
    if n_rows is not None and len(column) != n_rows:
        raise ValueError(f"{name} has {len(column):,} values for {n_rows:,} rows.")
    return column


def number_together(*columns: np.ndarray) -> tuple[list[Any], list[np.ndarray]]:
    """All the labels in order, and each column as positions among them."""
    classes, numbers = unite_classes(*(check_labels(column, len(column)) for column in columns))
    return plain_values(classes), numbers
