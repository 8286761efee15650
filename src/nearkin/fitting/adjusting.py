"""Deciding how far a regression adjusts its neighbours' values, and on which scale."""

from dataclasses import replace

import numpy as np

from nearkin.core import Rule
from nearkin.evaluation import variance_of_mean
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
#: Adjusted neighbours need not be as near, so this many times as many are tried too.
_WIDER = 4
#: Adjusting within the range must lower the loss by this share, and by this many standard errors.
_LEAST_GAIN, _FEWEST_ERRORS = 0.01, 2.0
#: An adjustment that lowers the loss by this share may well change the best settings.
_GAIN_TO_TUNE_AGAIN = 0.05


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
) -> tuple[Adjustment | None, bool]:
    """The best adjustment of the vote under these settings, or None if the plain vote is best.

    One that ``is_required`` takes the slopes in full, so only its scale is chosen.
    Also returns whether it changes so much that the settings should be chosen again.
    """
    if len(problem.order) < _FEWEST_ROWS and not is_required:
        return None, False
    largest = min(trial.largest_k for trial in trials)
    rules = [rule._replace(k=min(k, largest)) for k in (rule.k, _WIDER * rule.k)]
    of_votes, of_trends, values = [], [], problem.training.targets.values[:, 0]
    for trial, space in zip(trials, spaces, strict=True):
        if not (trends := learn_trends(problem, trial.learned_from)):
            return None, False
        tried = [replace(trend, strength=s) for trend in trends for s in _STRENGTHS]
        plain = replace(trends[0], slopes=0 * trends[0].slopes)
        search = search_of(problem, geometry, trial, space, n_jobs)
        of_votes.append(adjusted_errors(problem, trial, *search, [plain, *tried], rules, n_jobs))
        cells = problem.cells[trial.queries]
        alone = [trend_predictions(t, problem, trial.learned_from, cells) for t in trends]
        of_trends.append((np.array(alone) - values[trial.queries]) / problem.target_spread)

    rows = np.concatenate([trial.queries for trial in trials])
    weights = problem.weights_of(rows)
    losses = np.concatenate(of_votes, axis=2) ** 2
    means = np.average(losses, 2, weights)
    losses, means = losses[np.arange(len(losses)), means.argmin(axis=1)], means.min(axis=1)

    def is_clearly_better(one: int, other: int) -> bool:
        variance, _ = variance_of_mean(losses[other] - losses[one], problem.clusters[rows], weights)
        least = max(_LEAST_GAIN * means[other], _FEWEST_ERRORS * variance**0.5)
        return bool(means[other] - means[one] > least)

    # Validation has few rows beyond the range, so the scale is that of the trend that fits better.
    is_log = bool(np.average(np.hstack(of_trends) ** 2, 1, weights).argmin())
    if is_required:
        return Adjustment(is_log, 1.0), True
    choices = [None, *(Adjustment(trend.is_log, trend.strength) for trend in tried)]
    beyond, *within = (choices.index(Adjustment(is_log, strength)) for strength in _STRENGTHS)
    best = min(within, key=means.__getitem__)
    simplest = 0 if is_clearly_better(0, beyond) else beyond
    chosen = best if is_clearly_better(best, simplest) else simplest
    return choices[chosen], bool(means[chosen] < (1 - _GAIN_TO_TUNE_AGAIN) * means[0])
