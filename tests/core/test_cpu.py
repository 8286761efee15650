"""Arm's dot product is found, though LLVM does not report it."""

import ctypes
import platform

import numba
import pytest
from numba.core.registry import cpu_target

from nearkin import NearestNeighbors
from nearkin.kernels import cpu, tiles
from tests.core.tables import gaussian, rows_and_queries

AT_HWCAP, HWCAP_ASIMDDP = 16, 1 << 20


@pytest.mark.parametrize(
    "triple, reported, in_numpy, chosen, expected",
    [
        ("aarch64-unknown-linux-gnu", "+neon", True, None, "+neon,+dotprod"),
        ("aarch64-unknown-linux-gnu", "+neon", False, None, "+neon"),
        ("aarch64-unknown-linux-gnu", "+neon", True, "+neon", "+neon"),
        ("arm64-apple-darwin24.3.0", "", False, None, "+dotprod"),
        ("x86_64-apple-darwin24.3.0", "+avx2", False, None, "+avx2"),
    ],
    ids=["Graviton", "Raspberry Pi 4", "NUMBA_CPU_FEATURES", "Arm Mac", "Intel Mac"],
)
def test_the_features(triple, reported, in_numpy, chosen, expected, monkeypatch):
    codegen = cpu_target.target_context.codegen()
    monkeypatch.setattr(codegen, "magic_tuple", lambda: (triple, "generic", reported))
    monkeypatch.setattr(cpu, "__cpu_features__", {"ASIMDDP": in_numpy})
    monkeypatch.setattr(numba.config, "CPU_FEATURES", chosen)
    assert cpu._target() == (triple, "generic", expected)


@pytest.mark.skipif(platform.machine() != "aarch64", reason="needs Linux on Arm")
def test_the_byte_filter_runs_if_linux_reports_the_dot_product(work):
    has_dot_product = bool(ctypes.CDLL(None).getauxval(AT_HWCAP) & HWCAP_ASIMDDP)
    rows, queries = rows_and_queries(gaussian, 3000, 50, 40)
    NearestNeighbors(algorithm="brute").fit(rows).kneighbors(queries)
    kinds = {quantizer.kind for quantizer, _ in work.passes}
    assert kinds == {tiles.BYTE_PRODUCTS if has_dot_product else tiles.SINGLE_DIFFERENCES}
