"""The index for dense rows under the Hamming and Jaccard metrics."""

import numpy as np

from nearkin.index.filter_space import golden_stride
from nearkin.index.protocol import SearchParams
from nearkin.kernels.binary import search_bits
from nearkin.kernels.distance import JACCARD, Formula
from nearkin.kernels.heaps import Heaps
from nearkin.kernels.vectors import DOUBLE_LANES, aligned
from nearkin.progress import count_answered
from nearkin.threads import parallel_for

#: The values that are packed at a time, which bounds the memory.
_VALUES_PER_PIECE = 1 << 19


class BitScan:
    """Brute force on bit planes: of whole-number codes for Hamming, of "is not 0" for Jaccard."""

    name = "brute"

    def __init__(self, rows: np.ndarray, formula: Formula, n_jobs: int | None) -> None:
        self._n_rows, self._is_jaccard = len(rows), formula.kind == JACCARD
        self._least, self._most = (0, 1) if self._is_jaccard else (int(rows.min()), int(rows.max()))
        self._n_planes = max((self._most - self._least).bit_length(), 1)
        # In sorted data each row would be nearer than the last, so they are scattered.
        self._stride = golden_stride(len(rows))
        n_panels = -(-len(rows) // DOUBLE_LANES)
        order = np.arange(n_panels * DOUBLE_LANES) * self._stride % len(rows)
        words = self._pack(rows, False, n_jobs).take(order, axis=0)
        words = words.reshape(n_panels, DOUBLE_LANES, -1)
        self._panels = aligned((n_panels, words[0].size), np.uint64)
        self._panels.reshape(n_panels, -1, DOUBLE_LANES)[:] = words.transpose(0, 2, 1)

    def search(self, queries: np.ndarray, params: SearchParams) -> Heaps:
        heaps, words = params.new_heaps(len(queries)), self._pack(queries, True, params.n_jobs)
        index = self._panels, self._n_rows, self._stride, queries.shape[1] * (not self._is_jaccard)

        def search(start: int, stop: int) -> None:
            search_bits(*index, words, start, stop, heaps, np.empty((2, DOUBLE_LANES)))
            count_answered(stop - start)

        # Allows for a query that ties with many rows.
        parallel_for(search, len(queries), 2 * self._n_rows + self._panels.size / 4, params.n_jobs)
        return heaps

    def _pack(self, matrix: np.ndarray, are_queries: bool, n_jobs: int | None) -> np.ndarray:
        """Words (n_rows, n_words, n_planes), and for queries a plane of values without a code."""
        (n_rows, n_features), n_planes = matrix.shape, self._n_planes
        packed = np.zeros((n_rows, n_planes + are_queries, -(-n_features // 64) * 8), np.uint8)

        def pack(start: int, stop: int) -> None:
            values, planes = matrix[start:stop], packed[start:stop, :, : -(-n_features // 8)]
            codes = values = (values != 0).view(np.uint8) if self._is_jaccard else values
            if are_queries:
                codes = values.clip(np.float32(self._least), np.float32(self._most)).astype("i4")
                planes[:, -1] = np.packbits(codes != values, axis=1)
            codes = (codes - self._least).view(f"u{codes.itemsize}")  # which undoes any overflow
            for plane in range(n_planes):
                planes[:, plane] = np.packbits(codes & (1 << plane), axis=1)

        largest = max(_VALUES_PER_PIECE // n_features, 1)
        parallel_for(pack, n_rows, n_features * n_planes / 4, n_jobs, largest=largest)
        return np.ascontiguousarray(packed.view(np.uint64).transpose(0, 2, 1))
