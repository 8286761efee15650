"""Testing whether later rows are harder to predict from earlier ones than from any others."""

from collections.abc import Iterator

import numpy as np

from nearkin.auto.curves import Geometry
from nearkin.auto.folds import Split, forward_folds
from nearkin.auto.intervals import variance_of_mean
from nearkin.auto.learning import SpaceLearner, count_axes
from nearkin.auto.problem import Problem, Timeline
from nearkin.auto.shuffle import redraw
from nearkin.auto.trials import Trial, run_trials
from nearkin.core import Rule

_FEWEST_ROWS = 30
#: A space that is quick to learn, and that uses a date only as far as it tells about the target.
_GEOMETRY = Geometry("weighted", "minkowski", 2)
_KS = (2, 5, 12, 30)
_MOST_SEARCHED, _MOST_SCORED, _FEWEST_SCORED = 20_000, 4000, 600
#: Differences between coordinates that one set of folds may take.
_WORK = 1e9
#: Clearly worse: by this share of the loss, and by this many standard errors.
_LEAST_RISE, _FEWEST_ERRORS = 0.1, 3.0


def find_drift(problem: Problem, candidates: list[Timeline], n_jobs: int | None) -> Timeline | None:
    """The candidate along which the loss rises most, if it clearly does.

    The same forward folds are run along the times and along a random order. Both have as many rows
    to learn from, so only the order can make the difference.
    """
    if not candidates or len(problem.order) < _FEWEST_ROWS:
        return None
    affordable = _WORK / count_axes(problem) / min(len(problem.order), _MOST_SEARCHED)
    n_scored = int(np.clip(affordable / len(candidates), _FEWEST_SCORED, _MOST_SCORED))
    is_scored = np.zeros(len(problem.order), np.bool_)
    is_scored[problem.order[:n_scored]] = True

    rises = []
    for timeline in candidates:
        forward, shuffled = (
            _losses(problem, forward_folds(problem, times), is_scored, n_jobs)
            for times in (timeline.times, _shuffled(problem, timeline.times))
        )
        rises.append(_clear_rise(problem, forward, shuffled))
    return candidates[int(np.argmax(rises))] if max(rises) > 0 else None


def _shuffled(problem: Problem, times: np.ndarray) -> np.ndarray:
    """The same times, dealt to the rows or groups at random."""
    return np.sort(times)[np.argsort(np.lexsort((problem.draws, redraw(problem.group_draws))))]


def _losses(
    problem: Problem, splits: list[Split], is_scored: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Each row's loss under the best k, or NaN if it was not scored."""
    losses = np.full(len(is_scored), np.nan)
    if trials := list(_trials(splits, is_scored)):
        spaces = [SpaceLearner(problem, t.learned_from).learn(_GEOMETRY.scaling) for t in trials]
        rules = [Rule(min(k, *(t.largest_k for t in trials)), "distance") for k in _KS]
        by_rule = run_trials(problem, _GEOMETRY, rules, trials, spaces, n_jobs)[1]
        losses[np.concatenate([t.queries for t in trials])] = by_rule[by_rule.sum(axis=1).argmin()]
    return losses


def _trials(splits: list[Split], is_scored: np.ndarray) -> Iterator[Trial]:
    for train, test in splits:
        if is_scored[test].any():
            yield Trial(
                train[:_MOST_SEARCHED], train[:_MOST_SEARCHED], test[is_scored[test]], False
            )


def _clear_rise(problem: Problem, forward: np.ndarray, shuffled: np.ndarray) -> float:
    """How much greater the mean loss is going forward, or 0 if it is not clearly greater."""
    rows = problem.order[~np.isnan(forward + shuffled)[problem.order]]
    if len(rows) < _FEWEST_ROWS / 2:
        return 0.0
    # Roots keep a few huge errors from hiding a rise in all the others.
    steps = np.sqrt(forward[rows]) - np.sqrt(shuffled[rows])
    variance, _ = variance_of_mean(steps, rows if problem.groups is None else problem.groups[rows])
    rise = float(np.mean(forward[rows] - shuffled[rows]))
    is_clear = steps.mean() > _FEWEST_ERRORS * np.sqrt(variance)
    return rise if is_clear and rise > _LEAST_RISE * shuffled[rows].mean() else 0.0
