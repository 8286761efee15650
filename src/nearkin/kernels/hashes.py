"""Hashing rows by their values, whatever their storage type."""

import numpy as np

from nearkin.kernels.jit import kernel
from nearkin.kernels.rows import Rows, read_row
from nearkin.kernels.vectors import prefetch

#: 2^64 over the golden ratio, whose multiples spread evenly.
ODD_MIXER = np.uint64(0x9E3779B97F4A7C15)


@kernel
def hash_rows(rows: Rows, start: int, stop: int, hashes: np.ndarray, point: np.ndarray) -> None:
    """Give equal rows equal hashes."""
    bits = point.view(np.uint64)
    for row in range(start, stop):
        prefetch(np.intp(rows.raw[min(row + 16, stop - 1)].ctypes.data))
        read_row(rows, row, point)
        total = np.uint64(0)
        for j in range(len(point)):
            word = bits[j] if point[j] != 0 else np.uint64(0)  # -0.0 equals 0.0
            word = (word ^ (word >> np.uint64(32)) ^ np.uint64(j)) * ODD_MIXER
            total += (word ^ (word >> np.uint64(29))) * np.uint64(2 * j + 1)
        hashes[row] = (total ^ (total >> np.uint64(32))) * ODD_MIXER
