"""Filling in missing cells from *donors*: the nearest training rows that have a value there.

Each column has its own donors, but most are among a query's nearest rows overall. So one search,
a little wider than k, serves all columns. A query with too few donors in it is searched for again,
with the column's donors as a row filter.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nearkin.core.model import Model
from nearkin.core.neighbors import Neighbors, Queries
from nearkin.core.rules import Rule
from nearkin.core.targets import Targets
from nearkin.core.votes import count_votes, places_taken
from nearkin.kernels.distance import TIE_TOLERANCE

#: The shared search is at most this many times k wide.
_WIDEST = 8


def impute(
    model: Model,
    has_value: np.ndarray,
    points: np.ndarray,
    wanted: np.ndarray,
    rule: Rule,
    n_jobs: int | None,
) -> np.ndarray:
    """An array like ``points`` with the donors' mean in each ``wanted`` cell.

    ``has_value`` is the mask of the training cells that can be given; each wanted column has some.
    """
    result, is_left = np.zeros(points.shape), wanted.copy()
    columns = np.flatnonzero(wanted.any(axis=0))
    share = max(has_value[:, columns].mean(axis=0).min(), 1 / _WIDEST)
    wide = Rule(int((rule.n_places + 2 * np.sqrt(rule.k * (1 - share)) + 2) / share))
    for near in model.neighbors(Queries(points), [wide], n_jobs):
        for column, one in _column_models(model, has_value, columns):
            asking = near.select(wanted[near.queries, column])
            donors = _donors(one, asking, has_value[:, column], rule)
            if len(donors.counts):
                (votes,) = count_votes(donors, one.label_weights(), [rule], "tallies", n_jobs)
                result[donors.queries, column] = votes.tallies[0, :, 0]
                is_left[donors.queries, column] = False

    for column, one in _column_models(model, has_value, np.flatnonzero(is_left.any(axis=0))):
        rows, among = is_left[:, column], has_value[:, column]
        fitting = rule._replace(k=min(rule.k, int(among.sum())))
        answers = one.restricted(among, n_jobs).answer(
            Queries(points[rows]), [fitting], "tallies", n_jobs
        )
        result[rows, column] = answers.tallies[0][0, :, 0]
    return result


def _column_models(
    model: Model, has_value: np.ndarray, columns: np.ndarray
) -> Iterator[tuple[int, Model]]:
    """For each column, the model that has it as its target."""
    for column in columns.tolist():
        values = np.where(has_value[:, column], model.searcher.rows[:, column], 0.0)
        yield column, replace(model, targets=Targets(values[:, None].astype(float), [], False))


def _donors(model: Model, near: Neighbors, is_donor: np.ndarray, rule: Rule) -> Neighbors:
    """The donors among these neighbours, for the queries that have all of theirs there."""
    starts, members = model.searcher.duplicates
    is_kept = np.r_[is_donor, is_donor[members[starts[:-1]]]][near.ids] & near.listed
    order = np.argsort(~is_kept, axis=1, kind="stable")
    distances, ids = (
        np.take_along_axis(listed, order, axis=1) for listed in (near.distances, near.ids)
    )
    donors = Neighbors(near.queries, distances, ids, is_kept.sum(axis=1))

    filled = places_taken(model.label_weights()[0].sizes_of(ids) * donors.listed) >= rule.n_places
    queries = np.arange(len(ids))
    needed = distances[queries, filled.argmax(axis=1)] * (1 + TIE_TOLERANCE) ** 2
    return donors.select(filled[:, -1] & (needed < near.distances[queries, near.counts - 1]))
