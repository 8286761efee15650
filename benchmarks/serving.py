"""Single queries, small batches, loading and removal: ``python -m benchmarks.serving [JOB ...]``.

Each tool runs in its own process. A peer is timed at its least effort that reaches the recall on
the checked queries. Finding that effort is not timed, while nearkin's build includes it.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks.bulk_jobs import text_like
from benchmarks.harness import as_time, best_of, in_own_process
from benchmarks.search import blas_for
from benchmarks.serving_tools import RECALL, TOOLS, K
from benchmarks.workloads import drawn

N_ROWS, N_QUERIES, N_CHECKED = 200_000, 10_000, 1_000
BATCHES = 1, 4, 16, 64
#: A step is run again, up to three times in all, if that fits in this time.
SECONDS_PER_STEP = 9
JOBS = {
    "paragraphs": lambda: np.split(datasets.paragraphs(N_ROWS + N_QUERIES), [N_ROWS]),
    "text-like": lambda: drawn(text_like, N_ROWS, N_QUERIES, 384),
}


def prepare(name, folder):
    """Save a job's data, and the K-th greatest cosine of each checked query."""
    rows, queries = JOBS[name]()
    parts = np.array_split(queries[:N_CHECKED], 10)
    least = np.concatenate([np.partition(part @ rows.T, -K)[:, -K] for part in parts])
    np.savez(folder / "data.npz", rows=rows, queries=queries, least=least)


def seconds_of(work):
    first = best_of(1, work)[0]
    return min(first, best_of(min(int(SECONDS_PER_STEP / first), 3) - 1, work)[0])


def measure(name, folder):
    """Run in the tool's own process."""
    tool, (rows, queries, least) = TOOLS[name](), np.load(folder / "data.npz").values()
    tool.build(rows[:20_000])  # load libraries and compiled code
    for size in (1, 2_000):
        tool.search(queries[:size], tool.efforts[0])
    result = {"build": seconds_of(partial(tool.build, rows))}
    for effort in tool.efforts:
        found = tool.search(queries[:N_CHECKED], effort).astype(np.int64)
        cosines = np.einsum("qkd,qd->qk", rows[found], queries[:N_CHECKED])
        result["recall"] = np.mean((found >= 0) & (cosines >= least[:, None] - 1e-6))  # or a tie
        if result["recall"] >= RECALL:
            break
    ask = partial(answer, tool, effort)
    result["all"] = seconds_of(partial(ask, queries, len(queries)))
    one = best_of(3, partial(ask, queries[:1], 1))[0]
    some = queries[: 64 * int(np.clip(0.5 / one / 64, 1, 16))]
    for size in BATCHES:
        result[str(size)] = seconds_of(partial(ask, some, size)) / len(some)
    tool.save(path := folder / "index")
    if remove := getattr(tool, "remove", None):
        numbers = iter(range(3))
        result["remove"] = seconds_of(lambda: (remove(next(numbers)), ask(queries[:1], 1)))
    result["load"] = seconds_of(lambda: (tool.load(path), ask(queries[:1], 1)))
    return result


def answer(tool, effort, queries, size):
    for start in range(0, len(queries), size):
        tool.search(queries[start : start + size], effort)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--only", default="", help="time the tools whose names hold this text")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(measure(arguments.child[0], Path(arguments.child[1]))))
        return
    for job in arguments.jobs or JOBS:
        print(
            f"\n| {job} | Recall | Build | All queries | One query | In batches of 4, 16, 64",
            end="",
        )
        print(" | Load, answer | Remove, answer |\n" + "|---" * 8 + "|")
        with tempfile.TemporaryDirectory() as folder:
            prepare(job, Path(folder))
            for name in filter(lambda name: arguments.only in name, TOOLS):
                got = in_own_process(
                    "benchmarks.serving", "--child", name, folder, **blas_for(name)
                )
                cells = (
                    f"{got['recall']:.3f}",
                    *(as_time(got[step]) for step in ("build", "all", "1")),
                    ", ".join(as_time(got[str(size)]) for size in BATCHES[1:]),
                    *(as_time(got[step]) if step in got else "" for step in ("load", "remove")),
                )
                print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
