"""Varied jobs, each beside the peers that are quickest at it. All data is drawn from a seed."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
import pandas as pd
from scipy import sparse, spatial
from sklearn import neighbors
from sklearn.model_selection import cross_val_score

import nearkin
from benchmarks.workloads import clustered, gaussian, uniform


class Job(NamedTuple):
    """``ours`` and each peer take what ``make(rng)`` returns, and must give the same numbers."""

    title: str
    make: Callable
    ours: Callable
    peers: dict[str, Callable]
    tolerance: float = 1e-6


def split(draw, n_rows, n_queries, n_features):
    return lambda rng: np.split(draw(rng, (n_rows + n_queries, n_features)), [n_rows])


def labelled(make, label):
    def with_labels(rng):
        rows, queries = make(rng)
        return rows, label(rng, len(rows)), queries

    return with_labels


def classes(n_classes, *n_outputs):
    return lambda rng, n_rows: rng.integers(n_classes, size=(n_rows, *n_outputs))


def booleans(rng, shape):
    return rng.random(shape, np.float32) < 0.3


def counts(rng, shape):
    """Word frequencies, mostly 0, and three totals on far larger scales."""
    values = np.round(rng.lognormal(-1, 1, shape), 2) * (rng.random(shape) < 0.2)
    values[:, -3:] = np.ceil(rng.lognormal([1, 2.7, 4.6], 1.4, (shape[0], 3)))
    return values


def mostly_zero(rng, shape):
    return rng.lognormal(0, 2, shape) * (rng.random(shape) < rng.random(shape[1]) / 5)


def survey(rng, shape):
    opinions = rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1])) / 2
    return np.clip(np.round(3 + opinions + rng.normal(size=shape) * 0.7), 1, 5).astype(np.int64)


def with_totals(rng):
    rows, queries = split(survey, 50_000, 10_000, 10)(rng)
    return rows, rows.sum(axis=1) + rng.normal(size=len(rows)), queries


def places(rng, shape):
    towns = rng.uniform([-1, -3], [1.2, 3], (2000, 2))
    return towns[rng.integers(2000, size=shape[0])] + rng.normal(size=shape) / 100


def documents(rng):
    rows = np.repeat(np.arange(31_000), 60)
    words = sparse.csr_matrix((rng.random(len(rows)), (rows, rng.zipf(1.1, len(rows)) % 50_000)))
    return words[:30_000], words[30_000:]


def search(library, k, rows, queries, **parameters):
    model = library.NearestNeighbors(n_neighbors=k, n_jobs=-1, **parameters)
    return model.fit(rows).kneighbors(queries)[0]


def faiss_search(k, rows, queries, metric="L2"):
    import faiss

    rows, queries = (np.asarray(a, np.float32) for a in (rows, queries))
    return faiss.knn(queries, rows, k, getattr(faiss, f"METRIC_{metric}"))


def faiss_knn(k, rows, queries, metric="L2"):
    found = faiss_search(k, rows, queries, metric)[0]
    return np.sqrt(found) if metric == "L2" else found


def faiss_cosine(k, rows, queries):
    import faiss

    rows, queries = rows.copy(), queries.copy()
    faiss.normalize_L2(rows)
    faiss.normalize_L2(queries)
    return 1 - faiss_knn(k, rows, queries, "INNER_PRODUCT")


def faiss_hamming(k, rows, queries):
    import faiss

    packed = (np.packbits(a, axis=1) for a in (queries, rows))
    return faiss.knn_hamming(*packed, k)[0] / rows.shape[1]


def pykdtree(k, rows, queries):
    from pykdtree.kdtree import KDTree

    return KDTree(rows).query(queries, k)[0].reshape(-1, k)


def on_unit_vectors(k, *angles):
    def vectors(north, east):
        across = np.cos(north)
        return np.column_stack([across * np.cos(east), across * np.sin(east), np.sin(north)])

    return 2 * np.arcsin(pykdtree(k, *(vectors(*own.T) for own in angles)) / 2)


def scipy_tree(k, rows, queries, p):
    return spatial.KDTree(rows, balanced_tree=False).query(queries, k, p=p, workers=-1)[0]


PEERS = {"scikit-learn": partial(search, neighbors), "FAISS": faiss_knn, "pykdtree": pykdtree}


def nearest(title, make, k, peers, **parameters):
    """``peers`` has names from `PEERS`, or is a dict like it."""
    if not isinstance(peers, dict):
        peers = {name: partial(PEERS[name], **parameters) for name in peers}
    peers = {name: partial(peer, k) for name, peer in peers.items()}
    tolerance = 1e-3 if "FAISS" in peers else 1e-6
    return Job(title, make, partial(search, nearkin, k, **parameters), peers, tolerance)


def alike(title, make, work):
    """``work(library, ...)`` runs on nearkin and on scikit-learn."""
    return Job(title, make, partial(work, nearkin), {"scikit-learn": partial(work, neighbors)})


def learn(name, method, k, **parameters):
    def work(library, X, y, queries):
        model = getattr(library, name)(k, n_jobs=-1, **parameters)
        return getattr(model.fit(X, y), method)(queries)

    return work


def one_at_a_time(library, X, y, queries):
    model = library.KNeighborsRegressor().fit(X, y)
    return [model.predict(query[None]) for query in queries]


def python(*words):
    return subprocess.run([sys.executable, *words], check=True, stdout=subprocess.PIPE).stdout


def two_rows(library):
    model = "KNeighborsClassifier(1).fit([[0], [1]], [3, 4])"
    code = f"from {library.__name__} import KNeighborsClassifier; print(*{model}.predict([[1]]))"
    return int(python("-c", code))


def write_tables(rng, n_rows, n_queries):
    table = pd.DataFrame(rng.normal(size=(n_rows + n_queries, 6)), columns=list("abcdef"))
    table["y"] = np.digitize(table.a + table.b * table.c, [0])
    table[:n_rows].to_csv("old.csv", index=False)
    table[n_rows:].drop(columns="y").to_csv("new.csv", index=False)
    return ()


def by_commands(ks):
    fixed = "--scaling", "none", "--p", "2", "--weights", "uniform", "--out", "model.nearkin"
    python("-m", "nearkin", "fit", "old.csv", "--target", "y", "--k", ks, *fixed)
    return by_predict_command()


def by_predict_command():
    Path("out.csv").unlink(missing_ok=True)
    python("-m", "nearkin", "predict", "model.nearkin", "new.csv", "--out", "out.csv")
    return pd.read_csv("out.csv")["prediction"]


SCRIPT = """
import pandas as pd
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
X, new = pd.read_csv("old.csv"), pd.read_csv("new.csv")
y, model = X.pop("y"), KNeighborsClassifier(7, n_jobs=-1)
cross_val_score(model, X, y)
shares = model.fit(X, y).predict_proba(new)
new.assign(prediction=shares.argmax(axis=1), confidence=shares.max(axis=1)).to_csv("out.csv")
"""


def by_script(script=SCRIPT):
    python("-c", script)
    return pd.read_csv("out.csv")["prediction"]


def commands(n_rows, n_queries):
    return Job(
        f"`nearkin fit --k 7` and `predict`: CSV files of {n_rows:,} and {n_queries:,} rows",
        lambda rng: write_tables(rng, n_rows, n_queries),
        partial(by_commands, "7"),
        {"pandas and scikit-learn": by_script},
    )


PREDICTING_SCRIPT = """
import joblib, pandas as pd
new = pd.read_csv("new.csv")
shares = joblib.load("model.joblib").predict_proba(new)
new.assign(prediction=shares.argmax(axis=1), confidence=shares.max(axis=1)).to_csv("out.csv")
"""


def save_models(rng):
    write_tables(rng, 150, 150)
    by_commands("7")
    X = pd.read_csv("old.csv")
    joblib.dump(neighbors.KNeighborsClassifier(7).fit(X.drop(columns="y"), X.y), "model.joblib")
    return ()


def radius_graph(rows):
    graph = nearkin.radius_neighbors_graph(rows, 0.025)
    return graph.nnz, graph.indices.sum(dtype=np.int64)


def query_pairs(rows):
    pairs = spatial.KDTree(rows, balanced_tree=False).query_pairs(0.025, output_type="ndarray")
    return pairs.size, pairs.sum()


SCANS = "FAISS", "scikit-learn"
JOBS = {
    "few": nearest(
        "20 queries on a new model of 150,000 x 256", split(gaussian, 150_000, 20, 256), 5, SCANS
    ),
    "radius": Job(
        "Radius graph of 250,000 x 3, 16 neighbours each",
        lambda rng: [uniform(rng, (250_000, 3))],
        radius_graph,
        {"SciPy's `query_pairs`": query_pairs},
        0,
    ),
    "hamming": nearest(
        "Hamming, 100,000 x 256 booleans, 2,000 queries",
        split(booleans, 100_000, 2_000, 256),
        5,
        {"FAISS": faiss_hamming},
        metric="hamming",
    ),
    "counts": nearest(
        "Skewed counts, mostly 0, 3,500 x 50, 1,000 queries",
        split(counts, 3_500, 1_000, 50),
        5,
        ["pykdtree", "scikit-learn"],
    ),
    "zeros": nearest(
        "Log-normal, 90% zeros, 4,000 x 50, 1,000 queries",
        split(mostly_zero, 4_000, 1_000, 50),
        5,
        ["pykdtree", "scikit-learn"],
    ),
    "script": alike("A script that imports, fits two rows and predicts", lambda _: (), two_rows),
    "outputs": alike(
        "Regression of 60 outputs, 30,000 x 10, 10,000 queries",
        labelled(split(uniform, 30_000, 10_000, 10), lambda rng, n: rng.normal(size=(n, 60))),
        learn("KNeighborsRegressor", "predict", 5),
    ),
    "labels": alike(
        "60 yes-or-no outputs, 20,000 x 20, 5,000 queries",
        labelled(split(uniform, 20_000, 5_000, 20), classes(2, 60)),
        learn("KNeighborsClassifier", "predict_proba", 5),
    ),
    "narrow-labels": alike(
        "60 yes-or-no outputs, 20,000 x 6, 5,000 queries",
        labelled(split(uniform, 20_000, 5_000, 6), classes(2, 60)),
        learn("KNeighborsClassifier", "predict", 5),
    ),
    "folds": alike(
        "20-fold validation of 569 x 30",
        lambda rng: (gaussian(rng, (569, 30)), classes(2)(rng, 569)),
        lambda library, X, y: cross_val_score(library.KNeighborsClassifier(), X, y, cv=20),
    ),
    "power": nearest(
        "p=1.5, 10,000 x 20, 300 queries",
        split(uniform, 10_000, 300, 20),
        5,
        ["scikit-learn"],
        p=1.5,
    ),
    "survey": Job(
        "Survey answers with many ties, 50,000 x 10, 10,000 predictions, k=25",
        with_totals,
        partial(learn("KNeighborsRegressor", "predict", 25), nearkin),
        {"FAISS": lambda X, y, queries: y[faiss_search(25, X, queries)[1]].mean(axis=1)},
        0.1,  # FAISS keeps any of the rows that tie
    ),
    "haversine": nearest(
        "Haversine, 500,000 places, 100,000 queries",
        split(places, 500_000, 100_000, 2),
        5,
        {"pykdtree on unit vectors": on_unit_vectors},
        metric="haversine",
    ),
    "cosine": nearest(
        "Cosine, 50,000 x 768, 2,000 queries, k=20",
        split(clustered, 50_000, 2_000, 768),
        20,
        {"FAISS": faiss_cosine},
        metric="cosine",
    ),
    "line": nearest(
        "One column, 1,000,000 rows, 200,000 queries",
        split(uniform, 1_000_000, 200_000, 1),
        5,
        ["pykdtree"],
    ),
    "map": nearest(
        "20,000 x 2, 1,000,000 queries, k=1", split(uniform, 20_000, 1_000_000, 2), 1, ["pykdtree"]
    ),
    "tiny": nearest("150 x 4, 50 queries", split(uniform, 150, 50, 4), 5, ["pykdtree"]),
    "wide": nearest("500 x 20,000, 200 queries", split(gaussian, 500, 200, 20_000), 5, SCANS),
    "thousand": nearest(
        "50,000 x 32, 1,000 queries, k=1,000", split(gaussian, 50_000, 1_000, 32), 1000, SCANS
    ),
    "manhattan": nearest(
        "Manhattan, 50,000 x 40, 2,000 queries",
        split(gaussian, 50_000, 2_000, 40),
        5,
        {"FAISS": partial(faiss_knn, metric="L1")},
        p=1,
    ),
    "chebyshev": nearest(
        "Chebyshev, 200,000 x 5, 50,000 queries",
        split(uniform, 200_000, 50_000, 5),
        5,
        {"SciPy": partial(scipy_tree, p=np.inf)},
        p=np.inf,
    ),
    "jaccard": nearest(
        "Jaccard, 10,000 x 1,024 booleans, 200 queries",
        split(booleans, 10_000, 200, 1024),
        5,
        ["scikit-learn"],
        metric="jaccard",
    ),
    "text": nearest(
        "Cosine, 30,000 sparse documents, 1,000 queries",
        documents,
        5,
        ["scikit-learn"],
        metric="cosine",
    ),
    "classes": alike(
        "Probabilities of 1,000 classes, 50,000 x 16, 5,000 queries, k=15",
        labelled(split(gaussian, 50_000, 5_000, 16), classes(1_000)),
        learn("KNeighborsClassifier", "predict_proba", 15, algorithm="brute"),
    ),
    "stream": alike(
        "500 predictions, one at a time, from 20,000 x 30",
        labelled(split(uniform, 20_000, 500, 30), lambda rng, n: rng.normal(size=n)),
        one_at_a_time,
    ),
    "predict": Job(
        "`nearkin predict`: a saved model of 150 rows, and as many new ones",
        save_models,
        by_predict_command,
        {"pandas and scikit-learn": partial(by_script, PREDICTING_SCRIPT)},
    ),
    "small-files": commands(1_000, 200),
    "large-files": commands(50_000, 100_000),
}
