"""Choosing the space, the metric, the weighting and k.

Every geometry is tried under all rules at once. While the best k is at the end of its range, the
range is widened. On a large table only a sample of rows is scored, at first among a sample of
the others; the best geometries then meet all rows, because the best k grows with their number.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from nearkin.auto.rows.folds import N_FOLDS, Split, Validation
from nearkin.auto.rows.problem import Problem
from nearkin.auto.selection.curves import Curve, Geometry, Tuning, best_of, first_least
from nearkin.auto.selection.options import Options, usual_weightings
from nearkin.auto.selection.trials import Trial, as_curves, hold_out_errors, join, run_trials
from nearkin.auto.spaces.boosted import LAYOUTS, BoostedSpaces, FoldSpaces, Layout
from nearkin.auto.spaces.learning import SpaceLearner, count_axes
from nearkin.auto.spaces.space import Space
from nearkin.core import Rule
from nearkin.scalings import SCALINGS

#: Called with the stage's name, the steps done and the steps in all.
Progress: TypeAlias = Callable[[str, int, int], object]

_WIDEST_K = 1600
#: Of the ks that are asked for, so many are all tried.
_EVERY_K = 100
_N_FINALISTS = 2
_ROWS_PER_KEY = 50
_MOST_QUERIES, _FEWEST_QUERIES = 6000, 1000
_MOST_SEARCHED, _FEWEST_SEARCHED = 20_000, 3000
#: Differences between coordinates that one geometry may take: first, and against all rows.
_FIRST_WORK, _FINAL_WORK = 4e9, 6e10


def no_progress(*_: object) -> None:
    """The `Progress` that shows nothing."""


def tune(
    problem: Problem,
    validation: Validation,
    options: Options,
    n_jobs: int | None,
    progress: Progress,
) -> tuple[Tuning, Space, FoldSpaces | None]:
    """The record of the search, the winning space, and if that is boosted, those of its folds."""
    n_rows, n_axes = len(problem.order), count_axes(problem)
    most_k = max(options.ks or [0])
    n_searched = int(np.clip(np.sqrt(_FIRST_WORK / n_axes) * 2, _FEWEST_SEARCHED, _MOST_SEARCHED))
    n_searched = max(n_searched, 2 * most_k)
    if (key := problem.encoding.key) is not None:  # a thinner sample would leave few to match
        n_searched = max(n_searched, _ROWS_PER_KEY * problem.encoding.count_levels(key))
    tuner = _Tuner(problem, validation, options, n_jobs, progress)

    geometries = options.geometries
    is_large = n_rows > n_searched
    if is_large and len(geometries) > _N_FINALISTS:
        trials = _plan_trials(problem, validation, n_searched, _FIRST_WORK / n_axes)
        on_sample = tuner.run(geometries, trials, "Comparing spaces on a sample")
        geometries = sorted(on_sample, key=lambda g: best_of(on_sample[g]).loss.min())[
            :_N_FINALISTS
        ]
    work = _FINAL_WORK if is_large else _FIRST_WORK
    trials = _plan_trials(problem, validation, n_rows, work / n_axes)
    results = tuner.run(geometries, trials, "Choosing the settings")

    n_queries = sum(len(trial.queries) for trial in trials)
    is_sample = n_queries < sum(len(split.test) for split in validation.splits)
    curves = [curve for curves in results.values() for curve in curves]
    best = best_of(curves)
    rule = Rule(best.best_k, best.weights)
    tuning = Tuning(
        curves,
        best,
        best.best_k,
        "accuracy" if problem.classifying else "R²",
        "Brier score" if problem.classifying else "relative squared error",
        validation.description + (f", on a sample of {n_queries:,} rows" if is_sample else ""),
        hold_out_errors(problem, best.geometry, rule, trials, tuner.spaces[best.geometry], n_jobs),
    )
    return tuning, *tuner.final_space(best.geometry)


def _plan_trials(
    problem: Problem, validation: Validation, n_searched: int, n_pairs: float
) -> list[Trial]:
    """A trial for each split, or for the first, cut to about this many rows and pairs of rows."""
    n_rows = len(problem.order)
    n_queries = int(np.clip(n_pairs / min(n_searched, n_rows), _FEWEST_QUERIES, _MOST_QUERIES))
    splits = validation.splits
    if validation.leave_one_out and n_queries * N_FOLDS <= n_rows:
        # So few rows are scored that one space can be learned without them all.
        train, test = splits[0]
        splits = [Split(np.r_[train, test[n_queries:]], test[:n_queries])]
    trials = []
    for train, test in splits:
        n_own = max(n_queries // len(splits), 1)
        queries = test[:n_own]
        searched = np.r_[queries, train, test[n_own:]] if validation.leave_one_out else train
        searched = searched[: max(n_searched, n_own + 1)]
        trials.append(Trial(train, searched, queries, validation.leave_one_out))
    return trials


class _Tuner:
    def __init__(
        self,
        problem: Problem,
        validation: Validation,
        options: Options,
        n_jobs: int | None,
        progress: Progress,
    ) -> None:
        self._problem, self._options = problem, options
        self._n_jobs, self._progress = n_jobs, progress
        self.spaces: dict[Geometry, list[Space]] = {}  # of each trial of the last run
        self._weightings = options.weightings or usual_weightings(problem)
        self._whole = SpaceLearner(problem, problem.order)
        self._boosted = BoostedSpaces(problem, validation.splits, n_jobs)
        self._layouts: dict[Geometry, Layout] = {}  # the one chosen for each boosted geometry

    def run(
        self, geometries: list[Geometry], trials: list[Trial], stage: str
    ) -> dict[Geometry, list[Curve]]:
        limit = min(trial.largest_k for trial in trials)
        given, results = self._given_ks(limit), {}
        learned = self._learn_spaces({g.scaling for g in geometries} - {"boosted"}, trials)
        spaces = self.spaces = {g: learned[g.scaling] for g in geometries if g.scaling in learned}
        for done, geometry in enumerate(geometries):
            self._progress(stage, done, len(geometries))
            ks = given or _ks_up_to(min(SCALINGS[geometry.scaling].first_largest_k, limit))
            if geometry in spaces:
                results[geometry] = self._score(geometry, ks, trials, spaces[geometry])
            else:
                results[geometry], spaces[geometry] = self._best_layout(geometry, ks, trials)
        while self._options.ks is None:
            best = best_of([curve for curves in results.values() for curve in curves])
            if not best.needs_larger_k or best.ks[-1] >= min(limit, _WIDEST_K):
                break
            geometry = best.geometry
            ks = _ks_up_to(min(4 * best.ks[-1], limit, _WIDEST_K))
            results[geometry] = self._score(geometry, ks, trials, spaces[geometry])
        self._progress(stage, len(geometries), len(geometries))
        return results

    def final_space(self, geometry: Geometry) -> tuple[Space, FoldSpaces | None]:
        if geometry in self._layouts:
            return self._boosted.final(self._whole, self._layouts[geometry])
        return self._whole.learn(geometry.scaling), None

    def _best_layout(
        self, geometry: Geometry, ks: list[int], trials: list[Trial]
    ) -> tuple[list[Curve], list[Space]]:
        """Score the boosted space in each layout, unless an earlier run has chosen one."""
        layouts = [self._layouts[geometry]] if geometry in self._layouts else LAYOUTS
        spaces = [self._boosted.of_splits(layout, len(trials)) for layout in layouts]
        curves = [self._score(geometry, ks, trials, own) for own in spaces]
        best = first_least(np.array([best_of(own).loss.min() for own in curves]))
        self._layouts[geometry] = layouts[best]
        return curves[best], spaces[best]

    def _given_ks(self, limit: int) -> list[int]:
        given = self._options.ks or []
        if given and given[0] > limit:
            raise ValueError(
                f"k = {given[0]} is too large: validation leaves only {limit} rows to vote."
            )
        return _thinned([k for k in given if k <= limit])

    def _learn_spaces(self, scalings: set[str], trials: list[Trial]) -> dict[str, list[Space]]:
        """For each scaling, the space of each trial."""
        learned = {scaling for scaling in scalings if SCALINGS[scaling].is_learned}
        spaces = {s: [self._whole.learn(s)] * len(trials) for s in scalings - learned}
        for trial in trials if learned else []:
            learner = SpaceLearner(self._problem, trial.learned_from)
            for scaling in learned:
                spaces.setdefault(scaling, []).append(learner.learn(scaling))
        return spaces

    def _score(
        self, geometry: Geometry, ks: list[int], trials: list[Trial], spaces: list[Space]
    ) -> list[Curve]:
        problem = self._problem
        rules = [Rule(k, weights) for k in ks for weights in self._weightings]
        sizes = [len(trial.queries) for trial in trials]
        row_weights = problem.weights_of(np.concatenate([trial.queries for trial in trials]))
        if not SCALINGS[geometry.scaling].is_learned and (joint := join(trials)):
            trials, spaces = [joint], spaces[:1]
        hits, losses = run_trials(problem, geometry, rules, trials, spaces, self._n_jobs)
        return as_curves(
            geometry, rules, hits if problem.classifying else 1 - losses, losses, sizes, row_weights
        )


def _thinned(ks: list[int]) -> list[int]:
    """The first ks, the last, and steps of a sixteenth between. Trying all would cost k squared."""
    kept = ks[:_EVERY_K]
    for k in ks[_EVERY_K:]:
        if 16 * k >= 17 * kept[-1] or k == ks[-1]:
            kept.append(k)
    return kept


def _ks_up_to(largest: int) -> list[int]:
    """Every k up to 12, then steps of a sixth, and from 50 a third: nearer ks hardly differ."""
    ks = [1]
    while ks[-1] < largest:
        ks.append(min(ks[-1] + max(ks[-1] // (6 if ks[-1] < 50 else 3), 1), int(largest)))
    return ks
