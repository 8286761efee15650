"""Notes for the user on the training rows and on the tuning."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nearkin.messages import Message, Note
from nearkin.tables import is_named_as_id, loose_key
from nearkin.tabular import Tuning
from nearkin.training import Problem

#: More notes of one kind than these would bury the others.
_MOST_COLUMNS, _MOST_SETS_OF_LABELS = 10, 3
#: A column that restates the target does so in any sample, so a small one is enough.
_SAMPLE_ROWS = 1000
#: With fewer rows to each value of the target, a column may match it by chance.
_ROWS_TO_MATCH = 5


def take_notes(problem: Problem, tuning: Tuning) -> list[Message]:
    return [
        *problem.training.notes,
        *_on_rare_classes(problem),
        *_on_restated_target(problem),
        *_on_dependence(problem),
        *_on_largest_k(problem, tuning),
        *_on_similar_labels(problem),
    ]


def _on_rare_classes(problem: Problem) -> Iterator[Message]:
    labels = _labels(problem)
    if len(labels) == 1:
        yield Note.ONE_CLASS(label=labels[0])
    elif labels:
        sizes = np.bincount(problem.training.targets.values[:, 0]).tolist()
        rare = [Note.CLASS_SIZE(label=x, n=n) for x, n in zip(labels, sizes, strict=True) if n <= 2]
        if rare:
            yield Note.RARE_CLASSES(n=len(rare), classes=rare)


def _on_similar_labels(problem: Problem) -> list[Message]:
    alike: dict[object, list[Any]] = {}
    for label in _labels(problem):
        alike.setdefault(loose_key(str(label)), []).append(label)
    sets = [labels for labels in alike.values() if len(labels) > 1]
    return [Note.SIMILAR_LABELS(labels=labels) for labels in sets[:_MOST_SETS_OF_LABELS]]


def _on_restated_target(problem: Problem) -> list[Message]:
    """Name a column such as ``species_code`` beside the target ``species``."""
    rows = problem.order[:_SAMPLE_ROWS]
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
        matches = (cells == problem.training.targets.values[rows]).all(axis=0)
    names = dict.fromkeys(problem.encoding.column_of[f].name for f in np.flatnonzero(matches))
    return [Note.RESTATED_TARGET(column=name) for name in list(names)[:_MOST_COLUMNS]]


def _on_dependence(problem: Problem) -> Iterator[Message]:
    training = problem.training
    if problem.copies is not None:
        yield Note.COPIES(n=int(len(problem.copies) - problem.copies.max() - 1))
    if problem.timeline is not None and not problem.timeline.is_given:
        yield Note.DRIFT(column=problem.timeline.name)
    for column in training.columns.kept if training.groups is None else ():
        values = training.table.get_column(column.name)
        if is_named_as_id(column.name) and values.n_unique() <= 0.75 * values.count():
            yield Note.REPEATED_ID(column=column.name)


def _on_largest_k(problem: Problem, tuning: Tuning) -> Iterator[Message]:
    curve, k = tuning.best_curve, tuning.best_k
    if curve.needs_larger_k and k == curve.ks[-1] < len(problem.order) / 2:
        yield Note.LARGEST_K(k=k)


def _labels(problem: Problem) -> list[Any]:
    """The classes as text or numbers, which any note can hold; none in regression."""
    labels = [x for classes in problem.training.targets.classes for x in classes.tolist()]
    return [label if isinstance(label, str | int | float) else str(label) for label in labels]
