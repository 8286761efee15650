"""Rerun all that docs/performance.md reports: ``python -m benchmarks``."""

import subprocess
import sys

for part in ("search", "chart", "bulk", "uses", "broad", "classify", "choice", "cliffs", "peak"):
    print(f"\n## {part}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
