"""Awkward data against the plain vector scan of clean data: ``python -m benchmarks.cliffs``."""

from unittest import mock

import numpy as np

from benchmarks.harness import best_of
from nearkin import NearestNeighbors
from nearkin.index import flat
from nearkin.kernels.tiles import SINGLE_DIFFERENCES

N_ROWS, N_QUERIES = 100_000, 2_000
COLUMNS = (8, 32, 128)


def with_outliers(rng, X):
    return X * np.where(rng.random((len(X), 1)) < 0.01, 1e6, 1)


def with_a_sentinel(rng, X):
    return np.where(rng.random(X.shape) < 0.3 / X.shape[1], -9999, X)


def with_a_timestamp(rng, X):
    return np.column_stack([1.7e9 + 3e7 * rng.random(len(X)), X[:, 1:]])


def in_far_clusters(rng, X):
    return X + 1e5 * rng.standard_normal((4, X.shape[1]))[rng.integers(4, size=len(X))]


def with_heavy_tails(rng, X):
    return X / rng.standard_normal(X.shape)


def sorted_by_distance(rng, X):
    return X[np.argsort(-np.linalg.norm(X, axis=1))]  # each row nearer to the queries than the last


def mostly_duplicates(rng, X):
    return X[np.where(rng.random(len(X)) < 0.9, rng.integers(4, size=len(X)), np.arange(len(X)))]


def in_groups_of_twenty(rng, X):
    return X[rng.permutation(len(X)) // 20]


KINDS = {
    "clean": lambda rng, X: X,
    "1% of rows a million times too large": with_outliers,
    "-9999 in a quarter of the rows": with_a_sentinel,
    "a timestamp column": with_a_timestamp,
    "four clusters 100,000 apart": in_far_clusters,
    "Cauchy tails": with_heavy_tails,
    "sorted, farthest first": sorted_by_distance,
    "90% copies of four rows": mostly_duplicates,
    "every row 20 times": in_groups_of_twenty,
}


def seconds(X, algorithm):
    model = NearestNeighbors(algorithm=algorithm)
    return best_of(3, lambda: model.fit(X[:N_ROWS]).kneighbors(X[N_ROWS:]))[0]


def plain_scan_seconds(X):
    quantizers_for = flat.quantizers_for

    def floats_only(rows, space):
        return [
            quantizer
            for quantizer in quantizers_for(rows, space)
            if quantizer.kind == SINGLE_DIFFERENCES
        ]

    with mock.patch.object(flat, "quantizers_for", floats_only):
        return seconds(X, "brute")


def main():
    rng = np.random.default_rng(0)
    tables = [rng.standard_normal((N_ROWS + N_QUERIES, n)) for n in COLUMNS]
    scans = [plain_scan_seconds(X) for X in tables]
    print("| Time, over the float32 scan's |", *(f"{n} columns |" for n in COLUMNS))
    print("|---" * (1 + len(COLUMNS)) + "|")
    print("| (the scan itself) |", *(f"{1e3 * scan:.0f} ms |" for scan in scans))
    for title, spoil in KINDS.items():
        times = [seconds(spoil(rng, X), "auto") for X in tables]
        print(f"| {title} |", *(f"{t / scan:.2f} |" for t, scan in zip(times, scans, strict=True)))


if __name__ == "__main__":
    main()
