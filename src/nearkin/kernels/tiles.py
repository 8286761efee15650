"""Register tiles: the sums between a panel of rows and a group of queries.

Both come as *words* of 4 or 8 bytes, each a float or a few bytes, interleaved so that word j of
all the rows is one load. A tile keeps two registers of sums per query, and for each j applies a
*step* to every pair of row register and broadcast query word. The forms differ only in that step.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.kernels import cpu
from nearkin.kernels.jit import callback
from nearkin.kernels.vectors import I8, I16, I32, I64, call, lanewise, larger, splat

BYTE_PRODUCTS, BYTE_DIFFERENCES, SINGLE_DIFFERENCES, DOUBLE_DIFFERENCES = range(4)

_F32 = ir.FloatType()
_BITS = 8 * cpu.REGISTER_BYTES
_X86_FAMILY = {128: "x86.sse2", 256: "x86.avx2", 512: "x86.avx512"}[_BITS]
_X86_SUFFIX = ".512" if _BITS == 512 else ""

#: panel, group, words in a row, and the float32 (GROUP_QUERIES, PANEL_ROWS) sums to write
_SIGNATURE = types.void(types.intp, types.intp, types.intp, types.intp)


class _Form(NamedTuple):
    word: ir.Type
    step: Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]  # sums, rows, query
    has_initial_sum: bool = False  # in a word before the query's others


def _register(lane: ir.Type) -> ir.VectorType:
    bits = lane.width if isinstance(lane, ir.IntType) else 32 if lane == _F32 else 64
    return ir.VectorType(lane, _BITS // bits)


def _add_byte_products(builder: ir.IRBuilder, sums: Any, rows: Any, query: Any) -> ir.Value:
    as_bytes = [builder.bitcast(words, _register(I8)) for words in (rows, query)]
    if cpu.BYTE_PRODUCT == "sdot":
        return call(builder, "aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, *as_bytes)
    if cpu.BYTE_PRODUCT == "vpdpbusd":
        operands = as_bytes if llvmlite.binding.llvm_version_info[0] >= 22 else [rows, query]
        return call(builder, f"x86.avx512.vpdpbusd.{_BITS}", sums.type, sums, *operands)
    in_twos, in_fours = (
        ("pmaddubs.w.512", "pmaddw.d.512") if _BITS == 512 else ("pmadd.ub.sw", "pmadd.wd")
    )
    twos = call(builder, f"{_X86_FAMILY}.{in_twos}", _register(I16), *as_bytes)
    ones = splat(builder, I16(1), twos.type.count)
    return builder.add(sums, call(builder, f"{_X86_FAMILY}.{in_fours}", sums.type, twos, ones))


def _add_byte_differences(builder: ir.IRBuilder, sums: Any, rows: Any, query: Any) -> ir.Value:
    as_bytes = [builder.bitcast(words, _register(I8)) for words in (rows, query)]
    name = f"{_X86_FAMILY}.psad.bw{_X86_SUFFIX}"
    return builder.add(sums, call(builder, name, sums.type, *as_bytes))


def _add_powers(p: float) -> Callable[..., ir.Value]:
    def step(builder: ir.IRBuilder, sums: Any, rows: Any, query: Any) -> ir.Value:
        gaps = builder.fsub(rows, query)
        if p % 2 != 0:
            gaps = lanewise(builder, "fabs", gaps)
        if p == np.inf:
            return larger(builder, sums, gaps)
        if p == 1:
            return builder.fadd(sums, gaps)
        powers = gaps
        for _ in range(int(p) - 2):
            powers = builder.fmul(powers, gaps)
        return lanewise(builder, "fmuladd", powers, gaps, sums)

    return step


def _form(kind: int, p: float) -> _Form:
    if kind == BYTE_PRODUCTS:
        return _Form(I32, _add_byte_products, has_initial_sum=True)
    if kind == BYTE_DIFFERENCES:
        return _Form(I64, _add_byte_differences)
    return _Form(_F32 if kind == SINGLE_DIFFERENCES else ir.DoubleType(), _add_powers(p))


def emit_tile(builder: ir.IRBuilder, kind: int, p: float, *arguments: ir.Value) -> None:
    """Write a tile's instructions; the arguments are those of `_SIGNATURE`."""
    form = _form(kind, p)
    register = _register(form.word)
    floats = ir.VectorType(_F32, register.count)
    n_registers = cpu.PANEL_ROWS // register.count  # 8-byte words need two passes of two
    panel = builder.inttoptr(arguments[0], register.as_pointer())
    group = builder.inttoptr(arguments[1], form.word.as_pointer())
    result = builder.inttoptr(arguments[3], floats.as_pointer())

    def at(base: ir.Value, j: ir.Value, stride: int, offset: int) -> ir.Value:
        return builder.gep(base, [builder.add(builder.mul(j, I64(stride)), I64(offset))])

    def query_word(j: ir.Value, query: int) -> ir.Value:
        return splat(builder, builder.load(at(group, j, cpu.GROUP_QUERIES, query)), register.count)

    for first in range(0, n_registers, 2):
        sums = {}
        for query in range(cpu.GROUP_QUERIES):
            initial = query_word(I64(0), query) if form.has_initial_sum else register(None)
            for side in (first, first + 1):
                sums[query, side] = cgutils.alloca_once_value(builder, initial)

        with cgutils.for_range(builder, arguments[2]) as loop:
            rows = {
                side: builder.load(at(panel, loop.index, n_registers, side), align=1)
                for side in (first, first + 1)
            }
            j = builder.add(loop.index, I64(int(form.has_initial_sum)))
            for query in range(cpu.GROUP_QUERIES):
                word = query_word(j, query)
                for side, words in rows.items():
                    total = sums[query, side]
                    builder.store(form.step(builder, builder.load(total), words, word), total)

        for (query, side), total in sums.items():
            as_floats = _to_float32(builder, builder.load(total), floats)
            builder.store(as_floats, at(result, I64(query), n_registers, side), align=1)


def _to_float32(builder: ir.IRBuilder, sums: ir.Value, floats: ir.VectorType) -> ir.Value:
    if isinstance(sums.type.element, ir.IntType):
        return builder.sitofp(builder.trunc(sums, ir.VectorType(I32, floats.count)), floats)
    return builder.fptrunc(sums, floats)


@intrinsic(prefer_literal=True)
def _tile_body(_: Any, kind: Any, p: Any, panel: Any, group: Any, n_words: Any, sums: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        emit_tile(builder, kind.literal_value, p.literal_value or np.inf, *arguments[2:])

    return types.void(kind, p, panel, group, n_words, sums), emit


@cache
def compiled_tile(kind: int, p: float) -> Any:
    """The tile of one form, for a whole or infinite p. `run_tile` takes its ``address``."""
    whole_p = 0 if p == np.inf else int(p)

    def tile(panel: int, group: int, n_words: int, sums: int) -> None:
        _tile_body(kind, whole_p, panel, group, n_words, sums)

    return callback(tile, _SIGNATURE, f"{kind}_{whole_p}")


@intrinsic
def run_tile(_: Any, address: Any, panel: Any, group: Any, n_words: Any, sums: Any) -> Any:
    """Call a tile by its address, so that the loop around it is compiled once for all forms."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [I64] * 4)
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), arguments[1:])

    return types.void(types.intp, *_SIGNATURE.args), emit
