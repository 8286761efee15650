"""Finding columns that give the target away, as those do that are filled in after it is known."""

from dataclasses import replace

import numpy as np

from nearkin.core.scores import rmse
from nearkin.evaluation import best_guess
from nearkin.fitting.settings import Settings
from nearkin.fitting.tuner import Tuner
from nearkin.messages import Note
from nearkin.training import Problem, plan_validation

#: A column that gives the target away does so in any sample, so a small one is enough.
_SAMPLE_ROWS, _FEWEST_ROWS = 1000, 20
#: By itself, such a column leaves less than this share of the baseline's errors in classification,
#: or of the variance in regression.
_MOST_ERRORS, _MOST_VARIANCE = 0.15, 0.001


def with_note_on_leaks(problem: Problem, settings: Settings) -> Problem:
    """With a note on the columns that all but tell the target, and the score without them."""
    names = leaking_columns(problem)
    others = set(problem.encoding.spans) - names
    if not names or not others - {problem.training.columns.match}:
        return problem
    if any(g.metric != "minkowski" for g in settings.geometries):  # it may need those columns
        settings = Settings.of(problem.classifying, n_jobs=settings.n_jobs, adjust=settings.adjust)
    score = tuning_score(problem.with_columns(others), replace(settings, ks=[]))
    without = Note.ACCURACY if problem.classifying else Note.RMSE
    note = Note.LEAK(n=len(names), columns=sorted(names), score=without(value=score))
    return replace(
        problem, training=replace(problem.training, notes=[*problem.training.notes, note])
    )


def leaking_columns(problem: Problem) -> set[str]:
    names = {problem.encoding.column_of[field].name for field in _leaking_fields(problem)}
    return names - {problem.training.columns.match}


def tuning_score(problem: Problem, settings: Settings) -> float:
    """The accuracy or the RMSE of the best settings in tuning, with all voting rows alike."""
    if problem.weights is not None and not problem.weights.all():
        rows = np.flatnonzero(problem.weights)
        problem = problem.remade(problem.training.take(rows), rows)
    problem, y = replace(problem, weights=None), problem.training.targets.as_given()
    tuning = Tuner(problem, plan_validation(problem, None), settings).compare().tuning
    curve = tuning.best_curve
    value = float(curve.mean[curve.ks == tuning.best_k][0])
    return value if problem.classifying else (1 - value) ** 0.5 * rmse(y, best_guess(y, False))


def _leaking_fields(problem: Problem) -> np.ndarray:
    """The fields by which a row's target can be taken from the next row's, nearly without error.

    A measurement may part classes that well too. So a class must also have nearly one value
    throughout, as those who got no refund have 0.
    """
    rows = problem.order[:_SAMPLE_ROWS]
    if problem.copies is not None:
        rows = rows[np.sort(np.unique(problem.copies[rows], return_index=True)[1])]
    targets, cells = problem.targets[rows], np.nan_to_num(problem.cells[rows], nan=np.inf)
    values, counts = np.unique(targets, return_counts=True)
    if len(rows) < max(_FEWEST_ROWS, 5 * len(values) * problem.classifying) or len(values) < 2:
        return np.empty(0, np.intp)
    steps = np.diff(targets[np.argsort(cells, axis=0, kind="stable")], axis=0)
    # Even a perfect field has an error where one value of the target ends and the next begins.
    if not problem.classifying:
        errors = np.square(steps).sum(axis=0) - np.square(np.diff(values)).sum()
        return np.flatnonzero(errors < _MOST_VARIANCE * 2 * len(rows) * targets.var())
    errors = np.count_nonzero(steps, axis=0) - (len(values) - 1)
    fields = np.flatnonzero(
        errors < _MOST_ERRORS * (len(rows) - np.square(counts).sum() / len(rows))
    )
    classes = (np.sort(cells[targets == value][:, fields], axis=0) for value in values[counts >= 5])
    has_one_value = [(each == each[len(each) // 2]).mean(axis=0) > 0.9 for each in classes]
    return fields[np.any(has_one_value, axis=0)]
