"""How much the score on unseen rows falls without each column.

The score is the share of guessing's squared error that the model avoids: R², or for classes the
Brier skill. Unlike accuracy, it responds to a rare class. An automatic model's space is learned
anew without the column, so one that another can stand in for loses nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl
from sklearn.utils import check_random_state

from nearkin.auto.base import AutoKNeighbors
from nearkin.auto.rows.folds import N_FOLDS, plan_validation
from nearkin.auto.rows.training import Training
from nearkin.auto.scoring.scores import Score
from nearkin.auto.selection.dependence import pose
from nearkin.auto.selection.options import Options
from nearkin.auto.selection.trials import run_trial
from nearkin.auto.selection.tuner import no_progress, tune
from nearkin.core import Model, Queries, Searcher
from nearkin.core.labels import join_labels, unite_classes
from nearkin.explain import MatrixRows, Rows, View
from nearkin.metrics import resolve_metric

#: Each column takes a fit, so the rows are sampled, and columns beyond these are dropped together.
_MOST_ROWS, _MOST_COLUMNS = 3000, 12
#: A fall is about none below this share of the score, kept within these bounds.
_LEAST_SHARE, _LEAST_BOUNDS = 0.1, (0.001, 0.005)
#: It could be chance within this many standard errors, and then it must be twice as large.
_STANDARD_ERRORS = 2

#: From the mask of the columns to keep, to each fold's loss as a share of guessing's.
_Losses = Callable[[np.ndarray], np.ndarray]


class Fall(NamedTuple):
    columns: list[str]
    size: float
    is_clear: bool  # beyond chance
    is_notable: bool  # or else about none


class Importance(NamedTuple):
    score: float  # with all columns
    falls: list[Fall]  # of single columns, the largest first
    #: Of the columns that were not tried alone and those that showed about none, dropped at once.
    rest: Fall | None
    is_sample: bool


def importance(
    model: object, view: View, score: Score, tested: Rows | None, ranked: Sequence[str]
) -> Importance | None:
    """``tested`` are the score's rows, unless they are the training rows.

    ``ranked`` has all the columns, those likeliest to matter first. The result is None for a model
    from which no column can be dropped.
    """
    names = view.training.names
    if len(names) < 2 or view.model.searcher.n_eligible < 2 * N_FOLDS:
        return None
    if isinstance(model, AutoKNeighbors):
        losses = _refitted(model, view, score, tested)
    elif _is_divisible(view):
        losses = _searched(view, score, tested)
    else:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):  # guessing may make no error
        whole = losses(np.ones(len(names), np.bool_))
    if not np.isfinite(whole).all():
        return None

    least = np.clip(_LEAST_SHARE * (1 - whole.mean()), *_LEAST_BOUNDS)

    def fall(columns: Sequence[str]) -> Fall:
        kept = ~np.isin(names, columns)
        rises = (losses(kept) if kept.any() else 1) - whole
        error = rises.std(ddof=1) / np.sqrt(len(rises)) if len(rises) > 1 else 0
        size = float(rises.mean())
        is_clear = bool(size > max(_STANDARD_ERRORS * error, least))
        return Fall(list(columns), size, is_clear, is_clear or bool(size > 2 * least))

    n_alone = len(names) if len(names) <= _MOST_COLUMNS + 1 else _MOST_COLUMNS
    falls = sorted((fall([name]) for name in ranked[:n_alone]), key=lambda own: -own.size)
    others = [own.columns[0] for own in falls if not own.is_notable] + list(ranked[n_alone:])
    rest = fall(others) if len(others) > 1 else None
    is_sample = max(view.n_rows, len(tested or ())) > _MOST_ROWS
    return Importance(float(1 - whole.mean()), falls, rest, is_sample)


def _refitted(model: AutoKNeighbors, view: View, score: Score, tested: Rows | None) -> _Losses:
    """Tune again, with the winner's scaling, metric and weighting."""
    found, targets = model.model_.findings, view.model.targets
    rows = _sample(view.n_rows, targets.weights)
    table, y = view.training.take(rows).table, targets.as_given(rows)
    weights = None if targets.weights is None else targets.weights[rows]
    groups = None if score.groups is None else np.unique(score.groups[rows], return_inverse=True)[1]
    used = [column for column in found.columns if column.used]
    classifying, cv = bool(view.classes), None
    if tested is not None:
        more = _sample(len(tested))
        table = pl.concat([table, tested.take(more).table], how="vertical_relaxed")
        y, cv = join_labels(y, score.actual[more]), [np.split(np.arange(len(table)), [len(rows)])]
        weights = None if weights is None else np.r_[weights, np.full(len(more), weights.mean())]
    training = Training(used, table, y, classifying, groups, [], True, None, None, weights=weights)
    if tested is None:
        problem = pose(model, training)
    else:
        problem = training.problem(check_random_state(model.random_state))
    problem = replace(problem, values=None)  # no intervals are needed
    validation = plan_validation(problem, cv)
    options = Options([found.tuning.best_curve.geometry], [found.tuning.best_curve.weights], None)
    scored = np.concatenate([split.test for split in validation.splits])
    guessing = _guessing_loss(
        problem.targets[scored], classifying, None if weights is None else weights[scored]
    )

    def losses(kept: np.ndarray) -> np.ndarray:
        own = problem.with_columns(np.flatnonzero(kept))
        tuning = tune(own, validation, options, view.n_jobs, no_progress)[0]
        curve = tuning.best_curve
        return curve.losses[:, curve.ks == tuning.best_k][:, 0] / guessing

    return losses


def _is_divisible(view: View) -> bool:
    metric = view.model.searcher.metric
    is_general = isinstance(metric.name, str) and metric.name != "haversine"
    has_no_arrays = not any(map(np.ndim, metric.params.values()))
    is_plain = isinstance(view.training, MatrixRows) and view.has_points
    return is_plain and is_general and has_no_arrays and 0 < view.rule.k < _MOST_ROWS


def _searched(view: View, score: Score, tested: Rows | None) -> _Losses:
    """Search again. A plain model learns nothing from its targets, so rows can be left out."""
    searcher, classifying = view.model.searcher, bool(view.classes)
    rows = _sample(view.n_rows, view.model.targets.weights)
    targets, points = view.model.targets.take(rows), None
    actual = targets.as_given().ravel()
    if tested is not None:
        more = _sample(len(tested))
        actual, points = score.actual[more], tested.take(more).points
    if classifying:
        _, (actual, numbers) = unite_classes(actual, targets.classes[0])
        targets = replace(targets, classes=[numbers])
    guessing = _guessing_loss(actual, classifying, None)

    def losses(kept: np.ndarray) -> np.ndarray:
        metric = resolve_metric(searcher.metric.name, None, searcher.metric.params, kept.sum())
        own = Searcher.of(np.ascontiguousarray(searcher.rows[rows][:, kept]), metric)
        queries = own.left_out() if points is None else Queries(points[:, kept].copy())
        rule = view.rule._replace(k=min(view.rule.k, len(rows) - 1), costs=None)
        model = Model(view.model.schema, own, targets)
        _, (each,) = run_trial(model, queries, actual, [rule], view.n_jobs)
        parts = np.array_split(each, min(N_FOLDS, len(each)))
        return np.array([part.mean() for part in parts]) / guessing

    return losses


def _sample(n_rows: int, weights: np.ndarray | None = None) -> np.ndarray:
    rows = np.arange(n_rows) if weights is None else np.flatnonzero(weights)
    return np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]


def _guessing_loss(targets: np.ndarray, classifying: bool, weights: np.ndarray | None) -> float:
    if classifying:
        totals = np.bincount(targets, weights)
        return 1 - np.square(totals / totals.sum()).sum()
    return np.average((targets - np.average(targets, weights=weights)) ** 2, weights=weights)
