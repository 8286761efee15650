"""Whole classifiers, with known answers: ``python -m benchmarks.classify``.

Fashion-MNIST and Letter, a model's size, one-row predictions, and ten times the rows.
"""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import neighbors

import nearkin
from benchmarks import datasets
from benchmarks.harness import best_of
from benchmarks.workloads import drawn, gaussian, uniform
from nearkin import KNeighborsClassifier


def expect(what, actual, expected):
    print(f"{what}: {actual:,}")
    if actual != expected:
        raise SystemExit(f"but {expected:,} is right")


def allocated_megabytes(work):
    """What stays allocated after some work, and the most that was during it."""
    tracemalloc.start()
    work()
    held, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held / 1e6, peak / 1e6


def fashion():
    X, y, X_test, y_test = datasets.fashion_mnist()
    X, X_test = X.astype(np.float32), X_test.astype(np.float32)
    for ties, right in (("first", 8554), ("share", 8571)):
        model = KNeighborsClassifier(ties=ties)
        seconds, labels = best_of(3, lambda model=model: model.fit(X, y).predict(X_test))
        expect(f"Fashion-MNIST, {ties}, {seconds:.2f} s, correct", np.sum(labels == y_test), right)
    squares = np.rint(model.kneighbors(X_test)[0] ** 2).astype(np.int64)
    expect("Sum of the squared distances", squares.sum(), 53_912_335_336)

    held, peak = allocated_megabytes(lambda: model.fit(X, y).predict(X_test))
    with tempfile.TemporaryDirectory() as folder:
        nearkin.save(model, path := Path(folder, "model"))
        size = path.stat().st_size
    print(f"The model holds {held:.0f} MB (peak {peak:.0f}), {size / 1e6:.1f} on disk")


def letter():
    X, y, X_test, y_test = datasets.split_table("LetterRecognition", "lettr", 16_000)
    order = np.random.default_rng(0).permutation(len(X))
    for ties, k, right in [
        ("first", 1, 3826),
        ("first", 5, 3779),
        ("share", 1, 3835),
        ("share", 5, 3818),
    ]:
        model = KNeighborsClassifier(k, ties=ties)
        labels = model.fit(X, y).predict(X_test)
        expect(f"Letter, {ties}, k={k}, correct", np.sum(labels == y_test), right)
    changed = np.sum(model.fit(X[order], y[order]).predict(X_test) != labels)
    expect("Predictions changed by shuffling the rows", changed, 0)


def one_row():
    X, queries = drawn(uniform, 100_000, 300, 4, np.float64)
    y = np.arange(len(X)) % 3
    models = KNeighborsClassifier().fit(X, y), neighbors.KNeighborsClassifier().fit(X, y)

    def median_seconds(model):
        return np.median([best_of(1, lambda q=q: model.predict(q))[0] for q in queries[:, None]])

    ours, theirs = np.min([[median_seconds(model) for model in models] for _ in range(5)], axis=0)
    print(
        f"One row: {1e6 * ours:.0f} µs; scikit-learn {1e6 * theirs:.0f}, {theirs / ours:.1f} times"
    )


def shifted_images(n_copies):
    X, _, queries, _ = datasets.fashion_mnist()
    shifts = (0, 1, -1, 28, -28, 29, -29, 27, -27, 2)[:n_copies]
    return np.concatenate([np.roll(X, shift, axis=1) for shift in shifts]), queries


def tenfold():
    def search(rows, queries):
        return nearkin.NearestNeighbors().fit(rows).kneighbors(queries)

    workloads = {
        "Fashion-MNIST (and nine shifted copies)": shifted_images,
        "Gaussian, 128 columns": lambda n: drawn(gaussian, n * 200_000, 10_000, 128),
        "uniform, 3 columns": lambda n: drawn(uniform, n * 2_000_000, 500_000, 3, np.float64),
    }
    for title, make in workloads.items():
        for times in (1, 10):
            rows, queries = make(times)
            work = partial(search, rows, queries)
            seconds, peak = best_of(2, work)[0], allocated_megabytes(work)[1]
            print(f"{title}, {len(rows):,} rows: {seconds:.2f} s, peak {peak:.0f} MB")


if __name__ == "__main__":
    for part in (fashion, letter, one_row, tenfold):
        part()
