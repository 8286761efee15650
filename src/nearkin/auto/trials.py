"""Scoring every k and weighting of one geometry, with one neighbour search per trial."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.auto.curves import Curve
from nearkin.auto.folds import N_FOLDS
from nearkin.auto.options import Geometry
from nearkin.estimators import KNeighborsClassifier, KNeighborsRegressor
from nearkin.tuning.sweeps import Swept, bytes_per_query, sweep
from nearkin.voting import Rule, count_votes

Plain = KNeighborsClassifier | KNeighborsRegressor


class Trial(NamedTuple):
    """Predict the ``queries`` from the ``voters``, in a space learned from the ``teachers``."""

    teachers: np.ndarray
    voters: np.ndarray
    queries: np.ndarray
    leave_one_out: bool  # the queries are the first voters, and each is left out in turn

    @property
    def largest_k(self) -> int:
        return len(self.voters) - self.leave_one_out


def join(trials: list[Trial]) -> Trial | None:
    """One trial for all these, given one space, if they leave rows out of the same voters."""
    first, queries = trials[0], np.concatenate([trial.queries for trial in trials])
    if not first.leave_one_out or not np.isin(queries, first.voters).all():
        return None
    voters = np.r_[queries, first.voters[~np.isin(first.voters, queries)]]
    return Trial(first.teachers, voters, queries, True)


def plain_model(classifying: bool, geometry: Geometry, n_jobs: int | None) -> Plain:
    kind = KNeighborsClassifier if classifying else KNeighborsRegressor
    return kind(metric=geometry.metric, p=geometry.p or 2, n_jobs=n_jobs)


def run_trial(
    model: Plain, queries: np.ndarray, actual: np.ndarray, rules: list[Rule], leave_one_out: bool
) -> np.ndarray:
    """Whether each rule is right about each query, and its loss: (2, n_rules, n_queries)."""
    hits, losses = results = np.zeros((2, len(rules), len(actual)))
    batches = (
        _sweep_own_rows(model, queries, rules) if leave_one_out else sweep(model, queries, rules)
    )
    for which, (votes,) in batches:
        if isinstance(model, KNeighborsRegressor):
            losses[:, which] = (votes.tallies[:, :, 0] - actual[which]) ** 2
        else:
            hits[:, which] = model.classes_[votes.winners] == actual[which]
            votes.tallies[:] -= model.classes_ == actual[which, None]
            losses[:, which] = np.einsum("rqc,rqc->rq", votes.tallies, votes.tallies)
            losses[:, which] += ~np.isin(actual[which], model.classes_)
    return results


def _sweep_own_rows(model: Plain, queries: np.ndarray, rules: list[Rule]) -> Iterator[Swept]:
    """`sweep` for queries that are the first training rows, each without itself."""
    searcher, (ballots,) = model.searcher_, model.ballots_
    n_places = min(max(rule.n_places for rule in rules) + 1, searcher.n_rows)
    room = bytes_per_query(model, len(rules), "tallies")
    for near in searcher.nearest(queries, n_places, True, model.n_jobs, room):
        others = searcher.leave_out(near, near.positions())
        yield near.queries, [count_votes(others, ballots, rules, "share", n_jobs=model.n_jobs)]


def as_curves(
    geometry: Geometry, rules: list[Rule], scores: np.ndarray, losses: np.ndarray, sizes: list[int]
) -> list[Curve]:
    """A curve per weighting, from figures of shape (n_rules, n_queries) in folds of these sizes."""
    if len(sizes) == 1:  # cut it up, to show how much the scores vary
        sizes = [len(part) for part in np.array_split(losses[0], min(N_FOLDS, sizes[0]))]
    counts = np.array(sizes)
    scores, losses = (
        (np.add.reduceat(figures, np.cumsum(counts) - counts, axis=1) / counts).T
        for figures in (scores, losses)
    )
    ks, weightings = np.array([k for k, _ in rules]), np.array([w for _, w in rules])
    return [
        Curve(*geometry, str(weights), ks[own], scores[:, own], losses[:, own], counts)
        for weights in dict.fromkeys(weightings)
        for own in [weightings == weights]
    ]
