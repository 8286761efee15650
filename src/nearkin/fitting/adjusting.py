"""Deciding how far a regression adjusts its neighbours' values, and on which scale."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from nearkin.core import Rule
from nearkin.evaluation import is_clear_gain
from nearkin.fitting.settings import Adjustment
from nearkin.fitting.trials import Trial, adjusted_errors, search_of
from nearkin.prediction import Trend
from nearkin.spaces import learn_trends, trend_predictions
from nearkin.tabular import Geometry, Space
from nearkin.training import Problem

#: Unasked, slopes are not taken from fewer rows.
_FEWEST_ROWS = 30
#: The shares of the slopes that are tried within the training range.
_STRENGTHS = (0.0, 0.25, 0.5, 1.0)
#: Adjusted neighbours need not be as near, so this many are tried too.
_WIDE_K = 20
#: A trend's mean comes from this many rows.
_ROWS_FOR_MEAN = 5000
#: Adjusting within the range must lower the loss by this share.
_LEAST_GAIN = 0.01
#: An adjustment that lowers the loss by this share may well change the best settings.
_GAIN_TO_TUNE_AGAIN = 0.2


class Choice(NamedTuple):
    adjustment: Adjustment | None  # None if the plain vote is best
    trials: list[Trial]  # with their trends, unless the settings should be chosen again
    needs_tuning: bool  # whether it changes so much that they should


def learn_trend(problem: Problem, rows: np.ndarray, adjustment: Adjustment) -> Trend | None:
    """None if the numbers are too large. The scale is linear if a target is not above 0."""
    trends = learn_trends(problem, rows)[: 1 + adjustment.is_log]
    return replace(trends[-1], strength=adjustment.strength) if trends else None


def choose_adjustment(
    problem: Problem,
    is_required: bool,
    geometry: Geometry,
    rule: Rule,
    trials: list[Trial],
    spaces: list[Space],
    n_jobs: int | None,
) -> Choice:
    """The best adjustment of the vote under these settings.

    One that ``is_required`` takes the slopes in full, so only its scale is chosen.
    """
    if len(problem.order) < _FEWEST_ROWS and not is_required:
        return Choice(None, trials, False)
    of_trials = [learn_trends(problem, trial.learned_from) for trial in trials]
    if not all(of_trials):
        return Choice(None, trials, False)
    rows = np.concatenate([trial.queries for trial in trials])
    weights = problem.weights_of(rows)
    # Validation has few rows beyond the range, so the scale is that of the trend that fits better.
    errors = np.hstack(list(map(partial(_errors_alone, problem), trials, of_trials)))
    is_log = bool(np.average(errors**2, 1, weights).argmin())
    if is_required:
        return Choice(Adjustment(is_log, 1.0), trials, True)

    largest, parts = min(trial.largest_k for trial in trials), []
    rules = [rule._replace(k=min(k, largest)) for k in {rule.k, max(rule.k, _WIDE_K)}]
    for trial, space, trends in zip(trials, spaces, of_trials, strict=True):
        trend, cells = trends[is_log], problem.cells[np.r_[trial.searched, trial.queries]]
        none, full = (replace(trend, strength=strength).levels(cells) for strength in (0.0, 1.0))
        levels = np.array([0 * none, *(none + s * (full - none) for s in _STRENGTHS)])
        search = search_of(problem, geometry, trial, space, n_jobs)
        parts.append(
            adjusted_errors(problem, trial._replace(trend=trend), *search, levels, rules, n_jobs)
        )
    losses = np.concatenate(parts, axis=2) ** 2
    means = np.average(losses, 2, weights)
    losses, means = losses[np.arange(len(losses)), means.argmin(axis=1)], means.min(axis=1)

    def is_clearly_better(one: int, other: int) -> bool:
        return is_clear_gain(
            losses[other], losses[one], _LEAST_GAIN, problem.clusters[rows], weights
        )

    choices = [None, *(Adjustment(is_log, strength) for strength in _STRENGTHS)]
    plain, only_beyond, *within = range(len(choices))
    simplest = plain if is_clearly_better(plain, only_beyond) else only_beyond
    best = min(within, key=means.__getitem__)
    chosen = best if is_clearly_better(best, simplest) else simplest
    if (adjustment := choices[chosen]) is not None:
        trials = [
            trial._replace(trend=replace(trends[is_log], strength=adjustment.strength))
            for trial, trends in zip(trials, of_trials, strict=True)
        ]
    return Choice(
        adjustment, trials, bool(means[chosen] < (1 - _GAIN_TO_TUNE_AGAIN) * means[plain])
    )


def _errors_alone(problem: Problem, trial: Trial, trends: list[Trend]) -> np.ndarray:
    """Of shape (n_trends, n_queries): each trend's own errors, in standard deviations."""
    cells, actual = problem.cells[trial.queries], problem.training.targets.values[trial.queries, 0]
    predicted = [
        trend_predictions(trend, problem, trial.learned_from[:_ROWS_FOR_MEAN], cells)
        for trend in trends
    ]
    return (np.array(predicted) - actual) / problem.target_spread
