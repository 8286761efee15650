"""Rows of any storage type behind one kernel signature, so that each kernel compiles once."""

from typing import Any, NamedTuple

import numpy as np
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.kernels.jit import inlined, routine
from nearkin.kernels.vectors import prefetch

#: From narrowest to widest.
STORAGE_TYPES = tuple(map(np.dtype, ("uint8", "int8", "int16", "float32", "float64")))
_STORAGE_OF = {dtype: position for position, dtype in enumerate(STORAGE_TYPES)}
_BYTE = np.dtype(np.uint8)


class Rows(NamedTuple):
    raw: np.ndarray  # (n_rows, n_features * itemsize) bytes
    storage: int  # position in STORAGE_TYPES


def as_rows(matrix: np.ndarray) -> Rows:
    """View a C-ordered matrix of one of the storage types as `Rows`."""
    raw = matrix.view(_BYTE)
    raw.setflags(write=False)  # so that Numba types it alike, writable or not
    return Rows(raw, _STORAGE_OF[matrix.dtype])


@routine
def read_row(rows: Rows, row: int, point: np.ndarray) -> None:
    """Widen a row into the float64 array ``point``, which has one item per feature."""
    _widen(rows.raw[row].ctypes.data, rows.storage, point.ctypes.data, len(point))


@intrinsic
def _widen(_: Any, source: Any, storage: Any, target: Any, count: Any) -> Any:
    """A copying loop for each storage type. As array views, these take seconds to compile."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, storage, target, count = arguments
        doubles = builder.inttoptr(target, context.get_value_type(types.float64).as_pointer())
        for code, dtype in enumerate(map(from_dtype, STORAGE_TYPES)):
            with builder.if_then(builder.icmp_signed("==", storage, storage.type(code))):
                items = builder.inttoptr(source, context.get_value_type(dtype).as_pointer())
                with cgutils.for_range(builder, count) as loop:
                    item = builder.load(builder.gep(items, [loop.index]))
                    value = context.cast(builder, item, dtype, types.float64)
                    builder.store(value, builder.gep(doubles, [loop.index]))

    return types.void(types.uintp, types.intp, types.uintp, types.intp), emit


@inlined
def prefetch_row(rows: Rows, row: int) -> None:
    """Ask for the start of a row that will be read soon; the CPU foresees the rest."""
    n_bytes = rows.raw.shape[1]
    for offset in range(0, min(n_bytes + 56, 1024), 64):
        prefetch(np.intp(rows.raw.ctypes.data) + row * n_bytes + min(offset, n_bytes - 1))
