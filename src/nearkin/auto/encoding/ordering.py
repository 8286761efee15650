"""Whether a target's whole numbers are ordered: whether near numbers belong to near rows.

Rows are grouped by their number, and the groups' means compared in each column, as in an analysis
of variance. A quantity's means move little from one number to the next. Those of numbered classes
jump as far as between any two (von Neumann's ratio).
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import stats

from nearkin.auto.encoding.columns import decide_columns, read_columns
from nearkin.auto.encoding.fields import plan_encoding

_MOST_ROWS, _MOST_LEVELS = 20_000, 64
#: A column tells the numbers apart if its F ratio is above this.
_CLEAR_RATIO = 3


class Ordering(NamedTuple):
    is_ordered: bool
    separation: float  # the most of any column's variance that the numbers explain


def find_ordering(
    numbers: np.ndarray, frame: pl.DataFrame, roles: Mapping[str, str]
) -> Ordering | None:
    """None if no column tells the numbers apart."""
    values, groups = _distinct_rows(numbers, frame, roles)
    sizes = np.bincount(groups)
    n_rows, n_groups = len(groups), len(sizes)
    if n_groups < 3 or n_rows < 2 * n_groups:
        return None
    found = []
    for column in values:
        ranks = stats.zscore(stats.rankdata(column))
        means = np.bincount(groups, ranks) / sizes
        between = sizes @ means**2
        within = max(float(n_rows - between), 1e-9) / (n_rows - n_groups)
        if between / (n_groups - 1) > _CLEAR_RATIO * within:
            steps = np.mean(np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]))
            trend = np.corrcoef(means, np.arange(n_groups))[0, 1] ** 2 * n_groups
            found.append((steps - within, between / (n_groups - 1) - within, trend, 1 - within))
    if not found:
        return None
    steps, spreads, trends, separations = np.array(found).T
    # A sum of a few coarse columns jumps about too, but it rises with them.
    has_trend = trends.max() > 9 + 2 * np.log(len(found))
    return Ordering(bool(has_trend or steps.sum() < 0.4 * spreads.sum()), separations.max())


def _distinct_rows(
    numbers: np.ndarray, frame: pl.DataFrame, roles: Mapping[str, str]
) -> tuple[Iterator[np.ndarray], np.ndarray]:
    """Each used column's values, with a category as indicators; and each row's group."""
    decided = decide_columns(frame, roles)
    used = [column for column in decided.columns if column.used]
    used = [column for column in used if column.role not in ("embedding", "text")] or used
    table = read_columns(decided.cells, used)
    # Copies would look like a class. The hashes also pick a sample whatever the rows' order.
    hashes = np.sum([cells.hash().to_numpy() for cells in (*table, pl.Series(numbers))], axis=0)
    rows = np.unique(hashes, return_index=True)[1][:_MOST_ROWS]
    if len(rows) < min(len(numbers), _MOST_ROWS) / 10:  # in a coarse table, equal rows are chance
        rows = np.argsort(hashes)[:: len(hashes) // _MOST_ROWS + 1]
    encoding = plan_encoding(table[rows], used)

    def columns() -> Iterator[np.ndarray]:
        for kind, cells in zip(encoding.kinds, encoding.encode(table[rows]).T, strict=True):
            if kind == "code":
                yield from (cells == level for level in range(_MOST_LEVELS))
            else:
                yield np.nan_to_num(cells, nan=-np.inf)

    varying = (column for column in columns() if (column != column[0]).any())
    return varying, np.unique(numbers[rows], return_inverse=True)[1]
