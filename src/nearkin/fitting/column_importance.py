"""How much the score on unseen rows falls without each column.

The score is the share of guessing's squared error that the model avoids: R², or for classes the
Brier skill. Unlike accuracy, it responds to a rare class. An automatic model's space is learned
anew without the column, so one that another can stand in for loses nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
import polars as pl

from nearkin.core import Model, Queries, Searcher, Targets
from nearkin.core.labels import join_labels, unite_classes
from nearkin.evaluation import Score
from nearkin.fitting.dependence import with_dependence
from nearkin.fitting.settings import Settings
from nearkin.fitting.trials import run_trial
from nearkin.fitting.tuner import Tuner
from nearkin.metrics import resolve_metric
from nearkin.prediction import MatrixRows, Predictor, Rows
from nearkin.tabular import TableRows
from nearkin.training import N_FOLDS, Training, make_problem, plan_validation

#: Each column takes a fit, so the rows are sampled, and columns beyond these are dropped together.
_MOST_ROWS, _MOST_COLUMNS = 3000, 12
#: A drop counts as about none if it is below this share of the score, kept within these bounds.
_LEAST_SHARE, _LEAST_BOUNDS = 0.1, (0.001, 0.005)
#: A drop within this many standard errors could be chance. It is then shown only if twice as large.
_STANDARD_ERRORS = 2

#: From the mask of the columns to keep, to each fold's loss as a share of guessing's.
_Losses = Callable[[np.ndarray], np.ndarray]


class ScoreDrop(NamedTuple):
    """How much the score drops without some columns."""

    columns: list[str]
    size: float
    is_clear: bool  # beyond chance
    is_notable: bool  # or else about none


class Importance(NamedTuple):
    score: float  # with all columns
    drops: list[ScoreDrop]  # of single columns, the largest first
    #: Of the columns that were not tried alone and those that showed about none, dropped at once.
    rest: ScoreDrop | None
    is_sample: bool
    #: If no single drop is notable: the score of each column by itself, the best first.
    alone: dict[str, float]


def importance(
    predictor: Predictor,
    settings: Settings | None,
    score: Score,
    tested: Rows | None,
    ranked: Sequence[str],
) -> Importance | None:
    """Drop each column in turn. ``settings`` are an automatic model's, and None for a plain one.

    ``tested`` are the rows that the score was taken on, or None if those are the training rows.
    ``ranked`` has all the columns, those likeliest to matter first. The result is None for a model
    from which no column can be dropped.
    """
    names = predictor.training.names
    if len(names) < 2 or predictor.model.searcher.n_eligible < 2 * N_FOLDS:
        return None
    if settings is not None:
        losses = _refitted(predictor, settings, score, tested)
    elif _is_divisible(predictor):
        losses = _searched(predictor, score, tested)
    else:
        return None
    with np.errstate(divide="ignore", invalid="ignore"):  # guessing may make no error
        whole = losses(np.ones(len(names), np.bool_))
    if not np.isfinite(whole).all():
        return None

    least = np.clip(_LEAST_SHARE * (1 - whole.mean()), *_LEAST_BOUNDS)

    def drop(columns: Sequence[str]) -> ScoreDrop:
        kept = ~np.isin(names, columns)
        rises = (losses(kept) if kept.any() else 1) - whole
        error = rises.std(ddof=1) / np.sqrt(len(rises)) if len(rises) > 1 else 0
        size = float(rises.mean())
        is_clear = bool(size > max(_STANDARD_ERRORS * error, least))
        return ScoreDrop(list(columns), size, is_clear, is_clear or bool(size > 2 * least))

    n_alone = len(names) if len(names) <= _MOST_COLUMNS + 1 else _MOST_COLUMNS
    drops = sorted((drop([name]) for name in ranked[:n_alone]), key=lambda each: -each.size)
    others = [each.columns[0] for each in drops if not each.is_notable] + list(ranked[n_alone:])
    rest = drop(others) if len(others) > 1 else None
    is_sample = max(predictor.n_rows, len(tested or ())) > _MOST_ROWS
    alone = {}
    if rest and rest.is_clear and not any(each.is_notable for each in drops):
        scores = {name: 1 - losses(np.isin(names, name)).mean() for name in ranked[:n_alone]}
        best = sorted(scores, key=scores.__getitem__, reverse=True)
        alone = {name: float(scores[name]) for name in best if scores[name] > 2 * least}
    return Importance(float(1 - whole.mean()), drops, rest, is_sample, alone)


def _refitted(
    predictor: Predictor, settings: Settings, score: Score, tested: Rows | None
) -> _Losses:
    """Tune k again, with the winner's scaling, metric and weighting."""
    assert isinstance(predictor.training, TableRows)
    model, classifying, cv = predictor.training.model, bool(predictor.classes), None
    rows = _sample(predictor.n_rows, model.targets.weights)
    table, y = predictor.training.take(rows).table, model.targets.as_given(rows)
    weights = None if model.targets.weights is None else model.targets.weights[rows]
    groups = None if score.groups is None else np.unique(score.groups[rows], return_inverse=True)[1]
    if tested is not None:
        more = _sample(len(tested))
        table = pl.concat([table, tested.take(more).table], how="vertical_relaxed")
        y, cv = join_labels(y, score.actual[more]), [np.split(np.arange(len(table)), [len(rows)])]
        weights = None if weights is None else np.r_[weights, np.full(len(more), weights.mean())]
    targets = Targets.read(y, len(y), classifying, weights)
    problem = make_problem(Training(model.columns, table, targets, groups, None, []), settings.seed)
    problem = with_dependence(problem, settings) if tested is None else problem
    validation = plan_validation(problem, cv, min(settings.ks, default=1))
    settings = replace(settings.fixed_as(model.tuned), ks=[])
    scored = np.concatenate([split.test for split in validation.splits])
    guessing = _guessing_loss(problem.targets[scored], classifying, problem.weights_of(scored))

    def losses(kept: np.ndarray) -> np.ndarray:
        names = set(compress(predictor.training.names, kept))
        tuning = Tuner(problem.with_columns(names), validation, settings).compare().tuning
        curve = tuning.best_curve
        return curve.losses[:, curve.ks == tuning.best_k][:, 0] / guessing

    return losses


def _is_divisible(predictor: Predictor) -> bool:
    """Whether a plain model's metric still means the same without a column."""
    metric = predictor.model.searcher.metric
    is_general = isinstance(metric.name, str) and metric.name != "haversine"
    has_no_arrays = not any(map(np.ndim, metric.params.values()))
    is_plain = isinstance(predictor.training, MatrixRows) and predictor.has_points
    return is_plain and is_general and has_no_arrays and 0 < predictor.rule.k < _MOST_ROWS


def _searched(predictor: Predictor, score: Score, tested: Rows | None) -> _Losses:
    """Search again. A plain model learns nothing from its targets, so rows can be left out."""
    searcher, classifying = predictor.model.searcher, bool(predictor.classes)
    rows = _sample(predictor.n_rows, predictor.model.targets.weights)
    targets, points = predictor.model.targets.take(rows), None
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
        fewer = Searcher.of(np.ascontiguousarray(searcher.rows[rows][:, kept]), metric)
        queries = fewer.left_out() if points is None else Queries(points[:, kept].copy())
        rule = predictor.rule._replace(k=min(predictor.rule.k, len(rows) - 1), costs=None)
        model = Model(predictor.model.schema, fewer, targets)
        _, (each,) = run_trial(model, queries, actual, [rule], predictor.n_jobs)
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
