"""The kernels' tests again: with bounds checks, and for other CPUs. Run with ``-m recompiling``."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from nearkin.kernels import cpu

pytestmark = pytest.mark.recompiling

HERE = Path(__file__).parent
KERNEL_TESTS = "exactness", "bounds", "ivf", "codes"
TESTS = ["-q", "-p", "no:cacheprovider", *(HERE / f"test_{name}.py" for name in KERNEL_TESTS)]
AVX2 = "+avx,+avx2,+fma"
AVX512 = f"{AVX2},+avx512f,+avx512bw,+avx512dq,+avx512vl"


def run(cache, *command, **variables):
    done = subprocess.run(
        [sys.executable, "-m", *command],
        env=os.environ | variables | {"NUMBA_CACHE_DIR": str(cache)},
        cwd=HERE.parent.parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-5000:] + done.stderr[-5000:]
    return done.stdout


def test_with_bounds_checks(tmp_path):
    others = HERE / "test_voting.py", HERE / "test_cases.py", HERE / "test_filters.py"
    sparse = HERE.parent / "dropin" / "test_sparse.py", HERE.parent / "dropin" / "test_metrics.py"
    run(tmp_path, "pytest", *TESTS, *others, *sparse, NUMBA_BOUNDSCHECK="1")


@pytest.mark.skipif("avx2" not in cpu.FEATURES, reason="needs an x86 CPU with AVX2")
@pytest.mark.parametrize("name, features", [("haswell", AVX2), ("x86-64", "")])
def test_on_narrower_x86(name, features, tmp_path):
    run(tmp_path, "pytest", *TESTS, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES=features)


@pytest.mark.parametrize(
    "triple, name, features",
    [
        ("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon,+dotprod"),
        ("x86_64-unknown-linux-gnu", "skylake-avx512", AVX512),
        ("x86_64-unknown-linux-gnu", "cascadelake", f"{AVX512},+avx512vnni"),
        ("x86_64-unknown-linux-gnu", "alderlake", f"{AVX2},+avxvnni"),
    ],
    ids=lambda value: value.partition(",")[0],
)
def test_for_a_cpu_that_is_not_here(triple, name, features, tmp_path):
    command = "tests.core.pretend", triple, name, features, *TESTS
    output = run(tmp_path, *command, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    for kernel in (
        "filter_panels",
        "filter_cells",
        "filter_near_cells",
        "project",
        "search_boxes",
        "search_balls",
        "rerank",
    ):
        assert f"compiled {kernel}\n" in output
