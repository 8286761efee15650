"""For two classes: the thresholds, with the ROC curve and the calibration."""

from typing import NamedTuple

import numpy as np

from nearkin.evaluation import Score, Thresholds, cost_option, thresholds
from nearkin.language import tr
from nearkin.plot.key import COLORS, MUTED, Look
from nearkin.report.charts import Chart, Scale
from nearkin.text import percent, show

#: Enough for the curve to look smooth.
_POINTS_OF_CURVE = 200


class Decisions(NamedTuple):
    table: Thresholds
    roc: Chart
    calibration: Chart
    option: str  # which chooses a line


def decisions(score: Score) -> Decisions | None:
    if (table := thresholds(score)) is None:
        return None
    option = cost_option(show(table.label, 40), "N")
    return Decisions(table, _roc(score, table), _calibration(table), option)


def _roc(score: Score, table: Thresholds) -> Chart:
    alarms, found = score.roc_curve(table.label)
    chart = _square(
        tr("false alarms, of the other rows"), tr("{label} found", label=show(table.label, 24)), 1
    )
    kept = np.unique(np.searchsorted(alarms + found, np.linspace(0, 2 - 1e-9, _POINTS_OF_CURVE)))
    chart.add_trace(alarms[kept], found[kept], COLORS[0], "bold")
    spots = [
        ((line.flagged - line.recall * table.share) / (1 - table.share), line.recall)
        for line in table.lines
    ]
    chart.add_dots(
        np.array(spots).reshape(-1, 2),
        [
            Look(tr("above {threshold}", threshold=percent(line.threshold, 1)), COLORS[0], "o")
            for line in table.lines
        ],
        np.array([line.in_use for line in table.lines]),
    )
    return chart


def _calibration(table: Thresholds) -> Chart:
    spots = np.array([(band.predicted, band.actual) for band in table.calibration])
    chart = _square(tr("predicted probability"), tr("actual share"), float(spots.max()))
    chart.add_trace(spots[:, 0], spots[:, 1], COLORS[0], "thin")
    tips = (
        tr(
            "{n_rows:,} rows: predicted {predicted}, actual {actual}",
            n_rows=b.n_rows,
            predicted=percent(b.predicted, 1),
            actual=percent(b.actual, 1),
        )
        for b in table.calibration
    )
    chart.add_dots(spots, [Look(tip, COLORS[0], "o") for tip in tips])
    return chart


def _square(x_name: str, y_name: str, most: float) -> Chart:
    """Two equal scales of shares, with their diagonal."""
    ends = np.array([0, most])
    x, y = (Scale.around(name, ends, style="percent") for name in (x_name, y_name))
    chart = Chart(x, y, tr("{y_name} against {x_name}", y_name=y_name, x_name=x_name))
    chart.add_trace(ends, ends, MUTED, "dashed")
    return chart
