"""Scoring each left-out row by itself, from answers that are already known."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if

from nearkin.core import Votes
from nearkin.tuning.dataset import Dataset
from nearkin.tuning.formulas import are_plain_classes
from nearkin.tuning.scoreboard import Log
from nearkin.tuning.scorers import Scorer, as_number

#: The scores that are kept for reuse, which bounds the memory.
_MOST_REMEMBERED = 1 << 16


def make_row_scorer(
    scorer: Scorer, model: Any, data: Dataset, log: Log
) -> "_ByFormula | _ByReplay":
    """Its ``score`` takes the votes on some rows, and gives an array of (n_candidates, n_rows)."""
    formula = scorer.formula(model, data.score_params[scorer.name])
    # A classifier's own `score` takes any labels, but scikit-learn's metrics do not.
    may_refuse = (
        scorer.given is not None
        and is_classifier(model)
        and (model.outputs_2d_ or not are_plain_classes(model.classes_))
    )
    if formula is None or formula.score_rows is None or may_refuse:
        return _ByReplay(scorer, model, data, log)
    return _ByFormula(
        formula.score_rows, model.model_.targets.values, reads_tallies=not is_classifier(model)
    )


class _ByFormula(NamedTuple):
    formula: Callable[[np.ndarray, np.ndarray], np.ndarray]
    truth: np.ndarray
    reads_tallies: bool

    def score(self, rows: np.ndarray, votes: list[Votes], candidates: Sequence[int]) -> np.ndarray:
        answers = votes[0].tallies if self.reads_tallies else np.dstack([v.winners for v in votes])
        return self.formula(self.truth[rows], answers)


class _ByReplay:
    """Calls a scorer from ``make_scorer`` once for each distinct pair of truth and answer."""

    def __init__(self, scorer: Scorer, model: Any, data: Dataset, log: Log) -> None:
        self._scorer, self._model, self._data, self._log = scorer, model, data, log
        self._known: dict[bytes, float | Exception] = {}
        # With metadata of its own, no row is like another.
        distinct = bool(data.score_params[scorer.name])
        self._truth = np.arange(data.n_rows)[:, None] if distinct else model.model_.targets.values
        probe = _Replay(model, None)
        with suppress(Exception):
            scorer(probe, data.take(np.arange(1)))
        self.reads_tallies = probe.asked_for_probabilities or not is_classifier(model)

    def score(self, rows: np.ndarray, votes: list[Votes], candidates: Sequence[int]) -> np.ndarray:
        scores, log = np.empty((len(candidates), len(rows))), self._log
        for rule, candidate in enumerate(candidates):
            answers = [v.tallies[rule] if self.reads_tallies else v.winners[rule] for v in votes]
            cases = np.ascontiguousarray(np.column_stack([self._truth[rows], *answers]))
            keys = cases.view(f"V{cases.shape[1] * cases.itemsize}").ravel()
            distinct, firsts, case_of_row = np.unique(keys, return_index=True, return_inverse=True)
            outcomes = [
                self._outcome(key.tobytes(), rows[i], [answer[i : i + 1] for answer in answers])
                for key, i in zip(distinct, firsts, strict=True)
            ]
            for outcome, n_rows in zip(outcomes, np.bincount(case_of_row), strict=True):
                if isinstance(outcome, Exception):
                    log.fail("score", [candidate], outcome, int(n_rows))
            values = [log.error_score if isinstance(o, Exception) else o for o in outcomes]
            scores[rule] = np.array(values)[case_of_row]
        return scores

    def _outcome(self, key: bytes, row: int, answers: list[np.ndarray]) -> float | Exception:
        if key not in self._known:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            replay, data = _Replay(self._model, answers), self._data.take(np.array([row]))
            try:
                (score,) = self._scorer(replay, data).values()
                self._known[key] = as_number(score)
            except Exception as error:
                self._known[key] = error.with_traceback(None)
        return self._known[key]


class _Replay(BaseEstimator):
    """Looks to a scorer like the model, and gives the answers that it was handed."""

    def __init__(self, model: Any, answers: Any) -> None:
        self.model, self.answers = model, answers
        self.asked_for_probabilities = False

    @property
    def classes_(self) -> Any:
        return self.model.classes_

    def predict(self, X: Any) -> np.ndarray:
        targets = self.model.model_.targets
        if not targets.classes:
            return self.answers[0] if targets.is_2d else self.answers[0][:, 0]
        return targets.as_y([c[won] for c, won in zip(targets.classes, self.answers, strict=True)])

    @available_if(lambda self: is_classifier(self.model))
    def predict_proba(self, X: Any) -> Any:
        self.asked_for_probabilities = True
        return self.answers if self.model.outputs_2d_ else self.answers[0]

    def __sklearn_tags__(self) -> Tags:
        return get_tags(self.model)
