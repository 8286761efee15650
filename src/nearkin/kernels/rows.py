"""Rows of any storage type behind one kernel signature, so that each kernel compiles once."""

from typing import NamedTuple

import numpy as np

from nearkin.kernels.jit import inlined, routine
from nearkin.kernels.vectors import prefetch

#: From narrowest to widest.
STORAGE_TYPES = tuple(map(np.dtype, ("uint8", "int8", "int16", "float32", "float64")))


class Rows(NamedTuple):
    raw: np.ndarray  # (n_rows, n_features * itemsize) bytes
    storage: int  # position in STORAGE_TYPES


def as_rows(matrix: np.ndarray) -> Rows:
    """View a C-ordered matrix of one of the storage types as `Rows`."""
    return Rows(read_only(matrix.view(np.uint8)), STORAGE_TYPES.index(matrix.dtype))


def read_only(array: np.ndarray) -> np.ndarray:
    """A view that Numba types alike whether or not the array can be written to."""
    view = array.view()
    view.setflags(write=False)
    return view


@routine
def read_row(rows: Rows, row: int, point: np.ndarray) -> None:
    """Widen a row into the float64 array ``point``, which has one item per feature."""
    raw = rows.raw[row]
    if rows.storage == 4:
        copy(raw.view(np.float64), point)
    elif rows.storage == 3:
        copy(raw.view(np.float32), point)
    elif rows.storage == 2:
        copy(raw.view(np.int16), point)
    elif rows.storage == 1:
        copy(raw.view(np.int8), point)
    else:
        copy(raw, point)


@inlined
def prefetch_row(rows: Rows, row: int) -> None:
    """Ask for the start of a row that will be read soon; the CPU foresees the rest."""
    n_bytes = rows.raw.shape[1]
    for offset in range(0, min(n_bytes + 56, 1024), 64):
        prefetch(np.intp(rows.raw.ctypes.data) + row * n_bytes + min(offset, n_bytes - 1))


@inlined
def copy(source: np.ndarray, target: np.ndarray) -> None:
    for j in range(len(source)):
        target[j] = source[j]
