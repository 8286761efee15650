"""The shapes and instructions that suit the CPU that Numba compiles for."""

import numba
from numba.core.registry import cpu_target
from numpy._core._multiarray_umath import __cpu_features__


def _target() -> tuple[str, str, str]:
    """LLVM does not look for Arm's dot product. NumPy does, and every Arm Mac has it."""
    triple, name, features = cpu_target.target_context.codegen().magic_tuple()
    has_dot_product = __cpu_features__.get("ASIMDDP") or triple.startswith("arm64-apple")
    if has_dot_product and numba.config.CPU_FEATURES is None:  # unless the user chose them
        features = f"{features},+dotprod".lstrip(",")
    return triple, name, features


TRIPLE, NAME, FEATURE_LIST = _target()
FEATURES = frozenset(name[1:] for name in FEATURE_LIST.split(",") if name.startswith("+"))

IS_X86 = TRIPLE.startswith("x86_64")
REGISTER_BYTES = 64 if "avx512bw" in FEATURES else 32 if "avx2" in FEATURES else 16
_N_REGISTERS = 16 if IS_X86 and REGISTER_BYTES < 64 else 32

#: A tile is a panel of rows, two registers of 32-bit lanes, against a group of queries: as many as
#: leave a few registers free beside the sums.
PANEL_ROWS = REGISTER_BYTES // 2
GROUP_QUERIES = 12 if _N_REGISTERS == 32 else 6

#: The instruction that multiplies bytes and adds them in fours, if there is one.
if "avx512vnni" in FEATURES or (REGISTER_BYTES == 32 and "avxvnni" in FEATURES):
    BYTE_PRODUCT = "vpdpbusd"
elif REGISTER_BYTES > 16:
    BYTE_PRODUCT = "pmaddubsw"
else:
    BYTE_PRODUCT = "sdot" if "dotprod" in FEATURES else ""

#: The x86 instructions take the row's bytes unsigned, so these are stored with an offset.
ROW_BYTE_OFFSET = 128 if IS_X86 else 0
#: `pmaddubsw` saturates at 16 bits, which 2 * 255 * 63 stays under.
LARGEST_QUERY_BYTE = 63 if BYTE_PRODUCT == "pmaddubsw" else 127
#: Its results are also added in 16 bits, which is twice as quick, over runs of this many words.
#: `packing` keeps those sums in range. 0 stands for one run, in 32 bits.
RUN_WORDS = 32 if BYTE_PRODUCT == "pmaddubsw" else 0

#: The instruction that looks up each byte of a register in a table of 16, if there is one.
if REGISTER_BYTES > 16:
    BYTE_SHUFFLE = "x86.avx2.pshuf.b" if REGISTER_BYTES == 32 else "x86.avx512.pshuf.b.512"
elif TRIPLE.startswith(("aarch64", "arm64")):
    BYTE_SHUFFLE = "aarch64.neon.tbl1.v16i8"
else:
    BYTE_SHUFFLE = "x86.ssse3.pshuf.b.128" if "ssse3" in FEATURES else ""
