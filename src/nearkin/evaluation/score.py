"""A score with its interval, its baseline and the predictions behind it."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from nearkin.columns import frame_as_html
from nearkin.core import scores
from nearkin.core.labels import unite_classes
from nearkin.core.scores import RowWeights
from nearkin.evaluation.confidence import is_clearly_positive, root_mean_interval, share_interval
from nearkin.evaluation.cost_score import Cost
from nearkin.evaluation.ranking import rank
from nearkin.language import mark, tr
from nearkin.messages import Baseline, Message, Note, Splitting
from nearkin.text import amount, clauses, listing, percent

#: A larger confusion matrix is too big to read or to print as JSON.
_MOST_CONFUSED_CLASSES = 200
#: What each of the rivals does.
RIVALS = {"linear": mark("a linear model"), "last value": mark("repeating the last value")}


class ClassScore(NamedTuple):
    """How well one class is found: its ``recall``, with its 95% ``interval``, and ``precision``."""

    label: Any
    n_rows: int
    recall: float  # the share of this class's rows that were found
    interval: tuple[float, float]  # of the recall
    precision: float | None  # the share of its predictions that were right, if there were any

    @property
    def f1(self) -> float:
        """The harmonic mean of the recall and the precision."""
        precision = self.precision or 0.0
        return 2 * self.recall * precision / ((self.recall + precision) or 1)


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


@dataclass(frozen=True, eq=False, repr=False)
class Score:
    """How well a model does on rows that had no part in making it. ``print`` gives the gist.

    Attributes
    ----------
    name, value, interval
        ``"accuracy"`` or ``"RMSE"``, with its 95% interval.
    baseline, baseline_name
        The same measure for always answering the training rows' commonest class, or their mean.
    baselines : dict
        The same measure for simple rivals on the same rows, by name: ``"constant"``, which is
        ``baseline``; ``"linear"``, for a ridge or logistic regression; and if the folds ran forward
        in time, ``"last value"``. Those that are clearly better are in ``beaten_by``.
    method : str
        Which rows were scored.
    n_rows : int
        How many there were.
    notes : list of str
        What deserves a look, such as labels that the model never saw.
    shuffled : float or None
        If the folds ran forward in time, or kept subjects together unasked, the same measure by
        shuffled folds.
    others : dict
        Balanced accuracy and the classes' mean F1; or R², the mean absolute error and, if all
        values are above 0, the mean absolute percentage error (``"MAPE"``, as a share).
    auc, auc_interval, log_loss
        Of a classifier, or else None. The AUC is the mean over classes of each against the rest,
        without the rows of a class that the model never saw.
    cost : Cost or None
        If the model has costs: their mean per row, by which ``standing`` then goes.
    coverage : float or None
        The share of the values that lay within their 90% prediction intervals, ``bounds``.
    standing : str
        Against the baseline: ``"better"``, ``"unclear"``, ``"worse"``, or ``"ranks"`` where the
        accuracy is no better but the AUC is clearly above a half, as is usual with a rare class.
    per_class : list of ClassScore
    labels, confusion
        Counts of actual (rows) against predicted (columns) labels; None beyond 200 classes.
    rows, actual, predicted, confidence : ndarray
        The predictions; ``rows`` are positions in the table.
    weights : ndarray or None
        The rows' sample weights, by which they count in every share and mean.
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
    baseline_rule: Message
    others: dict[str, float]
    rows: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray
    confidence: np.ndarray | None
    per_class: list[ClassScore] = field(default_factory=list)
    labels: list[Any] = field(default_factory=list)
    confusion: np.ndarray | None = None
    mistakes: list[Mistake] = field(default_factory=list)
    splitting: Message = field(default_factory=Splitting.NONE)
    remarks: list[Message] = field(default_factory=list)
    shuffled: float | None = None
    rivals: dict[str, float] = field(default_factory=dict)  # see `baselines`
    beaten_by: list[str] = field(default_factory=list)
    proba: np.ndarray | None = None
    auc: float | None = None
    auc_interval: tuple[float, float] | None = None
    log_loss: float | None = None
    ranks_above_chance: bool = False
    errs_less: bool = False  # than the baseline, row by row
    cost: Cost | None = None
    bounds: np.ndarray | None = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None  # of all the table's rows

    @property
    def baseline_name(self) -> str:
        return str(self.baseline_rule)

    @property
    def method(self) -> str:
        return str(self.splitting)

    @property
    def notes(self) -> list[str]:
        beaten = (
            Note.BEATEN(
                rival=tr(RIVALS[name]),
                name=tr(self.name),
                value=self.figure(self.value),
                other=self.figure(self.rivals[name]),
            )
            for name in self.beaten_by
        )
        return list(map(str, [*self.remarks, *beaten]))

    @property
    def baselines(self) -> dict[str, float]:
        return {"constant": self.baseline, **self.rivals}

    def figure(self, value: float) -> str:
        """Round an accuracy or an error for reading.

        Parameters
        ----------
        value : float

        Returns
        -------
        str
        """
        return percent(value, 1) if self.task == "classification" else amount(value)

    @property
    def are_held(self) -> np.ndarray:
        """For each scored row, whether its value lay within its ``bounds``."""
        assert self.bounds is not None
        return (self.bounds[:, 0] <= self.actual) & (self.actual <= self.bounds[:, 1])

    @property
    def coverage(self) -> float | None:
        return None if self.bounds is None else float(np.average(self.are_held, 0, self.weights))

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def standing(self) -> Literal["better", "ranks", "unclear", "worse"]:
        gains = np.array(self.interval) - self.baseline
        gains = gains if self.task == "classification" else -gains
        gains = np.array(self.cost.saving) if self.cost else gains
        if gains.min() > 0 or self.errs_less:
            return "better"
        return "ranks" if self.ranks_above_chance else "worse" if gains.max() < 0 else "unclear"

    def __repr__(self) -> str:
        figure, (low, high) = self.figure, map(self.figure, self.interval)
        others = {self.baseline_name: self.baseline}
        others |= {tr(RIVALS[name]): value for name, value in self.rivals.items()}
        rivals = listing(
            tr("{value} for {rival}", value=figure(value), rival=rival)
            for rival, value in others.items()
        )
        parts = [
            tr(
                "{name} {value} (95% interval {low} to {high}), against {rivals}",
                name=tr(self.name),
                value=figure(self.value),
                low=low,
                high=high,
                rivals=rivals,
            ),
            tr("tested on {method}", method=self.method),
        ]
        if cost := self.cost:
            parts.insert(
                0,
                tr(
                    "cost per row {value:.3g}, against {baseline:.3g} for {baseline_name}",
                    value=cost.value,
                    baseline=cost.baseline,
                    baseline_name=cost.baseline_name,
                ),
            )
        if self.shuffled is not None:
            parts.append(tr("shuffled folds: {shuffled}", shuffled=figure(self.shuffled)))
        return clauses(parts)

    def to_frame(self) -> pl.DataFrame:
        """Set out the figures, with a line for each.

        Returns
        -------
        polars.DataFrame
            With ``model``, ``measure`` and ``value``, and a 95% interval from ``low`` to ``high``.
        """
        ours = {self.name: self.value, **self.others, "AUC": self.auc, "log loss": self.log_loss}
        ours |= {"cost": self.cost and self.cost.value, "coverage": self.coverage}
        ends = {self.name: self.interval, "AUC": self.auc_interval}
        ends |= {"cost": self.cost and self.cost.interval}
        lines = [
            ("this model", name, value, *(ends.get(name) or (None, None)))
            for name, value in ours.items()
            if value is not None
        ]
        lines[1:1] = [(name, self.name, v, None, None) for name, v in self.baselines.items()]
        schema = {"model": str, "measure": str, "value": float, "low": float, "high": float}
        return pl.DataFrame(lines, schema, orient="row")

    def _repr_html_(self) -> str:
        return frame_as_html(
            self.to_frame(), [tr("Tested on {method}.", method=self.method), *self.notes]
        )

    def roc_curve(self, label: Any) -> np.ndarray:
        """Trace what each threshold on one class's probability finds, from the highest down.

        Parameters
        ----------
        label : one of ``labels``

        Returns
        -------
        ndarray of shape (2, n_thresholds)
            The share of the other rows that are flagged, and the share of the class's that are.
        """
        if self.proba is None or label not in self.labels or len(self.per_class) < 2:
            raise ValueError(
                tr(
                    "The score has no probabilities of {label!r} against other classes.",
                    label=label,
                )
            )
        places = np.unique(-self.proba[:, self.labels.index(label)], return_inverse=True)[1]
        weights, is_member = 1.0 if self.weights is None else self.weights, self.actual == label
        sides = ~is_member * weights, is_member * weights
        return np.array([np.r_[0, np.bincount(places, s).cumsum()] / (s.sum() or 1) for s in sides])

    def to_dict(self) -> dict[str, Any]:
        """Give the figures, without the predictions.

        Returns
        -------
        dict
            Ready for `json.dumps`.
        """
        per_class = [
            score._asdict()
            | {"label": json_value(score.label), "interval": list(score.interval), "f1": score.f1}
            for score in self.per_class
        ]
        return {
            "task": self.task,
            "name": self.name,
            "value": json_value(self.value),
            "interval": [json_value(end) for end in self.interval],
            "baseline": json_value(self.baseline),
            "baseline_name": self.baseline_name,
            "baselines": {name: json_value(value) for name, value in self.baselines.items()},
            "beaten_by": self.beaten_by,
            "n_rows": self.n_rows,
            "method": self.method,
            "shuffled": self.shuffled,
            "others": {name: json_value(value) for name, value in self.others.items()},
            **({"auc": self.auc, "log_loss": self.log_loss} if self.labels else {}),
            **({"auc_interval": list(self.auc_interval)} if self.auc_interval else {}),
            **({"cost": self.cost.to_dict()} if self.cost else {}),
            **({} if self.labels else {"coverage": self.coverage}),
            "standing": self.standing,
            "per_class": per_class,
            "labels": [json_value(label) for label in self.labels],
            "confusion": None if self.confusion is None else self.confusion.tolist(),
            "notes": self.notes,
        }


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


def json_value(value: Any) -> Any:
    if isinstance(value, float) and not np.isfinite(value):
        return None
    return value if isinstance(value, str | int | float) else str(value)
