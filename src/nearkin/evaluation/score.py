"""A score with its interval, its baseline and the predictions behind it."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from nearkin.columns import frame_as_html
from nearkin.evaluation.cost_score import Cost
from nearkin.language import mark, tr
from nearkin.messages import Message, Note, Splitting
from nearkin.text import amount, clauses, jsonable, listing, number, percent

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
        names = ["task", "name", "value", "interval", "baseline", "baseline_name", "baselines"]
        names += ["beaten_by", "n_rows", "method", "shuffled", "others"]
        names += ["auc", "log_loss"] if self.labels else ["coverage"]
        names += ["auc_interval"] * bool(self.auc_interval)
        names += ["standing", "labels", "confusion", "notes"]
        figures = {name: getattr(self, name) for name in names}
        figures["per_class"] = [each._asdict() | {"f1": each.f1} for each in self.per_class]
        return jsonable(figures | ({"cost": self.cost.to_dict()} if self.cost else {}))


def other_figures(score: Score) -> dict[str, str]:
    """The score's ``others``, each rounded for reading."""
    styles: dict[str, Any] = {"R²": number, "F1": number, "MAPE": partial(percent, decimals=1)}
    return {name: styles.get(name, score.figure)(value) for name, value in score.others.items()}
