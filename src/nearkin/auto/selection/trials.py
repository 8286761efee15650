"""Scoring every k and weighting of one geometry, with one neighbour search per trial."""

from typing import NamedTuple

import numpy as np

from nearkin.auto.rows.folds import N_FOLDS
from nearkin.auto.rows.problem import Problem
from nearkin.auto.selection.curves import Curve, Geometry
from nearkin.auto.spaces.space import Space
from nearkin.core import Model, Queries, Rule
from nearkin.core.scores import brier_losses, squared_errors
from nearkin.estimators import KNeighborsClassifier, KNeighborsRegressor
from nearkin.estimators.fitting import fit_matched
from nearkin.methods.intervals import HeldOut, Spreads
from nearkin.scalings import SCALINGS

Plain = KNeighborsClassifier | KNeighborsRegressor


class Trial(NamedTuple):
    """Row numbers: the rows that a space is learned from, those to search, and those to predict."""

    learned_from: np.ndarray
    searched: np.ndarray
    queries: np.ndarray
    leave_one_out: bool  # the queries are the first searched rows, and each is left out in turn

    @property
    def largest_k(self) -> int:
        return len(self.searched) - self.leave_one_out


def join(trials: list[Trial]) -> Trial | None:
    """One trial for all these, given one space, if they leave rows out of the same rows."""
    first, queries = trials[0], np.concatenate([trial.queries for trial in trials])
    if not first.leave_one_out or not np.isin(queries, first.searched).all():
        return None
    searched = np.r_[queries, first.searched[~np.isin(first.searched, queries)]]
    return Trial(first.learned_from, searched, queries, True)


def plain_estimator(classifying: bool, geometry: Geometry, n_jobs: int | None) -> Plain:
    kind = KNeighborsClassifier if classifying else KNeighborsRegressor
    return kind(metric=geometry.metric, p=geometry.p or 2, n_jobs=n_jobs)


def run_trials(
    problem: Problem,
    geometry: Geometry,
    rules: list[Rule],
    trials: list[Trial],
    spaces: list[Space],
    n_jobs: int | None,
) -> np.ndarray:
    """Whether each rule is right about each query, and its loss: (2, n_rules, n_queries)."""
    results = []
    for trial, space in zip(trials, spaces, strict=True):
        model, queries = _stage(problem, problem.targets, geometry, trial, space, n_jobs)
        results.append(run_trial(model, queries, problem.targets[trial.queries], rules, n_jobs))
        del model
    return np.concatenate(results, axis=2)


def hold_out_errors(
    problem: Problem,
    geometry: Geometry,
    rule: Rule,
    trials: list[Trial],
    spaces: list[Space],
    n_jobs: int | None,
) -> HeldOut | None:
    """A regression's predictions in the trials, from which its intervals are made."""
    if problem.values is None:
        return None
    parts = []
    for trial, space in zip(trials, spaces, strict=True):
        if trial.leave_one_out and SCALINGS[geometry.scaling].is_learned:
            # Rows that shaped a space agree more with their neighbours than others do. Only such
            # rows vote on a new one, so only they may vote here.
            voters = trial.searched[np.isin(trial.searched, trial.learned_from)]
            trial = trial._replace(searched=voters, leave_one_out=False) if len(voters) else trial
        model, queries = _stage(problem, problem.values, geometry, trial, space, n_jobs)
        fitting = rule._replace(k=min(rule.k, trial.largest_k))
        parts.append(Spreads.of(model).measure(queries, fitting, n_jobs))
        del model
    rows = np.concatenate([trial.queries for trial in trials])
    weights = np.ones(len(rows)) if problem.weights is None else problem.weights[rows]
    return HeldOut.of(*np.hstack(parts), problem.values[rows], weights, rows)


def _stage(
    problem: Problem,
    y: np.ndarray,
    geometry: Geometry,
    trial: Trial,
    space: Space,
    n_jobs: int | None,
) -> tuple[Model, Queries]:
    """The model of a trial's searched rows, and its queries."""
    estimator, rows = plain_estimator(problem.classifying, geometry, n_jobs), trial.searched
    points = space.embed(problem.cells, n_jobs, rows)
    if match := problem.encoding.match:
        model = fit_matched(estimator, points, y[rows], problem.weights_of(rows), match[1])
    else:
        model = estimator.fit(points, y[rows], problem.weights_of(rows)).model_
    del points
    if trial.leave_one_out:
        return model, model.searcher.left_out(np.arange(len(trial.queries)))
    return model, Queries(space.embed(problem.cells, n_jobs, trial.queries))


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
    starts, each = (
        np.cumsum(counts) - counts,
        np.ones(counts.sum()) if row_weights is None else row_weights,
    )
    scores, losses = (
        (np.add.reduceat(figures * each, starts, axis=1) / np.add.reduceat(each, starts)).T
        for figures in (scores, losses)
    )
    ks, weightings = np.array([r.k for r in rules]), np.array([r.weights for r in rules])
    return [
        Curve(*geometry, str(weights), ks[own], scores[:, own], losses[:, own], counts)
        for weights in dict.fromkeys(weightings)
        for own in [weightings == weights]
    ]
