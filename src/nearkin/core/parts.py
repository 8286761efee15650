"""Some of the training rows, with an index over them.

An index holds *points*: the eligible rows, less all but the first of each duplicate group. A part
from which rows were removed keeps its index and its stored rows, until too many are gone.
"""

import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearkin.core.duplicates import Duplicates, find_duplicates, no_duplicates
from nearkin.index import (
    ApproximateIndex,
    Calibration,
    GivenDistances,
    Index,
    IndexParams,
    Matrix,
    ThinnedIndex,
    build_index,
)
from nearkin.locks import built_once, is_built, state_without_built
from nearkin.metrics import Metric

#: When more than one row in this many has been removed, a new index repays its cost.
_ROWS_PER_REMOVED = 32


@dataclass(frozen=True, eq=False)
class Part:
    stored: Matrix
    metric: Metric
    params: IndexParams
    duplicates: Duplicates
    points: np.ndarray | None  # the rows that are indexed, if not all
    keys: np.ndarray | None = None
    known: Calibration | None = None  # from a model file or a pickle

    @classmethod
    def of(
        cls,
        rows: Matrix,
        metric: Metric,
        params: IndexParams,
        eligible: np.ndarray | None,
        n_jobs: int | None,
        keys: np.ndarray | None = None,
        known: Calibration | None = None,
    ) -> Self:
        duplicates, points = no_duplicates(), None
        if not metric.is_precomputed:
            compared = rows if keys is None else np.column_stack([rows, keys.astype(np.float64)])
            duplicates = find_duplicates(compared, eligible, n_jobs)
        starts, members = duplicates
        if len(members) or not (eligible is None or eligible.all()):
            is_point = np.ones(rows.shape[0], np.bool_) if eligible is None else eligible.copy()
            is_point[members] = False
            is_point[members[starts[:-1]]] = True
            points = np.flatnonzero(is_point)
        part = cls(rows, metric, params, duplicates, points, keys, known)
        if known is not None and not known.fits((part.n_points, rows.shape[1]), metric.formula):
            raise ValueError("the index does not fit the rows")
        return part

    @property
    def rows(self) -> Matrix:
        return self.stored

    @property
    def n_rows(self) -> int:
        return self.stored.shape[0]

    @property
    def n_points(self) -> int:
        return self.n_rows if self.points is None else len(self.points)

    @property
    def indexed_rows(self) -> Matrix:
        return self.stored if self.points is None else self.stored[self.points]

    @built_once
    def index(self, n_jobs: int | None) -> Index:
        if self.metric.is_precomputed:
            return GivenDistances(self.points)
        keys = self.keys if self.keys is None or self.points is None else self.keys[self.points]
        return build_index(self.indexed_rows, self.metric, self.params, n_jobs, keys, self.known)

    def calibration(self, n_jobs: int | None) -> Calibration | None:
        """None if no approximate search was asked for, or none can be made."""
        if self.known or self.params.recall is None or not self.n_points:
            return self.known
        index = self.index(n_jobs)
        return index.calibration(n_jobs) if isinstance(index, ApproximateIndex) else None

    def without(self, removed: np.ndarray, n_jobs: int | None) -> "ThinnedPart | None":
        """The part without these rows, or None if the others are better indexed anew."""
        is_removed = np.zeros(self.n_rows, np.bool_)
        is_removed[removed] = True
        of_points = is_removed if self.points is None else is_removed[self.points]
        n_earlier = 0 if self.known is None else self.known.n_removed
        is_many = _ROWS_PER_REMOVED * (n_earlier + len(removed)) > n_earlier + self.n_points
        are_points = of_points.sum() == len(removed)
        if (
            is_many
            or not are_points
            or self.keys is not None
            or is_removed[self.duplicates.members].any()
        ):
            return None
        if not isinstance(index := self.index(n_jobs), ApproximateIndex):
            return ThinnedPart(self, is_removed, ThinnedIndex(index, of_points))
        left = index.without(of_points, n_jobs)
        return None if left is None else ThinnedPart(self, is_removed, left)

    def __getstate__(self) -> dict[str, Any]:
        """An index suits one CPU, and is quick to build again from its calibration."""
        known = self.calibration(None) if is_built(self, "index") else self.known
        return state_without_built(self) | {"known": known}


class ThinnedPart:
    """What is left of a part. Its index still numbers the points as the whole part's does.

    So ``points`` keeps an item for each removed point, and is longer than ``n_points``.
    """

    keys = None

    def __init__(self, whole: Part, is_removed: np.ndarray, index: Index) -> None:
        self.whole, self.stored, self._index = whole, whole.stored, index
        self._kept, self._is_removed = np.flatnonzero(~is_removed), is_removed
        numbers = np.maximum(np.cumsum(~is_removed) - 1, 0)  # a removed row's is never used
        self.duplicates = whole.duplicates._replace(members=numbers[whole.duplicates.members])
        self.points = numbers if whole.points is None else numbers[whole.points]
        self._is_point = ~(is_removed if whole.points is None else is_removed[whole.points])
        self.n_rows, self.n_points = len(self._kept), int(np.count_nonzero(self._is_point))

    @property
    def rows(self) -> Matrix:
        return self.stored[self._kept]

    def index(self, _: int | None) -> Index:
        return self._index

    def calibration(self, n_jobs: int | None) -> Calibration | None:
        """With the points numbered as in a new part of the rows that are left."""
        if not isinstance(self._index, ApproximateIndex):
            return None
        known = self._index.calibration(n_jobs)
        assert known.codes is not None
        numbers = np.cumsum(self._is_point) - 1
        codes = known.codes._replace(rows=numbers[known.codes.rows])
        return known._replace(
            codes=codes, n_removed=known.n_removed + self.whole.n_rows - self.n_rows
        )

    def without(self, removed: np.ndarray, n_jobs: int | None) -> "ThinnedPart | None":
        earlier = np.flatnonzero(self._is_removed)
        return self.whole.without(np.r_[earlier, self._kept[removed]], n_jobs)

    def __reduce__(self) -> Any:
        """Pickled as a `Part` of the rows that are left, so that nothing of the others is kept."""
        points = None if self.whole.points is None else self.points[self._is_point]
        whole, known = self.whole, self.calibration(None)
        left = Part(self.rows, whole.metric, whole.params, self.duplicates, points, None, known)
        return copy.copy, (left,)
