"""Notes for the user on the training data and the tuning."""

from typing import Any

import numpy as np

from nearkin.auto.encoding.roles import is_named_as_id
from nearkin.auto.rows.problem import Problem
from nearkin.auto.rows.training import Training
from nearkin.auto.selection.curves import Tuning
from nearkin.core.labels import number_classes
from nearkin.tables.cells import loose_key
from nearkin.text import count, inflect, listing, quoted

_MOST_NAMED = 10
#: With fewer rows to each value of the target, a column may match it by chance.
_ROWS_TO_MATCH = 5


def take_notes(training: Training, problem: Problem, tuning: Tuning) -> list[str]:
    notes, classes = list(training.notes), None
    if training.classifying:
        classes, numbers = number_classes(training.y)
        notes += _on_rare_classes(classes, numbers)
    notes += _on_restated_target(training, problem)
    notes += _on_copies(problem) + _on_drift(problem)
    if problem.given_groups is None:
        notes += _on_repeated_ids(training)
    ks = tuning.best_curve.ks
    if tuning.best_curve.needs_larger_k and tuning.best_k == ks[-1] < len(problem.order) / 2:
        notes.append(f"The largest k tried, {ks[-1]:,}, was the best. A larger one may do better.")
    return notes if classes is None else notes + _on_similar_labels(classes)


def _on_copies(problem: Problem) -> list[str]:
    if problem.copies is None:
        return []
    n_copies = len(problem.copies) - problem.copies.max() - 1
    return [
        f"{n_copies:,} rows are copies or near copies of others. They all vote, but validation "
        "keeps each with its original, which would otherwise give away the answer."
    ]


def _on_drift(problem: Problem) -> list[str]:
    if problem.timeline is None or problem.timeline.is_given:
        return []
    return [
        f"The data drifts along {problem.timeline.name!r}, so later rows were predicted from "
        "earlier ones, in tuning and in the score. If new rows will not be later ones, ask for "
        "shuffled folds: --validation 5, or cv=5."
    ]


def _on_rare_classes(classes: np.ndarray, numbers: np.ndarray) -> list[str]:
    if len(classes) == 1:
        return [f"There is only one class, {classes.item(0)!r:.60}, so it is always predicted."]
    counts = np.bincount(numbers)
    rare = np.flatnonzero(counts <= 2)
    named = (f"{classes.item(c)!r:.60} ({count(counts[c], 'row')})" for c in rare)
    which = f"{inflect(len(rare), 'class', 'classes')} {listing(named, _MOST_NAMED + 1)}"
    return [f"Too few rows to learn or to score well: {which}."] if len(rare) else []


def _on_similar_labels(classes: np.ndarray) -> list[str]:
    alike: dict[object, list[Any]] = {}
    for label in classes.tolist():
        alike.setdefault(loose_key(str(label)), []).append(label)
    sets = [quoted(labels, 6) for labels in alike.values() if len(labels) > 1]
    return [f"{labels} look alike, but count as different classes." for labels in sets[:3]]


def _on_restated_target(training: Training, problem: Problem) -> list[str]:
    """A column such as ``species_code`` beside the target ``species``."""
    rows = problem.order[:1000]
    cells, targets = problem.cells[rows], problem.targets[rows]
    values, first, numbers = np.unique(targets, return_index=True, return_inverse=True)
    if len(values) < 2 or len(rows) < 2 * _ROWS_TO_MATCH:
        return []
    if len(rows) >= _ROWS_TO_MATCH * len(values):
        matches = (cells == cells[first[numbers]]).all(axis=0)
        matches &= np.diff(np.sort(cells[first], axis=0), axis=0).all(axis=0)
    elif problem.classifying:
        return []
    else:
        matches = (cells == training.y[rows, None]).all(axis=0)
    columns = dict.fromkeys(problem.encoding.fields[f].column for f in np.flatnonzero(matches))
    return [
        f"Column {training.table.columns[column]!r} gives the target away. If it is not known for "
        "new rows, ignore it: otherwise the score will not hold for them."
        for column in list(columns)[:_MOST_NAMED]
    ]


def _on_repeated_ids(training: Training) -> list[str]:
    table = training.table
    return [
        f"Several rows share each {name!r}. If they belong together, as one person's do, make that "
        "column the group: otherwise the score will not hold for new ones."
        for name in table.columns
        if is_named_as_id(name) and table[name].n_unique() <= 0.75 * table[name].count()
    ]
