"""A service that starts with an empty compile cache: ``python -m benchmarks.cold [MODEL ...]``.

It loads a saved model, and answers single rows and small batches until the compiler is done.
"""

import json
import sys
import tempfile
import time
import warnings
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np

import nearkin
from benchmarks.bulk_jobs import text_like
from benchmarks.harness import as_time, best_of, in_own_process
from benchmarks.workloads import clustered, drawn, uniform
from nearkin.kernels.background import is_compiling

#: Enough for a model to build every index that it ever will.
FEWEST_REQUESTS = 1_500
PLAIN = nearkin.KNeighborsClassifier
MODELS = {
    "narrow": ("100,000 x 4", PLAIN(), uniform, 100_000, 4),
    "middle": ("100,000 x 64", PLAIN(), clustered, 100_000, 64),
    "wide": ("200,000 x 384, cosine", PLAIN(metric="cosine"), text_like, 200_000, 384),
    "recall": (
        "the same, `recall=0.98`",
        PLAIN(metric="cosine", recall=0.98),
        text_like,
        200_000,
        384,
    ),
    "automatic": (
        "automatic, 20,000 x 12",
        nearkin.AutoKNeighborsClassifier(),
        uniform,
        20_000,
        12,
    ),
}


def serve(folder):
    """Run in a process of its own. The seconds to the first answer, and of each later one."""
    queries, later = np.load(folder / "queries.npy"), []
    start = time.perf_counter()
    model = nearkin.load(folder / "model")
    model.predict(queries[:1])
    first = time.perf_counter() - start
    sizes = cycle((1, 1, 1, 4, 1, 1, 1, 16))
    while len(later) < FEWEST_REQUESTS or is_compiling():
        request = queries[len(later) % 900 :][: next(sizes)]
        later.append(best_of(1, partial(model.predict, request))[0])
        time.sleep(later[-1] * is_compiling())  # a service is not busy all the time
    return first, max(later)


def main(names):
    print("| Model | First answer | Slowest later one | With a full cache: first | Slowest later |")
    print("|---" * 5 + "|")
    for title, model, draw, n_rows, n_features in map(MODELS.get, names):
        rows, queries = drawn(draw, n_rows, 1_000, n_features)
        with tempfile.TemporaryDirectory() as folder:
            nearkin.save(model.fit(rows, rows[:, 0] > rows[:, 1]), Path(folder, "model"))
            np.save(Path(folder, "queries.npy"), queries)
            run = partial(in_own_process, "benchmarks.cold", "--child", folder)
            seconds = [*run(NUMBA_CACHE_DIR=folder), *run(NUMBA_CACHE_DIR=folder)]
        print(f"| {title} |", " | ".join(map(as_time, seconds)), "|", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:2] == ["--child"]:
        print(json.dumps(serve(Path(sys.argv[2]))))
    else:
        main(sys.argv[1:] or MODELS)
