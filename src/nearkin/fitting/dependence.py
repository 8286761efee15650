"""How the rows depend on each other, and so what validation must keep apart.

Rows may be copies of each other, or *drift*: later rows are harder to predict from earlier ones
than from any others. To test for that, the same forward folds are run along the times and along a
random order. Both have as many rows to learn from, and the same spaces, so only the order can make
the difference.
"""

from dataclasses import replace
from operator import itemgetter

import numpy as np
from scipy import stats

from nearkin.columns import are_years
from nearkin.evaluation import variance_of_mean
from nearkin.fitting.settings import Settings
from nearkin.fitting.trials import Trial, quick_losses
from nearkin.messages import Reason
from nearkin.spaces import SpaceLearner, count_axes
from nearkin.training import Problem, Timeline, copy_groups, forward_folds, nearest_others, redraw

#: Fewer rows leave too few in a period to learn from.
_FEWEST_ROWS = 30
#: The first space sees a date that matters only with other columns. The second ignores idle
#: columns.
_SCALINGS = "standard", "weighted"
#: A coarse range is enough, because both orders are scored with the same one.
_KS = (2, 5, 12, 30)
#: The test works on samples, so that it adds little to the time of a fit.
_MOST_SEARCHED, _MOST_SCORED, _FEWEST_SCORED = 20_000, 3000, 600
#: The budget of one set of folds, in queries times rows times axes.
_WORK = 5e8
#: A smaller rise, as a share of the loss, does not matter.
_LEAST_RISE = 0.1
#: In standard errors. A rise that is only likely needs a second test to confirm it.
_CLEARLY, _LIKELY = 3.5, 1.5
#: The second test's neighbours for each row, and the shuffles that show what chance would give.
_N_ALIKE, _N_PERMUTATIONS = 8, 50


def with_dependence(problem: Problem, settings: Settings) -> Problem:
    """The problem with its copies and, unless ``cv`` says how to split, with its timeline."""
    copies = copy_groups(problem, with_targets=True, n_jobs=settings.n_jobs)
    if not _lie_within(copies, problem.training.groups):
        problem = problem.with_copies(copies)
    if settings.cv is not None:
        return problem
    return replace(problem, timeline=_timeline(problem, settings.n_jobs))


def _lie_within(copies: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether the user's groups already keep each row with its copies."""
    if groups is None:
        return False
    n_different_pairs = len(np.unique(copies * len(copies) + groups))
    return bool(n_different_pairs == copies.max() + 1)


def _timeline(problem: Problem, n_jobs: int | None) -> Timeline | None:
    candidates = []
    for column in problem.encoding.quantities:
        times = problem.cells[:, problem.encoding.spans[column.name].start]
        if column.is_because(Reason.GIVEN_TIME):
            if not forward_folds(problem, times):
                raise ValueError(f"By column {column.name!r}, no row is later than the others.")
            return Timeline(column.name, times, True)
        # Years that never repeat order the rows, where years of birth or of building do not.
        if column.is_time or (are_years(times) and len(np.unique(times)) == len(times)):
            candidates.append(Timeline(column.name, times, False))
    return find_drift(problem, candidates, n_jobs)


def find_drift(problem: Problem, candidates: list[Timeline], n_jobs: int | None) -> Timeline | None:
    """The candidate along which the loss rises most, if it clearly does."""
    if not candidates or len(problem.order) < _FEWEST_ROWS:
        return None
    # Drift does not depend on the weights, and with some of 0 a period might have no row to vote.
    probe = _Probe(replace(problem, weights=None), len(candidates), n_jobs)
    # A row that comes early in a random order comes late in its reverse, so each is scored.
    shuffled = redraw(problem.group_draws)
    both = np.array([probe.losses(shuffled), probe.losses(-shuffled)])
    usual = (np.fmin.reduce(both) + np.fmax.reduce(both)) / 2
    drifts = []
    for timeline in candidates:
        rise, error = _rise(problem, probe.losses(timeline.times), usual)
        if rise > _CLEARLY * error or (
            rise > _LIKELY * error and probe.similar_rows_are_close_in_time(timeline)
        ):
            drifts.append((rise, timeline))
    return max(drifts, key=itemgetter(0))[1] if drifts else None


class _Probe:
    """A quick model, which scores the same sample of rows along any order of time."""

    def __init__(self, problem: Problem, n_candidates: int, n_jobs: int | None) -> None:
        self._problem, self._n_jobs = problem, n_jobs
        learner = SpaceLearner(problem, problem.order[:_MOST_SEARCHED])
        self._spaces = {scaling: learner.learn(scaling) for scaling in _SCALINGS}
        affordable = _WORK / count_axes(problem) / min(len(problem.order), _MOST_SEARCHED)
        n_scored = int(np.clip(affordable / n_candidates, _FEWEST_SCORED, _MOST_SCORED))
        self._is_scored = np.zeros(len(problem.order), np.bool_)
        self._is_scored[problem.order[:n_scored]] = True

    def losses(self, times: np.ndarray) -> np.ndarray:
        """Each row's loss going forward, under the best settings; NaN if it was not scored."""
        trials = [
            Trial(train, train[:_MOST_SEARCHED], queries, False)
            for train, test in forward_folds(self._problem, times)
            if len(queries := test[self._is_scored[test]])
        ]
        losses = np.full(len(times), np.nan)
        if trials:
            spaces = {scaling: [space] * len(trials) for scaling, space in self._spaces.items()}
            rows, least = quick_losses(self._problem, trials, spaces, _KS, "distance", self._n_jobs)
            losses[rows] = least
        return losses

    def similar_rows_are_close_in_time(self, timeline: Timeline) -> bool:
        """Whether rows that are alike, in their targets too, are closer in time than by chance."""
        problem = self._problem
        rows = problem.order[: _MOST_SCORED // 2]
        cells, targets = problem.cells[rows], problem.target_columns(rows, 8)
        cells[:, problem.encoding.spans[timeline.name]] = np.nan
        parts = self._spaces["standard"].embed(cells, self._n_jobs), targets
        points = np.hstack([part / np.sqrt(part.var(axis=0).sum() + 1e-300) for part in parts])
        others = nearest_others(points, len(points), _N_ALIKE, self._n_jobs)[1]
        groups = problem.clusters[rows]
        are_apart = groups[others] != groups[:, None]

        def time_between(ranks: np.ndarray) -> float:
            return float(np.sqrt(np.abs(ranks[others] - ranks[:, None]))[are_apart].sum())

        ranks = stats.rankdata(np.nan_to_num(timeline.times[rows], nan=-np.inf))
        random = np.random.default_rng(0)
        by_chance = [time_between(random.permutation(ranks)) for _ in range(_N_PERMUTATIONS)]
        return bool(time_between(ranks) < np.mean(by_chance) - _CLEARLY * np.std(by_chance))


def _rise(problem: Problem, forward: np.ndarray, usual: np.ndarray) -> tuple[float, float]:
    """The mean rise of the loss going forward, or 0 if it is small; and its standard error."""
    rows = problem.order[~np.isnan(forward + usual)[problem.order]]
    if len(rows) < _FEWEST_ROWS / 2:
        return 0.0, 0.0
    rises = forward[rows] - usual[rows]
    limit = np.quantile(np.abs(rises), 0.98)  # a few huge errors must not hide all the others
    rises = np.clip(rises, -limit, limit)
    variance, _ = variance_of_mean(rises, problem.clusters[rows])
    matters = rises.mean() > _LEAST_RISE * usual[rows].mean()
    return float(rises.mean() * matters), variance**0.5
