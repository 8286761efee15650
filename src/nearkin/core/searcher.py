"""The training rows and their index.

Rows that arrive in batches are held in a few *parts*, each with an index. Each part is more than
twice as long as the next (the logarithmic method of Bentley and Saxe), so n rows lie in O(log n)
parts, and a row is indexed O(log n) times however the batches are cut.
"""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from nearkin.core.duplicates import no_duplicates
from nearkin.core.matrices import Names, check_values, is_laid_out, laid_out_like, own_copy, stack
from nearkin.core.neighbors import Neighbors, Queries
from nearkin.core.parts import Part, ThinnedPart
from nearkin.index import (
    Calibration,
    Index,
    IndexedPart,
    IndexParams,
    JoinedIndex,
    Matrix,
    SearchParams,
    expected_algorithm,
)
from nearkin.locks import built_once, is_built
from nearkin.metrics import Metric

#: A part with fewer rows is quicker to index again than to search by itself.
_SHORTEST_PART = 256
_DEFAULT_PARAMS = IndexParams()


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
        parts: Sequence[Part | ThinnedPart],
        metric: Metric,
        params: IndexParams,
        eligible: np.ndarray | None,
        names: Names,
    ) -> None:
        self._parts, self.metric, self.params = parts, metric, params
        self.eligible, self.names, self.recall = eligible, names, 1.0
        self.keys = parts[0].keys  # rows that have keys are never extended, so they are one part
        self.n_rows, self.duplicates, points = 0, no_duplicates(), []
        has_all_rows = all(part.points is None for part in parts)
        for part in parts:
            self.duplicates = self.duplicates.followed_by(part.duplicates, self.n_rows)
            if not has_all_rows:
                positions = np.arange(part.n_points) if part.points is None else part.points
                points.append(self.n_rows + positions)
            self.n_rows += part.n_rows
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
        rows = own_copy(rows, metric, names, n_jobs)
        part = Part.of(rows, metric, params, eligible, n_jobs, keys)
        return cls([part], metric, params, eligible, names)._indexed(n_jobs)

    @classmethod
    def of_saved(
        cls,
        rows: Matrix,
        metric: Metric,
        params: IndexParams,
        saved: Sequence[tuple[int, Calibration | None]],
        eligible: np.ndarray | None,
        names: Names,
        n_jobs: int | None,
    ) -> Self:
        """The reverse of `saved_parts`, for rows that nothing else refers to."""
        rows, parts, start = own_copy(rows, metric, names, n_jobs, is_own=True), [], 0
        for n_rows, known in saved:
            some = slice(start, start := start + n_rows)
            of_part = None if eligible is None else eligible[some]
            own = rows if len(saved) == 1 else own_copy(rows[some], metric, names, n_jobs)
            parts.append(Part.of(own, metric, params, of_part, n_jobs, known=known))
        return cls(parts, metric, params, eligible, names)._indexed(n_jobs)

    def saved_parts(self) -> list[tuple[int, Calibration | None]]:
        """Each part's number of rows and its calibration. An exact search is the same without."""
        parts = [] if self.params.recall is None else self._parts
        return [(part.n_rows, part.calibration(None)) for part in parts]

    def extended(self, rows: Matrix, eligible: np.ndarray | None, n_jobs: int | None) -> "Searcher":
        """With these rows too, sharing most of the index. ``eligible`` covers old rows and new."""
        check_values(rows, self.metric, self.names)
        merged = [own_copy(self.lay_out(rows), self.metric, self.names, n_jobs)]
        kept, n_merged = list(self._parts), rows.shape[0]
        before = True if self.eligible is None else self.eligible
        has_changed = np.any(before != (True if eligible is None else eligible[: self.n_rows]))
        while kept and (has_changed or kept[-1].n_rows <= max(2 * n_merged, _SHORTEST_PART)):
            merged.insert(0, kept.pop().rows)
            n_merged += merged[0].shape[0]
        of_merged = None if eligible is None else eligible[-n_merged:]
        parts = [*kept, Part.of(stack(merged), self.metric, self.params, of_merged, n_jobs)]
        return Searcher(parts, self.metric, self.params, eligible, self.names)._measured(n_jobs)

    def without(
        self, removed: np.ndarray, eligible: np.ndarray | None, n_jobs: int | None
    ) -> "Searcher":
        """Without these rows, sharing most of the index. ``eligible`` covers the others."""
        kept = np.delete(np.arange(self.n_rows), removed)
        before = True if self.eligible is None else self.eligible[kept]
        if self.metric.is_precomputed or np.any(before != (True if eligible is None else eligible)):
            return self.take(kept, eligible, n_jobs)
        parts, first, n_kept = list[Part | ThinnedPart](), 0, 0
        for part in self._parts:
            own = np.unique(removed[(removed >= first) & (removed < first + part.n_rows)]) - first
            first, n_left = first + part.n_rows, part.n_rows - len(own)
            left = part.without(own, n_jobs) if len(own) else part
            if left is None and n_left:
                rows = part.rows[np.delete(np.arange(part.n_rows), own)]
                of_part = None if eligible is None else eligible[n_kept : n_kept + n_left]
                keys = None if part.keys is None else np.delete(part.keys, own)
                left = Part.of(rows, self.metric, self.params, of_part, n_jobs, keys)
            if left is not None:
                parts.append(left)
            n_kept += n_left
        return Searcher(parts, self.metric, self.params, eligible, self.names)._measured(n_jobs)

    def restricted(self, among: np.ndarray, n_jobs: int | None) -> "Searcher":
        """The same rows, of which only those in the mask stay eligible."""
        eligible = among if self.eligible is None else among & self.eligible
        part = Part.of(self.rows, self.metric, self.params, eligible, n_jobs, self.keys)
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
        return self._kept_rows()

    def stacked_rows(self) -> Matrix:
        """`rows`, for a caller that needs them once. Any copy that this makes is not kept."""
        return stack([part.rows for part in self._parts])

    _kept_rows = built_once(stacked_rows)

    def left_out(self, rows: np.ndarray | None = None) -> Queries:
        """These training rows, or all, as queries that are not their own neighbours."""
        if rows is None:
            return Queries(self.rows, np.arange(self.n_rows), self.keys)
        return Queries(self.rows[rows], rows, None if self.keys is None else self.keys[rows])

    def count_eligible(self, queries: Queries) -> np.ndarray:
        """For each new query, the number of rows that could be its neighbours."""
        if self.keys is None or queries.keys is None:
            return np.full(queries.points.shape[0], self.n_eligible)
        keys = np.sort(self.keys if self.eligible is None else self.keys[self.eligible])
        return np.searchsorted(keys, queries.keys, "right") - np.searchsorted(keys, queries.keys)

    @property
    def algorithm(self) -> str:
        """The name of the largest part's index, or of the one that it is expected to get."""
        part = next(part for part in self._parts if part.n_points)
        if isinstance(part, ThinnedPart) or is_built(part, "index"):
            return part.index(None).name
        return expected_algorithm(part.indexed_rows, self.metric, self.params)

    @built_once
    def index(self, n_jobs: int | None = None) -> Index:
        indexed, first = [], 0
        for part in self._parts:
            if part.n_points:
                indexed.append(IndexedPart(part.index(n_jobs), first, part.n_points))
            first += part.n_rows if part.points is None else len(part.points)
        return indexed[0].index if len(indexed) == 1 else JoinedIndex(indexed)

    def _indexed(self, n_jobs: int | None) -> Self:
        if self.n_points:
            self.index(n_jobs)
        return self._measured(n_jobs)

    def _measured(self, n_jobs: int | None) -> Self:
        """Set ``recall``, before anything else refers to this searcher."""
        calibrations = filter(None, (part.calibration(n_jobs) for part in self._parts))
        self.recall = min((each.recall for each in calibrations), default=1.0)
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
        return (
            points if self.metric.is_precomputed else laid_out_like(self._parts[0].stored, points)
        )

    def bytes_to_lay_out(self, points: Matrix) -> int:
        """What `lay_out` may take for one query."""
        if isinstance(self._parts[0].stored, np.ndarray) and not self.metric.is_precomputed:
            is_ready = isinstance(points, np.ndarray) and is_laid_out(points)
            return 0 if is_ready else 8 * points.shape[1]
        return 32 * points.size // points.shape[0]  # a sparse matrix's size is what it stores

    def _refuse_overflow(self) -> None:
        if self.metric.formula is not None and not self.metric.allows_nan:
            raise ValueError(
                "A distance is too large for float64 (above 1.8e308). Rescale the data, or use a "
                "larger p if it is close to 0."
            )

    def __getstate__(self) -> tuple[Any, ...]:
        return self._parts, self.metric, self.params, self.eligible, self.names, self.recall

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        parts, metric, params, eligible, names, recall = state
        # joblib maps large arrays read-only, for which every kernel would be compiled again.
        metric = replace(metric, formula=copy.deepcopy(metric.formula))
        parts = [replace(p, metric=metric, duplicates=copy.deepcopy(p.duplicates)) for p in parts]
        Searcher.__init__(self, parts, metric, params, eligible, names)
        self.recall = recall
