"""Finding the few targets of a regression that look mistyped, such as a price with two more zeros.

A target is *wild* if it lies farther from a linear model's prediction than the tail of the other
rows' errors could reach, and if the rows most like it do not bear it out. A heavy tail reaches
far, so its large values stay.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from nearkin.core import Targets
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
#: At most this share of the rows is wild on each side. The tail runs from there to the second.
_MOST_WILD, _TAIL = 0.01, 0.1
#: An exponential tail would pass the threshold in one table of e to this power.
_RARITY = 7
#: A wild target is off by this factor, or lies this many times the others' range from the median.
_LEAST_FACTOR, _LEAST_RANGES = 5, 3
#: A target is borne out if two of this many nearest rows have a value like it.
_N_NEIGHBORS = 5
_MOST_NAMED = 20


def without_wild_targets(
    problem: Problem, numbers: np.ndarray | None, n_jobs: int | None
) -> Problem:
    """With the weight 0 for each wild row, and a note. ``numbers`` are what to call the rows."""
    training = problem.training
    if not len(rows := find_wild(problem, n_jobs)):
        return problem
    notes = [*training.notes, _note(problem, rows, numbers)]
    training = replace(training, targets=_without_votes(training.targets, rows), notes=notes)
    return make_problem(training, problem.seed)


def find_wild(problem: Problem, n_jobs: int | None) -> np.ndarray:
    """The positions of the wild rows, rising."""
    y, order = problem.training.targets.values[:, 0], problem.order
    values, counts = np.unique(y, return_counts=True)
    # Where many targets are one value, such as no claim, the others are a table of their own.
    is_judged = y != values[counts.argmax()] if counts.max() > len(y) / 2 else y != 0
    rows = order[
        (is_judged if problem.weights is None else is_judged & (problem.weights > 0))[order]
    ]
    if len(rows) < _FEWEST_ROWS:
        return rows[:0]
    unit = np.median(np.abs(y[rows])) or 1
    with np.errstate(all="ignore"):
        logs = np.log(np.abs(y) + unit * (y == 0)) if y.min() >= 0 else np.arcsinh(y / unit)
    logs = np.clip(logs - np.median(logs[rows]), -100, 100)
    problem = replace(problem, targets=logs)
    if not (trends := learn_trends(problem, rows, np.exp(logs))):
        return rows[:0]
    errors = logs[rows] - trends[-1].levels(problem.cells[rows])
    errors -= np.median(errors)
    low, middle, high = np.quantile(y[rows], [_MOST_WILD, 0.5, 1 - _MOST_WILD], method="nearest")
    is_large = np.abs(errors) > np.log(_LEAST_FACTOR)
    is_large |= (np.abs(y[rows] / 8 - middle / 8) > _LEAST_RANGES * (high / 8 - low / 8)) & (
        high > low
    )
    suspects = is_large & (_are_beyond_tail(errors) | _are_beyond_tail(-errors))
    if not suspects.any():
        return rows[:0]

    searched, space = (
        np.r_[rows[suspects], rows[~suspects]],
        SpaceLearner(problem, rows).learn("weighted"),
    )
    trial, geometry = (
        Trial(rows, searched, rows[suspects], True),
        Geometry("weighted", "minkowski", 2),
    )
    model, queries = search_of(problem, geometry, trial, space, n_jobs)
    distances, found = kneighbors(model.searcher, queries, _N_NEIGHBORS, n_jobs)
    apart = np.abs(
        logs[searched[np.where(np.isfinite(distances), found, 0)]] - logs[trial.queries, None]
    )
    n_alike = (apart < np.abs(errors[suspects, None]) / 2).sum(axis=1)
    return np.sort(trial.queries[n_alike <= 1])


def _are_beyond_tail(errors: np.ndarray) -> np.ndarray:
    """Fit an exponential tail to the large errors, without the very largest."""
    falling, first = np.sort(errors)[::-1], max(int(_MOST_WILD * len(errors)), 2)
    last = max(int(_TAIL * len(errors)), first + 12)
    scale = (falling[first] - falling[last]) / np.log((last + 0.5) / (first + 0.5))
    return errors > falling[first] + scale * (np.log(first) + _RARITY)


def _without_votes(targets: Targets, rows: np.ndarray) -> Targets:
    weights = targets.sample_weights.copy()
    weights[rows] = 0
    return replace(targets, sample_weight=weights, weights=weights)


def _note(problem: Problem, rows: np.ndarray, numbers: np.ndarray | None) -> Message:
    training, first = problem.training, rows[:_MOST_NAMED]
    ids: list[Any] = [None] * len(first)
    if (name := training.columns.id_name) is not None:
        ids = as_text(training.table[name][first]).to_list()
    numbers, values = (
        (first if numbers is None else numbers[first]),
        training.targets.as_given(first),
    )
    named = [
        (Note.WILD_ROW if id is None else Note.WILD_ID)(row=number, id=id, value=amount(value, 6))
        for number, id, value in zip(numbers.tolist(), ids, values.tolist(), strict=True)
    ]
    return Note.WILD(n=len(rows), rows=named)
