"""The search workloads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks import datasets

SCANS = ("scikit-learn", "intelex", "FAISS")
TREES = ("SciPy", "pykdtree", "napf")


class Workload(NamedTuple):
    title: str
    make: Callable  # returns rows, queries
    peers: tuple[str, ...]
    metric: str = "euclidean"
    k: int = 5


def pixels(n_queries=10_000):
    rows, _, queries, _ = datasets.fashion_mnist()
    return rows.astype(np.float32), queries[:n_queries].astype(np.float32)


def standardised(rows, queries):
    mean, deviation = rows.mean(axis=0), rows.std(axis=0)
    return (rows - mean) / deviation, (queries - mean) / deviation


def table(name, label, n_train):
    return datasets.split_table(name, label, n_train)[::2]


def drawn(draw, n_rows, n_queries, n_features, dtype=np.float32):
    points = draw(np.random.default_rng(0), (n_rows + n_queries, n_features)).astype(dtype)
    return points[:n_rows], points[n_rows:]


def gaussian(rng, shape):
    return rng.standard_normal(shape, np.float32)


def uniform(rng, shape):
    return rng.random(shape)


def lognormal(rng, shape):
    return np.exp(gaussian(rng, shape))


def clustered(rng, shape):
    centres = gaussian(rng, (200, shape[1]))
    return centres[rng.integers(200, size=shape[0])] + gaussian(rng, shape) / 2


def directions(rng, shape):
    points = clustered(rng, shape)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


WORKLOADS = {
    "fashion": Workload("Fashion-MNIST pixels, 60,000 x 784, 10,000 queries", pixels, SCANS),
    "standardised": Workload("the same, standardised", lambda: standardised(*pixels()), SCANS),
    "manhattan": Workload(
        "the same pixels, p=1, 500 queries", lambda: pixels(500), SCANS, "manhattan"
    ),
    "gaussian": Workload(
        "Gaussian, 200,000 x 128, 10,000 queries",
        lambda: drawn(gaussian, 200_000, 10_000, 128),
        SCANS,
    ),
    "cosine": Workload(
        "clustered unit vectors, 100,000 x 384, cosine, 5,000 queries",
        lambda: drawn(directions, 100_000, 5_000, 384),
        SCANS,
        "cosine",
    ),
    "letter": Workload(
        "Letter, 16,000 x 16, 4,000 queries",
        lambda: table("LetterRecognition", "lettr", 16_000),
        SCANS + TREES,
    ),
    "shuttle": Workload(
        "Shuttle, 43,500 x 9, 14,500 queries",
        lambda: table("Shuttle", "Class", 43_500),
        SCANS + TREES,
    ),
    "uniform": Workload(
        "uniform, 2,000,000 x 3, 500,000 queries",
        lambda: drawn(uniform, 2_000_000, 500_000, 3, np.float64),
        TREES,
    ),
    "satellite": Workload(
        "Satellite, 4,435 x 36, 2,000 queries",
        lambda: table("Satellite", "classes", 4_435),
        SCANS + TREES,
    ),
    "lognormal": Workload(
        "log-normal, 100,000 x 64, 5,000 queries",
        lambda: drawn(lognormal, 100_000, 5_000, 64),
        SCANS,
    ),
    "wide-k": Workload(
        "clustered, 100,000 x 96, 5,000 queries, k=100",
        lambda: drawn(clustered, 100_000, 5_000, 96),
        SCANS,
        k=100,
    ),
    "six": Workload(
        "Gaussian, 300,000 x 6, 50,000 queries, k=10",
        lambda: drawn(gaussian, 300_000, 50_000, 6, np.float64),
        TREES,
        k=10,
    ),
    "few": Workload(
        "Gaussian, 200,000 x 128, 10 queries", lambda: drawn(gaussian, 200_000, 10, 128), SCANS
    ),
}
