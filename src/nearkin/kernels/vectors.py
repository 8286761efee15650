"""Explicit vectors for kernels, where Numba's auto-vectoriser is not enough.

A `Vector` is two registers of floats. It supports ``+``, ``-``, ``*``, ``/``, ``**``, `min` and
`max` with another vector or a number, and `abs`, `round` and `math.sqrt`, so one function can serve
both. A product and a sum may fuse, so vectors are for filters only.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from nearkin.kernels import cpu
from nearkin.kernels.jit import inlined
from nearkin.kernels.powers import rough_power

I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))

#: The lanes of a float64 vector. A float32 vector has `cpu.PANEL_ROWS`.
DOUBLE_LANES = cpu.PANEL_ROWS // 2
CODE_BLOCK = 64
#: The lowest ten bits of a float32, which `tagged` gives up to hold a position.
_TAG_MASK = 1023


class Vector(types.Type):
    def __init__(self, dtype: types.Number) -> None:
        self.dtype, self.lanes = dtype, cpu.PANEL_ROWS * 32 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def aligned(
    shape: tuple[int, int], dtype: type, allocate: Callable[..., np.ndarray] = np.zeros
) -> np.ndarray:
    """An array that begins on a cache line, so that no vector load straddles two."""
    memory = allocate(shape[0] * shape[1] * np.dtype(dtype).itemsize + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start - 64].view(dtype).reshape(shape)


def splat(builder: ir.IRBuilder, value: ir.Value, lanes: int) -> ir.Value:
    single = builder.insert_element(ir.VectorType(value.type, lanes)(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(single, single, ir.VectorType(I32, lanes)(None))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Call the LLVM intrinsic ``llvm.<name>``."""
    if name.startswith("aarch64"):  # LLVM may not know of the feature; llvmlite's `add` refuses it
        set.add(builder.function.attributes, f'"target-features"="{cpu.FEATURE_LIST}"')
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}")
    return builder.call(function, arguments)


def lanewise(builder: ir.IRBuilder, name: str, *vectors: ir.Value) -> ir.Value:
    """Call an LLVM intrinsic that maps float vectors to one of the same type."""
    vector = vectors[0].type
    return call(builder, f"{name}.v{vector.count}{vector.element.intrinsic_name}", vector, *vectors)


def larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _as_vector(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> ir.Value:
    if given == vector:
        return value
    return splat(builder, context.cast(builder, value, given, vector.dtype), vector.lanes)


def _define(function: Callable[..., Any], emit: Callable[..., ir.Value]) -> None:
    """Teach Numba ``function(vector, vector or number)``."""

    @type_callable(function)
    def type_call(_: Any) -> Any:
        return lambda a, b: a if isinstance(a, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        vector, given = signature.args
        return emit(
            builder, arguments[0], _as_vector(context, builder, arguments[1], given, vector)
        )


_define(operator.xor, lambda builder, a, b: builder.xor(a, b))
_define(operator.or_, lambda builder, a, b: builder.or_(a, b))
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=["contract"]))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=["contract"]))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=["contract"]))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.pow, rough_power)
_define(max, larger)
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def _define_unary(function: Callable[..., Any], name: str) -> None:
    """Teach Numba ``function(vector)``, as an LLVM intrinsic."""

    @type_callable(function)
    def type_call(_: Any) -> Any:
        return lambda a: a if isinstance(a, Vector) else None

    @lower_builtin(function, Vector)
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        return lanewise(builder, name, arguments[0])


_define_unary(abs, "fabs")
_define_unary(math.sqrt, "sqrt")
_define_unary(round, "rint")


@intrinsic
def least_lane(_: Any, vector: Any) -> Any:
    """The least value of a vector that holds no NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        lane = arguments[0].type.element
        name = f"vector.reduce.fmin.v{vector.lanes}{lane.intrinsic_name}"
        least = call(builder, name, lane, arguments[0])
        least.fastmath.add("nnan")
        return least

    return vector.dtype(vector), emit


@intrinsic
def sum_of_lanes(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        lane = arguments[0].type.element
        name = f"vector.reduce.fadd.v{vector.lanes}{lane.intrinsic_name}"
        total = call(builder, name, lane, lane(0), arguments[0])
        total.fastmath.add("reassoc")
        return total

    return vector.dtype(vector), emit


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
    """To a vector at ``array[row, start:]``, from those three arguments."""
    array_type, row_type, start_type = signature.args[:3]
    array, vector = (
        context.make_array(array_type)(context, builder, arguments[0]),
        Vector(array_type.dtype),
    )
    row = context.cast(builder, arguments[1], row_type, types.intp)
    start = context.cast(builder, arguments[2], start_type, types.intp)
    for index in (builder.add(start, start.type(vector.lanes - 1)), start):  # check both ends
        pointer = cgutils.get_item_pointer(
            context,
            builder,
            array_type,
            array,
            [row, index],
            boundscheck=context.enable_boundscheck,
        )
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any, start: Any) -> Any:
    """The vector that begins at ``array[row, start]``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        return builder.load(_pointer(context, builder, signature, arguments), align=1)

    return Vector(array.dtype)(array, row, start), emit


@intrinsic
def store(_: Any, array: Any, row: Any, start: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _pointer(context, builder, signature, arguments), align=1)

    return types.void(array, row, start, vector), emit


@intrinsic
def store_as_bytes(_: Any, address: Any, vector: Any) -> Any:
    """Write a vector of whole numbers from -128 to 127."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        wholes = builder.fptosi(arguments[1], ir.VectorType(I32, vector.lanes))
        narrow = builder.trunc(wholes, ir.VectorType(I8, vector.lanes))
        builder.store(narrow, builder.inttoptr(arguments[0], narrow.type.as_pointer()), align=1)

    return types.void(types.intp, vector), emit


@intrinsic
def zeros_like(_: Any, array: Any) -> Any:
    """A vector of zeros, of the type that `load` gives for this array."""
    vector = Vector(array.dtype)
    return vector(array), lambda context, *_: context.get_value_type(vector)(None)


@intrinsic
def multiply_codes(_: Any, narrow: Any, wide: Any, n_blocks: Any) -> Any:
    """The dot product of the int8 and the int16 at two addresses, in blocks of `CODE_BLOCK`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        half = ir.VectorType(I32, CODE_BLOCK // 2)
        sums = cgutils.alloca_once_value(builder, half(None))
        with cgutils.for_range(builder, arguments[2]) as loop:
            factors = []
            for address, lane in zip(arguments[:2], (I8, I16), strict=True):
                blocks = builder.inttoptr(address, ir.VectorType(lane, CODE_BLOCK).as_pointer())
                block = builder.load(builder.gep(blocks, [loop.index]), align=1)
                factors.append(builder.sext(block, ir.VectorType(I32, CODE_BLOCK)))
            products = builder.mul(*factors)
            even, odd = (  # LLVM makes one instruction of this pattern
                builder.shuffle_vector(products, products, half(list(range(i, CODE_BLOCK, 2))))
                for i in (0, 1)
            )
            builder.store(builder.add(builder.load(sums), builder.add(even, odd)), sums)
        return call(builder, f"vector.reduce.add.v{half.count}i32", I32, builder.load(sums))

    return types.int32(types.uintp, types.uintp, types.intp), emit


@intrinsic
def lanes_not_above(_: Any, vector: Any, limit: Any) -> Any:
    """A bit for each lane that is at most ``limit``, or NaN."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        limits = _as_vector(context, builder, arguments[1], limit, vector)
        passed = builder.fcmp_unordered("<=", arguments[0], limits)
        return builder.zext(builder.bitcast(passed, ir.IntType(vector.lanes)), I64)

    return types.int64(vector, limit), emit


@intrinsic
def count_below(_: Any, vector: Any, limit: Any) -> Any:
    """The number of lanes that are less than ``limit``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        limits = _as_vector(context, builder, arguments[1], limit, vector)
        below = builder.fcmp_ordered("<", arguments[0], limits)
        return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(vector.lanes)), I64))

    return types.int64(vector, limit), emit


@intrinsic
def tagged(_: Any, vector: Any, tag: Any) -> Any:
    """A float32 vector in which the lowest ten bits of each lane are replaced."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        bits = builder.bitcast(arguments[0], ir.VectorType(I32, vector.lanes))
        bits = builder.and_(bits, splat(builder, I32(~_TAG_MASK), vector.lanes))
        tags = splat(builder, builder.trunc(arguments[1], I32), vector.lanes)
        return builder.bitcast(builder.or_(bits, tags), arguments[0].type)

    return vector(vector, types.int64), emit


@inlined
def tag_of(value: float) -> int:
    """From a lane of a `tagged` vector."""
    return int(np.float32(value).view(np.int32)) & _TAG_MASK


@intrinsic
def shifted(_: Any, vector: Any, last: Any) -> Any:
    """The lanes from the second on, and then ``last``."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        lanes = ir.VectorType(I32, vector.lanes)(list(range(1, vector.lanes + 1)))
        following = _as_vector(context, builder, arguments[1], last, vector)
        return builder.shuffle_vector(arguments[0], following, lanes)

    return vector(vector, last), emit


@intrinsic
def lowest_lane(_: Any, lanes: Any) -> Any:
    """The position of the lowest bit that is set."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> ir.Value:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    """Start to bring the memory at an address, which need not be valid, into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = builder.inttoptr(arguments[0], I8.as_pointer())
        call(builder, "prefetch.p0", ir.VoidType(), pointer, I32(0), I32(3), I32(1))

    return types.void(types.intp), emit


@inlined
def prefetch_start(items: np.ndarray, n_bytes: int) -> None:
    """`prefetch` so many bytes from the start of an array."""
    for offset in range(0, n_bytes, 64):
        prefetch(np.intp(items.ctypes.data) + offset)
