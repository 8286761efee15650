"""Scoring every k and weighting of one geometry, with one neighbour search per trial."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearkin.auto.curves import Curve
from nearkin.auto.options import Geometry
from nearkin.auto.problem import Problem
from nearkin.estimators import KNeighborsClassifier, KNeighborsRegressor
from nearkin.search import Searcher
from nearkin.tuning import sweep
from nearkin.voting import Rule, Votes, count_votes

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


def plain_model(classifying: bool, geometry: Geometry, n_jobs: int | None) -> Plain:
    kind = KNeighborsClassifier if classifying else KNeighborsRegressor
    return kind(metric=geometry.metric, p=geometry.p or 2, n_jobs=n_jobs)


def run_trial(
    model: Plain, queries: np.ndarray, actual: np.ndarray, rules: list[Rule], leave_one_out: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Whether each rule is right about each query, and its loss: (n_rules, n_queries) each."""
    hits, losses = np.zeros((2, len(rules), len(actual)))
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
    return hits, losses


def _sweep_own_rows(
    model: Plain, queries: np.ndarray, rules: list[Rule]
) -> Iterator[tuple[slice | np.ndarray, list[Votes]]]:
    """`sweep` for queries that are the first training rows, each without itself."""
    searcher, (ballots,) = model.searcher_, model.ballots_
    n_places = min(max(rule.n_places for rule in rules) + 1, searcher.n_rows)
    voter_of_row = _voter_of_row(searcher)
    room = len(rules) * (4 + 8 * ballots.table.n_columns)
    for near in searcher.nearest(queries, n_places, True, model.n_jobs, room):
        own = near.positions()
        others = near.without(own, voter_of_row[own])
        yield near.queries, [count_votes(others, ballots, rules, "share", n_jobs=model.n_jobs)]


def _voter_of_row(searcher: Searcher) -> np.ndarray:
    voters, crowds = np.arange(searcher.n_rows), searcher.crowds
    voters[crowds.members] = np.repeat(searcher.n_rows + np.arange(len(crowds.sizes)), crowds.sizes)
    return voters


def as_curves(
    problem: Problem,
    geometry: Geometry,
    rules: list[Rule],
    folds: list[tuple[np.ndarray, np.ndarray]],
) -> list[Curve]:
    """A curve per weighting, from each fold's hits and losses."""
    sizes = np.array([hits.shape[1] for hits, _ in folds])
    losses = np.array([losses.mean(axis=1) for _, losses in folds])
    if problem.classifying:
        scores = np.array([hits.mean(axis=1) for hits, _ in folds])
    else:
        scores = 1 - losses / (problem.targets[problem.order].var() or 1)
    ks, weightings = np.array([k for k, _ in rules]), np.array([w for _, w in rules])
    return [
        Curve(*geometry, str(weights), ks[own], scores[:, own], losses[:, own], sizes)
        for weights in dict.fromkeys(weightings)
        for own in [weightings == weights]
    ]
