"""Scoring every k and weighting of one geometry, with one neighbour search per trial."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nearkin.core import Model, Queries, Rule, Targets
from nearkin.core.inputs import check_radians
from nearkin.core.scores import brier_losses, squared_errors
from nearkin.core.search import kneighbors
from nearkin.methods.intervals import HeldOut
from nearkin.prediction import Adjuster, Trend, measure_spreads
from nearkin.scalings import SCALINGS
from nearkin.spaces import SpaceLearner
from nearkin.tabular import Curve, Geometry, Space, index_points, queries_in
from nearkin.training import N_FOLDS, Problem

#: The rows whose distance to the nearest training row is kept, to judge new rows by.
_MOST_SPACINGS = 2000
#: Those distances can be measured among this many training rows.
_MOST_SEARCHED = 100_000


class Trial(NamedTuple):
    """Row numbers: the rows that a space is learned from, those to search, and those to predict."""

    learned_from: np.ndarray
    searched: np.ndarray
    queries: np.ndarray
    leave_one_out: bool  # the queries are the first searched rows, and each is left out in turn
    trend: Trend | None = None  # from the rows ``learned_from``, if the values are adjusted

    @property
    def largest_k(self) -> int:
        return len(self.searched) - self.leave_one_out


def join(trials: list[Trial]) -> Trial | None:
    """One trial that does the work of all these in one space, if each leaves one row out."""
    first, queries = trials[0], np.concatenate([trial.queries for trial in trials])
    if first.trend or not first.leave_one_out or not np.isin(queries, first.searched).all():
        return None
    searched = np.r_[queries, first.searched[~np.isin(first.searched, queries)]]
    return Trial(first.learned_from, searched, queries, True)


def learn_spaces(
    problem: Problem, scalings: Iterable[str], trials: list[Trial]
) -> dict[str, list[Space]]:
    """For each scaling, a space for each trial, learned without the rows that the trial scores."""
    spaces: dict[str, list[Space]] = {scaling: [] for scaling in scalings}
    for trial in trials if spaces else []:
        learner = SpaceLearner(problem, trial.learned_from)
        for scaling, learned in spaces.items():
            learned.append(learner.learn(scaling))
    return spaces


def quick_losses(
    problem: Problem,
    trials: list[Trial],
    spaces: dict[str, list[Space]],
    ks: Iterable[int],
    weighting: str,
    n_jobs: int | None,
) -> tuple[np.ndarray, np.ndarray]:
    """The scored rows, and their weighted losses under the best of a few spaces and ks."""
    largest = min(trial.largest_k for trial in trials)
    rules = [Rule(k, weighting) for k in sorted({min(k, largest) for k in ks})]
    results = [
        run_trials(problem, Geometry(scaling, "minkowski", 2), rules, trials, learned, n_jobs)
        for scaling, learned in spaces.items()
    ]
    losses = np.vstack([of_space for _, of_space in results])
    rows = np.concatenate([trial.queries for trial in trials])
    losses *= 1 if problem.weights is None else problem.weights[rows]
    return rows, losses[losses.sum(axis=1).argmin()]


def run_trials(
    problem: Problem,
    geometry: Geometry,
    rules: list[Rule],
    trials: list[Trial],
    spaces: list[Space],
    n_jobs: int | None,
) -> np.ndarray:
    """Of shape (2, n_rules, n_queries): whether each rule is right on each query, and its loss."""
    results = []
    for trial, space in zip(trials, spaces, strict=True):
        model, queries = search_of(problem, geometry, trial, space, n_jobs)
        if trial.trend is None:
            results.append(run_trial(model, queries, problem.targets[trial.queries], rules, n_jobs))
        else:
            levels = trial.trend.levels(problem.cells[np.r_[trial.searched, trial.queries]])
            errors = adjusted_errors(problem, trial, model, queries, levels[None], rules, n_jobs)
            results.append(np.array([np.zeros_like(errors[0]), errors[0] ** 2]))
        del model
    return np.concatenate(results, axis=2)


def adjusted_errors(
    problem: Problem,
    trial: Trial,
    model: Model,
    queries: Queries,
    levels: np.ndarray,
    rules: list[Rule],
    n_jobs: int | None,
) -> np.ndarray:
    """Of shape (n_sets, n_rules, n_queries), in standard deviations. One vote serves all sets.

    Each set of ``levels`` has those of the trial's searched rows, and then those of its queries.
    """
    assert trial.trend is not None
    values = problem.training.targets.values
    model = model.with_values(values[trial.searched])
    known, asked = np.split(levels, [len(trial.searched)], 1)
    adjusters = [Adjuster.of(trial.trend, model, each) for each in known]
    model = model.with_values(np.hstack([each.model.targets.values for each in adjusters]))
    (means,) = model.answer(queries, rules, "tallies", n_jobs).tallies
    predicted = [each.predictions(means[:, :, i], asked[i]) for i, each in enumerate(adjusters)]
    return (np.array(predicted) - values[trial.queries, 0]) / problem.target_spread


def measure_new_rows(
    problem: Problem,
    geometry: Geometry,
    rule: Rule,
    trials: list[Trial],
    spaces: list[Space],
    n_jobs: int | None,
) -> tuple[np.ndarray, HeldOut | None]:
    """How new rows fare: their distances to the nearest training row, and a regression's errors."""
    nearest, parts, values = [], [], problem.training.targets.values
    for trial, space in zip(trials, spaces, strict=True):
        if trial.leave_one_out and SCALINGS[geometry.scaling].is_learned:
            # Rows that shaped a space agree more with their neighbours than others do. Only such
            # rows vote on a new one, so only they may vote here.
            voters = trial.searched[np.isin(trial.searched, trial.learned_from)]
            trial = trial._replace(searched=voters, leave_one_out=False) if len(voters) else trial
        if problem.classifying:  # only the distances are needed, and those can be scaled
            trial = trial._replace(searched=trial.searched[:_MOST_SEARCHED])
        model, queries = search_of(problem, geometry, trial, space, n_jobs)
        few = queries.take(np.arange(min(len(trial.queries), -(-_MOST_SPACINGS // len(trials)))))
        distances = kneighbors(model.searcher, few, min(2, trial.largest_k), n_jobs)[0]
        nearest.append(_among_all(distances, trial.largest_k / len(problem.order)))
        if problem.classifying:
            continue
        model, adjuster = model.with_values(values[trial.searched]), None
        if trend := trial.trend:
            adjuster = Adjuster.of(trend, model, trend.levels(problem.cells[trial.searched]))
        fitting = rule._replace(k=min(rule.k, trial.largest_k))
        cells = problem.cells[trial.queries]
        parts.append(measure_spreads(model, adjuster, queries, cells, fitting, n_jobs))
    spacings = np.sort(np.concatenate(nearest))
    spacings, rows = spacings[np.isfinite(spacings)], np.concatenate([t.queries for t in trials])
    if problem.classifying:
        return spacings, None
    weights = np.ones(len(rows)) if problem.weights is None else problem.weights[rows]
    errors = HeldOut.of(*np.hstack(parts), values[rows, 0], weights, rows)
    return spacings, errors.widened(problem.timeline is not None)


def _among_all(distances: np.ndarray, share: float) -> np.ndarray:
    """The nearest distances to expect among all rows, from the first two among a share of them.

    In d dimensions they fall as the number of rows to the power 1/d, which is also the mean
    logarithm of the second distance over the first.
    """
    first, second = distances[(distances[:, 0] > 0) & np.isfinite(distances[:, -1])].T[[0, -1]]
    return distances[:, 0] * share ** min(np.log(second / first).sum() / max(len(first), 1), 1)


def search_of(
    problem: Problem, geometry: Geometry, trial: Trial, space: Space, n_jobs: int | None
) -> tuple[Model, Queries]:
    """The model of a trial's searched rows, and its queries."""
    rows, encoding, cells = trial.searched, problem.encoding, problem.cells
    searched = queries_in(space, encoding, cells, n_jobs, rows)
    if geometry.metric == "haversine":
        check_radians(searched.points)
    y, weights = problem.targets[rows], problem.weights_of(rows)
    targets = Targets.read(y, len(rows), problem.classifying, weights)
    model = index_points(searched, targets, geometry, n_jobs)
    del searched
    if trial.leave_one_out:
        return model, model.searcher.left_out(np.arange(len(trial.queries)))
    return model, queries_in(space, encoding, cells, n_jobs, trial.queries)


def run_trial(
    model: Model, queries: Queries, actual: np.ndarray, rules: list[Rule], n_jobs: int | None
) -> np.ndarray:
    """`run_trials` for one fitted model."""
    hits, losses = results = np.zeros((2, len(rules), len(actual)))
    for near, (votes,) in model.vote(queries, rules, "tallies", n_jobs):
        which, truth = near.queries, actual[near.queries]
        if model.targets.classes:
            (classes,) = model.targets.classes
            hits[:, which] = classes[votes.winners] == truth
            losses[:, which] = brier_losses(truth, votes.tallies, classes)
        else:
            losses[:, which] = squared_errors(truth, votes.tallies[:, :, 0])
    return results


def as_curves(
    geometry: Geometry,
    rules: list[Rule],
    scores: np.ndarray,
    losses: np.ndarray,
    sizes: list[int],
    row_weights: np.ndarray | None = None,
) -> list[Curve]:
    """A curve per weighting, from figures of shape (n_rules, n_queries) in folds of these sizes."""
    if len(sizes) == 1:  # cut it up, to show how much the scores vary
        sizes = [len(part) for part in np.array_split(losses[0], min(N_FOLDS, sizes[0]))]
    counts = np.array(sizes)
    starts = np.cumsum(counts) - counts
    each = np.ones(counts.sum()) if row_weights is None else row_weights
    scores, losses = (
        (np.add.reduceat(figures * each, starts, axis=1) / np.add.reduceat(each, starts)).T
        for figures in (scores, losses)
    )
    ks, weightings = np.array([r.k for r in rules], np.int64), np.array([r.weights for r in rules])
    masks = {str(name): weightings == name for name in dict.fromkeys(weightings)}
    return [
        Curve(*geometry, name, ks[mask], scores[:, mask], losses[:, mask], counts)
        for name, mask in masks.items()
    ]
