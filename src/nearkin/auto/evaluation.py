"""Scoring on rows that had no part in any choice."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

from nearkin.auto.base import AutoKNeighbors
from nearkin.auto.condensed import condensed
from nearkin.auto.encoding.frames import frame_of
from nearkin.auto.fitting import fit_model
from nearkin.auto.model import AutoModel, TableRows
from nearkin.auto.rows import folds
from nearkin.auto.rows.folds import Split
from nearkin.auto.rows.problem import Problem
from nearkin.auto.rows.training import Training, as_known, check_y, prepare
from nearkin.auto.scoring.evaluator import Evaluator
from nearkin.auto.scoring.intervals import for_final_model, next_period_interval
from nearkin.auto.scoring.scores import Score
from nearkin.auto.selection.dependence import pose, pose_part
from nearkin.auto.selection.options import read_options
from nearkin.auto.selection.prototypes import check_share, count_kept
from nearkin.auto.selection.tuner import Progress, no_progress, tune
from nearkin.auto.spaces.learning import count_axes
from nearkin.core import Costs
from nearkin.core.labels import number_classes
from nearkin.core.scores import rmse
from nearkin.estimators.fitting import costs_of
from nearkin.estimators.learner import Learner
from nearkin.text import count, listing, quoted

_FEWEST_ROWS = 4
_FEWEST_PERIODS = 3
#: Up to here every row is scored, at the cost of five fits. Beyond, a test part is precise enough.
_MOST_NESTED_ROWS = 5000
#: One test part would hold too few of this many groups, unless five fits would take too long.
_FEW_GROUPS, _MOST_NESTED_VALUES = 100, 2_000_000
_TEST_SHARE, _MOST_TEST_ROWS = 0.2, 20_000


def honest_score(
    model: AutoKNeighbors,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    condense: float | None = None,
    every_row: bool = False,
    progress: Progress | None = None,
) -> Score:
    """Estimate how ``model``, once fitted to this table, will do on new rows.

    This is nested cross-validation. The whole fit is repeated without the rows to be scored:
    filling in, scaling, learning a space and choosing the settings. Only the columns' roles and
    the way to split are decided once. The arguments are those of ``fit``, and ``model`` itself is
    left as it is. Of a large table only a part is scored, unless ``every_row`` is set. A scored row
    counts by its sample weight, and one of weight 0 is not scored. With ``condense``, each fit is
    then condensed to that share of its rows, so the score is that of `nearkin.condense`'s model.
    """
    if not isinstance(model, AutoKNeighbors):
        raise TypeError(f"honest_score takes an Auto estimator, not {type(model).__name__}.")
    read_options(model)
    if condense is not None:
        check_share(condense)
    training = prepare(model, X, y, groups, sample_weight)
    problem, counts = pose(model, training), training.sample_weight
    splits, method = _plan_tests(problem, model.cv, every_row)
    method += "" if condense is None else ", and then condensed"
    splits = folds.without_weightless(splits, training.weights, counts)
    guess = _guess(training.y, training.classifying, counts)

    costs = costs_of(model)
    classes = [number_classes(training.y)[0]] if costs else []
    evaluator = Evaluator(costs, classes, problem.given_groups)
    for number, (train, test) in enumerate(splits):
        train = np.sort(train)  # a splitter may rely on the table's order
        part = training.take(train)
        own = pose_part(model, part, problem, train)
        advance = _within(progress, number, len(splits))
        fitted = _fit_part(clone(model), part, own, advance)
        if condense is not None:
            n_kept = count_kept(fitted.core, condense, may_exceed=True)
            fitted, chosen = condensed(fitted, n_kept, model.n_jobs, advance)
            train = train[chosen]
        if problem.timeline:  # the mean or the commonest class of the future is not known either
            guess = _guess(part.y, part.classifying, part.sample_weight)
        kept = frame_of([training.table[name] for name in fitted.table.columns])
        rows = TableRows(kept[test], fitted, model.n_jobs)
        view = fitted.view(model.n_jobs)
        if costs:
            view = view.with_costs(Costs(costs.among(classes[0], view.model.targets.classes[0])))
        # Stratified folds all have nearly the table's own baseline. Their own would be biased low.
        evaluator.add(view, rows, training.y[test], test, train, guess)
        del part, own, fitted, rows, view
    clusters = np.arange(len(training.y)) if problem.groups is None else problem.groups
    if problem.timeline is None:
        score = evaluator.score(clusters, method, counts)
        interval = for_final_model(score.value, score.interval, score.n_rows, score.task)
        return replace(score, interval=interval, notes=score.notes + _long_tail_notes(score))
    # The rows of a period err together, and the next period will have its own luck.
    periods = _periods(splits, len(clusters))
    score = evaluator.score(periods if len(splits) >= _FEWEST_PERIODS else clusters, method, counts)
    low, high = next_period_interval(score.actual, score.predicted, periods[score.rows], score.task)
    widest = min(low, score.interval[0]), max(high, score.interval[1])
    answer = "commonest class" if problem.classifying else "mean"
    return replace(
        score,
        baseline_name=f"answering the earlier rows' {answer}",
        interval=for_final_model(score.value, widest, score.n_rows, score.task),
        shuffled=None if condense else _shuffled_score(model, problem, training.y),
    )


def evaluate(model: AutoKNeighbors | Learner, X: Any, y: Any) -> Score:
    """Score a fitted model on a labelled table. A label that it has never seen counts as wrong."""
    if not isinstance(model, AutoKNeighbors | Learner):
        raise TypeError(f"evaluate takes a classifier or regressor, not {type(model).__name__}.")
    view = model.view()
    targets = view.model.targets
    if targets.values.shape[1] > 1:
        raise ValueError("evaluate takes a model with one output.")
    queries = view.training.read(X)
    n_rows, classifying = len(queries), bool(targets.classes)
    if n_rows == 0:
        raise ValueError("There are no rows to score.")
    labels = check_y(y, n_rows, classifying)
    known = targets.as_given().ravel()
    if classifying:
        labels = as_known(labels, targets.classes[0])
        _check_any_known(labels, targets.classes[0])

    evaluator, rows = Evaluator(view.rule.costs, targets.classes), np.arange(n_rows)
    evaluator.add(view, queries, labels, rows, np.arange(len(known)), _guess(known, classifying))
    score = evaluator.score(rows, f"on {n_rows:,} rows")
    if classifying:
        score.notes.extend(_unseen_label_notes(score, targets.classes[0]))
    score.notes.extend(evaluator.odd_cells.notes())
    if evaluator.n_far:
        score.notes.append(f"Rows far from the training data: {evaluator.n_far:,}.")
    if evaluator.n_familiar:
        score.notes.append(
            f"{evaluator.n_familiar:,} of the rows equal a training row. If they are the training "
            "rows, this score says little about new ones."
        )
    return score


def _plan_tests(problem: Problem, cv: Any, every_row: bool) -> tuple[list[Split], str]:
    n_rows, n_units = len(problem.order), folds.count_units(problem)
    if n_rows < _FEWEST_ROWS:
        raise ValueError(f"An honest score takes at least {_FEWEST_ROWS} rows, not {n_rows}.")
    if folds.gives_splits(cv):
        validation = folds.plan_validation(problem, cv)
        return validation.splits, f"{validation.description}, with the settings chosen anew in each"
    together = folds.kept_together(problem)
    if timeline := problem.timeline:
        splits = [s for s in folds.forward_folds(problem, timeline.times) if len(s.train) > 1]
        if not splits:
            raise ValueError(f"Too few rows come before the last {timeline.name!r} to learn from.")
        periods = f"{count(len(splits), 'period')} of {timeline.name!r}"
        most = None if every_row else _MOST_TEST_ROWS
        return [Split(train, test[:most]) for train, test in splits], (
            f"{periods}, predicted from earlier rows with the settings chosen anew"
        )
    has_few_groups = n_units < _FEW_GROUPS and n_rows * count_axes(problem) <= _MOST_NESTED_VALUES
    if n_rows <= _MOST_NESTED_ROWS or has_few_groups or every_row:
        splits = folds.k_folds(problem, folds.N_FOLDS)
        return splits, f"{len(splits)} folds{together}, with the settings chosen anew in each"
    train, test = folds.hold_out(problem, min(_TEST_SHARE, _MOST_TEST_ROWS / n_units))
    test = test[:_MOST_TEST_ROWS]
    apart = " (with their copies)" if together and problem.given_groups is None else together
    return [Split(train, test)], f"{len(test):,} rows{apart}, set apart before any choice"


def _fit_part(
    model: AutoKNeighbors, part: Training, problem: Problem, progress: Progress | None
) -> AutoModel:
    """Fit to part of a table, which may be too small for the validation asked for."""
    if isinstance(model.cv, Integral):
        model.set_params(cv=min(int(model.cv), folds.count_units(problem)))
    elif folds.gives_splits(model.cv) and not _can_split(model.cv, part.y, part.groups):
        model.set_params(cv=None)
    return fit_model(model, part, progress, problem)


def _periods(splits: list[Split], n_rows: int) -> np.ndarray:
    periods = np.zeros(n_rows, np.int64)
    for number, split in enumerate(splits):
        periods[split.test] = number
    return periods


def _long_tail_notes(score: Score) -> list[str]:
    if score.task == "classification" or score.n_rows < 100 or score.value == 0:
        return []
    squares = np.sort(((score.actual - score.predicted) / score.value) ** 2)
    if squares[-(len(squares) // 50) :].sum() < squares.sum() / 2:
        return []
    return [
        "The worst 2% of the rows make up most of the RMSE. Such errors are rare enough to be "
        "missed, so take it as a lower estimate. The MAE is steadier."
    ]


def _shuffled_score(model: AutoKNeighbors, problem: Problem, y: np.ndarray) -> float:
    """What tuning would claim if it took no notice of time."""
    problem = replace(problem, timeline=None, weights=None, values=None)
    validation = folds.plan_validation(problem, None)
    tuning, *_ = tune(problem, validation, read_options(model), model.n_jobs, no_progress)
    curve = tuning.best_curve
    value = float(curve.mean[curve.ks == tuning.best_k][0])
    return value if problem.classifying else (1 - value) ** 0.5 * rmse(y, _guess(y, False))


def _can_split(cv: Any, y: np.ndarray, groups: Any) -> bool:
    """Given splits name rows of the whole table, and a splitter may need all of its groups."""
    if isinstance(cv, list | tuple | PredefinedSplit):
        return False
    try:
        next(cv.split(y, np.zeros(len(y)), groups))
    except ValueError:
        return False
    return True


def _within(progress: Progress | None, number: int, n_splits: int) -> Progress | None:
    """Report an inner fit's progress as part of the whole."""
    if progress is None:
        return None
    if n_splits == 1:
        return lambda stage, done, total: progress(f"Scoring: {stage.lower()}", done, total)
    return lambda _, done, total: progress("Scoring", number * total + done, n_splits * total)


def _guess(y: np.ndarray, classifying: bool, weights: np.ndarray | None = None) -> np.ndarray:
    """The best answer for no information, as an array of one item."""
    if not classifying:
        return np.array(
            [(np.sort(y / len(y) if weights is None else y * (weights / weights.sum()))).sum()]
        )
    classes, numbers = number_classes(y)
    return classes[[np.bincount(numbers, weights).argmax()]]


def _check_any_known(labels: np.ndarray, classes: np.ndarray) -> None:
    given = dict.fromkeys(labels.tolist())
    if given.keys().isdisjoint(classes.tolist()):
        raise ValueError(
            f"None of the labels is one of the model's: they are {quoted(given, 5)}, and the model "
            f"has {quoted(classes.tolist(), 5)}. Spell them alike, or name the right target."
        )


def _unseen_label_notes(score: Score, classes: np.ndarray) -> list[str]:
    known = set(classes.tolist())
    unseen = [own for own in score.per_class if own.label not in known]
    named = listing((repr(own.label) for own in unseen), 10)
    n_rows = sum(own.n_rows for own in unseen)
    note = f"Rows with a label that the model never saw count as wrong: {n_rows:,} ({named})."
    return [note] if unseen else []
