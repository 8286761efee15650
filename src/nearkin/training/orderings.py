"""The orders in which rows may have come: by time, by serial number, or as the table has them."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from nearkin.columns import are_years
from nearkin.messages import Reason
from nearkin.training.groupings import ranks_within
from nearkin.training.problem import Problem, Timeline

_YEAR = re.compile(r"(?i)year|(^|[\W_])yr?($|[\W_])|年")
_MONTH = re.compile(r"(?i)month|(^|[\W_])(mo?|mnth|quarter|week)($|[\W_])|月|季度")
_SERIAL = re.compile(r"(?i)ticket|order|invoice|serial|receipt|record|case|ref|号")
#: Fewer rows cannot show that a column rises, or moves slowly, for any reason but chance.
_FEWEST_ROWS = 60
#: Measurements that should have this many ties, and have none, are serial numbers (p = 0.01).
_EXPECTED_TIES = 4.6
#: A slow signal changes from one row to the next by less than this share of its change over _LAG.
_SLOW, _LAG = 0.65, 10
#: A column with fewer values changes too seldom to tell. One that steps one way this often is
#: sorted.
_FEWEST_VALUES, _SORTED = 20, 0.75
#: These bound the time of that test.
_MOST_ROWS, _MOST_COLUMNS = 5000, 200


def timelines(problem: Problem) -> Iterator[Timeline]:
    """The columns that may tell when each row came."""
    numbers = _numbers(problem)
    for column in problem.encoding.quantities:
        name, times = column.name, numbers[column.name]
        # Years that never repeat order the rows, where years of birth or of building do not.
        are_unique_years = are_years(times) and len(np.unique(times)) == len(times)
        if column.is_time or are_unique_years or (_only_rise(times) and _lack_ties(times)):
            yield Timeline(name, times, column.has_reason(Reason.GIVEN_TIME))
    for pair in pairwise(problem.training.columns.used):
        for year, month in (pair, pair[::-1]):
            is_year = _YEAR.search(year) and year in numbers and are_years(numbers[year])
            if is_year and _MONTH.search(month):  # a month that is a word adds nothing to the order
                yield Timeline(year, 100 * numbers[year] + numbers.get(month, 0), False)


def serials_in_target_order(problem: Problem) -> list[str]:
    """The whole numbers that rise from row to row of a table that is sorted by its target.

    They were handed out after sorting, so they tell the target of these rows and of no others.
    """
    if len(problem.order) < _FEWEST_ROWS or not _is_sorted_by_target(problem):
        return []
    unasked = (c.name for c in problem.encoding.quantities if c.has_reason(Reason.WHOLE_NUMBERS))
    numbers = _numbers(problem)

    def is_serial(name: str, values: np.ndarray) -> bool:
        """A measurement by which the table was sorted, such as pay, shows none of these signs."""
        is_offset = values.min() > 2 * np.ptp(values)
        has_sign = _lack_ties(values) or is_offset or _SERIAL.search(name) is not None
        return _only_rise(values) and has_sign

    serials = [name for name in unasked if is_serial(name, numbers[name])]
    return serials if len(serials) < len(problem.encoding.columns) else []


def file_order(problem: Problem) -> Timeline | None:
    """The table's own order, if some column moves slowly from row to row, as a sensor's does.

    Sorting does not make a column do so, unless it is the key or changes with the key.
    """
    n_rows = len(problem.order)
    if n_rows < _FEWEST_ROWS:
        return None
    cells = np.c_[problem.cells[:_MOST_ROWS, :_MOST_COLUMNS], problem.targets[:_MOST_ROWS]]
    changes, n_values = (
        cells[1:] != cells[:-1],
        (np.diff(np.sort(cells, axis=0), axis=0) > 0).sum(axis=0) + 1,
    )
    # A table may be sorted by a column such as the town, which then changes once for each of its
    # values, and seldom. Rows on two sides of such a change are not compared.
    kinds = np.r_[problem.encoding.kinds[:_MOST_COLUMNS], ["target"]]
    shortest_run = np.where(kinds == "code", 3, _LAG)
    is_key = changes.sum(axis=0) < np.minimum(n_values, len(cells) / shortest_run)
    runs = np.r_[0, changes[:, is_key].any(axis=1).cumsum()]
    starts = np.flatnonzero(runs[_LAG:] == runs[:-_LAG])
    values = np.nan_to_num(cells[:, (kinds == "number") & (n_values >= _FEWEST_VALUES)]) / 2
    if len(starts) < _FEWEST_ROWS / 2 or not values.size:
        return None
    steps, leaps = (values[starts + lag] - values[starts] for lag in (1, _LAG))
    ups, downs = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    near, far = (np.abs(moves).mean(axis=0) for moves in (steps, leaps))
    is_slow = near < (_SLOW - 2 / len(starts) ** 0.5) * far
    if not (is_slow & (np.maximum(ups, downs) < _SORTED * (ups + downs))).any():
        return None
    if problem.classifying and _is_sorted_by_target(problem):  # each class is its own recording
        times = ranks_within(problem.targets) / np.bincount(problem.targets)[problem.targets]
        return Timeline(None, times, False)
    return Timeline(None, np.arange(n_rows, dtype=np.float64), False)


def _numbers(problem: Problem) -> dict[str, np.ndarray]:
    spans = problem.encoding.spans
    return {c.name: problem.cells[:, spans[c.name].start] for c in problem.encoding.quantities}


def _only_rise(values: np.ndarray) -> bool:
    """Whether whole numbers rise in every row, or fall, and not evenly, as a designed grid does."""
    for part in (values[:8], values):  # the first few settle it for most columns
        steps = np.diff(part / 2)
        if (part % 1).any() or not ((steps > 0).all() or (steps < 0).all()):
            return False
    return bool(np.ptp(steps) > 0)


def _lack_ties(values: np.ndarray) -> bool:
    """Whether numbers that `_only_rise` lie so close that measurements would have had ties."""
    return bool(len(values) ** 2 / 4 > _EXPECTED_TIES * np.ptp(values / 2))


def _is_sorted_by_target(problem: Problem) -> bool:
    steps = np.diff(problem.targets)
    if problem.classifying:
        return bool(0 < np.count_nonzero(steps) == problem.targets.max())
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))
