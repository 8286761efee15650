"""Draw the results of ``benchmarks.search`` as docs/images/speed.png."""

import json
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.search import RESULTS, fastest_peer
from benchmarks.workloads import WORKLOADS


def main():
    results = json.loads(RESULTS.read_text())
    peers = [fastest_peer(name, timings) for name, timings in results.items()]
    ratios = [
        timings[peer]["seconds"] / timings["nearkin"]["seconds"]
        for timings, peer in zip(results.values(), peers, strict=True)
    ]
    figure = Figure(figsize=(9, 0.32 * len(results) + 0.9), layout="constrained")
    ax = figure.subplots()
    titles = [WORKLOADS[name].title for name in results]
    bars = ax.barh(titles, ratios, 0.7, color=["#0072B2" if r > 1 else "#999999" for r in ratios])
    labels = [f"{ratio:.1f}× {peer}" for ratio, peer in zip(ratios, peers, strict=True)]
    ax.bar_label(bars, labels, padding=4, backgroundcolor="white", fontsize=9)
    ax.axvline(1, color="#444444", linewidth=0.8)
    ax.set(xlabel="nearkin's speed over the fastest peer's", xlim=(0, 1.3 * max(ratios)))
    ax.invert_yaxis()
    ax.margins(y=0.01)
    ax.spines[["top", "right", "left"]].set_visible(False)
    ax.tick_params(axis="y", length=0)
    figure.savefig(Path(__file__).parent.parent / "docs" / "images" / "speed.png", dpi=110)


if __name__ == "__main__":
    main()
