"""Graphs and bulk queries: the data, and each tool's build and search at rising efforts.

A tool is ``search(rows, queries, metric, effort)``. It gives the row numbers of each query's K
nearest or, if ``queries`` is None, of each row's K nearest others, with or without itself.
"""

from collections.abc import Callable
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from benchmarks import datasets
from benchmarks.workloads import drawn, gaussian

K = 14


class Job(NamedTuple):
    title: str
    make: Callable  # returns rows, and queries or None
    metric: str = "euclidean"
    tools: tuple[str, ...] = ("nearkin", "PyNNDescent", "rinnd", "FAISS IVF", "pipnn")


def images():
    train, _, test, _ = datasets.fashion_mnist()
    return np.vstack([train, test]).astype(np.float32)


def shifted(shifts):
    """Copies of the images, moved by some pixels, on the images' 50 principal axes."""
    pixels = images()
    axes = np.linalg.eigh(np.cov(pixels[::5].T))[1][:, :-51:-1].astype(np.float32)
    squares = axes.reshape(28, 28, 50)  # moving the axes the other way has the same effect
    moved = (ndimage.shift(squares, (-down, -right, 0), order=0) for down, right in shifts)
    return np.vstack([pixels @ each.reshape(784, 50) for each in moved]), None


def text_like(rng, shape):
    """Unit vectors that each mix two of 2,000 topics of unequal sizes, with a falling spectrum."""
    spectrum = np.arange(1, shape[1] + 1, dtype=np.float32) ** -0.5
    turn = np.linalg.qr(gaussian(rng, (shape[1], shape[1])))[0]
    topics, sizes = gaussian(rng, (2000, shape[1])), 1 / np.arange(20, 2020)
    points = np.empty(shape, np.float32)
    for part in np.array_split(points, 1 + len(points) // 20_000):
        main, other = topics[rng.choice(2000, (2, len(part)), p=sizes / sizes.sum())]
        share = rng.random((len(part), 1), np.float32) / 2
        mixed = (1 - share) * main + share * other + gaussian(rng, part.shape) / 2
        part[:] = mixed * spectrum @ turn
        part /= np.linalg.norm(part, axis=1, keepdims=True)
    return points


JOBS = {
    "fashion": Job("Graph of Fashion-MNIST, 70,000 x 784", lambda: (images(), None)),
    "shifted": Job(
        "Graph of shifted images, 350,000 x 50",
        lambda: shifted([(0, 0), (2, 0), (-2, 0), (0, 2), (0, -2)]),
    ),
    "text": Job(
        "Text-like, 100,000 x 384, 10,000 queries",
        lambda: drawn(text_like, 100_000, 10_000, 384),
        "cosine",
    ),
    "large-shifted": Job(
        "Graph of shifted images, 3,500,000 x 50",
        lambda: shifted([*product(range(-3, 4), repeat=2), (0, 4)]),
        tools=("nearkin", "rinnd", "PyNNDescent"),  # the fastest peers at a tenth of the size
    ),
    "large-text": Job(
        "Text-like, 1,000,000 x 384, 100,000 queries",
        lambda: drawn(text_like, 1_000_000, 100_000, 384),
        "cosine",
        ("nearkin", "FAISS IVF"),
    ),
}


def nearkin(rows, queries, metric, recall):
    from nearkin import NearestNeighbors

    model = NearestNeighbors(n_neighbors=K, metric=metric, recall=recall).fit(rows)
    return model.kneighbors(queries)[1]


def pynndescent(rows, queries, metric, effort):
    """For a graph, the effort is the most rounds of descent; for queries, it is ``epsilon``."""
    from pynndescent import NNDescent

    if queries is None:
        return NNDescent(rows, metric, n_neighbors=K + 1, n_iters=effort[0]).neighbor_graph[0]
    return NNDescent(rows, metric).query(queries, K, epsilon=effort[1])[0]


def rinnd(rows, queries, metric, effort):
    """The efforts mean what PyNNDescent's do."""
    from rinnd import RINND

    if queries is None:
        return RINND(rows, metric, K + 1, n_iters=effort[0], graph_only=True).neighbor_graph[0]
    return RINND(rows, metric).query(queries, K, epsilon=effort[1])[0]


def faiss_ivf(rows, queries, metric, n_probes):
    """Cosine jobs have unit vectors, which rank alike under the Euclidean distance."""
    import faiss

    index = faiss.index_factory(rows.shape[1], f"IVF{int(2 * len(rows) ** 0.5)},Flat")
    index.cp.max_points_per_centroid, index.cp.niter = 40, 5  # far quicker than its defaults
    index.train(rows)
    index.add(rows)
    index.nprobe = n_probes
    return index.search(*((rows, K + 1) if queries is None else (queries, K)))[1]


def pipnn(rows, queries, metric, beam):
    from pipnn import query_knn, self_knn_graph

    if queries is None:
        return self_knn_graph(rows, K, metric=metric, beam_L=beam)[0]
    return query_knn(rows, queries, K, metric=metric, beam_L=beam)[0]


#: Each tool with its efforts. None is the tool's default.
TOOLS = {
    "nearkin": (nearkin, [0.9, 0.95, 0.98, 0.995, None]),
    "PyNNDescent": (pynndescent, [(1, 0.05), (2, 0.1), (None, 0.2)]),
    "rinnd": (rinnd, [(1, 0.05), (2, 0.1), (3, 0.15), (None, 0.2)]),
    "FAISS IVF": (faiss_ivf, [4, 6, 8, 12, 16, 24, 32, 48, 64]),
    "pipnn": (pipnn, [16, 32, 64, 128, 256]),
}
