"""Rerun all that docs/performance.md and accuracy.md report: ``python -m benchmarks``."""

import subprocess
import sys

#: ``intents`` is left out, since it needs a file.
SPEED = "search chart classify serving cold bulk broad metrics sparse rows tuning scale cli cluster"
ACCURACY = "accuracy honesty flags intervals valuation text"

for part in [*SPEED.split(), *ACCURACY.split()]:
    print(f"\n## {part}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}"], check=True)
