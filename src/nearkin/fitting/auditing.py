"""For each row of a table: what it duplicates, how odd it is, and how doubtful its label."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nearkin.columns import TypedTable, as_series, frame_of, spread, type_table
from nearkin.evaluation import N_NEIGHBORS, judge_labels
from nearkin.fitting.settings import Settings
from nearkin.fitting.steps import fit, fit_without_target, prepare
from nearkin.fitting.text_choice import choose_texts
from nearkin.language import tr
from nearkin.methods.outlier_factor import OutlierFactors
from nearkin.progress import Progress, no_progress, show_progress
from nearkin.scalings import SCALINGS
from nearkin.spaces import SpaceLearner
from nearkin.tabular import FoldSpaces, Geometry, TableModel, TableRows, predictor_for, row_names
from nearkin.text import count, unused_name
from nearkin.training import (
    N_FOLDS,
    Problem,
    duplicate_groups,
    fold_numbers,
    infer_task,
    k_folds,
    task_by_columns,
)

#: The k of the local outlier factor, as in scikit-learn.
_OUTLIER_K = 20
_HEADINGS = ("duplicate_of", "outlier_score", "label_doubt", "suggested")


def audit(
    X: Any,
    y: Any = None,
    *,
    task: str | None = None,
    columns: Mapping[Any, str] | None = None,
    row_numbers: np.ndarray | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """List the duplicates, outliers and doubtful labels of a raw table.

    Parameters
    ----------
    X : data frame or array-like of shape (n_samples, n_columns)
    y : array-like, default=None
        Labels or values. A row that lacks one is not judged by it.
    task : {"classification", "regression"}, default=None
        None leaves it to `infer_task`.
    columns, n_jobs, progress
        As for `AutoKNeighborsClassifier` and its ``fit``.
    row_numbers : array, default=None
        What to call the rows if X has no id column. None counts from 0.

    Returns
    -------
    polars.DataFrame
        A line for each row of X, in order: its id or ``row``; ``duplicate_of``, the first row that
        it equals or copies; and ``outlier_score``, about 1 for an ordinary row. With ``y``, also
        the target, ``label_doubt`` (higher is more doubtful), and what is ``suggested``.
    """
    if task not in (None, "classification", "regression"):
        raise ValueError(
            tr("task must be 'classification', 'regression' or None. Got {task!r}.", task=task)
        )
    table = type_table(X, columns or {})
    if table.columns.match is not None:
        raise ValueError(tr("An audit compares all rows, so no column can have the role 'match'."))
    if y is not None:
        y = as_series(y, "target").alias(str(getattr(y, "name", None) or "target"))
        if len(y) != table.values.height:
            raise ValueError(
                tr("X has {n_rows} rows and y has {n_y}.", n_rows=table.values.height, n_y=len(y))
            )
        y = y.fill_nan(None) if y.dtype.is_float() else y
        task = task or (task_by_columns(y, lambda: table) or infer_task(y)).kind
    numbers = np.arange(table.values.height) if row_numbers is None else row_numbers
    settings = Settings.of(task == "classification", n_jobs=n_jobs)
    return audit_table(table, y, numbers, settings, progress or no_progress)


def audit_table(
    table: TypedTable,
    y: pl.Series | None,
    numbers: np.ndarray,
    settings: Settings,
    progress: Progress,
) -> pl.DataFrame:
    """`audit`, for a table whose columns have their kinds."""
    n_jobs = settings.n_jobs
    model, problem = fit_without_target(table, Geometry("standard", "minkowski", 2), 1, n_jobs)
    names = row_names(TableRows(model, n_jobs, model.table).ids, numbers)
    progress(tr("Finding duplicates"), 0, 1)
    found = [
        names.alias(unused_name(model.columns.id_name or "row", _HEADINGS)),
        names.gather(_originals(problem, n_jobs)).alias("duplicate_of"),
    ]
    with show_progress(partial(progress, tr("Finding outliers"))):
        factors = OutlierFactors.of(model.core, min(_OUTLIER_K, len(names) - 1), n_jobs).factors
    found.append(pl.Series("outlier_score", factors))
    del model, problem
    if y is not None:
        heading = unused_name(y.name, [found[0].name, *_HEADINGS])
        found += [y.alias(heading), *_doubts(table, y, settings, progress)]
    return frame_of(found)


def _originals(problem: Problem, n_jobs: int | None) -> pl.Series:
    """For each row, the first row that it equals or copies; null if that is the row itself."""
    groups = duplicate_groups(problem, n_jobs)
    firsts = np.unique(groups, return_index=True)[1][groups]
    return pl.Series(firsts).set(pl.Series(firsts == np.arange(len(groups))), None)


def _doubts(
    table: TypedTable, y: pl.Series, settings: Settings, progress: Progress
) -> list[pl.Series]:
    known = y.is_not_null()
    if y.count() <= N_NEIGHBORS:
        raise ValueError(
            tr(
                "Judging targets takes more than {n_neighbors} rows that have one, not {rows}.",
                n_neighbors=N_NEIGHBORS,
                rows=count(y.count(), "row"),
            )
        )
    groups = [cells.filter(known) for cells in table.groups]
    table = table._replace(values=table.values.filter(known), groups=groups, subjects=[])
    problem = choose_texts(prepare(table, y.filter(known), settings), settings)
    model = _with_fold_spaces(fit(problem, settings, progress), problem)
    with show_progress(partial(progress, tr("Judging the targets"))):
        found = judge_labels(predictor_for(model, None, settings.n_jobs), np.arange(y.count()))
    suggested = (
        model.targets.classes[0][found.suggested] if problem.classifying else found.suggested
    )
    columns = pl.Series("label_doubt", found.doubts), as_series(suggested, "suggested")
    return [spread(cells, known.to_numpy()) for cells in columns]


def _with_fold_spaces(model: TableModel, problem: Problem) -> TableModel:
    """Any learned space has seen the targets, so learn it again without each fold."""
    scaling = model.tuned.geometry.scaling
    if model.tuned.fold_spaces is not None or not SCALINGS[scaling].is_learned:
        return model
    splits = k_folds(problem, N_FOLDS)
    spaces = [SpaceLearner(problem, split.train).learn(scaling) for split in splits]
    of_folds = FoldSpaces(fold_numbers(problem, splits), spaces)
    return replace(model, tuned=replace(model.tuned, fold_spaces=of_folds))
