"""Scoring all the rules of one search on one fold, by formulas."""

import numpy as np

from nearkin.core import Detail, Model, Queries, Rule, Targets
from nearkin.core.labels import as_labels, check_sample_weight, check_targets, unite_classes
from nearkin.core.votes import bytes_per_query
from nearkin.estimators import Learner
from nearkin.tuning.dataset import Dataset
from nearkin.tuning.formulas import Formula, are_plain_classes

#: The answers of several rules to a whole fold may take this much at once or, if that is more,
#: what remembering the fold's neighbours for another pass would take.
_ANSWER_BYTES = 32 << 20
_BYTES_PER_NEIGHBOR = 16


def score_in_bulk(
    formulas: list[Formula | None],
    estimator: Learner,
    remembered: Model,
    queries: Queries,
    rules: list[Rule],
    data: Dataset,
) -> np.ndarray:
    """A row of scores per scorer, with NaN wherever the scorer itself must be asked.

    ``rules`` are in rising order of k. ``remembered`` is the same model, but it keeps its
    neighbours, which is worth the memory only if they are wanted twice.
    """
    model, scores = estimator.model_, np.full((len(formulas), len(rules)), np.nan)
    if not any(formulas) or (encoded := _encode(model.targets, data)) is None:
        return scores
    truth, class_numbers = encoded
    weights = [
        check_sample_weight(params.get("sample_weight"), len(truth))
        for params in data.score_params.values()
    ]
    has_unknown_class = len(class_numbers) > 0 and not np.isin(truth, class_numbers).all()
    usable = {
        row: formula
        for row, (formula, row_weights) in enumerate(zip(formulas, weights, strict=True))
        if formula is not None
        and (row_weights is None or row_weights.any())
        and not (has_unknown_class and formula.reads == "probabilities")
    }
    detail: Detail = "winners" if {f.reads for f in usable.values()} == {"classes"} else "tallies"

    rules = [rule for rule in rules if rule.k <= model.searcher.n_eligible]
    if not usable or not rules:
        return scores
    room_per_row = max(_ANSWER_BYTES // len(truth), _BYTES_PER_NEIGHBOR * rules[-1].k)
    step = max(room_per_row // bytes_per_query(model.label_weights(), rules[:1], detail), 1)
    if step < len(rules) or len(usable) < len(formulas):
        model = remembered
    for start in range(0, len(rules), step):
        some = rules[start : start + step]
        (winners,), (tallies,) = model.answer(queries, some, detail, estimator.n_jobs)
        for i in range(len(some)):
            for row, formula in usable.items():
                answer = class_numbers[winners[i]] if formula.reads == "classes" else tallies[i]
                scores[row, start + i] = formula.score(truth, answer, weights[row])
    return scores


def _encode(targets: Targets, data: Dataset) -> tuple[np.ndarray, np.ndarray] | None:
    """The truth as formulas take it, and the numbers of the model's classes; None for odd y."""
    if not targets.classes:
        values = check_targets(data.y, data.n_rows)
        return values.reshape(data.n_rows, targets.values.shape[1]), np.empty(0)
    labels = as_labels(data.y)
    if targets.is_2d or labels.ndim != 1 or labels.dtype.kind != targets.classes[0].dtype.kind:
        return None
    classes, (truth, numbers) = unite_classes(labels, targets.classes[0])
    return (truth, numbers) if are_plain_classes(classes) else None
