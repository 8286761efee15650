"""Keeping ``fit`` from replacing, unasked, the model of another table."""

import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.columns import as_series
from nearkin.storage import read_model
from nearkin.tables import as_text
from nearkin.tabular import TableModel


def check_replaceable(name: str, X: pl.DataFrame, y: pl.Series) -> list[str]:
    """Refuse to replace any model but this table's own. Returns a note if a file is replaced."""
    if not Path(name).exists():
        return []
    if not zipfile.is_zipfile(name):
        return [f"Replaced {name}, which held no model."]
    if not _was_fitted_to(name, X, y):
        raise ValueError(
            f"{name} already exists, and is not a model of {y.name!r} in this table. Choose a name "
            f"with --out; or to replace it, add --out {name}."
        )
    return [f"Replaced {name}, an earlier model of this table."]


def _was_fitted_to(name: str, X: pl.DataFrame, y: pl.Series) -> bool:
    """Whether most of the model's rows are still in the table, which may have been corrected."""
    try:
        fitted = read_model(name).model
        if not isinstance(fitted, TableModel):
            return False
        rows = fitted.columns.read(X)
    except ValueError:
        return False

    def hashes(table: pl.DataFrame, targets: pl.Series) -> np.ndarray:
        cells = pl.DataFrame(fitted.columns.encoding.encode(table), orient="row")
        return cells.hash_rows().to_numpy() + as_text(targets).hash().to_numpy()

    old = hashes(fitted.table, as_series(fitted.targets.as_given().ravel(), "y"))
    return fitted.target_name == y.name and np.isin(old, hashes(rows, y)).mean() >= 0.8
