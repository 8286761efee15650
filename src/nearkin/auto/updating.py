"""Changing a model's rows, while its space and its settings stay."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.base import is_classifier

from nearkin.auto.encoding.fields import level_codes
from nearkin.auto.encoding.frames import as_series
from nearkin.auto.forgetting import forget
from nearkin.auto.model import AutoModel, Findings
from nearkin.auto.rows.training import as_known, read_y
from nearkin.core import Targets
from nearkin.estimators.fitting import check_costs, check_has_y, check_row_numbers
from nearkin.tables import Spelling
from nearkin.tables.cells import as_text
from nearkin.text import count, inflect, quoted


class Batch(NamedTuple):
    """Rows to add, read as the model's own were."""

    table: pl.DataFrame
    targets: Targets


def read_batch(estimator: Any, X: Any, y: Any, sample_weight: Any) -> Batch:
    check_has_y(estimator, y)
    model, classifying = estimator.model_, is_classifier(estimator)
    table, name = model.read(X), model.findings.id_column
    if table.height == 0:
        raise ValueError("There are no rows to add.")
    if name is not None and name not in table.columns and model.findings.index_name is None:
        raise ValueError(f"The new rows lack the id column {name!r}.")
    y, _ = read_y(y, table.height, classifying, Spelling())
    if classifying:
        y = as_known(y, model.core.targets.classes[0])
    return Batch(table, Targets.read(y, table.height, classifying, sample_weight))


def rows_with_ids(model: AutoModel, ids: Any) -> np.ndarray:
    """The positions of the rows that have these ids. With no id column, ids are positions."""
    if (name := model.findings.id_column) is None:
        return check_row_numbers(ids, model.table.height)
    ids = [ids] if isinstance(ids, str) or not np.iterable(ids) else list(ids)
    wanted, own = as_text(as_series(ids, "ids")), as_text(model.table[name])
    unknown = wanted.filter(~wanted.is_in(own.implode()).fill_null(False))
    if len(unknown):
        which = f"{inflect(len(unknown), 'row')} whose {name!r} is"
        raise ValueError(f"The model has no {which} {quoted(unknown)}.")
    return np.flatnonzero(own.is_in(wanted.implode()).fill_null(False).to_numpy())


def updated(
    estimator: Any, model: AutoModel, removed: np.ndarray, batch: Batch | None
) -> AutoModel:
    """Without the rows at the positions ``removed``, and then with those of the batch."""
    kept = np.delete(np.arange(model.table.height), removed)
    found, table, targets = model.findings, model.table[kept], model.core.targets
    if batch is not None:
        _check_new_ids(found, table, batch.table)
        table = pl.concat([table, batch.table], how="diagonal_relaxed", rechunk=True)
        found, targets = _with_new_levels(found, batch.table), targets.followed_by(batch.targets)
    class_weight = getattr(estimator, "class_weight", None)
    targets = targets.without(removed)
    _check_enough(len(targets.values), found)
    targets = targets.weighted(class_weight, more_may_come=True)
    if targets.eligible is not None:
        _check_enough(int(targets.eligible.sum()), found)
    check_costs(estimator, targets.classes)
    return with_rows(replace(model, findings=found), kept, table, targets, estimator.n_jobs)


def with_rows(
    model: AutoModel, kept: np.ndarray, table: pl.DataFrame, targets: Targets, n_jobs: int | None
) -> AutoModel:
    """The model of a ``table`` that starts with the old rows ``kept``."""
    found = model.findings
    if len(kept) < model.table.height:
        found = forget(found, model.table, kept, table)
    if spaces := found.fold_spaces:  # no fold has seen a new row, so any will do
        folds = np.r_[spaces.folds[kept], np.zeros(table.height - len(kept), np.uint8)]
        found = replace(found, fold_spaces=spaces._replace(folds=folds))
    n_missing = {cells.name: cells.null_count() for cells in table}
    columns = [replace(c, n_missing=n_missing.get(c.name, c.n_missing)) for c in found.columns]
    return AutoModel.of(replace(found, columns=columns), table, targets, model.owner, n_jobs)


def _check_enough(n_rows: int, found: Findings) -> None:
    if n_rows < found.rule.k:
        raise ValueError(
            f"That would leave {count(n_rows, 'row')} to vote, and the model has k = "
            f"{found.rule.k:,}. Fit it again instead."
        )


def _check_new_ids(found: Findings, old: pl.DataFrame, new: pl.DataFrame) -> None:
    """Where each row has an id of its own, one that comes again is a batch added twice."""
    if found.id_column is None or found.index_name is not None:
        return
    known, given = (as_text(table[found.id_column]).drop_nulls() for table in (old, new))
    again = given.filter(given.is_in(known.implode()) | given.is_duplicated())
    if len(again) and known.is_unique().all():
        ids = quoted(again.unique(maintain_order=True), 5)
        raise ValueError(
            f"Two rows would have the same {found.id_column!r}: {ids}. To replace a row, remove "
            "the old one."
        )


def _with_new_levels(found: Findings, batch: pl.DataFrame) -> Findings:
    """New categories go last, where every space takes them for unknown ones."""
    encoding, levels = found.encoding, dict(found.encoding.levels)
    for column in (encoding.fields[field].column for field in encoding.code_fields):
        cells, known = batch.to_series(column), levels[column]
        new = cells.filter(pl.Series(level_codes(cells, known) == len(known)))
        levels[column] = pl.concat([known, new.unique().sort().alias(known.name)])
    return replace(found, encoding=replace(encoding, levels=levels))
