"""Search time and peak memory beside the peers: ``python -m benchmarks.search [WORKLOAD ...]``.

Each tool runs in its own process. Its answers are checked against plain float64 distances, on a
sample of the queries.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

from benchmarks.harness import best_of, in_own_process, reset_peak, resident_megabytes
from benchmarks.tools import TOOLS
from benchmarks.workloads import WORKLOADS

RESULTS = Path("build/search.json")
CHECKED_QUERIES = 40
#: Timed for context, and not counted as peers.
ALSO = {"fashion": ("hnswlib",), "uniform": ("nearkin kd_tree", "nearkin ball_tree")}


def measure(name, tool, folder):
    """Run in the tool's own process."""
    workload, search = WORKLOADS[name], TOOLS[tool]()
    rows, queries = np.load(folder / "rows.npy"), np.load(folder / "queries.npy")
    runs = 1 if tool == "hnswlib" else 3 if rows.size > 1e6 else 15
    if tool != "hnswlib":  # load libraries and compiled code
        search(rows[:30_000], queries[:1_000], workload.k, workload.metric)
    before = resident_megabytes()
    reset_peak()
    seconds, found = best_of(runs, lambda: search(rows, queries, workload.k, workload.metric))
    np.save(folder / "found.npy", found)
    blas = sorted({i["architecture"] for i in threadpool_info() if "architecture" in i})
    return {"seconds": seconds, "megabytes": resident_megabytes(peak=True) - before, "blas": blas}


def compare(name, only):
    workload = WORKLOADS[name]
    rows, queries = workload.make()
    checked = np.unique(np.linspace(0, len(queries) - 1, CHECKED_QUERIES).astype(int))
    truth = cdist(queries[checked], rows, workload.metric.replace("manhattan", "cityblock"))
    nearest = np.sort(np.partition(truth, workload.k)[:, : workload.k])
    results = {}
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        np.save(folder / "rows.npy", rows)
        np.save(folder / "queries.npy", queries)
        for tool in ("nearkin", *workload.peers, *ALSO.get(name, ())):
            if only and tool not in only:
                continue
            arguments = "benchmarks.search", name, "--child", tool, folder
            result = results[tool] = in_own_process(*arguments, **blas_for(tool))
            found = np.load(folder / "found.npy").astype(np.int64)
            distances = np.take_along_axis(truth, found[checked], axis=1)
            is_right = np.allclose(distances, nearest, rtol=1e-10, atol=0)
            if tool.startswith("nearkin") and not is_right:
                raise SystemExit(f"{tool} gave wrong neighbours on {name}")
            if tool == "nearkin":
                exact = found
            elif "nearkin" in results:
                result["recall"] = (found[:, :, None] == exact[:, None, :]).any(axis=2).mean()
            print(f"  {name:13}{tool:18}{result}", flush=True)
    return results


def blas_for(tool):
    """FAISS bundles an OpenBLAS that does not know new CPUs, and is slow on them unless told."""
    if not tool.startswith("FAISS"):
        return {}
    has_avx512 = "avx512f" in Path("/proc/cpuinfo").read_text()
    return {"OPENBLAS_CORETYPE": "SkylakeX" if has_avx512 else "Haswell"}


def fastest_peer(name, results):
    return min(WORKLOADS[name].peers, key=lambda tool: results[tool]["seconds"])


def print_table(all_results):
    print("| Workload | nearkin | Fastest peer | Times faster | Peak MB: ours, peer's |")
    print("|---|---|---|---|---|")
    for name, results in all_results.items():
        peer = fastest_peer(name, results)
        ours, theirs = results["nearkin"], results[peer]
        print(
            f"| {WORKLOADS[name].title} | {ours['seconds']:.3g} s"
            f" | {peer} {theirs['seconds']:.3g} s"
            f" | {theirs['seconds'] / ours['seconds']:.1f}"
            f" | {ours['megabytes']:.0f}, {theirs['megabytes']:.0f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    parser.add_argument("--only", nargs="+", choices=TOOLS, help="time these tools alone")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        tool, folder = arguments.child
        print(json.dumps(measure(arguments.workloads[0], tool, Path(folder))))
        return
    results = {name: compare(name, arguments.only) for name in arguments.workloads or WORKLOADS}
    if not arguments.only:
        print_table(results)
        RESULTS.parent.mkdir(exist_ok=True)
        RESULTS.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
