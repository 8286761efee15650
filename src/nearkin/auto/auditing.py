"""For each row of a table: what it duplicates, how odd it is, and how doubtful its label."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from nearkin.auto.base import AutoKNeighbors
from nearkin.auto.comparables import row_names
from nearkin.auto.copies import equal_rows
from nearkin.auto.copies.measurements import Measurements
from nearkin.auto.encoding.frames import as_frame, as_series, frame_of
from nearkin.auto.encoding.task import infer_task
from nearkin.auto.estimators import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.auto.fitting import fit_model
from nearkin.auto.model import AutoModel
from nearkin.auto.rows.folds import N_FOLDS, k_folds
from nearkin.auto.rows.groupings import united
from nearkin.auto.rows.problem import Problem
from nearkin.auto.rows.training import prepare
from nearkin.auto.selection.dependence import copy_groups, pose
from nearkin.auto.selection.text_choice import choose_texts
from nearkin.auto.selection.tuner import Progress, no_progress
from nearkin.auto.spaces.boosted import FoldSpaces
from nearkin.auto.spaces.learning import SpaceLearner
from nearkin.auto.unsupervised import AutoNearestNeighbors
from nearkin.explain.label_noise import N_NEIGHBORS, rate_labels
from nearkin.methods.outlier_factor import OutlierFactors
from nearkin.progress import show_progress
from nearkin.scalings import SCALINGS
from nearkin.text import count, unused_name

_OUTLIER_K = 20
_ESTIMATORS = {"classification": AutoKNeighborsClassifier, "regression": AutoKNeighborsRegressor}
_FINDINGS = ("duplicate_of", "outlier_score", "label_doubt", "suggested")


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
    X : data frame or array-like
    y : array-like, default=None
        Labels or values. A row that lacks one is not judged by it.
    task : {"classification", "regression"}, default=None
        None is `infer_task`'s.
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
    if task not in (None, *_ESTIMATORS):
        raise ValueError(f"task must be 'classification', 'regression' or None. Got {task!r}.")
    if "match" in (columns or {}).values():
        raise ValueError("An audit compares all rows, so no column can have the role 'match'.")
    progress, frame = progress or no_progress, as_frame(X)
    given = None if y is None else as_series(y, "target")
    if given is not None and len(given) != frame.height:
        raise ValueError(f"X has {frame.height} rows and y has {len(given)}.")

    model, problem = AutoNearestNeighbors(1, columns=columns, n_jobs=n_jobs)._fit(X)
    numbers = np.arange(frame.height) if row_numbers is None else row_numbers
    names = row_names(model.view(n_jobs).training.ids, numbers)
    progress("Finding duplicates", 0, 1)
    found = [
        names.alias(unused_name(model.findings.id_column or "row", _FINDINGS)),
        names.gather(_originals(problem, n_jobs)).alias("duplicate_of"),
    ]
    with show_progress(partial(progress, "Finding outliers")):
        factors = OutlierFactors.of(model.core, min(_OUTLIER_K, frame.height - 1), n_jobs).factors
    found.append(pl.Series("outlier_score", factors))
    del model, problem
    if given is not None:
        given = given.fill_nan(None) if given.dtype.is_float() else given
        kind = _ESTIMATORS[task or infer_task(given, frame, columns).kind]
        name = unused_name(str(getattr(y, "name", None) or "target"), [found[0].name, *_FINDINGS])
        doubts = _doubts(kind(columns=columns, n_jobs=n_jobs), frame, given, progress)
        found += [given.alias(name), *doubts]
    return frame_of(found)


def _originals(problem: Problem, n_jobs: int | None) -> pl.Series:
    """For each row, the first that it equals or copies; null for that one itself."""
    fields = Measurements(problem.cells, problem.encoding.kinds == "code")
    groups = united(equal_rows(fields), copy_groups(problem, False, n_jobs))
    firsts = np.unique(groups, return_index=True)[1][groups]
    return pl.Series(firsts).set(pl.Series(firsts == np.arange(len(groups))), None)


def _doubts(
    estimator: AutoKNeighbors, X: pl.DataFrame, y: pl.Series, progress: Progress
) -> list[pl.Series]:
    known = y.is_not_null()
    if y.count() <= N_NEIGHBORS:
        raise ValueError(
            f"Judging targets takes more than {N_NEIGHBORS} rows that have one, not "
            f"{count(y.count(), 'row')}."
        )
    training = prepare(estimator, X.filter(known), y.filter(known), None)
    training, problem = choose_texts(estimator, training, pose(estimator, training))
    model = _with_fold_spaces(fit_model(estimator, training, progress, problem), problem)
    view = model.view(estimator.n_jobs)
    with show_progress(partial(progress, "Judging the targets")):
        doubts, verdicts = rate_labels(view)
    suggested = view.model.targets.classes[0][verdicts] if view.classes else verdicts
    places = (known.cum_sum() - 1).set(~known, None)
    return [
        pl.Series("label_doubt", doubts).gather(places),
        as_series(suggested, "suggested").gather(places),
    ]


def _with_fold_spaces(model: AutoModel, problem: Problem) -> AutoModel:
    """Any learned space has seen the targets, so learn it again without each fold."""
    scaling = model.findings.tuning.best_curve.scaling
    if model.findings.fold_spaces is not None or not SCALINGS[scaling].is_learned:
        return model
    folds, spaces = np.empty(len(problem.order), np.uint8), []
    for number, (train, test) in enumerate(k_folds(problem, N_FOLDS)):
        folds[test] = number
        spaces.append(SpaceLearner(problem, train).learn(scaling))
    return replace(model, findings=replace(model.findings, fold_spaces=FoldSpaces(folds, spaces)))
