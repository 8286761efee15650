"""Keeping ``fit`` from replacing, unasked, the model of another table."""

import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from nearkin.columns import as_series
from nearkin.language import tr
from nearkin.storage import read_model
from nearkin.tables import as_text
from nearkin.tabular import TableModel


def check_replaceable(name: str, X: pl.DataFrame, y: pl.Series) -> list[str]:
    """Refuse to replace any model but this table's own. Returns a note if a file is replaced."""
    if not Path(name).exists():
        return []
    if not zipfile.is_zipfile(name):
        return [tr("Replaced {name}, which held no model.", name=name)]
    if not _was_fitted_to(name, X, y):
        raise ValueError(
            tr(
                "{name} already exists, and is not a model of {target!r} in this table. Choose a "
                "name with --out; or to replace it, add --out {name}.",
                name=name,
                target=y.name,
            )
        )
    return [tr("Replaced {name}, an earlier model of this table.", name=name)]


def _was_fitted_to(name: str, X: pl.DataFrame, y: pl.Series) -> bool:
    """Whether most of the model's rows are still in the table, which may have been corrected."""
    try:
        fitted = read_model(name).model
        if not isinstance(fitted, TableModel):
            return False
        rows = fitted.columns.read(X)
    except ValueError:
        return False
    # A column that is now read in another role has other values, so only the rest are compared.
    old, new = map(fitted.columns.encoding.encode, (fitted.table, rows))
    alike = [j for j in range(old.shape[1]) if _mostly_among(old[:, j], new[:, j])]
    if fitted.target_name != y.name or 2 * len(alike) < old.shape[1]:
        return False
    return _mostly_among(
        row_hashes(old[:, alike], fitted.targets.as_given()), row_hashes(new[:, alike], y)
    )


def _mostly_among(old: np.ndarray, new: np.ndarray) -> bool:
    return pl.Series(old).is_in(pl.Series(new).implode()).sum() >= 0.8 * len(old)


def row_hashes(cells: np.ndarray, y: pl.Series | np.ndarray) -> np.ndarray:
    """Equal for rows that have the same encoded cells and the same target."""
    hashes = pl.DataFrame(cells, orient="row").hash_rows()
    return hashes.to_numpy() + as_text(as_series(y, "y")).hash().to_numpy()
