"""Scoring all the rules of one search on one fold, by formulas."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from nearkin.estimators.learner import Detail
from nearkin.estimators.targets import as_labels, check_sample_weight, check_targets, number_classes
from nearkin.tuning.dataset import Dataset
from nearkin.tuning.formulas import Formula, are_plain_classes
from nearkin.tuning.sweeps import bytes_per_query, sweep
from nearkin.voting import Rule

#: The answers of several rules to a whole fold may take this much at once or, if that is more,
#: what remembering the fold's neighbours for another pass would take.
_ANSWER_BYTES = 32 << 20
_BYTES_PER_NEIGHBOR = 16


def score_in_bulk(
    formulas: list[Formula | None], model: Any, remembered: Any, rules: list[Rule], data: Dataset
) -> np.ndarray:
    """A row of scores per scorer, with NaN wherever the scorer itself must be asked.

    ``rules`` are in rising order of k. ``remembered`` is the same model, but it keeps its
    neighbours, which is worth the memory only if they are wanted twice.
    """
    scores = np.full((len(formulas), len(rules)), np.nan)
    if not any(formulas) or (encoded := _encode(model, data)) is None:
        return scores
    truth, class_numbers = encoded
    weights = [
        check_sample_weight(params.get("sample_weight"), len(truth))
        for params in data.score_params.values()
    ]
    has_unknown_class = is_classifier(model) and not np.isin(truth, class_numbers).all()
    usable = {
        row: formula
        for row, (formula, own) in enumerate(zip(formulas, weights, strict=True))
        if formula is not None
        and (own is None or own.any())
        and not (has_unknown_class and formula.reads == "probabilities")
    }
    detail: Detail = "winners" if {f.reads for f in usable.values()} == {"classes"} else "tallies"

    rules = [rule for rule in rules if rule.k <= model.searcher_.n_eligible]
    if not usable or not rules:
        return scores
    room_per_row = max(_ANSWER_BYTES // len(truth), _BYTES_PER_NEIGHBOR * rules[-1].k)
    step = max(room_per_row // bytes_per_query(model, 1, detail), 1)
    voter = model if step >= len(rules) and len(usable) == len(formulas) else remembered
    for start in range(0, len(rules), step):
        answers = _answers(voter, data, rules[start : start + step], detail)
        for column, (winners, tallies) in enumerate(answers, start):
            for row, formula in usable.items():
                answer = class_numbers[winners] if formula.reads == "classes" else tallies
                scores[row, column] = formula.score(truth, answer, weights[row])
    return scores


def _encode(model: Any, data: Dataset) -> tuple[np.ndarray, np.ndarray] | None:
    """The truth as formulas take it and the number of each of ``classes_``, if y is usual."""
    if not is_classifier(model):
        values = check_targets(data.y, data.n_rows)
        return values.reshape(data.n_rows, model.targets_.shape[1]), np.empty(0)
    labels = as_labels(data.y)
    if model.outputs_2d_ or labels.ndim != 1 or labels.dtype.kind != model.classes_.dtype.kind:
        return None
    classes, numbers = number_classes(np.concatenate([labels, model.classes_]))
    return (numbers[: len(labels)], numbers[len(labels) :]) if are_plain_classes(classes) else None


def _answers(
    model: Any, data: Dataset, rules: list[Rule], detail: Detail
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The winners and the tallies of all rows, rule by rule."""
    n_columns = model.ballots_[0].table.n_columns if detail == "tallies" else 0
    winners = np.empty((len(rules), data.n_rows), np.int32)
    tallies = np.empty((len(rules), data.n_rows, n_columns))
    for which, (votes,) in sweep(model, data.X, rules, detail):
        if votes.winners.size:
            winners[:, which] = votes.winners
        if votes.tallies.size:
            tallies[:, which] = votes.tallies
    return zip(winners, tallies, strict=True)
