"""Nested cross-validation: scoring a whole fit on rows that had no part in any of its choices."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin import training
from nearkin.columns import spread
from nearkin.core import Costs
from nearkin.evaluation import (
    Evaluator,
    Predictions,
    Score,
    best_guess,
    for_final_model,
    next_period_interval,
)
from nearkin.fitting.leaks import tuning_score
from nearkin.fitting.rivals import last_values, linear_answers
from nearkin.fitting.selection import condensed, count_kept
from nearkin.fitting.settings import Settings
from nearkin.fitting.steps import fit
from nearkin.language import tr
from nearkin.messages import Baseline, Message, Note, Splitting
from nearkin.progress import Progress, no_progress
from nearkin.spaces import count_axes
from nearkin.tabular import TableRows, answer_columns, predictor_for
from nearkin.training import Problem, Split

#: With fewer rows, some fold would leave too few to choose a setting by.
FEWEST_ROWS_TO_SCORE = 4
#: Fewer periods than this cannot show how much the score varies from one to the next.
_FEWEST_PERIODS = 3
#: Up to this many rows, every row is scored, at the cost of five fits. More get one holdout.
_MOST_NESTED_ROWS = 5000
#: With fewer groups than this, or fewer rows outside the commonest class, use five folds, since one
#: holdout would have too few; but not for more values than this, where five fits take too long.
_FEW_GROUPS, _FEW_CASES, _MOST_NESTED_VALUES = 100, 1500, 2_000_000
#: The holdout is as large as one fold, up to a size that gives accuracy to within a point.
_TEST_SHARE, _MOST_TEST_ROWS = 0.2, 20_000

#: From the training rows, the test rows and the training targets, to the predictions for the test
#: rows; and if the model has them, its classes and their probabilities.
Answer = Callable[
    [np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray | None, np.ndarray | None]
]


class _Fold(NamedTuple):
    problem: Problem  # of the training rows alone
    train: np.ndarray
    test: np.ndarray
    guess: np.ndarray  # the baseline's answer
    progress: Progress


def nested_score(
    problem: Problem,
    settings: Settings,
    condense: float | None = None,
    every_row: bool = False,
    progress: Progress = no_progress,
) -> Score:
    """Repeat the whole fit without the rows to be scored. `nearkin.auto.honest_score` has more."""
    whole, costs, n_jobs = problem.training, settings.costs, settings.n_jobs
    y, classes = whole.targets.as_given(), whole.targets.classes

    def test_fit(evaluator: Evaluator, fold: _Fold) -> None:
        part, train, test = fold.problem, fold.train, fold.test
        model = fit(part, replace(settings, cv=_cv_for_part(settings.cv, part)), fold.progress)
        if condense is not None:
            n_kept = count_kept(model.core, condense, may_exceed=True)
            model, chosen = condensed(model, n_kept, n_jobs, fold.progress)
            train = train[chosen]
        fold_costs = costs and Costs(costs.among(classes[0], model.targets.classes[0]))
        rows = TableRows(model, n_jobs, model.columns.copy_of(whole.table[test]))
        predictor = predictor_for(model, fold_costs, n_jobs)
        evaluator.add(predictor, rows, y[test], test, train, fold.guess)

    score = _cross_validated(problem, settings, test_fit, every_row, progress)
    if condense is not None:
        return replace(score, splitting=Splitting.CONDENSED(splitting=score.splitting))
    has_other_figure = problem.timeline or whole.subject
    return (
        replace(score, shuffled=_shuffled_score(problem, settings)) if has_other_figure else score
    )


def score_other(
    problem: Problem, settings: Settings, answer: Answer, every_row: bool, progress: Progress
) -> Score:
    """Score any other kind of model on the folds of `nested_score`."""
    y = problem.training.targets.as_given()

    def test_other(evaluator: Evaluator, fold: _Fold) -> None:
        fold.progress(tr("Fitting"), 0, 1)
        predicted, classes, proba = answer(fold.train, fold.test, y[fold.train])
        confidence = np.ones(len(predicted)) if problem.classifying else None
        confidence = confidence if proba is None else proba.max(axis=1)
        guessed = np.repeat(fold.guess, len(predicted))
        answers = Predictions(fold.test, y[fold.test], predicted, confidence, guessed)
        evaluator.add_answers(answers, classes, proba)

    return _cross_validated(problem, settings, test_other, every_row, progress)


def _cross_validated(
    problem: Problem,
    settings: Settings,
    test_model: Callable[[Evaluator, _Fold], None],
    every_row: bool,
    progress: Progress,
) -> Score:
    whole = problem.training
    y, counts = whole.targets.as_given(), whole.targets.sample_weight
    splits, splitting = _plan_tests(problem, settings, every_row)
    splits = training.without_weightless(splits, problem.weights, counts)
    # Stratified folds all have nearly the table's own baseline. Their own would be biased low.
    guess = best_guess(y, problem.classifying, counts)
    last = problem.timeline and last_values(problem)

    evaluator = Evaluator(settings.costs, whole.targets.classes, whole.groups)
    for number, (train, test) in enumerate(splits):
        train = np.sort(train)  # a splitter may rely on the table's order
        part = problem.remade(whole.take(train), train)
        if problem.timeline:  # the mean or the commonest class of the future is not known either
            guess = best_guess(y[train], part.classifying, part.training.targets.sample_weight)
        test_model(
            evaluator, _Fold(part, train, test, guess, _within(progress, number, len(splits)))
        )
        evaluator.add_rivals(linear_answers(part, whole.table[test]))
        evaluator.add_rivals({} if last is None else {"last value": last[test]})
        del part

    notes = [note for note in whole.notes if note.kind in (Note.LEAK, Note.WILD)]
    if problem.timeline is None:
        score = evaluator.score(problem.clusters, splitting, counts)
        interval = for_final_model(score.value, score.interval, score.n_rows, score.task)
        return replace(
            score, interval=interval, remarks=score.remarks + _on_long_tail(score) + notes
        )
    # The rows of a period err together, and the next period will have its own luck.
    periods = training.fold_numbers(problem, splits)
    clusters = periods if len(splits) >= _FEWEST_PERIODS else problem.clusters
    score = evaluator.score(clusters, splitting, counts)
    low, high = next_period_interval(score.actual, score.predicted, periods[score.rows], score.task)
    widest = min(low, score.interval[0]), max(high, score.interval[1])
    return replace(
        score,
        baseline_rule=Baseline.EARLIER_LABEL() if problem.classifying else Baseline.EARLIER_MEAN(),
        interval=for_final_model(score.value, widest, score.n_rows, score.task),
        remarks=score.remarks + notes,
    )


def scored_answers(score: Score, n_rows: int) -> pl.DataFrame:
    """The predictions behind a score, in the order of its table. A row that has none is null."""
    rows, first = np.unique(score.rows, return_index=True)
    is_scored = np.isin(np.arange(n_rows), rows)
    columns = answer_columns(score.predicted, score.proba, score.labels)
    return pl.DataFrame({name: spread(cells[first], is_scored) for name, cells in columns.items()})


def _plan_tests(
    problem: Problem, settings: Settings, every_row: bool
) -> tuple[list[Split], Message]:
    n_rows, n_units, cv = len(problem.order), training.count_units(problem), settings.cv
    if n_rows < FEWEST_ROWS_TO_SCORE:
        raise ValueError(
            tr(
                "An honest score takes at least {fewest} rows, not {n_rows}.",
                fewest=FEWEST_ROWS_TO_SCORE,
                n_rows=n_rows,
            )
        )
    if timeline := problem.timeline:
        splits = [s for s in training.forward_folds(problem, timeline.times) if len(s.train) > 1]
        if not splits:
            raise ValueError(
                tr("Too few rows come before the last {name!r} to learn from.", name=timeline.name)
            )
        # The fit before each period splits its rows again, and must still have k to vote.
        fewest = 2 * min(settings.ks, default=1)
        splits = [split for split in splits if len(split.train) >= fewest] or splits[-1:]
        most = None if every_row else _MOST_TEST_ROWS
        periods = training.periods_of(problem, len(splits))
        splits = [Split(train, test[:most]) for train, test in splits]
        return splits, Splitting.NESTED(splitting=periods)
    n_cases = n_rows - np.bincount(problem.targets).max() if problem.classifying else n_rows
    are_few = n_units < _FEW_GROUPS or n_cases < _FEW_CASES
    is_worth_folds = are_few and n_rows * count_axes(problem) <= _MOST_NESTED_VALUES
    if training.gives_splits(cv) or n_rows <= _MOST_NESTED_ROWS or is_worth_folds or every_row:
        cv = cv if training.gives_splits(cv) else min(training.N_FOLDS, n_units)
        validation = training.plan_validation(problem, cv)
        return validation.splits, Splitting.NESTED(splitting=validation.splitting)
    train, test = training.hold_out(problem, min(_TEST_SHARE, _MOST_TEST_ROWS / n_units))
    test = test[:_MOST_TEST_ROWS]
    rows = training.keeping_together(problem, Splitting.ROWS(n=len(test)))
    return [Split(train, test)], Splitting.SET_APART(splitting=rows)


def _cv_for_part(cv: Any, part: Problem) -> Any:
    """The validation that was asked for, as far as part of the table allows it.

    Given splits name rows of the whole table, and a splitter may need all of the table's groups.
    """
    if isinstance(cv, Integral):
        return min(int(cv), training.count_units(part))
    if isinstance(cv, list | tuple):
        return None
    if not training.gives_splits(cv):
        return cv
    try:
        next(cv.split(part.cells, np.zeros(len(part.cells)), part.training.groups))
    except ValueError:
        return None
    return cv


def _on_long_tail(score: Score) -> list[Message]:
    if score.task == "classification" or score.n_rows < 100 or score.value == 0:
        return []
    squares = np.sort(((score.actual - score.predicted) / score.value) ** 2)
    are_few_decisive = squares[-(len(squares) // 50) :].sum() >= squares.sum() / 2
    return [Note.LONG_TAIL()] if are_few_decisive else []


def _shuffled_score(problem: Problem, settings: Settings) -> float:
    """What tuning would claim if it took no notice of time, or of the subjects that were found."""
    if problem.training.subject is not None:
        problem = replace(problem, training=replace(problem.training, groups=None))
    return tuning_score(replace(problem, timeline=None), settings)


def _within(progress: Progress, number: int, n_splits: int) -> Progress:
    """Report an inner fit's progress as part of the whole."""
    if n_splits == 1:
        return lambda stage, done, total: progress(
            tr("Scoring: {stage}", stage=stage.lower()), done, total
        )
    return lambda _, done, total: progress(tr("Scoring"), number * total + done, n_splits * total)
