"""How near ``algorithm="auto"`` comes to the best forced choice: ``python -m benchmarks.choice``.

Each case draws its rows, columns, real dimension, k and number of queries at random.
"""

from functools import partial

import numpy as np

from benchmarks.harness import best_of
from nearkin import NearestNeighbors

N_CASES = 60
NEAR_BEST = 1.3
ROWS = (1_000, 10_000, 100_000, 500_000)
COLUMNS = (2, 4, 8, 16, 64, 256)
REAL_DIMENSIONS = (2, 4, 8, 256)
KS = (1, 5, 30, 200, 1000)
QUERIES = (1, 30, 1_000, 20_000)


def cases(rng):
    while True:
        n_rows, n_columns, real, k, n_queries = (
            int(rng.choice(options)) for options in (ROWS, COLUMNS, REAL_DIMENSIONS, KS, QUERIES)
        )
        is_quick = n_rows * n_columns < 3e7 and n_queries * k < 1e6
        if is_quick and n_rows * n_queries * (n_columns + 24) < 4e10:
            yield n_rows, n_columns, min(real, n_columns), k, n_queries


def time_case(rng, n_rows, n_columns, real, k, n_queries):
    points = rng.standard_normal((n_rows + n_queries, real))
    if real < n_columns:
        points = points @ rng.standard_normal((real, n_columns))
    rows, queries = points[:n_rows], points[n_rows:]

    def search(algorithm, some=queries):
        model = NearestNeighbors(n_neighbors=k, algorithm=algorithm).fit(rows)
        return model.kneighbors(some)[1], model.algorithm_

    first, (expected, picked) = best_of(1, partial(search, "auto"))
    # A tree that needs twice as long for a part of the queries is not waited for.
    parts = [queries[: max(n_queries // share, 1)] for share in (200, 15)]
    seconds = dict.fromkeys(["auto", "brute", "ivf"], np.inf)
    for tree in ("kd_tree", "ball_tree"):
        if all(best_of(1, partial(search, tree, part))[0] < 2 * first + 0.01 for part in parts):
            seconds[tree] = np.inf
    for _ in range(3 if first > 0.02 else 10):  # in turns, so that all meet the same machine
        for algorithm in seconds:
            once, (found, _) = best_of(1, partial(search, algorithm))
            seconds[algorithm] = min(seconds[algorithm], once)
            assert np.array_equal(found, expected)
        seconds = {name: s for name, s in seconds.items() if "tree" not in name or s < 3 * first}
    return seconds.pop("auto"), picked, seconds


def main():
    rng, ratios = np.random.default_rng(0), []
    for warm_up in ((6000, 256, 4, 5, 3000), (6000, 4, 4, 5, 3000), (100, 4, 4, 5, 1)):
        time_case(rng, *warm_up)
    print("rows columns real k queries | auto | forced, ms | auto / best")
    for _, case in zip(range(N_CASES), cases(np.random.default_rng(1)), strict=False):
        auto, picked, forced = time_case(rng, *case)
        ratios.append(auto / min(forced.values()))
        times = ", ".join(f"{name} {1e3 * seconds:.1f}" for name, seconds in forced.items())
        print(*case, f"| {picked} {1e3 * auto:.1f} | {times} | {ratios[-1]:.2f}", flush=True)
    within = sum(ratio <= NEAR_BEST for ratio in ratios)
    print(f"{within} of {N_CASES} within {NEAR_BEST} times the best forced choice;", end=" ")
    print(f"median {np.median(ratios):.2f}, worst {max(ratios):.2f}")


if __name__ == "__main__":
    main()
