"""How the rows depend on each other, and so what validation must keep apart.

Copies and interpolated rows are known by their geometry. For subjects, times, serial numbers and
the table's own order there is one test: does a quick model do clearly worse under folds that
respect them than under shuffled folds of the same sizes?
"""

from dataclasses import replace
from operator import itemgetter

import numpy as np
from scipy import stats

from nearkin.columns import Ignored
from nearkin.evaluation import variance_of_mean
from nearkin.fitting.leaks import leaking_columns
from nearkin.fitting.settings import Settings
from nearkin.fitting.trials import Trial, learn_spaces, quick_losses
from nearkin.language import tr
from nearkin.messages import Note, Reason
from nearkin.spaces import SpaceLearner, count_axes
from nearkin.training import (
    N_FOLDS,
    Problem,
    Split,
    Timeline,
    copy_groups,
    file_order,
    find_parents,
    forward_folds,
    k_folds,
    nearest_others,
    redraw,
    serials_in_target_order,
    timelines,
    united,
)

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
    """With its copies and, unless ``cv`` says how to split, its subjects and its timeline."""
    problem, n_jobs = _without_serials(problem), settings.n_jobs
    copies = copy_groups(problem, n_jobs)
    if (parents := find_parents(problem, n_jobs)) is not None:
        problem, copies = replace(problem, parents=parents), united(copies, parents[:, 0])
    if not _lie_within(copies, problem.training.groups):
        problem = problem.with_copies(copies)
    if settings.cv is not None:
        return problem
    problem = _with_subjects(problem, n_jobs)
    return replace(problem, timeline=_timeline(problem, n_jobs))


def _without_serials(problem: Problem) -> Problem:
    if not (names := serials_in_target_order(problem)):
        return problem
    training = problem.training
    ignored = [Ignored(name=name, why=Reason.SERIAL_IN_ORDER()) for name in names]
    notes = [*training.notes, *(Note.SERIAL(column=name) for name in names)]
    columns = training.columns.replaced(ignored)
    return problem.remade(
        replace(training, columns=columns, table=training.table.drop(names), notes=notes)
    )


def _lie_within(copies: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether the user's groups already keep each row with its copies."""
    if groups is None:
        return False
    n_different_pairs = len(np.unique(copies * len(copies) + groups))
    return bool(n_different_pairs == copies.max() + 1)


def _with_subjects(problem: Problem, n_jobs: int | None) -> Problem:
    """With the subjects that matter most as the groups, unless the user gave some."""
    training, found = problem.training, []
    if not training.subjects or training.groups is not None or len(problem.order) < _FEWEST_ROWS:
        return problem
    probe = _Probe(problem, len(training.subjects), n_jobs)
    usual = probe.losses(k_folds(problem, N_FOLDS), learns_spaces=True)
    for name, numbers in training.subjects.items():
        groups = np.unique(numbers, return_inverse=True)[1]
        grouped = replace(problem, training=replace(training, groups=groups, subject=name))
        rise, error = _rise(grouped, probe.losses(k_folds(grouped, N_FOLDS), True), usual)
        if rise > _LIKELY * error:
            found.append((rise, grouped))
    return max(found, key=itemgetter(0))[1] if found else problem


def _timeline(problem: Problem, n_jobs: int | None) -> Timeline | None:
    candidates = list(timelines(problem))
    if given := next((timeline for timeline in candidates if timeline.is_given), None):
        if not forward_folds(problem, given.times):
            raise ValueError(
                tr("By column {name!r}, no row is later than the others.", name=given.name)
            )
        return given
    if candidates and problem.classifying:  # a date that only one class has orders nothing
        leaks = leaking_columns(problem)
        candidates = [timeline for timeline in candidates if timeline.name not in leaks]
    if found := find_drift(problem, candidates, n_jobs):
        return found
    # Groups may be why adjacent rows are alike, and they are already kept together.
    order = file_order(problem) if problem.groups is None else None
    return order and find_drift(problem, [order], n_jobs)


def find_drift(problem: Problem, candidates: list[Timeline], n_jobs: int | None) -> Timeline | None:
    """The candidate along which the loss rises most, if it clearly does."""
    if not candidates or len(problem.order) < _FEWEST_ROWS:
        return None
    probe = _Probe(problem, len(candidates), n_jobs)
    # A row that comes early in a random order comes late in its reverse, so each is scored.
    shuffled = redraw(problem.group_draws)
    both = np.array(
        [probe.losses(forward_folds(problem, times)) for times in (shuffled, -shuffled)]
    )
    usual = (np.fmin.reduce(both) + np.fmax.reduce(both)) / 2
    drifts = []
    for timeline in candidates:
        rise, error = _rise(problem, probe.losses(forward_folds(problem, timeline.times)), usual)
        # The table's own order is a candidate only if it has passed a second test already.
        if rise > _CLEARLY * error or (
            rise > _LIKELY * error
            and (timeline.name is None or probe.similar_rows_are_close_in_time(timeline))
        ):
            drifts.append((rise, timeline))
    return max(drifts, key=itemgetter(0))[1] if drifts else None


class _Probe:
    """A quick model, which scores the same sample of rows under any folds."""

    def __init__(self, problem: Problem, n_candidates: int, n_jobs: int | None) -> None:
        # Dependence has nothing to do with weights, and with some of 0 a fold might have no vote.
        self._problem, self._n_jobs = replace(problem, weights=None), n_jobs
        learner = SpaceLearner(self._problem, problem.order[:_MOST_SEARCHED])
        self._spaces = {scaling: learner.learn(scaling) for scaling in _SCALINGS}
        affordable = _WORK / count_axes(problem) / min(len(problem.order), _MOST_SEARCHED)
        n_scored = int(np.clip(affordable / n_candidates, _FEWEST_SCORED, _MOST_SCORED))
        self._is_scored = np.zeros(len(problem.order), np.bool_)
        self._is_scored[problem.order[:n_scored]] = True

    def losses(self, splits: list[Split], learns_spaces: bool = False) -> np.ndarray:
        """Each row's loss under the best settings; NaN if it was not scored.

        A space of all rows knows each subject's mean target, so their test ``learns_spaces``.
        """
        trials = [
            Trial(train[:_MOST_SEARCHED], train[:_MOST_SEARCHED], queries, False)
            for train, test in splits
            if len(queries := test[self._is_scored[test]])
        ]
        losses = np.full(len(self._is_scored), np.nan)
        if trials:
            spaces = {scaling: [space] * len(trials) for scaling, space in self._spaces.items()}
            spaces |= learn_spaces(self._problem, _SCALINGS[1:], trials) if learns_spaces else {}
            rows, least = quick_losses(self._problem, trials, spaces, _KS, "distance", self._n_jobs)
            losses[rows] = least
        return losses

    def similar_rows_are_close_in_time(self, timeline: Timeline) -> bool:
        """Whether rows that are alike, in their targets too, are closer in time than by chance."""
        problem = self._problem
        rows = problem.order[: _MOST_SCORED // 2]
        cells, targets = problem.cells[rows], problem.target_columns(rows, 8)
        cells[:, problem.encoding.fields_of({timeline.name})] = np.nan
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


def _rise(problem: Problem, apart: np.ndarray, usual: np.ndarray) -> tuple[float, float]:
    """The mean rise of the loss, or 0 if it is small; and its standard error."""
    rows = problem.order[~np.isnan(apart + usual)[problem.order]]
    if len(rows) < _FEWEST_ROWS / 2:
        return 0.0, 0.0
    rises = apart[rows] - usual[rows]
    limit = np.quantile(np.abs(rises), 0.98)  # a few huge errors must not hide all the others
    rises = np.clip(rises, -limit, limit)
    variance, _ = variance_of_mean(rises, problem.clusters[rows])
    matters = rises.mean() > _LEAST_RISE * usual[rows].mean()
    return float(rises.mean()) if matters else 0.0, variance**0.5
