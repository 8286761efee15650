"""Each tool's build and search, from the arrays as given, on all cores.

A function does its imports, and returns what is timed: ``search(rows, queries, k, metric)``, which
gives the row numbers.
"""

import os

import numpy as np

CORES = len(os.sched_getaffinity(0))


def _estimator(cls, **parameters):
    def search(rows, queries, k, metric):
        return cls(n_neighbors=k, metric=metric, **parameters).fit(rows).kneighbors(queries)[1]

    return search


def nearkin(algorithm="auto"):
    from nearkin import NearestNeighbors

    return _estimator(NearestNeighbors, algorithm=algorithm)


def scikit_learn():
    from sklearn.neighbors import NearestNeighbors

    return _estimator(NearestNeighbors, n_jobs=-1)


def intelex():
    from sklearnex.neighbors import NearestNeighbors

    return _estimator(NearestNeighbors, n_jobs=-1)


def faiss_flat():
    import faiss

    kinds = {
        "euclidean": faiss.METRIC_L2,
        "manhattan": faiss.METRIC_L1,
        "cosine": faiss.METRIC_INNER_PRODUCT,  # the workload's rows are unit vectors already
    }

    def search(rows, queries, k, metric):
        rows, queries = (np.asarray(a, np.float32) for a in (rows, queries))
        return faiss.knn(queries, rows, k, kinds[metric])[1]

    return search


def scipy_tree():
    from scipy.spatial import KDTree

    def search(rows, queries, k, metric):
        tree = KDTree(rows, balanced_tree=False, compact_nodes=False)  # its quickest build
        return tree.query(queries, k, workers=-1)[1]

    return search


def pykdtree():
    from pykdtree.kdtree import KDTree

    return lambda rows, queries, k, metric: KDTree(rows).query(queries, k)[1]


def napf():
    from napf import KDT

    def search(rows, queries, k, metric):
        return KDT(rows, nthread=CORES).knn_search(queries, k, nthread=CORES)[1]

    return search


def hnswlib():
    from hnswlib import Index

    def search(rows, queries, k, metric):
        index = Index("l2", rows.shape[1])
        index.init_index(len(rows), M=16, ef_construction=200)
        index.add_items(rows)
        index.set_ef(50)
        return index.knn_query(queries, k)[0]

    return search


TOOLS = {
    "nearkin": nearkin,
    "nearkin kd_tree": lambda: nearkin("kd_tree"),
    "nearkin ball_tree": lambda: nearkin("ball_tree"),
    "scikit-learn": scikit_learn,
    "intelex": intelex,
    "FAISS": faiss_flat,
    "SciPy": scipy_tree,
    "pykdtree": pykdtree,
    "napf": napf,
    "hnswlib": hnswlib,
}
