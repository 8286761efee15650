"""Summing up predictions as a `Score`."""

from dataclasses import replace

import numpy as np

from nearkin.core import scores
from nearkin.core.labels import unite_classes
from nearkin.core.scores import RowWeights
from nearkin.evaluation.confidence import is_clearly_positive, root_mean_interval, share_interval
from nearkin.evaluation.ranking import rank
from nearkin.evaluation.score import ClassScore, Predictions, Score
from nearkin.messages import Baseline

#: A larger confusion matrix is too big to read or to print as JSON.
_MOST_CONFUSED_CLASSES = 200


def score_classes(held_out: Predictions, clusters: np.ndarray, weights: RowWeights = None) -> Score:
    rows, actual, predicted, confidence, guessed = held_out
    classes, (truth, answers, guesses) = unite_classes(actual, predicted, guessed)
    labels = classes.tolist()
    hits = truth == answers

    n_predicted = np.bincount(answers, weights, len(labels))
    n_found = np.bincount(truth, hits if weights is None else hits * weights, len(labels))
    n_actual = np.bincount(truth, weights, len(labels))
    members = np.split(np.argsort(truth), np.cumsum(np.bincount(truth, minlength=len(labels))))
    per_class = [
        ClassScore(
            label,
            len(its),
            float(n_found[c] / n_actual[c]),
            share_interval(hits[its], clusters[its], None if weights is None else weights[its]),
            float(n_found[c] / n_predicted[c]) if n_predicted[c] else None,
        )
        for c, (label, its) in enumerate(zip(labels, members, strict=False))
        if len(its)
    ]
    confusion = None
    if len(labels) <= _MOST_CONFUSED_CLASSES:
        confusion = scores.confusion(truth, answers, len(labels))
    return Score(
        "classification",
        "accuracy",
        scores.accuracy(truth, answers, weights),
        share_interval(hits, clusters, weights),
        scores.accuracy(truth, guesses, weights),
        Baseline.LABEL(label=str(labels[guesses[0]])),
        {
            "balanced accuracy": float(np.mean([score.recall for score in per_class])),
            "F1": float(np.mean([score.f1 for score in per_class])),
        },
        *(rows, actual, predicted, confidence),
        per_class,
        labels,
        confusion,
        weights=weights,
    )


def with_probabilities(
    score: Score, classes: np.ndarray, proba: np.ndarray, clusters: np.ndarray, is_known: np.ndarray
) -> Score:
    """Add what the probabilities tell. Their columns are the model's ``classes``."""
    united, (truth, columns) = unite_classes(score.actual, classes)
    shares = np.zeros((len(proba), len(united)))
    shares[:, columns] = proba
    auc, loss, beats_chance, interval = rank(truth, shares, clusters, score.weights, is_known)
    column_of = {label: column for column, label in enumerate(united.tolist())}
    shown = shares[:, [column_of[label] for label in score.labels]]
    return replace(
        score,
        proba=shown,
        auc=auc,
        auc_interval=interval,
        log_loss=loss,
        ranks_above_chance=beats_chance,
    )


def score_values(held_out: Predictions, clusters: np.ndarray, weights: RowWeights = None) -> Score:
    rows, actual, predicted, _, guessed = held_out
    unit = scores.safe_unit(actual, predicted)
    truth, values = actual[:, None] / unit, predicted[:, None] / unit
    squares = scores.squared_errors(truth, values)[:, 0]
    low, high = root_mean_interval(squares, clusters, weights)
    gains = scores.squared_errors(truth, guessed[:, None] / unit)[:, 0] - squares
    r2 = scores.r2(truth, values, weights)
    others = {} if np.isnan(r2) else {"R²": r2}
    others["MAE"] = unit * np.average(scores.absolute_errors(truth, values), 0, weights).item()
    if actual.min() > 0:
        others["MAPE"] = np.average(scores.relative_errors(truth, values), 0, weights).item()
    return Score(
        "regression",
        "RMSE",
        scores.rmse(actual, predicted, weights),
        (unit * low, unit * high),
        scores.rmse(actual, guessed, weights),
        Baseline.MEAN(),
        others,
        *(rows, actual, predicted, None),
        errs_less=is_clearly_positive(gains, clusters, weights),
        weights=weights,
    )


def with_rival(score: Score, name: str, answers: np.ndarray, clusters: np.ndarray) -> Score:
    """Add a rival's ``answers`` for the scored rows, and compare the two row by row."""
    if score.task == "classification":
        _, (truth, ours, theirs) = unite_classes(score.actual, score.predicted, answers)
        value = scores.accuracy(truth, theirs, score.weights)
        gains = 1.0 * (theirs == truth) - (ours == truth)
    else:
        value = scores.rmse(score.actual, answers, score.weights)
        unit = scores.safe_unit(score.actual, score.predicted, answers)
        truth, ours, theirs = (each / unit for each in (score.actual, score.predicted, answers))
        gains = (ours - truth) ** 2 - (theirs - truth) ** 2
    # With costs the model does not aim at accuracy, so a rival's is no fault of it.
    is_beaten = score.cost is None and is_clearly_positive(gains, clusters, score.weights)
    is_beaten = is_beaten and score.figure(value) != score.figure(score.value)
    beaten_by = score.beaten_by + [name] * is_beaten
    return replace(score, rivals=score.rivals | {name: value}, beaten_by=beaten_by)
