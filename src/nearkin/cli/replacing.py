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
    # A column that was text, and is now parsed as numbers or dates, cannot be compared.
    used = fitted.columns.used
    parsed = X.select(pl.selectors.numeric() | pl.selectors.temporal()).columns
    changed = [name for name in parsed if name in used and used[name].cell_kind == "text"]
    blanks = {name: pl.lit(None, pl.String) for name in changed if len(changed) < len(used)}
    old = row_hashes(fitted, fitted.table.with_columns(**blanks), fitted.targets.as_given())
    new = row_hashes(fitted, rows.with_columns(**blanks), y)
    return fitted.target_name == y.name and np.isin(old, new).mean() >= 0.8


def row_hashes(model: TableModel, table: pl.DataFrame, y: pl.Series | np.ndarray) -> np.ndarray:
    """Equal for rows that have the same target, and the same values in the model's columns."""
    cells = pl.DataFrame(model.columns.encoding.encode(table), orient="row")
    return cells.hash_rows().to_numpy() + as_text(as_series(y, "y")).hash().to_numpy()
