"""Brute force over sparse rows, behind an inverted index. No row is ever made dense."""

import numpy as np
from scipy import sparse

from nearkin.index.protocol import SearchParams
from nearkin.kernels import distance
from nearkin.kernels.distance import Formula
from nearkin.kernels.heaps import Heaps, empty_heaps
from nearkin.kernels.sparse import Postings, SparseRows, prepare_rows, search_sparse
from nearkin.progress import count_answered
from nearkin.threads import parallel_for


class SparseIndex:
    name = "brute"

    def __init__(self, rows: sparse.csr_array, formula: Formula, n_jobs: int | None) -> None:
        self._formula = formula
        self._heaviest = float(formula.weights.max(initial=1.0))
        self._n_rows, self._longest = rows.shape[0], _longest_row(rows)
        self._rows = self._prepare(rows, n_jobs)
        self._postings = _transpose(self._rows, rows.shape[1])
        # Planned for a query that rules out nothing, so that even then Ctrl-C is answered soon.
        self._query_cost = 500 + 2 * self._n_rows + 0.5 * rows.nnz

    def search(self, queries: sparse.csr_array, params: SearchParams) -> Heaps:
        heaps = params.new_heaps(queries.shape[0])
        prepared = self._prepare(queries, params.n_jobs)
        widest = self._longest + _longest_row(queries)

        def search(start: int, stop: int) -> None:
            lowest = empty_heaps(1, heaps.k, heaps.k)
            scratch = lowest, np.empty((2, self._n_rows)), np.empty((3, widest))
            index = self._formula, self._rows, self._postings
            search_sparse(*index, prepared, start, stop, heaps, self._heaviest, *scratch)
            count_answered(stop - start)

        parallel_for(search, queries.shape[0], self._query_cost, params.n_jobs)
        return heaps

    def _prepare(self, matrix: sparse.csr_array, n_jobs: int | None) -> SparseRows:
        n_rows, longest = matrix.shape[0], _longest_row(matrix)
        rescales = self._formula.kind in (distance.COSINE, distance.JACCARD)
        prepared = SparseRows(
            np.require(matrix.indptr, np.int64, ["C", "W"]),
            np.require(matrix.indices, _index_type(matrix.shape[1]), ["C", "W"]),
            matrix.data.copy() if rescales else np.require(matrix.data, np.float64, ["C", "W"]),
            np.empty(n_rows),
            np.empty(n_rows),
        )

        def prepare(start: int, stop: int) -> None:
            prepare_rows(self._formula, prepared, start, stop, np.empty((3, longest)))

        parallel_for(prepare, n_rows, 20 + 5 * matrix.nnz / n_rows, n_jobs)
        return prepared


def _longest_row(matrix: sparse.csr_array) -> int:
    return int(np.diff(matrix.indptr).max())


def _index_type(largest: int) -> type[np.signedinteger]:
    return np.int32 if largest < 2**31 else np.int64


def _transpose(rows: SparseRows, n_features: int) -> Postings:
    if n_features <= len(rows.values):
        used, columns = np.arange(n_features), rows.columns
    else:  # as after hashing: a start for every column could dwarf the data
        used, columns = np.unique(rows.columns, return_inverse=True)
    shape = (len(rows.sizes), max(len(used), 1))
    narrow = _index_type(max(*shape, len(columns)))  # SciPy would widen all to the widest
    parts = rows.values, columns.astype(narrow, copy=False), rows.starts.astype(narrow)
    by_column = sparse.csr_array(parts, shape=shape).tocsc()
    return Postings(
        used.astype(np.int64),
        by_column.indptr.astype(np.int64),
        by_column.indices.view(f"u{by_column.indices.itemsize}"),  # no test for a negative index
        by_column.data,
    )
