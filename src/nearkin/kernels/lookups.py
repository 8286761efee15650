"""Products of a query with rows of single bits, by table lookups in registers.

Four of a query's coordinates make a *table* of their 16 possible sums. Four bits of a row pick one,
and a byte shuffle picks for a whole register of rows at once (FastScan; André et al., 2015).
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nearkin.kernels import cpu
from nearkin.kernels.vectors import I8, I16, I32, I64, Vector, call

#: A query's coordinates are rounded to whole numbers up to this size, and `look_up` adds this much
#: for each coordinate. So an entry is from 0 to 56, and four entries add up within a byte.
LARGEST_LEVEL = 7
#: With more coordinates, a sum may not fit 16 bits.
MOST_AXES = 4096

_TABLE, _REGISTER = ir.VectorType(I8, 16), ir.VectorType(I8, cpu.REGISTER_BYTES)
_PAIRS = ir.VectorType(I16, cpu.PANEL_ROWS)


@intrinsic
def make_tables(_: Any, levels: Any, tables: Any) -> Any:
    """From the 16 bytes at the first address, write four tables to the second."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        levels = builder.load(builder.inttoptr(arguments[0], _TABLE.as_pointer()), align=1)
        four = ir.VectorType(I8, 64)
        sums = four([4 * LARGEST_LEVEL] * 64)
        for bit in range(4):
            picks = [i // 16 * 4 + bit if i >> bit & 1 else 16 for i in range(64)]
            sums = builder.add(sums, _picked(builder, levels, picks))
        builder.store(sums, builder.inttoptr(arguments[1], four.as_pointer()), align=1)

    return types.void(types.intp, types.intp), emit


@intrinsic
def look_up(_: Any, codes: Any, tables: Any, n_bytes: Any) -> Any:
    """The sums of the entries that the rows of two panels pick, as two vectors.

    Register j at ``codes`` has byte j of each row. The two panels' rows alternate in it.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        codes = builder.inttoptr(arguments[0], _REGISTER.as_pointer())
        tables = builder.inttoptr(arguments[1], _TABLE.as_pointer())
        both, seconds = (cgutils.alloca_once_value(builder, _PAIRS(None)) for _ in range(2))

        def load(pointer: Any, index: Any, n_each: int, offset: int) -> ir.Value:
            at = builder.add(builder.mul(index, I64(n_each)), I64(offset))
            return builder.load(builder.gep(pointer, [at]), align=1)

        def add_to(total: Any, pairs: Any) -> None:
            builder.store(builder.add(builder.load(total), pairs), total)

        with cgutils.for_range(builder, builder.lshr(arguments[2], I64(1))) as loop:
            sums = _REGISTER(None)
            for i in range(4):
                pairs = builder.bitcast(load(codes, loop.index, 2, i // 2), _PAIRS)
                pairs = builder.and_(builder.lshr(pairs, _each(i % 2 * 4)), _each(0x0F0F))
                table, picks = load(tables, loop.index, 4, i), builder.bitcast(pairs, _REGISTER)
                sums = builder.add(sums, _shuffle(builder, table, picks))
            add_to(both, builder.bitcast(sums, _PAIRS))
            add_to(seconds, builder.lshr(builder.bitcast(sums, _PAIRS), _each(8)))
        second = builder.load(seconds)
        first = builder.sub(builder.load(both), builder.shl(second, _each(8)))
        floats = ir.VectorType(ir.FloatType(), cpu.PANEL_ROWS)
        results = [builder.uitofp(sums, floats) for sums in (first, second)]
        return context.make_tuple(builder, signature.return_type, results)

    return types.UniTuple(Vector(types.float32), 2)(types.intp, types.intp, types.intp), emit


def _each(value: int) -> ir.Value:
    return _PAIRS([value] * cpu.PANEL_ROWS)


def _picked(builder: Any, table: Any, picks: list[int]) -> ir.Value:
    """Entry 16 is 0."""
    return builder.shuffle_vector(table, _TABLE(None), ir.VectorType(I32, len(picks))(picks))


def _shuffle(builder: Any, table: Any, picks: Any) -> ir.Value:
    """The entry of the table for each byte of a register."""
    if cpu.BYTE_SHUFFLE:
        repeated = _picked(builder, table, [i % 16 for i in range(cpu.REGISTER_BYTES)])
        return call(builder, cpu.BYTE_SHUFFLE, _REGISTER, repeated, picks)
    entries = _REGISTER(None)
    for i in map(I32, range(cpu.REGISTER_BYTES)):
        entry = builder.extract_element(table, builder.extract_element(picks, i))
        entries = builder.insert_element(entries, entry, i)
    return entries
