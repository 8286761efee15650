"""Finding the rows that are copies of each other, exactly or nearly.

Rows that were drawn one by one can be equal or close by chance, but then still more rows are just
a little farther apart. Copies stand out by a *gap*: a jump in the distances from a row to its
neighbours, in order. A sample is tested for gaps first, and only if it has them is every row
given its group.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from nearkin.columns import Vector
from nearkin.training import shuffle
from nearkin.training.exact_copies import find_exact_copies
from nearkin.training.groupings import FEWEST_GROUPS, LARGEST_GROUP, numbered, united
from nearkin.training.measurements import Measurements, Nearest
from nearkin.training.near_copies import clear_copies, find_near_copies
from nearkin.training.problem import Problem

#: The neighbours that are listed for each sampled row: enough to see beyond the largest group.
_N_LISTED = LARGEST_GROUP * 3 // 2
#: Among more columns than this, a few that differ hide no gap.
_MANY_COLUMNS = 100
#: This many of a vector's components are enough to tell a copy from another row.
_COMPARED_COMPONENTS = 32
#: Larger groups of rows that are close but not equal are clusters, and not duplicates.
_MOST_DUPLICATES = 5


def copy_groups(problem: Problem, n_jobs: int | None) -> np.ndarray:
    """`find_copies` in the plain columns, and in each vector alone. A copy in any is a copy."""
    targets = problem.targets[problem.order]
    return _in_any_part(problem, lambda table: find_copies(table, targets, n_jobs))


def duplicate_groups(problem: Problem, n_jobs: int | None) -> np.ndarray:
    """Groups of the rows that are equal, or that a reader would call duplicates."""

    def find(table: Measurements) -> np.ndarray:
        groups, equal = find_copies(table, None, n_jobs), equal_groups(table.values)
        firsts = np.unique(equal, return_index=True)[1]
        sizes, distinct = np.bincount(groups[firsts])[groups[firsts]], table.take(firsts)
        if (sizes > 1).any() and np.median(sizes[sizes > 1]) > _MOST_DUPLICATES:
            groups = np.arange(len(table))
        if len(distinct) <= 2 * _MOST_DUPLICATES:
            return groups
        return united(
            groups, clear_copies(distinct.nearest(len(distinct), _MOST_DUPLICATES, n_jobs))[equal]
        )

    return united(equal_groups(problem.cells), _in_any_part(problem, find))


def _in_any_part(problem: Problem, find: Callable[[Measurements], np.ndarray]) -> np.ndarray:
    encoding, order = problem.encoding, problem.order
    plain = np.array([span.start for column, span in encoding if not isinstance(column, Vector)])
    vectors = [
        span.start + np.arange(min(column.length, _COMPARED_COMPONENTS))
        for column, span in encoding
        if isinstance(column, Vector)
    ]
    tables = (
        Measurements.of(problem.cells, order, fields, encoding.kinds[fields] == "code")
        for fields in [plain, *vectors]
        if len(fields)
    )
    groups = np.empty_like(order)
    groups[order] = reduce(united, map(find, tables))
    return groups


def find_copies(
    table: Measurements, targets: np.ndarray | None = None, n_jobs: int | None = None
) -> np.ndarray:
    """A group number for each row, which it shares with its copies and with no other row.

    Groups are numbered by their first rows, and those rows are the sample, so the rows should come
    in random order. Copies may differ in a few columns, such as a time stamp. With ``targets``
    (class numbers as integers, or values), copies count only if they give the target away.
    """
    groups, nearest = _find(table, targets, n_jobs)
    if (
        nearest is not None
        and not _are_enough(groups, nearest)
        and (free := _free_columns(nearest)).any()
    ):
        groups = united(groups, _find(table.without(free), targets, n_jobs)[0])
    return groups


def equal_groups(values: np.ndarray) -> np.ndarray:
    """A group number for each row, which it shares with the equal rows, copies or not."""
    return numbered(shuffle.hash_rows(map(shuffle.hash_numbers, values.T)))


def _find(
    table: Measurements, targets: np.ndarray | None, n_jobs: int | None
) -> tuple[np.ndarray, Nearest | None]:
    """The groups by these columns, and the neighbours of a sample of the distinct rows."""
    equal = equal_groups(table.values)
    firsts = np.unique(equal, return_index=True)[1]
    if len(firsts) < 2 * FEWEST_GROUPS:
        return np.arange(len(table)), None
    distinct = table.take(firsts) if len(firsts) < len(table) else table
    nearest = distinct.nearest(distinct.sample_size, _N_LISTED, n_jobs)
    groups = find_exact_copies(table, equal, nearest, targets)
    for sample in (nearest, nearest.by_columns()):
        near = find_near_copies(sample, None if targets is None else targets[firsts], n_jobs)
        if near is not None and _are_enough(groups := united(groups, near[equal]), nearest):
            break
    return groups, nearest


def _are_enough(groups: np.ndarray, sample: Nearest) -> bool:
    """Whether to stop: the table is large, and nearly every row has been given a copy already."""
    is_large = len(sample.rows) < len(sample.table)
    return is_large and bool(np.mean(np.bincount(groups)[groups] > 1) > 0.999)


def _free_columns(nearest: Nearest) -> np.ndarray:
    """The few columns, if any, in which otherwise alike rows differ as much as any rows do."""
    n_columns = len(nearest.table.is_code)
    most = min(n_columns // 3, max(n_columns // 5, 2))
    if most == 0 or n_columns > _MANY_COLUMNS:
        return np.zeros(n_columns, np.bool_)
    typical = nearest.closest_pairs(most).mean(axis=0)
    return typical > max(3 * np.sort(typical)[-most - 1], 0.2)
