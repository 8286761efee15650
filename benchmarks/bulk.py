"""Graphs and bulk queries beside the approximate tools: ``python -m benchmarks.bulk [JOB ...]``.

Each tool runs in its own process, at rising efforts. Recall is counted on a sample of the queries,
against brute force. Results add up in build/bulk.json, from which the table and chart are made.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter

from benchmarks.bulk_jobs import JOBS, TOOLS, K
from benchmarks.harness import best_of, in_own_process, reset_peak, resident_megabytes
from benchmarks.search import blas_for

RESULTS = Path("build/bulk.json")
CHECKED_QUERIES = 1000
#: What nearkin is asked for in the table, what a peer must reach there, and where peers stop.
ASKED, LEAST_RECALL, ENOUGH_RECALL = 0.98, 0.95, 0.99
#: A search is run again, up to three times in all, if that fits in this time.
SECONDS_PER_EFFORT = 6
COLOURS = dict(zip(TOOLS, ["#0072B2", "#D55E00", "#CC79A7", "#009E73", "#777777"], strict=True))


def prepare(name, folder):
    """Save a job's data, and the true neighbours of its checked queries."""
    from nearkin import NearestNeighbors

    job = JOBS[name]
    rows, queries = job.make()
    asked = rows if queries is None else queries
    checked = np.linspace(0, len(asked) - 1, CHECKED_QUERIES).astype(int)
    exact = NearestNeighbors(algorithm="brute", metric=job.metric).fit(rows)
    true = exact.kneighbors(asked[checked], K + (queries is None))[1][:, -K:]
    more = {} if queries is None else {"queries": queries}
    np.savez(folder / f"{name}.npz", rows=rows, checked=checked, true=true, **more)


def measure(name, tool, folder, efforts):
    """Run in the tool's own process. ``efforts`` are positions in the tool's list."""
    data, metric, (search, levels) = (
        dict(np.load(folder / f"{name}.npz")),
        JOBS[name].metric,
        TOOLS[tool],
    )
    rows, queries, results = data["rows"], data.get("queries"), []
    levels = [levels[position] for position in efforts] or levels
    for level in levels[:1] + levels[-1:] * (tool == "nearkin"):  # load libraries and compiled code
        search(rows[:20_000], None if queries is None else queries[:2_000], metric, level)
    before = resident_megabytes()
    for level in levels:
        reset_peak()
        work = partial(search, rows, queries, metric, level)
        seconds, found = best_of(1, work)
        found = found[data["checked"]]
        megabytes = resident_megabytes(peak=True) - before
        seconds = min(seconds, best_of(min(int(SECONDS_PER_EFFORT / seconds), 3) - 1, work)[0])
        recall = (found[:, :, None] == data["true"][:, None, :]).any(axis=1).mean()
        results.append(
            {"effort": level, "seconds": seconds, "recall": recall, "megabytes": megabytes}
        )
        if tool == "nearkin" and level is None and recall < 1:
            raise SystemExit(f"nearkin's exact search gave wrong neighbours on {name}")
        if tool != "nearkin" and recall >= ENOUGH_RECALL:
            break
    return results


def print_table(results):
    print(f"| Job | Fastest peer | Exact | Times faster | `recall={ASKED}` | Times faster |")
    print("|---|---|---|---|---|---|")
    for name, by_tool in results.items():
        peers = [
            (run["seconds"], tool, run["recall"])
            for tool, runs in by_tool.items()
            for run in runs
            if tool != "nearkin" and run["recall"] >= LEAST_RECALL
        ]
        seconds, tool, recall = min(peers, default=(np.nan, "none", np.nan))
        cells = [JOBS[name].title, f"{tool} {seconds:.3g} s ({recall:.3f})"]
        ours = {run["effort"]: run for run in by_tool.get("nearkin", [])}
        for run in (ours.get(None), ours.get(ASKED)):
            if run is None:
                cells += "not timed", ""
                continue
            found = f" ({run['recall']:.3f})" if run["effort"] else ""
            cells += f"{run['seconds']:.3g} s{found}", f"{seconds / run['seconds']:.1f}"
        print("|", " | ".join(cells), "|")


def draw(results):
    """Time against recall, for the jobs that are for every tool."""
    whole = {
        name: by_tool for name, by_tool in results.items() if len(JOBS[name].tools) == len(TOOLS)
    }
    if not whole:
        return
    figure = Figure(figsize=(3.5 * len(whole), 3.7), layout="constrained")
    axes = figure.subplots(1, len(whole), sharey=True, squeeze=False)[0]
    for ax, (name, by_tool) in zip(axes, whole.items(), strict=True):
        for tool, marker in zip(TOOLS, "osv^D", strict=True):
            runs = sorted((run["recall"], run["seconds"]) for run in by_tool.get(tool, []))
            ax.plot(*np.reshape(runs, (-1, 2)).T, marker=marker, ms=5, c=COLOURS[tool], label=tool)
        ax.set_title(JOBS[name].title, fontsize=9.5)
        ax.set(xlabel="Recall", xlim=(0.88, 1.005), yscale="log", yticks=[0.5, 1, 2, 5, 10, 20])
        ax.yaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
        ax.grid(axis="y", color="#e5e5e5")
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("Seconds, build included")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
    )
    figure.savefig(Path(__file__).parent.parent / "docs" / "images" / "recall.png", dpi=110)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=", ".join(JOBS))
    parser.add_argument("--only", nargs="*", choices=TOOLS, help="time these tools alone")
    parser.add_argument("--efforts", nargs="*", type=int, default=[], help="by position, from 0")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the data between runs")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(
            json.dumps(measure(*arguments.jobs, arguments.child, arguments.keep, arguments.efforts))
        )
        return
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    RESULTS.parent.mkdir(exist_ok=True)
    for name in arguments.jobs or JOBS:
        with tempfile.TemporaryDirectory() as temporary:
            folder = arguments.keep or Path(temporary)
            if not (folder / f"{name}.npz").exists():
                prepare(name, folder)
            for tool in JOBS[name].tools if arguments.only is None else arguments.only:
                words = name, "--child", tool, "--keep", folder, "--efforts", *arguments.efforts
                runs = in_own_process("benchmarks.bulk", *words, **blas_for(tool))
                by_tool = results.setdefault(name, {})
                earlier = by_tool.get(tool, []) if arguments.efforts else []
                latest = {str(run["effort"]): run for run in [*earlier, *runs]}
                by_tool[tool] = list(latest.values())
                RESULTS.write_text(json.dumps(results, indent=1))
                for run in runs:
                    print(f"  {name:14}{tool:12}{run}", flush=True)
    print_table(results)
    draw(results)


if __name__ == "__main__":
    main()
