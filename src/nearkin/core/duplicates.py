"""Large groups of equal rows.

No bound can tell equal rows apart, so a search would have to measure and list them all. Instead a
group is indexed once, under its first row, and votes with the sum of its rows' label weights.
"""

from typing import NamedTuple

import numpy as np

from nearkin.index import Matrix, hash_dense_rows
from nearkin.kernels.duplicates import mark_frequent
from nearkin.kernels.sparse import hash_sparse_rows

SMALLEST_GROUP = 24
#: Among fewer rows than this, listing equal rows is cheaper than looking for them.
_FEWEST_ROWS = 512
#: The values that are compared at a time, which bounds the memory.
_VALUES_PER_PIECE = 1 << 20
#: Long rows that differ in this many first bytes are not read to their ends.
_FIRST_BYTES = 32


class Duplicates(NamedTuple):
    """Group g has the rows ``members[starts[g]:starts[g + 1]]``, in rising order."""

    starts: np.ndarray
    members: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts)

    def followed_by(self, later: "Duplicates", first_row: int) -> "Duplicates":
        """These groups and then ``later``, whose rows count from ``first_row``."""
        if len(later.members) == 0:
            return self
        return Duplicates(
            np.concatenate([self.starts[:-1], self.starts[-1] + later.starts]),
            np.concatenate([self.members, first_row + later.members]),
        )


def no_duplicates() -> Duplicates:
    return Duplicates(np.zeros(1, np.int64), np.empty(0, np.int64))


def find_duplicates(rows: Matrix, eligible: np.ndarray | None, n_jobs: int | None) -> Duplicates:
    """The groups among the eligible rows (a mask, or None for all)."""
    if rows.shape[0] < _FEWEST_ROWS:
        return no_duplicates()
    if isinstance(rows, np.ndarray) and rows[0].nbytes >= 8 * _FIRST_BYTES:
        beginnings = hash_dense_rows(rows, n_jobs, _FIRST_BYTES // rows.itemsize)
        if not _mark_frequent(beginnings).any():
            return no_duplicates()
    frequent = _mark_frequent(hashes := hash_each_row(rows, n_jobs))
    candidates = np.flatnonzero(frequent if eligible is None else frequent & eligible)
    if len(candidates) == 0:
        return no_duplicates()

    candidates = candidates[np.argsort(hashes[candidates], kind="stable")]
    is_first = np.r_[True, np.diff(hashes[candidates]) != 0]
    groups = np.cumsum(is_first) - 1
    equal = _equal_rows(rows, candidates, candidates[is_first][groups])  # hashes can collide
    sizes = np.bincount(groups[equal], minlength=groups[-1] + 1)
    large = sizes >= SMALLEST_GROUP
    return Duplicates(np.r_[0, np.cumsum(sizes[large])], candidates[equal & large[groups]])


def _mark_frequent(hashes: np.ndarray) -> np.ndarray:
    frequent = np.empty(len(hashes), np.bool_)
    buckets = np.zeros(1 << (len(hashes) // 4).bit_length(), np.uint8)
    mark_frequent(hashes, SMALLEST_GROUP, buckets, frequent)
    return frequent


def hash_each_row(rows: Matrix, n_jobs: int | None) -> np.ndarray:
    """A 64-bit hash of each row's values."""
    if isinstance(rows, np.ndarray):
        return hash_dense_rows(rows, n_jobs)
    hashes = np.empty(rows.shape[0], np.uint64)
    hash_sparse_rows(rows.indptr, rows.indices, rows.data.view(np.uint64), hashes)
    return hashes


def _equal_rows(rows: Matrix, some: np.ndarray, others: np.ndarray) -> np.ndarray:
    width = rows.shape[1] if isinstance(rows, np.ndarray) else np.diff(rows.indptr)[some].max() + 1
    step = max(_VALUES_PER_PIECE // width, 1)
    equal = np.empty(len(some), np.bool_)
    for start in range(0, len(some), step):
        piece = slice(start, start + step)
        if isinstance(rows, np.ndarray):
            equal[piece] = (rows.take(some[piece], 0) == rows.take(others[piece], 0)).all(axis=1)
        else:
            equal[piece] = np.diff((rows[some[piece]] != rows[others[piece]]).indptr) == 0
    return equal
