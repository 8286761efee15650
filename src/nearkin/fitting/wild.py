"""Finding the few targets of a regression that look mistyped, such as a price with two more zeros.

A target is *wild* if it lies farther from a linear model's prediction than the tail of the other
rows' errors could reach, and if the rows most like it do not bear it out. A heavy tail reaches
far, so its large values stay.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.core import Targets
from nearkin.core.scores import safe_unit
from nearkin.core.search import kneighbors
from nearkin.fitting.trials import Trial, search_of
from nearkin.messages import Message, Note
from nearkin.spaces import SpaceLearner, learn_trends
from nearkin.tables import as_text
from nearkin.tabular import Geometry
from nearkin.text import amount
from nearkin.training import Problem, make_problem

#: Fewer rows cannot show the shape of their errors' tail.
_FEWEST_ROWS = 50
#: At most this share of the rows is set aside as wild. Up to the second, they are only named.
_MOST_WILD, _MOST_NAMED_SHARE = 0.01, 0.05
#: The tail is fitted to the errors of this further share of the rows.
_TAIL = 0.1
#: The threshold lies where an exponential tail reaches in about one table of a thousand.
_RARITY = np.log(1000)
#: A wild target is off by this factor, or lies this many times the others' range from the median.
_LEAST_FACTOR, _LEAST_RANGES = 5, 3
#: A target is borne out if two of this many nearest rows have a value like it.
_N_NEIGHBORS = 5
_MOST_NAMED = 20


def without_wild_targets(
    problem: Problem, numbers: np.ndarray | None, n_jobs: int | None
) -> Problem:
    """With the weight 0 for each wild row, and a note. ``numbers`` are what to call the rows."""
    training, (rows, n_judged) = problem.training, find_wild(problem, n_jobs)
    if not len(rows):
        return problem
    are_few = len(rows) <= max(_MOST_WILD * n_judged, 2)
    wording, named = Note.WILD if are_few else Note.MANY_WILD, _named(problem, rows, numbers)
    training = replace(training, notes=[*training.notes, wording(n=len(rows), rows=named)])
    if are_few:
        training = replace(training, targets=_without_votes(training.targets, rows))
    return make_problem(training, problem.seed)


def find_wild(problem: Problem, n_jobs: int | None) -> tuple[np.ndarray, int]:
    """The positions of the wild rows, rising; and the number of rows that were judged."""
    y, order = problem.training.targets.values[:, 0], problem.order
    values, counts = np.unique(y, return_counts=True)
    # Where many targets are one value, such as no claim, the others are a table of their own.
    is_judged = y != values[counts.argmax()] if counts.max() > len(y) / 2 else y != 0
    is_judged &= problem.training.targets.sample_weights > 0
    rows = order[is_judged[order]]
    if len(rows) < _FEWEST_ROWS:
        return rows[:0], 0
    unit = np.median(np.abs(y[rows])) or 1
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(y) + unit * (y == 0)) if y.min() >= 0 else np.arcsinh(y / unit)
    logs = np.clip(logs - np.median(logs[rows]), -100, 100)
    problem = replace(problem, targets=logs)
    if not (trends := learn_trends(problem, rows, np.exp(logs))):
        return rows[:0], 0
    errors = logs[rows] - trends[-1].levels(problem.cells[rows])
    errors -= np.median(errors)
    scaled = y[rows] / safe_unit(y)
    low, middle, high = np.quantile(scaled, [_MOST_WILD, 0.5, 1 - _MOST_WILD], method="nearest")
    is_large = np.abs(errors) > np.log(_LEAST_FACTOR)
    is_large |= np.abs(scaled - middle) > _LEAST_RANGES * ((high - low) or np.inf)
    sure, likely = (
        is_large & (_are_beyond_tail(errors, share) | _are_beyond_tail(-errors, share))
        for share in (_MOST_WILD, _MOST_NAMED_SHARE)
    )
    # More wild rows than the first share pass for the tail itself, and only the second shows them.
    suspects = sure | likely
    if not sure.any() and likely.sum() <= max(_MOST_WILD * len(rows), 2):
        return rows[:0], 0

    searched = np.r_[rows[suspects], rows[~suspects]]
    space = SpaceLearner(problem, rows).learn("weighted")
    trial = Trial(rows, searched, rows[suspects], True)
    geometry = Geometry("weighted", "minkowski", 2)
    model, queries = search_of(problem, geometry, trial, space, n_jobs)
    distances, found = kneighbors(model.searcher, queries, _N_NEIGHBORS, n_jobs)
    others = searched[np.where(np.isfinite(distances), found, 0)]
    apart = np.abs(logs[others] - logs[trial.queries, None])
    n_alike = (apart < np.abs(errors[suspects, None]) / 2).sum(axis=1)
    return np.sort(trial.queries[n_alike <= 1]), len(rows)


def _are_beyond_tail(errors: np.ndarray, share: float) -> np.ndarray:
    """Fit an exponential tail to the large errors, without this share of the very largest."""
    falling, first = np.sort(errors)[::-1], max(int(share * len(errors)), 2)
    last = first + max(int(_TAIL * len(errors)), 12)
    scale = (falling[first] - falling[last]) / np.log((last + 0.5) / (first + 0.5))
    return errors > falling[first] + scale * (np.log(first) + _RARITY)


def _without_votes(targets: Targets, rows: np.ndarray) -> Targets:
    weights = targets.sample_weights.copy()
    weights[rows] = 0
    return replace(targets, sample_weight=weights, weights=weights)


def _named(problem: Problem, rows: np.ndarray, numbers: np.ndarray | None) -> list[Message]:
    training, first = problem.training, rows[:_MOST_NAMED]
    ids: list[Any] = [None] * len(first)
    if (name := training.columns.id_name) is not None:
        ids = as_text(training.table[name][first]).to_list()
    by_number = Note.WILD_POSITION if numbers is None else Note.WILD_ROW
    numbers = first if numbers is None else numbers[first]
    values = training.targets.as_given(first)
    return [
        (by_number if id is None else Note.WILD_ID)(row=number, id=id, value=amount(value, 6))
        for number, id, value in zip(numbers.tolist(), ids, values.tolist(), strict=True)
    ]
