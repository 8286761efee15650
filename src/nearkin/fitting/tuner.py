"""Choosing the space, the metric, the weighting and k.

Every geometry is tried under all rules at once. While the best k is at the end of its range, the
range is widened. On a large table only a sample of rows is scored, at first among a sample of
the others; the best geometries are scored again among all rows, since the best k grows with them.
"""

from typing import NamedTuple

import numpy as np

from nearkin.columns import Embedding
from nearkin.core import Rule
from nearkin.fitting.adjusting import choose_adjustment, learn_trend
from nearkin.fitting.settings import Adjustment, Settings
from nearkin.fitting.trials import (
    Trial,
    as_curves,
    join,
    learn_spaces,
    measure_new_rows,
    run_trials,
)
from nearkin.language import tr
from nearkin.messages import Splitting
from nearkin.progress import Progress, no_progress
from nearkin.scalings import SCALINGS
from nearkin.spaces import (
    BLENDS,
    MOST_LOGISTIC_CLASSES,
    Blend,
    BoostedSpaces,
    SpaceLearner,
    count_axes,
)
from nearkin.tabular import Curve, Geometry, Space, Tuned, Tuning, best_of, first_least
from nearkin.training import N_FOLDS, Problem, Split, Validation, mean_errors

#: A vote of more neighbours is slow, and hardly differs from one of these.
_WIDEST_K = 1600
#: The geometries that go on from the sample to all rows. The second guards against a lucky sample.
_N_FINALISTS = 2
#: If a column is matched, a sample has this many rows for each value, so that enough can vote.
_ROWS_PER_KEY = 50
#: The rows that are scored: enough to tell settings apart, and no more.
_MOST_QUERIES, _FEWEST_QUERIES = 6000, 1000
#: The rows of the sample in which the geometries first compete.
_MOST_SEARCHED, _FEWEST_SEARCHED = 20_000, 3000
#: The budget of one geometry, in queries times rows times axes: on the sample, and on all rows.
_FIRST_WORK, _FINAL_WORK = 4e9, 6e10
#: Copies agree if their targets differ by less than this share of what other rows' do.
_AGREEMENT = 0.5
#: An embedding that is spread over columns has between these numbers of them.
_FEWEST_NUMBERS, _MOST_NUMBERS = 100, 4096


class Compared(NamedTuple):
    tuning: Tuning
    trials: list[Trial]  # of the last round
    spaces: list[Space]  # the winner's, for each of those trials


class Tuner:
    """One search among the settings. `tune` gives the result, and `compare` only the curves."""

    def __init__(
        self,
        problem: Problem,
        validation: Validation,
        settings: Settings,
        progress: Progress = no_progress,
    ) -> None:
        self._problem, self._validation, self._settings = problem, validation, settings
        self._n_jobs, self._progress = settings.n_jobs, progress
        self._weightings = settings.weightings or _usual_weightings(problem)
        self._whole = SpaceLearner(problem, problem.order)
        self._boosted = BoostedSpaces(problem, validation.splits, settings.n_jobs)
        self._blends: dict[Geometry, Blend] = {}  # the one chosen for each boosted geometry
        self._adjustment = settings.adjust if isinstance(settings.adjust, Adjustment) else None
        self._geometries = settings.geometries
        if not settings.has_given_geometry and _suits_logistic(problem):
            # The other spaces shrink the directions that do not tell the classes apart. In an
            # embedding, those directions show that a row belongs to none of the classes.
            is_plain = _is_one_embedding(problem)
            kept = [g for g in settings.geometries if not is_plain or g.scaling == "standard"]
            self._geometries = [*kept, Geometry("logistic", "minkowski", 2)]

    def tune(self) -> Tuned:
        """Compare the settings, and learn the winning space and any trend from all rows."""
        (tuning, trials, spaces), problem = self.compare(), self._problem
        geometry, folds = tuning.best_curve.geometry, None
        spacings, errors = measure_new_rows(
            problem, geometry, tuning.rule, trials, spaces, self._n_jobs
        )
        trend = self._adjustment and learn_trend(problem, problem.order, self._adjustment)
        trend = trend if trend and (trend.strength or trend.run_on.any()) else None
        if geometry.scaling == "boosted":
            space, folds = self._boosted.final(self._whole, self._blends[geometry])
        else:
            space = self._whole.learn(geometry.scaling)
        return Tuned(tuning, space, folds, errors, spacings=spacings, trend=trend)

    def compare(self) -> Compared:
        """Score every setting. If a regression gains by adjusting, do so again with that."""
        plain, problem, adjust = self._compare(), self._problem, self._settings.adjust
        if problem.classifying or adjust is False or self._adjustment:
            return plain
        tuning, trials, spaces = plain
        winner = tuning.best_curve.geometry, tuning.rule, trials, spaces
        choice = choose_adjustment(problem, bool(adjust), *winner, self._n_jobs)
        self._adjustment = choice.adjustment
        return self._compare() if choice.needs_tuning else plain._replace(trials=choice.trials)

    def _compare(self) -> Compared:
        """On a large table, a first round on a sample picks the finalists."""
        problem, validation, geometries = self._problem, self._validation, self._geometries
        n_rows, n_axes, n_sampled = len(problem.order), count_axes(problem), self._sample_size()
        if n_rows > n_sampled and len(geometries) > _N_FINALISTS:
            trials = _plan_trials(problem, validation, n_sampled, _FIRST_WORK / n_axes)
            trials = self._with_trends(trials)
            on_sample, _ = self._run(geometries, trials, tr("Comparing spaces on a sample"))
            ranked = sorted(on_sample, key=lambda geometry: best_of(on_sample[geometry]).loss.min())
            geometries = ranked[:_N_FINALISTS]
        work = _FINAL_WORK if n_rows > n_sampled else _FIRST_WORK
        trials = self._with_trends(_plan_trials(problem, validation, n_rows, work / n_axes))
        results, spaces = self._run(geometries, trials, tr("Choosing the settings"))

        n_scored, splitting = sum(len(trial.queries) for trial in trials), validation.splitting
        if n_scored < sum(len(split.test) for split in validation.splits):
            splitting = Splitting.SAMPLED(splitting=splitting, n=n_scored)
        curves = [curve for curves in results.values() for curve in curves]
        best = best_of(curves)
        tuning = Tuning(curves, curves.index(best), best.best_k, problem.classifying, splitting)
        return Compared(tuning, trials, spaces[best.geometry])

    def _with_trends(self, trials: list[Trial]) -> list[Trial]:
        problem, chosen = self._problem, self._adjustment
        return [
            t._replace(trend=chosen and learn_trend(problem, t.learned_from, chosen))
            for t in trials
        ]

    def _sample_size(self) -> int:
        """The rows that are searched in the first round."""
        encoding = self._problem.encoding
        affordable = np.sqrt(_FIRST_WORK / count_axes(self._problem)) * 2
        key = encoding.key_field
        n_keys = 0 if key is None else len(encoding.category_of(key).levels)
        needed = max(2 * max(self._settings.ks, default=0), _ROWS_PER_KEY * n_keys)
        return max(int(np.clip(affordable, _FEWEST_SEARCHED, _MOST_SEARCHED)), needed)

    def _run(
        self, geometries: list[Geometry], trials: list[Trial], stage: str
    ) -> tuple[dict[Geometry, list[Curve]], dict[Geometry, list[Space]]]:
        """Each geometry's curves and spaces. The best gets more ks while its loss still falls."""
        limit = min(trial.largest_k for trial in trials)
        given, results = self._given_ks(limit), {}
        learned = self._learn_spaces({g.scaling for g in geometries} - {"boosted"}, trials)
        spaces = {g: learned[g.scaling] for g in geometries if g.scaling in learned}
        for done, geometry in enumerate(geometries):
            self._progress(stage, done, len(geometries))
            ks = given or _ks_up_to(min(SCALINGS[geometry.scaling].first_largest_k, limit))
            if geometry.scaling != "boosted":
                results[geometry] = self._score(geometry, ks, trials, spaces[geometry])
            else:
                results[geometry], spaces[geometry] = self._best_blend(geometry, ks, trials)
        while not self._settings.ks:
            best = best_of([curve for curves in results.values() for curve in curves])
            if not best.needs_larger_k or best.ks[-1] >= min(limit, _WIDEST_K):
                break
            geometry = best.geometry
            ks = _ks_up_to(min(4 * best.ks[-1], limit, _WIDEST_K))
            results[geometry] = self._score(geometry, ks, trials, spaces[geometry])
        self._progress(stage, len(geometries), len(geometries))
        return results, spaces

    def _best_blend(
        self, geometry: Geometry, ks: list[int], trials: list[Trial]
    ) -> tuple[list[Curve], list[Space]]:
        """Score the boosted space in each blend, unless an earlier run has chosen one."""
        blends = [self._blends[geometry]] if geometry in self._blends else BLENDS
        spaces = [self._boosted.of_splits(blend, len(trials)) for blend in blends]
        curves = [self._score(geometry, ks, trials, each) for each in spaces]
        best = first_least(np.array([best_of(each).loss.min() for each in curves]))
        self._blends[geometry] = blends[best]
        return curves[best], spaces[best]

    def _given_ks(self, limit: int) -> list[int]:
        given = self._settings.ks
        if given and given[0] > limit:
            raise ValueError(
                tr(
                    "k = {k} is too large: validation leaves only {limit} rows to vote.",
                    k=given[0],
                    limit=limit,
                )
            )
        return [k for k in given if k <= limit]

    def _learn_spaces(self, scalings: set[str], trials: list[Trial]) -> dict[str, list[Space]]:
        """For each scaling, the space of each trial."""
        learned = {scaling for scaling in scalings if SCALINGS[scaling].is_learned}
        plain = {s: [self._whole.learn(s)] * len(trials) for s in scalings - learned}
        return plain | learn_spaces(self._problem, learned, trials)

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


def _plan_trials(
    problem: Problem, validation: Validation, n_searched: int, n_pairs: float
) -> list[Trial]:
    """A trial for each split, cut to about this many searched rows and pairs of rows in all."""
    n_rows = len(problem.order)
    n_queries = int(np.clip(n_pairs / min(n_searched, n_rows), _FEWEST_QUERIES, _MOST_QUERIES))
    splits = validation.splits
    if validation.leave_one_out and n_queries * N_FOLDS <= n_rows:
        # So few rows are scored that one space can be learned without them all.
        train, test = splits[0]
        splits = [Split(np.r_[train, test[n_queries:]], test[:n_queries])]
    trials = []
    for train, test in splits:
        n_each = max(n_queries // len(splits), 1)
        queries = test[:n_each]
        searched = np.r_[queries, train, test[n_each:]] if validation.leave_one_out else train
        searched = searched[: max(n_searched, n_each + 1)]
        trials.append(Trial(train, searched, queries, validation.leave_one_out))
    return trials


def _suits_logistic(problem: Problem) -> bool:
    """Whether it has classes, and an embedding, free text or enough numbers to be an embedding."""
    if not problem.classifying or problem.targets.max() >= MOST_LOGISTIC_CLASSES:
        return False
    kinds = problem.encoding.kinds
    return (
        "component" in kinds or _FEWEST_NUMBERS <= kinds.tolist().count("number") <= _MOST_NUMBERS
    )


def _is_one_embedding(problem: Problem) -> bool:
    """Whether the table is one column of long vectors, or its rows all have the length 1."""
    first, *others = problem.encoding.columns
    if isinstance(first, Embedding) and not others:
        return first.length >= _FEWEST_NUMBERS
    sample = problem.cells[problem.order[:_FEWEST_QUERIES]].astype(np.float64)
    lengths = np.hypot.reduce(sample, axis=1)
    return len(others) + 1 >= _FEWEST_NUMBERS and bool(np.allclose(lengths, 1, atol=0.01))


def _usual_weightings(problem: Problem) -> list[str]:
    """The weightings that are tried unasked, the simplest first.

    Validation keeps copies apart, so it cannot see that a new row is best answered by its own copy.
    Where copies agree, the one weighting is that which gives a near row most say.
    """
    if _copies_agree(problem):
        return ["shepard2"]
    return ["uniform", "distance", "shepard", "shepard2"]


def _copies_agree(problem: Problem) -> bool:
    """Whether a copy's target is clearly nearer to its original's than to another copy's."""
    if problem.copies is None:
        return False
    targets, groups = problem.targets[problem.order], problem.copies[problem.order]
    originals = np.unique(groups, return_index=True)[1][groups]
    is_copy = originals != np.arange(len(groups))
    copied = targets[is_copy]
    to_original = mean_errors(copied, targets[originals[is_copy], None]).sum()
    to_other = mean_errors(copied, np.roll(copied, 1)[:, None]).sum()
    return bool(to_original < _AGREEMENT * to_other)


def _ks_up_to(largest: int) -> list[int]:
    """Every k up to 12, then steps of a sixth, and from 50 a third: nearer ks hardly differ."""
    ks = [1]
    while ks[-1] < largest:
        ks.append(min(ks[-1] + max(ks[-1] // (6 if ks[-1] < 50 else 3), 1), int(largest)))
    return ks
