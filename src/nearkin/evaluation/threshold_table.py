"""For two classes: what each threshold on the probability finds, and how true those are."""

import re
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearkin.columns import frame_as_html
from nearkin.evaluation.score import Score
from nearkin.language import quote, tr
from nearkin.text import jsonable, listing, number
from nearkin.training import quantile_bins

#: The thresholds are those at which missing a row costs this many false alarms.
_RATIOS = (0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)
#: Calibration is shown in tenths, unless a band would have too few rows for its share to be steady.
_MOST_BANDS, _FEWEST_IN_BAND = 10, 30
#: A smaller class that is never predicted already has a note on its size.
_FEWEST_LOST = 3
#: Once this share of a class is found, lower thresholds only add false alarms.
_NEARLY_ALL = 0.99


class Threshold(NamedTuple):
    """What comes of flagging the rows whose probability is above ``threshold``."""

    threshold: float
    miss_cost: float  # the cost of missing a row that sets this threshold, if a false alarm costs 1
    flagged: float  # the share of all rows
    recall: float  # the share of the class's rows that are flagged
    precision: float | None  # the share of the flagged rows that are of the class
    lift: float | None  # the precision over the class's share of all rows
    missed: int
    false_alarms: int
    cost: float | None  # per row, if the model has costs
    in_use: bool


class Band(NamedTuple):
    """Rows of similar probability. If it is calibrated, ``predicted`` is near ``actual``."""

    n_rows: int
    predicted: float
    actual: float
    lift: float


class Thresholds(NamedTuple):
    """``lines`` say what each threshold would find of the class ``label``."""

    label: Any  # the class that is looked for: the costlier to miss, or else the rarer
    share: float  # its share of the rows
    lines: list[Threshold]  # the highest threshold first
    calibration: list[Band]  # the likeliest rows first

    def to_frame(self) -> pl.DataFrame:
        """``lines``, as a Polars frame."""
        return pl.DataFrame([line._asdict() for line in self.lines], strict=False)

    def _repr_html_(self) -> str:
        return frame_as_html(
            self.to_frame(), [tr("Each line flags rows as {label!r}.", label=self.label)]
        )

    def to_dict(self) -> dict[str, Any]:
        """Ready for `json.dumps`."""
        parts = {name: getattr(self, name) for name in ("lines", "calibration")}
        head = {"label": jsonable(self.label), "share": self.share}
        return head | {name: [x._asdict() for x in lines] for name, lines in parts.items()}


def thresholds(score: Score) -> Thresholds | None:
    """For two classes: what each threshold on the probability would find, and the calibration.

    Parameters
    ----------
    score : Score
        From `honest_score` or `evaluate`.

    Returns
    -------
    Thresholds or None
        None unless the score has rows of just two classes, with their probabilities.
    """
    if score.proba is None or not len(score.per_class) == len(score.labels) == 2:
        return None
    matrix = 1 - np.eye(2) if score.cost is None else score.cost.matrix()
    if len(matrix) > 2:  # the model has other classes too
        return None
    regrets = np.maximum(matrix[[0, 1], [1, 0]] - matrix.diagonal(), 0)
    sought = max((1, 0), key=lambda c: (regrets[c], -score.per_class[c].n_rows))
    proba, is_member = score.proba[:, sought], score.actual == score.labels[sought]
    weights = np.ones(len(proba)) if score.weights is None else score.weights
    share = float(np.average(is_member, weights=weights))
    in_use = float(regrets[sought] / regrets[1 - sought]) if regrets.all() else None

    def line(ratio: float) -> Threshold:
        flagged = proba > 1 / (1 + ratio) * (1 + 1e-9)
        if ratio == in_use:  # the model has its own way with a level vote
            flagged = score.predicted == score.labels[sought]
        hits, part = (float(np.average(m, weights=weights)) for m in (flagged & is_member, flagged))
        costs = matrix[
            np.where(is_member, sought, 1 - sought), np.where(flagged, sought, 1 - sought)
        ]
        return Threshold(
            *(1 / (1 + ratio), ratio, part, hits / share),
            hits / part if part else None,
            hits / part / share if part else None,
            int(np.count_nonzero(is_member & ~flagged)),
            int(np.count_nonzero(flagged & ~is_member)),
            score.cost and float(np.average(costs, weights=weights)),
            ratio == in_use,
        )

    lines = _worth_showing([line(ratio) for ratio in sorted({*_RATIOS, in_use or 1})])
    return Thresholds(score.labels[sought], share, lines, _bands(proba, is_member, weights, share))


def never_predicted(score: Score) -> list[str]:
    """A note on the classes that were never the answer, with the options that would help."""
    lost = [
        each for each in score.per_class if each.precision is None and each.n_rows >= _FEWEST_LOST
    ]
    if score.proba is not None:  # no option helps with a label that the model does not know
        lost = [each for each in lost if score.proba[:, score.labels.index(each.label)].any()]
    if not lost:
        return []
    label, rarest = lost[0].label, lost[0].n_rows
    ratio = number(float(max(round(max(each.n_rows for each in score.per_class) / rarest), 2)))
    names = listing((quote(each.label) for each in lost), 5, either=True)
    if score.cost:
        return [
            tr(
                "The model never predicts {names}. To find such rows, raise the cost of missing "
                "one, with --cost or costs=.",
                names=names,
            )
        ]
    costs = f"{{{label!r}: {ratio}}}"
    return [
        tr(
            "The model never predicts {names}. To find such rows, say what missing one costs, such "
            "as {option} (in Python, costs={costs}), or use --class-weight balanced.",
            names=names,
            option=cost_option(str(label), ratio),
            costs=costs,
        )
    ]


def cost_option(label: str, cost: str) -> str:
    """``--cost`` as it must be typed, also for a label such as ``>50K`` or ``-1``."""
    is_word = re.fullmatch(r"\w[\w.-]*", label)
    return f"--cost {label}={cost}" if is_word else f'--cost="{label}={cost}"'


def _worth_showing(lines: list[Threshold]) -> list[Threshold]:
    """The one in use, and those that find more than the one before, until nearly all is found."""
    kept, found = [], 0.0
    for line in lines:
        if line.in_use or (found < min(line.recall, _NEARLY_ALL) and line.flagged < 1):
            kept.append(line)
            found = line.recall
    return kept


def _bands(
    proba: np.ndarray, is_member: np.ndarray, weights: np.ndarray, share: float
) -> list[Band]:
    numbers, bands = quantile_bands(proba, _FEWEST_IN_BAND, _MOST_BANDS), []
    for rows in numbers[::-1]:
        predicted, actual = (
            float(np.average(v[rows], 0, weights[rows])) for v in (proba, is_member)
        )
        bands.append(Band(int(rows.sum()), predicted, actual, actual / share))
    return bands


def quantile_bands(values: np.ndarray, fewest_rows: int, most_bands: int) -> list[np.ndarray]:
    """Masks of about equally many rows, in rising order of value. Equal values stay together."""
    n_bands = int(np.clip(len(values) // fewest_rows, 1, most_bands))
    numbers = quantile_bins(values, n_bands)
    return [numbers == band for band in np.unique(numbers)]
