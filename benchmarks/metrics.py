"""The other metrics, and growing a model, beside scikit-learn: ``python -m benchmarks.metrics``.

Both tools choose their own algorithm and use all cores. Their distances are compared.
"""

import numba
import numpy as np
from sklearn import neighbors

import nearkin
from benchmarks.harness import best_of

N_ROWS, N_QUERIES = 20_000, 1000


@numba.njit
def largest_gap(a, b):
    largest = 0.0
    for j in range(len(a)):
        largest = max(largest, abs(a[j] - b[j]))
    return largest


def workloads():
    """Each metric, with its points and its parameters."""
    rng, n = np.random.default_rng(0), N_ROWS + N_QUERIES
    points = rng.normal(size=(n, 20)) @ rng.normal(size=(20, 20))
    places = np.c_[np.arcsin(rng.uniform(-1, 1, n)), rng.uniform(-np.pi, np.pi, n)]
    with_gaps = np.where(rng.random(points.shape) < 0.1, np.nan, points)
    inverse = np.linalg.inv(np.cov(points.T))
    yield "haversine", places, {}
    yield "hamming", rng.integers(0, 4, (n, 64)), {}
    yield "jaccard", rng.random((n, 256)) < 0.1, {}
    yield "seuclidean", points, {"V": points.var(axis=0)}
    yield "mahalanobis", points, {"VI": inverse}
    yield "correlation", points, {}
    yield "nan_euclidean", with_gaps, {}
    yield "canberra", points, {}
    yield largest_gap, points, {}


def time_search(library, points, metric, params):
    model = library.NearestNeighbors(metric=metric, metric_params=params, n_jobs=-1)
    model.fit(points[:N_ROWS]).kneighbors(points[:20])  # load libraries and compiled code
    return best_of(3, lambda: model.fit(points[:N_ROWS]).kneighbors(points[N_ROWS:])[0])


def compare_metrics():
    print("| Metric | Columns | nearkin | scikit-learn | Times faster |\n|---|---|---|---|---|")
    for metric, points, params in workloads():
        # scikit-learn would call the function from Python, so it gets its own compiled equivalent.
        title, theirs = ("Numba callable", "chebyshev") if callable(metric) else (metric, metric)
        seconds, distances = time_search(nearkin, points, metric, params)
        their_seconds, their_distances = time_search(neighbors, points, theirs, params)
        if not np.allclose(distances, their_distances, rtol=1e-7, atol=0):
            raise SystemExit(f"The distances differ under {title}")
        print(
            f"| {title} | {points.shape[1]} | {seconds * 1e3:.0f} ms | {their_seconds * 1e3:.0f} ms"
            f" | {their_seconds / seconds:.1f} |",
            flush=True,
        )


def compare_growing(n_first=500_000, n_batches=100, size=100):
    """Add a batch to a large classifier and predict the next one, again and again."""
    rng = np.random.default_rng(0)
    X = rng.random((n_first + (n_batches + 1) * size, 4))
    y = rng.integers(0, 3, len(X))

    def stream(add):
        model = nearkin.KNeighborsClassifier(algorithm="kd_tree").fit(X[:n_first], y[:n_first])
        ends = range(n_first + size, len(X), size)
        return best_of(1, lambda: [add(model, end).predict(X[end : end + size]) for end in ends])

    seconds, found = stream(lambda m, end: m.partial_fit(X[end - size : end], y[end - size : end]))
    refit_seconds, expected = stream(lambda m, end: m.fit(X[:end], y[:end]))
    if not np.array_equal(found, expected):
        raise SystemExit("partial_fit and fit differ")
    print(
        f"\nAdding {size} rows to {n_first:,} x 4 and predicting {size}: "
        f"{seconds / n_batches * 1e3:.1f} ms by partial_fit, "
        f"{refit_seconds / n_batches * 1e3:.1f} ms by fit"
    )


if __name__ == "__main__":
    compare_metrics()
    compare_growing()
