"""Rerun all that docs/performance.md reports: ``python -m benchmarks``."""

import subprocess
import sys

PARTS = "search chart serving cold bulk uses broad features classify choice cliffs peak"

for part in PARTS.split():
    print(f"\n## {part}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
