"""A score with its interval, its baseline and the predictions behind it."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np

from nearkin.auto.intervals import is_clearly_positive, root_mean_interval, share_interval
from nearkin.auto.ranking import rank
from nearkin.core import scores
from nearkin.core.labels import unite_classes

_MOST_CONFUSED_CLASSES = 200


class ClassScore(NamedTuple):
    label: Any
    n_rows: int
    recall: float  # the share of this class's rows that were found
    interval: tuple[float, float]  # of the recall
    precision: float | None  # the share of its predictions that were right, if there were any


class Mistake(NamedTuple):
    """A bad prediction, with the nearest neighbours in the model that made it."""

    row: int
    actual: Any
    predicted: Any
    confidence: float | None
    neighbors: np.ndarray
    distances: np.ndarray
    shares: np.ndarray  # of the vote


class Predictions(NamedTuple):
    """What a model said about rows that it had not seen."""

    rows: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray | None  # the winner's share of the vote
    guessed: np.ndarray  # the baseline's answers


@dataclass(frozen=True, eq=False)
class Score:
    """How well a model does on rows that had no part in making it. ``print`` gives the gist.

    Attributes
    ----------
    name, value, interval
        ``"accuracy"`` or ``"RMSE"``, with its 95% interval.
    baseline, baseline_name
        The same measure for always answering the training rows' commonest class, or their mean.
    method : str
        Which rows were scored.
    shuffled : float or None
        If later rows were predicted from earlier ones, the same measure by shuffled folds.
    others : dict
        Balanced accuracy; or R² and the mean absolute error.
    auc, log_loss : float or None
        Of a classifier. The AUC is the mean over classes of each against the rest.
    standing : str
        Against the baseline: ``"better"``, ``"unclear"``, ``"worse"``, or ``"ranks"`` where the
        accuracy is no better but the AUC is clearly above a half, as is usual with a rare class.
    per_class : list of ClassScore
    labels, confusion
        Counts of actual (rows) against predicted (columns) labels; None beyond 200 classes.
    rows, actual, predicted, confidence : ndarray
        The predictions; ``rows`` are positions in the table.
    proba : ndarray or None
        Each row's probabilities, in the order of ``labels``.
    mistakes : list of Mistake
        The surest wrong answers or the largest errors, worst first.
    """

    task: str
    name: str
    value: float
    interval: tuple[float, float]
    baseline: float
    baseline_name: str
    others: dict[str, float]
    rows: np.ndarray = field(repr=False)
    actual: np.ndarray = field(repr=False)
    predicted: np.ndarray = field(repr=False)
    confidence: np.ndarray | None = field(repr=False)
    per_class: list[ClassScore] = field(default_factory=list, repr=False)
    labels: list[Any] = field(default_factory=list, repr=False)
    confusion: np.ndarray | None = field(default=None, repr=False)
    mistakes: list[Mistake] = field(default_factory=list, repr=False)
    method: str = ""
    notes: list[str] = field(default_factory=list)
    shuffled: float | None = None
    proba: np.ndarray | None = field(default=None, repr=False)
    auc: float | None = None
    log_loss: float | None = None
    ranks_above_chance: bool = field(default=False, repr=False)
    errs_less: bool = field(default=False, repr=False)  # than the baseline, row by row

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def standing(self) -> Literal["better", "ranks", "unclear", "worse"]:
        gains = np.array(self.interval) - self.baseline
        gains = gains if self.task == "classification" else -gains
        if gains.min() > 0 or self.errs_less:
            return "better"
        return "ranks" if self.ranks_above_chance else "worse" if gains.max() < 0 else "unclear"

    def __str__(self) -> str:
        style = ".1%" if self.task == "classification" else ".4g"
        low, high = self.interval
        shuffled = "" if self.shuffled is None else f"; shuffled folds: {self.shuffled:{style}}"
        return (
            f"{self.name} {self.value:{style}} (95% interval {low:{style}} to {high:{style}}), "
            f"against {self.baseline:{style}} for {self.baseline_name}; {self.method}{shuffled}"
        )

    def to_dict(self) -> dict[str, Any]:
        """The figures, without the predictions, ready for `json.dumps`."""
        per_class = [
            {**score._asdict(), "label": _json(score.label), "interval": list(score.interval)}
            for score in self.per_class
        ]
        return {
            "task": self.task,
            "name": self.name,
            "value": _json(self.value),
            "interval": [_json(end) for end in self.interval],
            "baseline": _json(self.baseline),
            "baseline_name": self.baseline_name,
            "n_rows": self.n_rows,
            "method": self.method,
            "shuffled": self.shuffled,
            "others": {name: _json(value) for name, value in self.others.items()},
            **({"auc": self.auc, "log_loss": self.log_loss} if self.labels else {}),
            "standing": self.standing,
            "per_class": per_class,
            "labels": [_json(label) for label in self.labels],
            "confusion": None if self.confusion is None else self.confusion.tolist(),
            "notes": self.notes,
        }


def score_classes(held_out: Predictions, clusters: np.ndarray) -> Score:
    rows, actual, predicted, confidence, guessed = held_out
    classes, (truth, answers, guesses) = unite_classes(actual, predicted, guessed)
    labels = classes.tolist()
    hits = truth == answers

    n_predicted = np.bincount(answers, minlength=len(labels))
    members = np.split(np.argsort(truth), np.cumsum(np.bincount(truth, minlength=len(labels))))
    per_class = [
        ClassScore(
            label,
            len(own),
            float(hits[own].mean()),
            share_interval(hits[own], clusters[own]),
            float(hits[own].sum() / n_answers) if n_answers else None,
        )
        for label, own, n_answers in zip(labels, members, n_predicted, strict=False)
        if len(own)
    ]
    confusion = None
    if len(labels) <= _MOST_CONFUSED_CLASSES:
        confusion = scores.confusion(truth, answers, len(labels))
    return Score(
        "classification",
        "accuracy",
        scores.accuracy(truth, answers),
        share_interval(hits, clusters),
        scores.accuracy(truth, guesses),
        f"always answering {str(labels[guesses[0]])!r}",
        {"balanced accuracy": float(np.mean([score.recall for score in per_class]))},
        *(rows, actual, predicted, confidence),
        per_class,
        labels,
        confusion,
    )


def with_probabilities(
    score: Score, classes: np.ndarray, proba: np.ndarray, clusters: np.ndarray
) -> Score:
    """Add what the probabilities tell. Their columns are the model's ``classes``."""
    united, (truth, columns) = unite_classes(score.actual, classes)
    shares = np.zeros((len(proba), len(united)))
    shares[:, columns] = proba
    auc, loss, beats_chance = rank(truth, shares, clusters)
    column_of = {label: column for column, label in enumerate(united.tolist())}
    shown = shares[:, [column_of[label] for label in score.labels]]
    return replace(score, proba=shown, auc=auc, log_loss=loss, ranks_above_chance=beats_chance)


def score_values(held_out: Predictions, clusters: np.ndarray) -> Score:
    rows, actual, predicted, _, guessed = held_out
    unit = scores.safe_unit(actual, predicted)
    truth, values = actual[:, None] / unit, predicted[:, None] / unit
    squares = scores.squared_errors(truth, values)[:, 0]
    low, high = root_mean_interval(squares, clusters)
    gains = scores.squared_errors(truth, guessed[:, None] / unit)[:, 0] - squares
    r2, mae = scores.r2(truth, values), unit * float(scores.absolute_errors(truth, values).mean())
    return Score(
        "regression",
        "RMSE",
        scores.rmse(actual, predicted),
        (unit * low, unit * high),
        scores.rmse(actual, guessed),
        "always answering the mean",
        {"MAE": mae} if np.isnan(r2) else {"R²": r2, "MAE": mae},
        *(rows, actual, predicted, None),
        errs_less=is_clearly_positive(gains, clusters),
    )


def _json(value: Any) -> Any:
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return value if isinstance(value, str | int | float) else str(value)
