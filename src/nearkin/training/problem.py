"""The training rows as tuning sees them: encoded, and shuffled by their contents."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.columns import Encoding
from nearkin.tabular import TableModel
from nearkin.training import shuffle
from nearkin.training.arguments import Training
from nearkin.training.standardising import centre_and_spread, quantile_bins

#: More classes than this would each add an axis to a category, for little gain.
_MOST_TARGET_COLUMNS = 8
#: Where a regression needs classes, its target is cut into bins of at least this many rows.
_MOST_BINS, _ROWS_PER_BIN = 10, 20


class Timeline(NamedTuple):
    """The order along which later rows are predicted from earlier ones."""

    name: str | None  # of its column; None for the order of the table's rows
    times: np.ndarray  # one for each row; NaN if missing
    is_given: bool  # by the user, and not found by a test for drift


@dataclass(frozen=True, eq=False)
class Problem:
    """What tuning works on. Arrays have an item for each row, in the table's order.

    Whatever is random must come from ``draws`` or ``order``, never from a row's number. Then the
    same data gives the same model, and one row more or less changes little.
    """

    training: Training  # whose columns have learned from these rows
    seed: int
    encoding: Encoding
    cells: np.ndarray  # (n_rows, n_fields)
    targets: np.ndarray  # class numbers, or the values standardised
    weights: np.ndarray | None  # the sample weights times the class weights
    strata: np.ndarray  # the classes, or quantile bins of the values
    draws: np.ndarray  # uniform from 0 to 1; see `shuffle`
    order: np.ndarray  # the rows by rising draw
    copies: np.ndarray | None = None  # numbers from 0, which a row shares with its copies
    timeline: Timeline | None = None
    #: (n_rows, 2): the rows that each was interpolated between. A real row has itself twice.
    parents: np.ndarray | None = None

    @property
    def classifying(self) -> bool:
        return bool(self.training.targets.classes)

    @property
    def groups(self) -> np.ndarray | None:
        """The rows that go to a fold together: the user's groups, or else the copies."""
        return self.copies if self.training.groups is None else self.training.groups

    @property
    def clusters(self) -> np.ndarray:
        """``groups``; or if there are none, a number of its own for each row."""
        return np.arange(len(self.order)) if self.groups is None else self.groups

    @cached_property
    def target_spread(self) -> float:
        """A regression's standard deviation, which is the unit of ``targets``."""
        values = self.training.targets.values[self.order]
        return float(centre_and_spread(values, "standard")[1][0])

    @cached_property
    def group_draws(self) -> np.ndarray:
        """Like ``draws``, but a group's rows share one: a new draw seeded by their least."""
        if self.groups is None:
            return self.draws
        least = np.ones(self.groups.max() + 1)
        np.minimum.at(least, self.groups, self.draws)
        return shuffle.redraw(least)[self.groups]

    def with_copies(self, copies: np.ndarray) -> "Problem":
        """With these groups of copies, unless no row has one or all rows are one group."""
        numbers = np.unique(copies, return_inverse=True)[1]
        return replace(self, copies=numbers if 1 < numbers.max() + 1 < len(numbers) else None)

    def remade(self, training: Training, rows: np.ndarray | slice = slice(None)) -> "Problem":
        """The problem of some of this one's rows or columns, which depend on each other as here."""
        timeline = self.timeline and self.timeline._replace(times=self.timeline.times[rows])
        problem = replace(make_problem(training, self.seed), timeline=timeline)
        if self.parents is not None:
            places = np.full(len(self.order), -1)
            places[rows] = own = np.arange(len(problem.order))
            parents = places[self.parents[rows]]
            problem = replace(problem, parents=np.where(parents < 0, own[:, None], parents))
        return problem if self.copies is None else problem.with_copies(self.copies[rows])

    def with_columns(self, names: Container[str]) -> "Problem":
        """With the fields of only these columns, and the same draws. It serves only for trials."""
        columns = [column for column in self.encoding.columns if column.name in names]
        if len(columns) == len(self.encoding.columns):
            return self
        cells = self.cells[:, self.encoding.fields_of(names)]
        return replace(self, encoding=Encoding(columns), cells=cells)

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self.weights is None else self.weights[rows]

    def target_columns(self, rows: np.ndarray, most: int) -> np.ndarray:
        """The targets as columns that can be averaged: values, or the largest classes one-hot."""
        targets = self.targets[rows]
        if not self.classifying:
            return targets[:, None]
        counts = np.bincount(targets)
        n_columns = 1 if len(counts) <= 2 else min(most, _MOST_TARGET_COLUMNS)
        largest = np.argsort(-counts, kind="stable")[:n_columns]
        return (targets[:, None] == largest).astype(np.float64)


def make_problem(training: Training, seed: int) -> Problem:
    """Encode the rows, and put them and their fields in an order that depends on their contents."""
    columns, targets = training.columns.learned(training.table), _numbered_targets(training)
    cells = columns.encoding.encode(training.table)
    hashes = shuffle.hash_columns(columns.encoding, cells)
    draws = shuffle.draw_rows(hashes, cells, targets, training.groups, seed)
    order = np.argsort(draws)
    # Distances are sums, and their last bits, which settle ties, depend on the order of the terms.
    names = [columns.field_order[i] for i in shuffle.order_columns(hashes, draws, order)]
    del hashes
    fields = np.concatenate([np.r_[columns.encoding.spans[name]] for name in names])
    cells = cells.T[fields].T  # each field stays contiguous
    training = replace(training, columns=replace(columns, field_order=names))

    strata = targets
    if not training.targets.classes:
        strata = quantile_bins(targets, int(np.clip(len(targets) // _ROWS_PER_BIN, 2, _MOST_BINS)))
        centre, spread = centre_and_spread(targets[order, None], "standard")
        targets = targets / spread - centre / spread
    encoding, weights = training.columns.encoding, training.targets.weights
    return Problem(training, seed, encoding, cells, targets, weights, strata, draws, order)


def problem_of(model: TableModel, seed: int) -> Problem:
    """The problem of the rows that a fitted model has."""
    training = Training(model.columns, model.table, model.targets, None, model.target_name, [])
    return make_problem(training, seed)


def _numbered_targets(training: Training) -> np.ndarray:
    """Classes are numbered in the order of their text, so that 10 and "10" give the same folds."""
    targets = training.targets
    if not targets.classes:
        values = targets.values[:, 0] if targets.values.size else np.zeros(training.table.height)
        # A row that has no weight must not stretch the scale, however wild its value.
        voting = targets.of_voters(values)
        return np.clip(values, voting.min(), voting.max())
    by_text = np.argsort([str(label) for label in targets.classes[0]], kind="stable")
    return np.argsort(by_text)[targets.values[:, 0]]
