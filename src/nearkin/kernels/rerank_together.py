"""`rerank` for searches that spend much of their time in it: the same bits, found sooner.

A distance adds its terms in column order, so each addition waits for the one before. Here the
lanes of a vector hold the sums of several candidates, and each still adds in that order.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.kernels.cpu import REGISTER_BYTES
from nearkin.kernels.distance import (
    MINKOWSKI,
    SMALLEST_SAFE_SUM,
    Formula,
    distance,
    read_point,
)
from nearkin.kernels.heaps import Heaps, set_all
from nearkin.kernels.jit import inlined, kernel, routine
from nearkin.kernels.rows import STORAGE_TYPES, Rows, prefetch_row
from nearkin.kernels.vectors import DOUBLE_LANES, I32, I64, prefetch, splat

#: The candidates that are measured together, and the columns that are read at a time.
LANES = max(REGISTER_BYTES // 8, 4)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_BYTES = STORAGE_TYPES.index(np.dtype(np.uint8))
#: The squared differences of this many bytes fit in 32 bits.
_MOST_BYTES = 2**31 // 255**2


class Candidates(NamedTuple):
    """Scratch space for one query."""

    distances: np.ndarray  # (1, room for the candidates and a vector)
    order: np.ndarray  # (room for the candidates,)
    addresses: np.ndarray  # (LANES,)
    query_bytes: np.ndarray  # (n_features,) uint8


def new_candidates(capacity: int, n_features: int) -> Candidates:
    return Candidates(
        np.empty((1, capacity + max(DOUBLE_LANES, LANES))),
        np.empty(capacity, np.int64),
        np.empty(LANES, np.uintp),
        np.empty(n_features, np.uint8),
    )


@kernel
def rerank_together(
    formula: Formula,
    rows: Rows,
    candidates: np.ndarray,
    counts: np.ndarray,
    queries: Rows,
    chosen: np.ndarray,
    heaps: Heaps,
    points: np.ndarray,
    scratch: Candidates,
) -> None:
    query_point, point, distances = points[0], points[1], scratch.distances[0]
    has_sums = formula.kind is MINKOWSKI and formula.p == 2 and len(formula.weights) == 0
    for i in range(len(chosen)):
        if counts[i] < 0:
            continue
        following = min(i + 1, len(chosen) - 1)
        own, later = candidates[i, : counts[i]], candidates[following, : max(counts[following], 0)]
        ahead = chosen[min(i + 4, len(chosen) - 1)]
        prefetch_row(queries, ahead)
        prefetch(np.intp(heaps.counts[ahead:].ctypes.data))
        for place in range(0, min(heaps.rows.shape[1] + 7, 64), 8):
            prefetch(np.intp(heaps.distances[ahead].ctypes.data) + 8 * place)
            prefetch(np.intp(heaps.rows[ahead].ctypes.data) + 8 * place)
        read_point(formula, queries, chosen[i], query_point)
        if has_sums:
            _sum_all(rows, own, later, query_point, scratch)
        for place in range(len(own)):
            if has_sums and SMALLEST_SAFE_SUM < distances[place] < np.inf:
                distances[place] = math.sqrt(distances[place])
                continue
            if has_sums and _are_same(rows, own[place], queries, chosen[i]):
                continue  # as in a graph; its sum is 0
            if place < len(later):
                prefetch_row(rows, later[place])
            read_point(formula, rows, own[place], point)
            distances[place] = distance(formula, query_point, point)
        set_all(heaps, chosen[i], scratch.distances, own, scratch.order)


@routine
def _sum_all(
    rows: Rows, own: np.ndarray, later: np.ndarray, query: np.ndarray, scratch: Candidates
) -> None:
    """The sums of squares for the rows ``own``, while the rows ``later`` are fetched."""
    sums = scratch.distances[0]
    is_bytes = rows.storage == _BYTES and len(query) <= _MOST_BYTES
    if is_bytes and _copy_as_bytes(query, scratch.query_bytes):
        for place in range(len(own)):
            if place < len(later):
                prefetch_row(rows, later[place])
            sums[place] = _sum_byte_squares(rows.raw[own[place]], scratch.query_bytes)
        return
    for first in range(0, len(own), LANES):
        for row in later[first : first + LANES]:
            prefetch_row(rows, row)
        for lane in range(LANES):
            scratch.addresses[lane] = rows.raw[own[min(first + lane, len(own) - 1)]].ctypes.data
        operands = scratch.addresses.ctypes.data, query.ctypes.data, len(query)
        _sum_squares(rows.storage, *operands, sums[first:].ctypes.data)


@routine
def _are_same(rows: Rows, row: int, queries: Rows, query: int) -> bool:
    if rows.storage != queries.storage:
        return False
    a, b, differences = rows.raw[row], queries.raw[query], np.uint8(0)
    for j in range(len(a)):
        differences = np.uint8(differences | (a[j] ^ b[j]))
    return differences == 0


@inlined
def _copy_as_bytes(point: np.ndarray, target: np.ndarray) -> bool:
    """Returns whether no value has changed."""
    is_exact = True
    for j in range(len(point)):
        whole = np.int32(min(max(point[j], 0.0), 255.0))
        target[j] = whole
        is_exact &= whole == point[j]
    return is_exact


@inlined
def _sum_byte_squares(a: np.ndarray, b: np.ndarray) -> np.int32:
    """Whole numbers add up exactly, and so in any order."""
    total = np.int32(0)
    for j in range(len(a)):
        gap = np.int16(np.int16(a[j]) - np.int16(b[j]))
        total = np.int32(total + np.int32(gap) * np.int32(gap))
    return total


@intrinsic
def _sum_squares(_: Any, storage: Any, rows: Any, query: Any, n_columns: Any, sums: Any) -> Any:
    """The sums of squared differences from `LANES` rows to a query.

    ``rows`` is the address of the rows' addresses, ``query`` and ``sums`` those of float64.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        storage, rows, query, n_columns, sums = arguments
        table = builder.inttoptr(rows, I64.as_pointer())
        starts = [builder.load(builder.gep(table, [I64(lane)])) for lane in range(LANES)]
        total = cgutils.alloca_once_value(builder, _DOUBLES(None))

        def at(address: ir.Value, dtype: Any, column: ir.Value) -> ir.Value:
            items = builder.inttoptr(address, context.get_value_type(dtype).as_pointer())
            return builder.gep(items, [column])

        def read_one(address: ir.Value, dtype: Any, column: ir.Value) -> ir.Value:
            item = builder.load(at(address, dtype, column))
            return context.cast(builder, item, dtype, types.float64)

        def read(address: ir.Value, dtype: Any, column: ir.Value) -> ir.Value:
            vector = ir.VectorType(context.get_value_type(dtype), LANES)
            vector = builder.bitcast(at(address, dtype, column), vector.as_pointer())
            items = builder.load(vector, align=1)
            if isinstance(dtype, types.Float):
                return builder.fpext(items, _DOUBLES)
            return (builder.sitofp if dtype.signed else builder.uitofp)(items, _DOUBLES)

        def add(dtype: Any, column: ir.Value, is_new: ir.Value | None = None) -> None:
            own = read(query, types.float64, column)
            gaps = [builder.fsub(own, read(start, dtype, column)) for start in starts]
            if is_new is not None:
                gaps = [builder.select(is_new, gap, _DOUBLES(None)) for gap in gaps]
            for terms in _transposed(builder, [builder.fmul(gap, gap) for gap in gaps]):
                builder.store(builder.fadd(builder.load(total), terms), total)

        def add_singly(dtype: Any) -> None:
            with cgutils.for_range(builder, n_columns) as loop:
                values = _DOUBLES(None)
                for lane, start in enumerate(starts):
                    value = read_one(start, dtype, loop.index)
                    values = builder.insert_element(values, value, I32(lane))
                own = splat(builder, read_one(query, types.float64, loop.index), LANES)
                gap = builder.fsub(own, values)
                builder.store(builder.fadd(builder.load(total), builder.fmul(gap, gap)), total)

        # The last vector ends with the row, and adds 0 for the columns that were added before.
        last, n_left = builder.sub(n_columns, I64(LANES)), builder.urem(n_columns, I64(LANES))
        from_end = ir.VectorType(I64, LANES)(list(range(LANES, 0, -1)))
        is_new = builder.icmp_signed("<=", from_end, splat(builder, n_left, LANES))
        for code, dtype in enumerate(map(from_dtype, STORAGE_TYPES)):
            with (
                builder.if_then(builder.icmp_signed("==", storage, storage.type(code))),
                builder.if_else(builder.icmp_signed("<", last, I64(0))) as (narrow, wide),
            ):
                with narrow:
                    add_singly(dtype)
                with wide:
                    with cgutils.for_range(builder, builder.udiv(n_columns, I64(LANES))) as loop:
                        add(dtype, builder.mul(loop.index, I64(LANES)))
                    add(dtype, last, is_new)
        builder.store(builder.load(total), builder.inttoptr(sums, _DOUBLES.as_pointer()), align=1)

    return types.void(types.intp, types.uintp, types.uintp, types.intp, types.uintp), emit


def _transposed(builder: ir.IRBuilder, vectors: list[ir.Value]) -> list[ir.Value]:
    """Swap the off-diagonal parts of ever larger squares."""
    vectors, size = list(vectors), 1
    while size < LANES:
        low = [lane + (LANES - size) * bool(lane & size) for lane in range(LANES)]
        masks = [ir.VectorType(I32, LANES)([lane + shift for lane in low]) for shift in (0, size)]
        for i in (i for i in range(LANES) if not i & size):
            pair = vectors[i], vectors[i + size]
            vectors[i], vectors[i + size] = (builder.shuffle_vector(*pair, mask) for mask in masks)
        size *= 2
    return vectors
