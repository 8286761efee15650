"""Register tiles: the sums between a panel of rows and a group of queries.

Both come as *words* of 4 or 8 bytes, each a float or a few bytes. The rows' are interleaved, so
that word j of them all is one load. A group is the addresses of its queries' words, so any queries
can make one. A tile keeps two registers of sums per query, and for each j applies a *step* to every
pair of row register and broadcast query word. The kinds differ only in that step. Each kind has a
second tile for a group of one query, which runs as fast as the rows come from memory.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import llvmlite.binding
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.kernels import cpu
from nearkin.kernels.jit import callback
from nearkin.kernels.powers import rough_power
from nearkin.kernels.vectors import I8, I16, I32, I64, call, lanewise, larger, splat

BYTE_PRODUCTS, BYTE_DIFFERENCES, SINGLE_DIFFERENCES, DOUBLE_DIFFERENCES = range(4)

_F32 = ir.FloatType()
_BITS = 8 * cpu.REGISTER_BYTES
_X86_FAMILY = {128: "x86.sse2", 256: "x86.avx2", 512: "x86.avx512"}[_BITS]
_X86_SUFFIX = ".512" if _BITS == 512 else ""

#: panel, group, words in a row, and the float32 (GROUP_QUERIES, PANEL_ROWS) sums to write
_SIGNATURE = types.void(types.intp, types.intp, types.intp, types.intp)
#: A variable for each query and register of rows.
_Sums = dict[tuple[int, int], ir.Value]


class TileCall(NamedTuple):
    kind: int
    address: int  # from `compiled_tile`
    address_for_one: int  # of the tile that takes only the group's first query
    n_words: int  # in a row


class _Arithmetic(NamedTuple):
    word: ir.Type
    step: Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]  # sums, rows, query
    has_initial_sums: bool = False  # one for each run, in words before the query's others
    run_words: int = 0  # if not 0, each lane is a pair of 16-bit sums for this many words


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
    name = "pmaddubs.w.512" if _BITS == 512 else "pmadd.ub.sw"
    products = call(builder, f"{_X86_FAMILY}.{name}", _register(I16), *as_bytes)
    return builder.bitcast(builder.add(builder.bitcast(sums, products.type), products), sums.type)


def _add_pairs(builder: ir.IRBuilder, sums: Any, pairs: Any) -> ir.Value:
    name = "pmaddw.d.512" if _BITS == 512 else "pmadd.wd"
    halves = builder.bitcast(pairs, _register(I16))
    ones = splat(builder, I16(1), halves.type.count)
    return builder.add(sums, call(builder, f"{_X86_FAMILY}.{name}", sums.type, halves, ones))


def _add_byte_differences(builder: ir.IRBuilder, sums: Any, rows: Any, query: Any) -> ir.Value:
    as_bytes = [builder.bitcast(words, _register(I8)) for words in (rows, query)]
    name = f"{_X86_FAMILY}.psad.bw{_X86_SUFFIX}"
    return builder.add(sums, call(builder, name, sums.type, *as_bytes))


def _add_powers(p: float) -> Callable[..., ir.Value]:
    def step(builder: ir.IRBuilder, sums: Any, rows: Any, query: Any) -> ir.Value:
        differences = builder.fsub(rows, query)
        if p % 2 != 0:
            differences = lanewise(builder, "fabs", differences)
        if p == np.inf:
            return larger(builder, sums, differences)
        if p == 1:
            return builder.fadd(sums, differences)
        if not p.is_integer():
            return builder.fadd(sums, rough_power(builder, differences, sums.type(p)))
        powers = differences
        for _ in range(int(p) - 2):
            powers = builder.fmul(powers, differences)
        return lanewise(builder, "fmuladd", powers, differences, sums)

    return step


def _arithmetic(kind: int, p: float) -> _Arithmetic:
    if kind == BYTE_PRODUCTS:
        return _Arithmetic(I32, _add_byte_products, True, cpu.RUN_WORDS)
    if kind == BYTE_DIFFERENCES:
        return _Arithmetic(I64, _add_byte_differences)
    return _Arithmetic(_F32 if kind == SINGLE_DIFFERENCES else ir.DoubleType(), _add_powers(p))


class _Tile:
    """Writes a tile's instructions; the arguments are those of `_SIGNATURE`."""

    def __init__(
        self, builder: ir.IRBuilder, arithmetic: _Arithmetic, n_queries: int, *arguments: ir.Value
    ) -> None:
        self.builder, self.arithmetic, self.n_words = builder, arithmetic, arguments[2]
        self.register = _register(arithmetic.word)
        self.floats = ir.VectorType(_F32, self.register.count)
        self.n_registers = cpu.PANEL_ROWS // self.register.count
        self.panel = builder.inttoptr(arguments[0], self.register.as_pointer())
        group = builder.inttoptr(arguments[1], arithmetic.word.as_pointer().as_pointer())
        self.queries = [builder.load(builder.gep(group, [I64(i)])) for i in range(n_queries)]
        self.result = builder.inttoptr(arguments[3], self.floats.as_pointer())

    def emit(self) -> None:
        builder = self.builder
        for first in range(0, self.n_registers, 2):  # 8-byte words need two passes
            sides = first, first + 1
            if self.arithmetic.run_words:
                sums = self._sum_runs(sides)
            else:
                n_runs = I64(int(self.arithmetic.has_initial_sums))
                sums = self._sum_run(sides, I64(0), n_runs, I64(0), self.n_words)
            for (query, side), total in sums.items():
                as_floats = _to_float32(builder, builder.load(total), self.floats)
                target = self._at(self.result, I64(query), self.n_registers, side)
                builder.store(as_floats, target, align=1)

    def _sum_runs(self, sides: tuple[int, int]) -> _Sums:
        builder, length = self.builder, I64(self.arithmetic.run_words)
        n_runs = builder.udiv(builder.add(self.n_words, I64(self.arithmetic.run_words - 1)), length)
        totals = self._variables(sides, lambda _: self.register(None))

        def add_run(run: ir.Value) -> None:
            start = builder.mul(run, length)
            stop = call(builder, "umin.i64", I64, builder.add(start, length), self.n_words)
            for key, pairs in self._sum_run(sides, run, n_runs, start, stop).items():
                total = _add_pairs(builder, builder.load(totals[key]), builder.load(pairs))
                builder.store(total, totals[key])

        add_run(I64(0))  # on its own, so that a short row's sums never leave the registers
        with cgutils.for_range(builder, n_runs, I64(1)) as loop:
            add_run(loop.index)
        return totals

    def _sum_run(
        self, sides: tuple[int, int], run: ir.Value, n_runs: ir.Value, start: Any, stop: Any
    ) -> _Sums:
        builder = self.builder
        if self.arithmetic.has_initial_sums:
            sums = self._variables(sides, lambda query: self._query_word(run, query))
        else:
            sums = self._variables(sides, lambda _: self.register(None))
        with cgutils.for_range(builder, stop, start) as loop:
            rows = {
                side: builder.load(
                    self._at(self.panel, loop.index, self.n_registers, side), align=1
                )
                for side in sides
            }
            for query in range(len(self.queries)):
                word = self._query_word(builder.add(loop.index, n_runs), query)
                for side, words in rows.items():
                    total = sums[query, side]
                    builder.store(
                        self.arithmetic.step(builder, builder.load(total), words, word), total
                    )
        return sums

    def _variables(self, sides: tuple[int, int], initial: Callable[[int], ir.Value]) -> _Sums:
        return {
            (query, side): cgutils.alloca_once_value(self.builder, initial(query))
            for query in range(len(self.queries))
            for side in sides
        }

    def _query_word(self, j: ir.Value, query: int) -> ir.Value:
        word = self.builder.load(self.builder.gep(self.queries[query], [j]))
        return splat(self.builder, word, self.register.count)

    def _at(self, base: ir.Value, j: ir.Value, stride: int, offset: int) -> ir.Value:
        index = self.builder.add(self.builder.mul(j, I64(stride)), I64(offset))
        return self.builder.gep(base, [index])


def _to_float32(builder: ir.IRBuilder, sums: ir.Value, floats: ir.VectorType) -> ir.Value:
    if isinstance(sums.type.element, ir.IntType):
        return builder.sitofp(builder.trunc(sums, ir.VectorType(I32, floats.count)), floats)
    return builder.fptrunc(sums, floats)


@intrinsic(prefer_literal=True)
def _tile_body(
    _: Any, kind: Any, p: Any, n_queries: Any, panel: Any, group: Any, n_words: Any, sums: Any
) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        arithmetic = _arithmetic(kind.literal_value, float.fromhex(p.literal_value))
        _Tile(builder, arithmetic, n_queries.literal_value, *arguments[3:]).emit()

    return types.void(kind, p, n_queries, panel, group, n_words, sums), emit


def compiled_tile(kind: int, p: float, n_queries: int) -> Any:
    """The tile of one kind, for one p and size of group. `run_tile` takes its ``address``."""
    exact_p = float(p).hex()  # Numba has literal strings, but no literal floats

    def tile(panel: int, group: int, n_words: int, sums: int) -> None:
        _tile_body(kind, exact_p, n_queries, panel, group, n_words, sums)

    return callback(tile, _SIGNATURE, f"{kind}_{np.float64(p).view(np.int64)}_{n_queries}")


@intrinsic
def run_tile(_: Any, address: Any, panel: Any, group: Any, n_words: Any, sums: Any) -> Any:
    """Call a tile by its address, so that the loop around it is compiled once for all kinds."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [I64] * 4)
        builder.call(builder.inttoptr(arguments[0], function.as_pointer()), arguments[1:])

    return types.void(types.intp, *_SIGNATURE.args), emit
