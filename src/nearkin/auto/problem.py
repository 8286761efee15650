"""The encoded training data, with a row order that does not depend on the table's own."""

from dataclasses import dataclass

import numpy as np

from nearkin.auto.fields import Encoding
from nearkin.auto.statistics import centre_and_spread

_MOST_TARGET_COLUMNS = 8
_MOST_BINS = 10
#: A smaller share of copied rows than this hardly moves a score.
_FEWEST_COPIES = 0.02


@dataclass(frozen=True)
class Problem:
    encoding: Encoding
    cells: np.ndarray  # (n_rows, n_fields)
    targets: np.ndarray  # class numbers, or the values standardised
    classifying: bool
    strata: np.ndarray  # the classes, or quantile bins of the values
    groups: np.ndarray | None  # numbers from 0; a group's rows are never split
    order: np.ndarray  # a shuffle of the rows that is the same however the table is sorted
    n_copies: int = 0  # duplicate rows; if there are any, each group is a row and its copies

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
    names: list[str],
    cells: np.ndarray,
    targets: np.ndarray,
    classifying: bool,
    groups: np.ndarray | None,
    random: np.random.RandomState,
) -> Problem:
    by_name = np.argsort([names[field.column] for field in encoding.fields], kind="stable")
    keys = [*(cells[:, field] for field in by_name), targets, *([] if groups is None else [groups])]
    in_order, is_repeat = _sort_rows(keys)
    order = in_order[random.permutation(len(cells))]
    strata = targets if classifying else _quantile_bins(targets)
    if not classifying:
        centre, spread = centre_and_spread(targets[order, None], "standard")
        targets = targets / spread - centre / spread
    if groups is not None or not _are_copies(cells, in_order, is_repeat):
        return Problem(encoding, cells, targets, classifying, strata, groups, order)
    originals = np.empty(len(cells), np.int64)
    originals[in_order] = np.cumsum(~is_repeat) - 1
    n_copies = int(is_repeat.sum())
    return Problem(encoding, cells, targets, classifying, strata, originals, order, n_copies)


def _sort_rows(keys: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The rows sorted by each key in turn, and which of those equal the one before.

    Only the rows that are still tied are looked at again, so most keys are never read.
    """
    order = np.arange(len(keys[0]))
    tied, runs = order.copy(), np.zeros(len(order), np.int64)
    for key in keys:
        values = np.nan_to_num(key[order[tied]], nan=np.inf)
        by_value = np.lexsort((values, runs))
        order[tied], values = order[tied][by_value], values[by_value]
        is_new = np.r_[True, (runs[1:] != runs[:-1]) | (values[1:] != values[:-1])]
        is_tied = ~(is_new & np.r_[is_new[1:], True])
        tied, runs = tied[is_tied], np.cumsum(is_new)[is_tied]
        if len(tied) == 0:
            break
    is_repeat = np.zeros(len(order), np.bool_)
    is_repeat[tied[1:]] = runs[1:] == runs[:-1]
    return order, is_repeat


def _are_copies(cells: np.ndarray, in_order: np.ndarray, is_repeat: np.ndarray) -> bool:
    """Whether many rows repeat, though their values are too finely measured to agree by chance.

    A copy gives away its original's target. In a table of a few coarse columns, equal rows are
    separate observations, and new rows will have their equals too.
    """
    distinct = in_order[~is_repeat]
    if is_repeat.mean() < _FEWEST_COPIES or len(distinct) < 10:
        return False
    sample = cells[distinct[:: len(distinct) // 2000 + 1]]
    counts = [np.unique(column, return_counts=True)[1] for column in sample.T]
    agreement = np.array([(c * (c - 1)).sum() + 1 for c in counts]) / len(sample) ** 2
    chance_repeats = np.prod(agreement) * len(distinct) ** 2 / 2
    return bool(agreement.min() < 0.06 and chance_repeats < 0.01 * is_repeat.sum())


def _quantile_bins(values: np.ndarray) -> np.ndarray:
    """Cut a regression's target into classes of about equal size."""
    n_bins = int(np.clip(len(values) // 20, 2, _MOST_BINS))
    ordered = np.sort(values)
    edges = ordered[np.arange(1, n_bins) * len(values) // n_bins]
    # An edge at the lowest value, as where most targets are 0, would have nothing below it.
    above_lowest = ordered[min(np.searchsorted(ordered, ordered[0], "right"), len(values) - 1)]
    return np.searchsorted(np.unique(np.maximum(edges, above_lowest)), values, "right")
