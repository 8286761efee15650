"""What a classifier's answers cost, beside the cheapest answer that ignores the columns."""

from typing import Any, NamedTuple

import numpy as np

from nearkin.core.costs import expected_costs, incurred_costs
from nearkin.core.labels import unite_classes
from nearkin.evaluation.confidence import mean_interval
from nearkin.messages import Baseline, Message


class Cost(NamedTuple):
    """Means per row."""

    value: float
    interval: tuple[float, float]
    baseline: float  # of always giving the one answer that is cheapest
    baseline_rule: Message
    saving: tuple[float, float]  # the 95% interval of the baseline less the value
    table: np.ndarray  # see `Costs.table`; over the model's classes and any others in the rows

    @property
    def baseline_name(self) -> str:
        return str(self.baseline_rule)

    def to_dict(self) -> dict[str, Any]:
        figures = {"value": self.value, "interval": list(self.interval), "baseline": self.baseline}
        return figures | {"baseline_name": self.baseline_name}

    def matrix(self) -> np.ndarray:
        return incurred_costs(self.table, *np.indices((len(self.table),) * 2))


def cost_of(
    actual: np.ndarray,
    predicted: np.ndarray,
    classes: np.ndarray,
    table: np.ndarray,
    clusters: np.ndarray,
    weights: np.ndarray | None,
) -> Cost:
    """``table`` is over ``classes``. Missing another label costs 1, or the most in a matrix."""
    labels, (truth, answers, known) = unite_classes(actual, predicted, classes)
    wide = np.full((len(labels),) * table.ndim, 1.0 if table.ndim == 1 else table.max())
    wide[np.ix_(*[known] * table.ndim)] = table
    totals = np.bincount(truth, weights, len(labels))
    guess = known[expected_costs(wide, totals[None] / totals.sum())[0, known].argmin()]
    incurred, guessing = (incurred_costs(wide, truth, given) for given in (answers, guess))
    value, baseline = (float(np.average(costs, weights=weights)) for costs in (incurred, guessing))
    interval, saving = (
        mean_interval(costs, clusters, weights) for costs in (incurred, guessing - incurred)
    )
    interval = max(interval[0], min(float(table.min()), 0)), min(interval[1], float(wide.max()))
    rule = Baseline.LABEL(label=str(labels[guess]))
    return Cost(value, interval, baseline, rule, saving, wide)
