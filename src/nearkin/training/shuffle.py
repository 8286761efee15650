"""A random order of the rows, and an order of the columns, that follow from the cells alone.

Each row draws a number between 0 and 1 by hashing its cells. The draw is the same however the rows
and columns are sorted or named, in any units, and it stays the same when other rows come and go.
"""

from collections.abc import Iterable
from functools import reduce
from hashlib import blake2b
from itertools import count
from typing import Any

import numpy as np

from nearkin.columns import Category, Encoding
from nearkin.training.standardising import centre_and_spread

#: The columns are put in order by their cells in this many rows. So few that one row more or less
#: is seldom among them.
_ORDERING_ROWS = 12
#: The values that are standardised at a time, which bounds the memory.
_VALUES_PER_PIECE = 1 << 18


def hash_columns(encoding: Encoding, cells: np.ndarray) -> np.ndarray:
    """A hash of each cell, of shape (n_columns, n_rows). Categories go by text, not by code."""
    hashes = np.empty((len(encoding.columns), len(cells)), np.uint64)
    ends = _end_rows(cells, np.flatnonzero(encoding.kinds == "number"))
    for place, (column, span) in enumerate(encoding):
        values, is_number = cells[:, span.start], encoding.kinds[span.start] == "number"
        if isinstance(column, Category):
            texts = (repr(level).encode() for level in column.levels)
            digests = b"".join(blake2b(text, digest_size=8).digest() for text in texts)
            hashes[place] = np.frombuffer(digests, "<u8")[values.astype(np.intp)]
        else:
            hashes[place] = hash_numbers(_without_unit(values, ends) if is_number else values)
    return hashes


def _end_rows(cells: np.ndarray, fields: np.ndarray) -> list[np.ndarray]:
    """The rows whose standardised values in these fields have the lowest sum, and the highest."""
    total = np.zeros(len(cells))
    step = max(_VALUES_PER_PIECE // len(cells), 1)
    for start in range(0, len(fields), step):
        values = cells[:, fields[start : start + step]]
        values = np.where(np.isnan(values), np.nan_to_num(np.fmin.reduce(values)), values)
        centre, spread = centre_and_spread(values, "standard")
        total += (values / spread - centre / spread).sum(axis=1)
    return [np.flatnonzero(np.abs(total - end) < 1e-6) for end in (total.min(), total.max())]


def _without_unit(values: np.ndarray, ends: list[np.ndarray]) -> np.ndarray:
    """The values on a scale from 0 to 1 between two of them, so that their unit does not matter.

    The two should seldom change when a row is removed. A column's minimum and maximum serve if they
    repeat. If not, the values of the ``ends`` rows do: in a wide table, most rows hold the extreme
    of some column.
    """
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if min(np.count_nonzero(values == low), np.count_nonzero(values == high)) < 2:
        start, stop = (np.fmax.reduce(values[rows]) for rows in ends)
        low, high = (start, stop) if start < stop or stop < start else (low, high)
    with np.errstate(all="ignore"):  # rounded, to lose the error of a change of unit
        return ((values / 2 - low / 2) / (high / 2 - low / 2)).astype(np.float32).astype(np.float64)


def hash_numbers(values: np.ndarray) -> np.ndarray:
    """All missing values have one hash, and so do both zeros."""
    return mix(np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64))


def hash_rows(hashes: Iterable[np.ndarray], salts: Iterable[Any] | None = None) -> np.ndarray:
    """One hash for each row. A column counts by its salt, or else by its position."""
    pairs = zip(hashes, count() if salts is None else salts, strict=False)
    return reduce(np.add, (mix(column ^ np.uint64(salt)) for column, salt in pairs))


def mix(keys: np.ndarray) -> np.ndarray:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys ^= keys >> np.uint64(shift)
        keys *= np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def draw_rows(
    hashes: np.ndarray, cells: np.ndarray, targets: np.ndarray, groups: np.ndarray | None, seed: int
) -> np.ndarray:
    """Each row's draw. Equal rows get separate draws, as separate observations should."""
    keys = hashes.sum(axis=0)
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    tied = np.flatnonzero(counts[which] > 1)
    if len(tied):
        exact = hash_rows(map(hash_numbers, cells[tied].T))
        distinct = _tell_apart(hashes[:, tied], keys[tied], exact)
        by_key = np.lexsort(
            [*([] if groups is None else [groups[tied]]), exact, targets[tied], distinct]
        )
        rising = distinct[by_key]
        n_before = np.arange(len(rising)) - np.searchsorted(rising, rising)
        keys[tied[by_key]] = rising + n_before.astype(np.uint64)
    return redraw(mix(keys) + np.uint64(seed))


def redraw(keys: np.ndarray) -> np.ndarray:
    """New draws from hashes or from other draws, and independent of those."""
    return (mix(keys.view(np.uint64)) >> np.uint64(11)) * 2.0**-53


def order_columns(hashes: np.ndarray, draws: np.ndarray, order: np.ndarray) -> np.ndarray:
    """The columns, sorted by their cells in the first rows, and then by all their cells."""
    first_cells = hashes[:, order[:_ORDERING_ROWS]].T
    return np.lexsort([_scores(hashes, draws.view(np.uint64)), *first_cells[::-1]])


def _tell_apart(hashes: np.ndarray, sums: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """New keys for rows whose cells add up alike though they differ, such as (1, 2) and (2, 1).

    That takes an order of the columns. It comes from as few rows as will do, those with the rarest
    sums, so that one row less seldom changes it.
    """
    _, first, which, counts = np.unique(
        sums, return_index=True, return_inverse=True, return_counts=True
    )
    differ = np.isin(which, which[exact != exact[first[which]]])
    if not differ.any():
        return sums
    n_distinct = len(np.unique(_scores(hashes, sums)))
    for most in 2 ** np.arange(1, 64):
        are_rare = counts[which] <= most
        distinct, ranks = np.unique(
            _scores(hashes[:, are_rare], sums[are_rare]), return_inverse=True
        )
        if len(distinct) >= n_distinct:
            break
    return np.where(differ, hash_rows(hashes, ranks), sums)


def _scores(hashes: np.ndarray, row_keys: np.ndarray) -> np.ndarray:
    """A hash of each column, as a sum over its rows, so that the rows' order does not matter."""
    return np.array([(mix(column + row_keys) >> np.uint64(32)).sum() for column in hashes])
