"""The training rows and their index.

Rows that arrive in batches are held in a few *parts*, each with an index. Each part is more than
twice as long as the next (the logarithmic method of Bentley and Saxe), so n rows lie in O(log n)
parts, and a row is indexed O(log n) times however the batches are cut.

An index holds *points*: the eligible rows, less all but the first of each duplicate group.
"""

import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nearkin.core.duplicates import Duplicates, find_duplicates, no_duplicates
from nearkin.core.matrices import Names, check_values, is_laid_out, laid_out_like, own_copy, stack
from nearkin.core.neighbors import Neighbors, Queries
from nearkin.index import (
    ApproximateIndex,
    GivenDistances,
    Index,
    IndexedPart,
    IndexParams,
    JoinedIndex,
    Matrix,
    SearchParams,
    build_index,
    expected_algorithm,
)
from nearkin.locks import built_once, is_built, state_without_built
from nearkin.metrics import Metric

#: A part with fewer rows is quicker to index again than to search by itself.
_SHORTEST_PART = 256
_DEFAULT_PARAMS = IndexParams()


@dataclass(frozen=True, eq=False)
class _Part:
    rows: Matrix
    duplicates: Duplicates
    points: np.ndarray | None  # the rows to index, if not all
    keys: np.ndarray | None

    @classmethod
    def of(
        cls,
        rows: Matrix,
        metric: Metric,
        eligible: np.ndarray | None,
        n_jobs: int | None,
        keys: np.ndarray | None = None,
    ) -> Self:
        duplicates = no_duplicates()
        if not metric.is_precomputed:
            compared = rows if keys is None else np.column_stack([rows, keys.astype(np.float64)])
            duplicates = find_duplicates(compared, eligible, n_jobs)
        starts, members = duplicates
        if len(members) == 0 and (eligible is None or eligible.all()):
            return cls(rows, duplicates, None, keys)
        is_point = np.ones(rows.shape[0], np.bool_) if eligible is None else eligible.copy()
        is_point[members] = False
        is_point[members[starts[:-1]]] = True
        return cls(rows, duplicates, np.flatnonzero(is_point), keys)

    @property
    def n_points(self) -> int:
        return self.rows.shape[0] if self.points is None else len(self.points)

    @property
    def indexed_rows(self) -> Matrix:
        return self.rows if self.points is None else self.rows[self.points]

    @built_once
    def index(self, metric: Metric, params: IndexParams, n_jobs: int | None) -> Index:
        if metric.is_precomputed:
            return GivenDistances(self.points)
        keys = self.keys if self.keys is None or self.points is None else self.keys[self.points]
        return build_index(self.indexed_rows, metric, params, n_jobs, keys)

    __getstate__ = state_without_built  # an index suits one CPU, and is quick to build again


class Searcher:
    """Training rows with an index over them. It never changes; `of` makes one.

    Attributes
    ----------
    eligible : boolean array of shape (n_rows,), or None for all
        The rows that may be neighbours. The others keep their row numbers.
    keys : integer array of shape (n_rows,), or None
        If there are any, a query's neighbours are only those rows that have its key.
    recall : float
        The measured share of the ``params.k`` nearest rows that is found, in the worst part.
    """

    def __init__(
        self,
        parts: list[_Part],
        metric: Metric,
        params: IndexParams,
        eligible: np.ndarray | None,
        names: Names,
        recall: float = 1.0,
    ) -> None:
        self._parts, self.metric, self.params = parts, metric, params
        self.eligible, self.names, self.recall = eligible, names, recall
        self.keys = parts[0].keys  # rows that have keys are never extended, so they are one part
        self.n_rows, self.duplicates, points = 0, no_duplicates(), []
        has_all_rows = all(part.points is None for part in parts)
        for part in parts:
            self.duplicates = self.duplicates.followed_by(part.duplicates, self.n_rows)
            if not has_all_rows:
                positions = np.arange(part.n_points) if part.points is None else part.points
                points.append(self.n_rows + positions)
            self.n_rows += part.rows.shape[0]
        self.n_points = sum(part.n_points for part in parts)
        self.n_eligible = self.n_rows if eligible is None else int(np.count_nonzero(eligible))
        self._id_of_row = self._id_of_point = None
        if not has_all_rows:
            self._id_of_row, sizes = np.arange(self.n_rows), self.duplicates.sizes
            groups = np.repeat(np.arange(len(sizes)), sizes)
            self._id_of_row[self.duplicates.members] = self.n_rows + groups
            self._id_of_point = self._id_of_row[np.concatenate(points)]

    @classmethod
    def of(
        cls,
        rows: Matrix,
        metric: Metric,
        params: IndexParams = _DEFAULT_PARAMS,
        *,
        eligible: np.ndarray | None = None,
        keys: np.ndarray | None = None,
        names: Names = None,
        n_jobs: int | None = None,
    ) -> Self:
        """Check, copy and index some rows."""
        part = _Part.of(own_copy(rows, metric, names, n_jobs), metric, eligible, n_jobs, keys)
        searcher = cls([part], metric, params, eligible, names)
        if part.n_points:
            searcher.index(n_jobs)
        return searcher._measured(n_jobs)

    def extended(self, rows: Matrix, eligible: np.ndarray | None, n_jobs: int | None) -> "Searcher":
        """With these rows too, sharing most of the index. ``eligible`` covers old rows and new."""
        check_values(rows, self.metric, self.names)
        merged = [own_copy(self.lay_out(rows), self.metric, self.names, n_jobs)]
        kept, n_merged = list(self._parts), rows.shape[0]
        before = True if self.eligible is None else self.eligible
        has_changed = np.any(before != (True if eligible is None else eligible[: self.n_rows]))
        # An approximate search must not depend on the parts, which a model file does not keep.
        merges_all = has_changed or self.params.recall is not None
        while kept and (merges_all or kept[-1].rows.shape[0] <= max(2 * n_merged, _SHORTEST_PART)):
            merged.insert(0, kept.pop().rows)
            n_merged += merged[0].shape[0]
        of_merged = None if eligible is None else eligible[-n_merged:]
        parts = [*kept, _Part.of(stack(merged), self.metric, of_merged, n_jobs)]
        return Searcher(parts, self.metric, self.params, eligible, self.names)._measured(n_jobs)

    def restricted(self, among: np.ndarray, n_jobs: int | None) -> "Searcher":
        """The same rows, of which only those in the mask stay eligible."""
        eligible = among if self.eligible is None else among & self.eligible
        part = _Part.of(self.rows, self.metric, eligible, n_jobs, self.keys)
        return Searcher([part], self.metric, self.params, eligible, self.names)

    def take(self, rows: np.ndarray, eligible: np.ndarray | None, n_jobs: int | None) -> "Searcher":
        """A searcher of a copy of some of the rows. ``eligible`` is a mask of those."""
        points, _, keys = self.left_out(rows)
        return Searcher.of(
            points,
            self.metric,
            self.params,
            eligible=eligible,
            keys=keys,
            names=self.names,
            n_jobs=n_jobs,
        )

    @property
    def rows(self) -> Matrix:
        """All the training rows, of shape (n_rows, n_features)."""
        return self._stacked()

    @built_once
    def _stacked(self) -> Matrix:
        return stack([part.rows for part in self._parts])

    def left_out(self, rows: np.ndarray | None = None) -> Queries:
        """These training rows, or all, as queries that are not their own neighbours."""
        if rows is None:
            return Queries(self.rows, np.arange(self.n_rows), self.keys)
        return Queries(self.rows[rows], rows, None if self.keys is None else self.keys[rows])

    @property
    def algorithm(self) -> str:
        """The name of the largest part's index. Reading it builds nothing."""
        part = next(part for part in self._parts if part.n_points)
        if is_built(part, "index"):
            return part.index(self.metric, self.params, None).name
        return expected_algorithm(part.indexed_rows, self.metric, self.params)

    @built_once
    def index(self, n_jobs: int | None = None) -> Index:
        indexed, first = [], 0
        for part in self._parts:
            if part.n_points:
                index = part.index(self.metric, self.params, n_jobs)
                indexed.append(IndexedPart(index, first, part.n_points))
                first += part.n_points
        return index if len(indexed) == 1 else JoinedIndex(indexed)

    def _measured(self, n_jobs: int | None) -> Self:
        """Set ``recall``, before anything else refers to this searcher."""
        for part in self._parts:
            if part.n_points and self.params.recall is not None:
                index = part.index(self.metric, self.params, n_jobs)
                if isinstance(index, ApproximateIndex):
                    self.recall = min(self.recall, index.measure_recall(n_jobs))
        return self

    def search(self, points: Matrix, which: slice | np.ndarray, params: SearchParams) -> Neighbors:
        """One call of the index, for checked ``points``. A count may exceed the capacity.

        ``which`` says which of all the queries these are.
        """
        if params.keys is not None:
            params = params._replace(keys=params.keys[which])
        heaps = self.index(params.n_jobs).search(self.lay_out(points), params)
        last = heaps.distances[:, params.k - 1]
        if params.k and last.item(last.argmax()) == np.inf and self.keys is None:
            self._refuse_overflow()
        ids = heaps.rows if self._id_of_point is None else self._id_of_point[heaps.rows]
        return Neighbors(which, heaps.distances, ids, heaps.counts)

    def ids_of(self, rows: np.ndarray) -> np.ndarray:
        """The ids under which `search` lists these rows."""
        return rows if self._id_of_row is None else self._id_of_row[rows]

    def lay_out(self, points: Matrix) -> Matrix:
        return points if self.metric.is_precomputed else laid_out_like(self._parts[0].rows, points)

    def bytes_to_lay_out(self, points: Matrix) -> int:
        """What `lay_out` may take for one query."""
        if isinstance(self._parts[0].rows, np.ndarray) and not self.metric.is_precomputed:
            is_ready = isinstance(points, np.ndarray) and is_laid_out(points)
            return 0 if is_ready else 8 * points.shape[1]
        return 32 * points.size // points.shape[0]  # a sparse matrix's size is what it stores

    def _refuse_overflow(self) -> None:
        if self.metric.formula is not None and not self.metric.allows_nan:
            raise ValueError(
                "A distance is too large for float64 (above 1.8e308). Rescale the data, or use a "
                "larger p if it is close to 0."
            )

    __getstate__ = state_without_built

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        # joblib maps large arrays read-only, for which every kernel would be compiled again.
        self.metric = replace(self.metric, formula=copy.deepcopy(self.metric.formula))
        self.duplicates = copy.deepcopy(self.duplicates)
