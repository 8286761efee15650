"""Timing, and running each measurement in a process of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path


def best_of(runs, work):
    """The shortest time of some runs, in seconds, and the last result."""
    best, result = float("inf"), None
    for _ in range(runs):
        result = None  # or two results would count towards the peak memory
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


def as_time(seconds):
    if seconds >= 0.1:
        return f"{seconds:.2f} s"
    return (
        f"{seconds * 1e3:.{int(seconds < 0.01)}f} ms"
        if seconds >= 1e-3
        else f"{seconds * 1e6:.0f} µs"
    )


def resident_megabytes(peak=False):
    """This process's resident memory, now or at its highest since `reset_peak` (Linux)."""
    lines = Path("/proc/self/status").read_text().splitlines()
    field = "VmHWM" if peak else "VmRSS"
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) * 1024 / 1e6


def reset_peak():
    Path("/proc/self/clear_refs").write_text("5")


def in_own_process(module, *arguments, **variables):
    """Run ``python -m module`` with no preset BLAS kernel, and read its last line as JSON."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    command = [sys.executable, "-m", module, *map(str, arguments)]
    done = subprocess.run(
        command, env=environment | variables, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])
