"""Telling serial numbers and times from measurements, mostly by their values alone.

Measurements fall at random, so some repeat and the steps between them vary. Numbers that were
handed out one after another are spread more evenly than chance allows. They would tell a model
where in the file a row stood, which it cannot know of a new row.
"""

import re

import numpy as np

from nearkin.tables import LARGEST_EXACT_INTEGER

#: Whole numbers within these bounds are taken for years, which are even but do measure something.
_YEARS = 1800, 2100
#: Fewer different values than this cannot show that they are more even than chance allows.
_FEWEST_VALUES = 16
#: Serial numbers repeat if rows were copied. Fewer different values are more likely doses or such.
_FEWEST_COPIED_VALUES = 50
#: So are values that each occur more often than this.
_MOST_COPIES = 5
#: The years 1990 to 2040 in seconds since 1970, and in Excel's days.
_UNIX, _EXCEL = (631e6, 2209e6), (32_874, 51_136)
#: Salaries may lie among Excel's days too, but they span more than this many, which is ten years.
_LONGEST_SPAN = 3660
#: Days of the month and weeks of the year have no more values than this.
_FEWEST_TIMES = 60
_TIME_NAME = re.compile(
    r"(?i)date|stamp|^(t|time|when|day|week|month|period|step)$|elapsed|日期|^[时時][间間]$"
)


def are_serial(values: np.ndarray) -> bool:
    """Whether whole numbers are serial, though some repeat or are skipped."""
    distinct, counts = np.unique(values.astype(np.float64), return_counts=True)
    if len(distinct) < _FEWEST_VALUES or max(-distinct[0], distinct[-1]) > LARGEST_EXACT_INTEGER:
        return False
    usual = int(np.median(counts))
    were_copied = len(distinct) >= _FEWEST_COPIED_VALUES and np.mean(counts == usual) > 0.9
    if were_copied and usual <= _MOST_COPIES:
        counts = -(-counts // usual)
    steps = np.diff(distinct).astype(np.int64)
    steps //= np.gcd.reduce(steps) or 1
    are_even = np.mean(counts == 1) > 0.8 and _are_too_even(steps)
    return not are_years(distinct) and (are_even or _repeat_too_seldom(counts, steps))


def are_years(values: np.ndarray) -> bool:
    return bool(_YEARS[0] <= values.min() and values.max() <= _YEARS[1] and not (values % 1).any())


def _repeat_too_seldom(counts: np.ndarray, steps: np.ndarray) -> bool:
    """By chance, at least once² / (2 never) values occur twice (Chao's inequality)."""
    once, twice = (np.count_nonzero(counts == n) for n in (1, 2))
    # A long jump starts another series.
    never = (np.minimum(steps, 4 * np.median(steps)) - 1).sum()
    return bool(once >= _FEWEST_VALUES and once**2 / (2 * never + 6) >= 7 + 4 * twice)


def _are_too_even(steps: np.ndarray) -> bool:
    """Whether wide steps are too alike. By chance, a value lies anywhere between its neighbours."""
    if np.median(steps) < 20:
        return False
    centrality = 2 * np.minimum(steps[1:], steps[:-1]) / (steps[1:] + steps[:-1])
    standard_error = 1 / np.sqrt(12 * len(centrality))
    return bool(centrality.mean() > 0.5 + max(4.5 * standard_error, 0.05))


def are_times(name: str, values: np.ndarray) -> bool:
    """Whether numbers are Unix times, Excel's day numbers, or rising counts of days or the like."""
    low, high = float(values.min()), float(values.max())
    if any(scale * _UNIX[0] <= low and high <= scale * _UNIX[1] for scale in (1, 1e3, 1e6)):
        return high - low >= 10 * len(values)  # serial numbers lie closer together
    is_named = _TIME_NAME.search(name) is not None
    if _YEARS[0] <= low and high <= _YEARS[1] and (values % 1).any():  # years with their fractions
        return is_named or name.casefold() in ("year", "年份")
    if _EXCEL[0] <= low and high <= _EXCEL[1]:
        is_short = _FEWEST_TIMES < high - low < _LONGEST_SPAN and not (values % 1).any()
        return is_named or (is_short and not are_serial(values))
    return (
        is_named
        and not are_serial(values)
        and bool((np.diff(values) >= 0).all())
        and len(np.unique(values)) > _FEWEST_TIMES
    )
