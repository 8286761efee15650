"""Notes for the user on the training rows and on the tuning."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from nearkin.messages import Message, Note
from nearkin.tables import is_named_as_id, loose_key
from nearkin.tabular import Tuning
from nearkin.training import Problem

#: More notes of one kind than these would bury the others.
_MOST_SETS_OF_LABELS = 3


def take_notes(problem: Problem, tuning: Tuning) -> list[Message]:
    return [
        *problem.training.notes,
        *(
            [Note.SINGLE_ROWS()]
            if has_single_rows(problem) and tuning.best_k == 1
            else _on_rare_classes(problem)
        ),
        *_on_dependence(problem),
        *_on_largest_k(problem, tuning),
        *_on_similar_labels(problem),
    ]


def has_single_rows(problem: Problem) -> bool:
    """Whether most rows are alone in their class, so that validation can get none of them right."""
    if not problem.classifying:
        return False
    return bool(2 * np.count_nonzero(np.bincount(problem.targets) == 1) > len(problem.targets))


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


def _on_dependence(problem: Problem) -> Iterator[Message]:
    training, timeline = problem.training, problem.timeline
    if problem.parents is not None:
        yield Note.INTERPOLATED(n=int((problem.parents[:, 0] != problem.parents[:, 1]).sum()))
    elif problem.copies is not None:
        yield Note.COPIES(n=int(len(problem.copies) - problem.copies.max() - 1))
    if training.subject is not None:
        yield Note.SUBJECTS(column=training.subject)
    if timeline is not None and not timeline.is_given:
        yield Note.DRIFT(column=timeline.name) if timeline.name else Note.ROW_ORDER()
    for column in training.columns.kept if training.groups is None else ():
        values = training.table.get_column(column.name)
        if (
            column.role != "show"
            and is_named_as_id(column.name)
            and values.n_unique() <= 0.75 * values.count()
        ):
            yield Note.REPEATED_ID(column=column.name)


def _on_largest_k(problem: Problem, tuning: Tuning) -> Iterator[Message]:
    curve, k = tuning.best_curve, tuning.best_k
    if curve.needs_larger_k and k == curve.ks[-1] < len(problem.order) / 2:
        yield Note.LARGEST_K(k=k)


def _labels(problem: Problem) -> list[Any]:
    """The classes as text or numbers, which any note can hold; none in regression."""
    labels = [x for classes in problem.training.targets.classes for x in classes.tolist()]
    return [label if isinstance(label, str | int | float) else str(label) for label in labels]
