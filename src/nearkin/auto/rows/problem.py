"""The encoded training data, in an order that depends on its contents alone."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from nearkin.auto.encoding.fields import Encoding
from nearkin.auto.rows import shuffle
from nearkin.auto.statistics import centre_and_spread

_MOST_TARGET_COLUMNS = 8
_MOST_BINS = 10


class Timeline(NamedTuple):
    """The column along which later rows are predicted from earlier ones."""

    name: str
    column: int  # among the used columns
    times: np.ndarray  # one for each row; NaN if missing
    is_given: bool  # and not found by a test


@dataclass(frozen=True)
class Problem:
    """What tuning works on. Arrays have a value for each row, in the table's order.

    Whatever is random must come from ``draws`` or ``order``, never from a row's number. Then the
    same data gives the same model, and one row more or less changes little.
    """

    encoding: Encoding  # its fields are sorted by their contents
    cells: np.ndarray  # (n_rows, n_fields)
    targets: np.ndarray  # class numbers, or the values standardised
    classifying: bool
    strata: np.ndarray  # the classes, or quantile bins of the values
    draws: np.ndarray  # uniform from 0 to 1; see `shuffle`
    order: np.ndarray  # the rows by rising draw
    given_groups: np.ndarray | None = None  # numbers from 0
    copies: np.ndarray | None = None  # numbers from 0, which a row shares with its copies
    timeline: Timeline | None = None
    weights: np.ndarray | None = None  # the sample weights times the class weights
    values: np.ndarray | None = None  # a regression's targets in their own units

    @property
    def groups(self) -> np.ndarray | None:
        """The rows that go to a fold together: the user's groups, or else the copies."""
        return self.copies if self.given_groups is None else self.given_groups

    @cached_property
    def group_draws(self) -> np.ndarray:
        """Like ``draws``, but the rows of a group share one, which is made of their least."""
        if self.groups is None:
            return self.draws
        least = np.ones(self.groups.max() + 1)
        np.minimum.at(least, self.groups, self.draws)
        return shuffle.redraw(least)[self.groups]

    def with_columns(self, columns: Container[int]) -> "Problem":
        """With only these of the used columns, and the same draws."""
        fields = [i for i, field in enumerate(self.encoding.fields) if field.column in columns]
        if len(fields) == len(self.encoding.fields):
            return self
        return replace(self, encoding=self.encoding.only(fields), cells=self.cells[:, fields])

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


def make_problem(
    encoding: Encoding,
    cells: np.ndarray,
    targets: np.ndarray,
    classifying: bool,
    groups: np.ndarray | None,
    random: np.random.RandomState,
) -> Problem:
    hashes = shuffle.hash_columns(encoding, cells)
    draws = shuffle.draw_rows(hashes, cells, targets, groups, random.randint(2**31 - 1))
    order = np.argsort(draws)
    # Distances are sums, and their last bits, which settle ties, depend on the order of the terms.
    places = np.argsort(shuffle.order_columns(hashes, draws, order))
    del hashes
    by_place = np.argsort([places[field.column] for field in encoding.fields], kind="stable")
    encoding = replace(encoding, fields=[encoding.fields[field] for field in by_place])

    strata = targets if classifying else _quantile_bins(targets)
    if not classifying:
        centre, spread = centre_and_spread(targets[order, None], "standard")
        targets = targets / spread - centre / spread
    return Problem(
        encoding, cells.T[by_place].T, targets, classifying, strata, draws, order, groups
    )


def _quantile_bins(values: np.ndarray) -> np.ndarray:
    """Cut a regression's target into classes of about equal size."""
    n_bins = int(np.clip(len(values) // 20, 2, _MOST_BINS))
    ordered = np.sort(values)
    edges = ordered[np.arange(1, n_bins) * len(values) // n_bins]
    # An edge at the lowest value, as where most targets are 0, would have nothing below it.
    above_lowest = ordered[min(np.searchsorted(ordered, ordered[0], "right"), len(values) - 1)]
    return np.searchsorted(np.unique(np.maximum(edges, above_lowest)), values, "right")
