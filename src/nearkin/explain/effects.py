"""Each column's signed effect on one answer: its Shapley value, estimated from sampled orders.

A *walk* starts at a training row and turns it into the query, one column at a time in a random
order. Each step changes the model's answer, and a column's effect is the mean of its steps. Every
order is also walked in reverse, which cancels much of the chance.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.prediction import Predictor

#: The training rows that walks start from: as many as take about this many answers, within bounds.
_ANSWERS, _FEWEST_STARTS, _MOST_STARTS = 3000, 4, 32
#: With more columns, the walks would take seconds, and no one column would stand out.
_MOST_COLUMNS = 1000


class Steps(NamedTuple):
    usual: float
    effects: dict[str, float]  # the largest first


@dataclass(frozen=True, eq=False)
class Walks:
    """The walks that serve every query of one model."""

    predictor: Predictor

    @classmethod
    def of(cls, predictor: Predictor) -> "Walks | None":
        """None if the model cannot answer for a mixture of two rows, or not in good time."""
        searcher, targets = predictor.model.searcher, predictor.model.targets
        is_dense = isinstance(searcher.rows, np.ndarray) and searcher.metric.formula is not None
        has_one_answer = predictor.rule.k > 0 and targets.values.shape[1] == 1
        is_narrow = len(predictor.training.names) <= _MOST_COLUMNS
        return cls(predictor) if is_dense and has_one_answer and is_narrow else None

    def steps(self, cells: np.ndarray, exclude: int | None, column: int) -> Steps:
        """For the query of these fields. ``column`` is its class's position, or 0 in regression."""
        predictor, (starts, ranks, column_of) = self.predictor, self._plan
        differs = np.zeros(ranks.shape, np.bool_)
        are_equal = (starts == cells) | (np.isnan(starts) & np.isnan(cells))
        np.logical_or.at(differs.T, column_of, ~are_equal.T)
        walks, columns = np.nonzero(differs)  # only these steps change the row
        order = np.lexsort((ranks[walks, columns], walks))
        walks, columns = walks[order], columns[order]
        are_done = ranks[walks] < ranks[walks, columns, None]
        before = np.where(are_done[:, column_of], cells, starts[walks])
        answers = self._answers(np.vstack([before, cells]), exclude)[:, column]
        is_last = np.diff(walks, append=-1) != 0
        changes = np.where(is_last, answers[-1], answers[1:]) - answers[:-1]
        effects = np.bincount(columns, changes, ranks.shape[1]) / len(starts)

        # The walks start from a sample, whose mean answer is only near the usual one.
        usual = float(predictor.model.vote_of_all(None)[1][0, column])
        sizes = np.abs(effects) if effects.any() else np.ones(len(effects))
        effects = effects + (answers[-1] - usual - effects.sum()) * (sizes / sizes.sum())
        names = predictor.training.names
        largest_first = np.argsort(-np.abs(effects), kind="stable")
        return Steps(usual, {names[j]: float(effects[j]) for j in largest_first})

    def _answers(self, cells: np.ndarray, exclude: int | None) -> np.ndarray:
        predictor = self.predictor
        queries = predictor.training.queries_of(cells)
        if exclude is not None:
            queries = queries._replace(exclude=np.full(len(cells), exclude))
        _, tallies = predictor.vote(queries, cells, np.empty(len(cells)))
        return predictor.smoothing(tallies) if predictor.smoothing else tallies

    @cached_property
    def _plan(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each walk's first fields and its rank for each column; and each field's column.

        The first rows are evenly spaced among the targets, whatever the order of the table.
        """
        predictor, random = self.predictor, np.random.default_rng(0)
        points, weights = predictor.model.searcher.rows, predictor.model.targets.weights
        n_columns = len(predictor.training.names)
        n_starts = int(np.clip(_ANSWERS // (2 * n_columns), _FEWEST_STARTS, _MOST_STARTS))
        mixed = np.einsum("ij,j->i", points, random.random(points.shape[1]))
        order = np.lexsort((mixed, predictor.targets))
        totals = np.arange(1, len(order) + 1) if weights is None else weights[order].cumsum()
        rows = order[np.searchsorted(totals, (np.arange(n_starts) + 0.5) / n_starts * totals[-1])]
        starts = predictor.training.take(np.tile(rows, 2))
        ranks = random.random((n_starts, n_columns))
        cells = np.asarray(starts.cells, np.float64)
        return cells, np.vstack([ranks, -ranks]), starts.column_of_fields


class Reasons:
    """One query's `Steps`, which are worked out when they are first read."""

    def __init__(self, walks: Walks, cells: np.ndarray, exclude: int | None, column: int) -> None:
        self._walks, self._query = walks, (np.array(cells, np.float64), exclude, column)

    @cached_property
    def steps(self) -> Steps:
        return self._walks.steps(*self._query)

    def __getstate__(self) -> dict[str, Steps]:
        """A pickled explanation must not hold the whole model."""
        return {"steps": self.steps}
