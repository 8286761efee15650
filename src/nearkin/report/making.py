"""How the model was made: its columns, and the choice of its settings."""

from typing import NamedTuple

import numpy as np

from nearkin.auto import AutoKNeighbors
from nearkin.columns import Column
from nearkin.explain import name_metric
from nearkin.language import tr
from nearkin.messages import Reason
from nearkin.plot.key import Look, look
from nearkin.plot.searches import Results, read_search
from nearkin.plot.tuning import wants_log_scale
from nearkin.report.charts import Chart, Scale
from nearkin.report.study import Study
from nearkin.scalings import SCALINGS
from nearkin.tabular import Curve, Geometry
from nearkin.text import number, percent


class ColumnLine(NamedTuple):
    name: str
    role: str
    reason: str = ""
    n_missing: int = 0
    used: bool = True


class GeometryLine(NamedTuple):
    """A space and a metric, at its best."""

    space: str
    metric: str
    weights: str
    k: int
    score: str
    loss: str
    wins: bool


class TuningSection(NamedTuple):
    score_chart: Chart
    loss_chart: Chart
    legend: list[Look]
    geometries: list[GeometryLine]
    n_candidates: int
    validation: str
    spread_name: str


def columns(study: Study) -> tuple[list[ColumnLine], list[ColumnLine]]:
    """The columns in use, and those set aside."""
    lines = [ColumnLine(name, tr("number")) for name in study.predictor.training.names]
    if isinstance(study.model, AutoKNeighbors):
        decided = study.model.columns_
        lines = [ColumnLine(c.name, tr(c.role), _reason(c), c.n_missing, c.used) for c in decided]
    return [line for line in lines if line.used], [line for line in lines if not line.used]


def _reason(column: Column) -> str:
    """For a column in use, the reason stands alone. Those that do not say what it holds need it."""
    if column.used and column.has_reason(Reason.GIVEN, Reason.LAST_RESORT):
        return tr("{role}, {reason}", role=tr(column.role), reason=column.reason)
    return column.reason


def tuning(model: AutoKNeighbors) -> TuningSection:
    record, best = model.tuning_, model.tuning_.best_curve
    scores, losses = (read_search(model, score=name) for name in (None, "loss"))
    is_share = record.score_name == "accuracy"
    by_geometry: dict[Geometry, list[Curve]] = {}
    for curve in sorted(record.curves, key=lambda curve: (curve is not best, curve.loss.min())):
        by_geometry.setdefault(curve.geometry, []).append(curve)
    return TuningSection(
        _curves(scores, "percent" if is_share else ""),
        _curves(losses, ""),
        [look(i, line.label) for i, line in enumerate(scores.lines)],
        [_geometry_line(curves[0], curves[0] is best, is_share) for curves in by_geometry.values()],
        sum(len(curve.ks) for curve in record.curves),
        record.validation,
        scores.spread_name,
    )


def _geometry_line(curve: Curve, wins: bool, is_share: bool) -> GeometryLine:
    at = curve.ks.tolist().index(curve.best_k)
    metric = {1: "manhattan", 2: "euclidean"}.get(curve.p or 0, curve.metric)  # type: ignore[arg-type]
    return GeometryLine(
        tr(SCALINGS[curve.scaling].description),
        tr("Minkowski with p = {p:g}", p=curve.p) if metric == "minkowski" else name_metric(metric),
        tr(curve.weights),
        curve.best_k,
        percent(curve.mean[at], 1) if is_share else f"{curve.mean[at]:.3f}",
        f"{curve.loss[at]:.4f}",
        wins,
    )


def _curves(results: Results, style: str) -> Chart:
    winner = results.winner
    ks = np.array(winner.xs)
    band = np.r_[results.band[0], results.band[1, ::-1]]
    heights = np.concatenate([band, *(line.means for line in results.lines)])
    chart = Chart(
        Scale.around(tr("k, the number of neighbours"), ks, wants_log_scale(winner.xs), "whole"),
        Scale.around(tr(results.score_name), heights, style=style),
        tr("{score_name} against k", score_name=tr(results.score_name)),
        dot_size=5.5,
    )
    chart.add_trace(np.r_[ks, ks[::-1]], band, look(results.winning_line, "").color, "band")
    for i, line in sorted(enumerate(results.lines), key=lambda pair: pair[1] is winner):
        xs = np.array(line.xs)
        chart.add_trace(xs, line.means, look(i, "").color, "bold" if line is winner else "thin")
        pairs = zip(line.xs, line.means, strict=True)
        looks = [look(i, f"{line.label}, k = {k}: {number(mean, 4)}") for k, mean in pairs]
        chart.add_dots(np.c_[xs, line.means], looks, (xs == results.winning_x) & (line is winner))
    return chart
