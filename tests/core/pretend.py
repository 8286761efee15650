"""Test the kernels for a CPU that is not at hand: ``pretend.py TRIPLE NAME FEATURES TESTS...``.

The tests run here, at that CPU's tile shapes, with plain arithmetic standing in for its byte
instructions. Then every kernel that they used is compiled for the CPU itself, with the real ones.
"""

import gc
import sys
from unittest import mock

import llvmlite.binding as llvm
import pytest
from llvmlite import ir
from numba.core.dispatcher import Dispatcher
from numba.core.registry import cpu_target

TRIPLE, NAME, FEATURES, *TESTS = sys.argv[1:]

with mock.patch.object(
    cpu_target.target_context.codegen(), "magic_tuple", return_value=(TRIPLE, NAME, FEATURES)
):
    from nearkin.kernels import cpu, lookups, tiles, vectors


def stand_in(builder, name, result, *arguments):
    """Each of these instructions combines two vectors by lane, and adds up neighbouring lanes."""
    if not name.startswith(("x86", "aarch64")):
        return vectors.call(builder, name, result, *arguments)
    *initial, a, b = arguments
    if "vpdpbusd" in name:
        a, b = (builder.bitcast(v, ir.VectorType(vectors.I8, 4 * result.count)) for v in (a, b))
    wide = ir.VectorType(vectors.I64, a.type.count)
    a = (builder.sext if "sdot" in name or "pmaddw" in name else builder.zext)(a, wide)
    b = (builder.zext if "psad" in name else builder.sext)(b, wide)
    if "psad" in name:
        terms = builder.select(builder.icmp_signed(">", a, b), builder.sub(a, b), builder.sub(b, a))
    else:
        terms = builder.mul(a, b)
    total, size = initial[0] if initial else result(None), wide.count // result.count
    for i in range(size):
        lanes = ir.VectorType(vectors.I32, result.count)(list(range(i, wide.count, size)))
        term = builder.trunc(builder.shuffle_vector(terms, terms, lanes), result)
        if "pmaddubs" in name:
            total = vectors.call(builder, f"sadd.sat.v{result.count}i16", result, total, term)
        else:
            total = builder.add(total, term)
    return total


def assembly(code):
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine(NAME, FEATURES)
    module = llvm.parse_assembly(code)
    module.triple, module.data_layout = TRIPLE, str(machine.target_data)
    module.verify()
    return machine.emit_assembly(module)


def tile_code(kind):
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [vectors.I64] * 4), "tile")
    builder = ir.IRBuilder(function.append_basic_block())
    tiles._Tile(builder, tiles._arithmetic(kind, 2.0), cpu.GROUP_QUERIES, *function.args).emit()
    builder.ret_void()
    return str(module)


def shuffle_code():
    module, register = ir.Module(), lookups._REGISTER
    function = ir.Function(module, ir.FunctionType(register, [lookups._TABLE, register]), "shuffle")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(lookups._shuffle(builder, *function.args))
    return str(module)


with mock.patch.object(tiles, "call", stand_in), mock.patch.object(cpu, "BYTE_SHUFFLE", ""):
    if status := pytest.main(TESTS):
        sys.exit(status)

llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
assert cpu.BYTE_PRODUCT.removeprefix("v") in assembly(tile_code(tiles.BYTE_PRODUCTS))
assert ("pshufb" if cpu.IS_X86 else "tbl") in assembly(shuffle_code())
assert not cpu.IS_X86 or "psadbw" in assembly(tile_code(tiles.BYTE_DIFFERENCES))
assert ("vfmadd" if cpu.IS_X86 else "fmla") in assembly(tile_code(tiles.SINGLE_DIFFERENCES))
for kernel in [each for each in gc.get_objects() if type(each).__base__ is Dispatcher]:
    if kernel.targetoptions.get("nogil") and kernel.overloads:
        for code in kernel.inspect_llvm().values():
            assembly(code)
        print("compiled", kernel.__name__)
