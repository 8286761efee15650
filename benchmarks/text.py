"""Free text and embeddings: ``python -m benchmarks.text [reviews noise size]``.

The reviews are Amazon's fine food reviews (McAuley and Leskovec), as sampled in the R package
modeldata. The first 2,000 train and the next 2,000 are new. All other tables are made up.
"""

import sys
import time

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from benchmarks.datasets import r_table
from nearkin import AutoKNeighborsClassifier
from nearkin.auto import honest_score

N_NOISE_TABLES = 40


def made_up_texts(n_rows, rng, telling=None):
    """Thirty words each, as frequent as in a language. With ``telling``, two depend on it."""
    words = rng.zipf(1.2, (n_rows, 30)) % 50_000
    if telling is not None:
        words[:, :2] = 50_000 + 2 * rng.integers(20, size=(n_rows, 2)) + telling[:, None]
    return pl.Series(words).cast(pl.List(pl.String)).list.join(" w")


def reviews():
    table = r_table("modeldata", "training_data")
    texts, y = (np.array([*map(str, table[name])]) for name in ("review", "score"))
    X, old, new = pl.DataFrame({"review": texts}), slice(2000), slice(2000, 4000)
    model = AutoKNeighborsClassifier().fit(X[old], y[old])
    print("claimed", honest_score(model, X[old], y[old]))
    print(f"on new rows {model.score(X[new], y[new]):.1%}")
    search = GridSearchCV(KNeighborsClassifier(metric="cosine"), {"n_neighbors": [5, 15, 45, 135]})
    plain = make_pipeline(TfidfVectorizer(), search).fit(texts[old], y[old])
    print(f"TF-IDF and scikit-learn's tuned kNN {plain.score(texts[new], y[new]):.1%}")


def noise():
    n_kept = 0
    for seed in range(N_NOISE_TABLES):
        rng = np.random.default_rng(seed)
        n_rows = (100, 400)[seed % 2]
        X = pl.DataFrame(rng.normal(size=(n_rows, 3))).with_columns(t=made_up_texts(n_rows, rng))
        y = X[:, 0].to_numpy() * (seed % 4 > 1) + rng.normal(size=n_rows) > 0
        n_kept += "t" in AutoKNeighborsClassifier(5, scaling="standard").fit(X, y).used_columns_
    print(f"noise was kept in {n_kept} of {N_NOISE_TABLES} tables")


def size():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200_000)
    vectors = rng.standard_normal((100_000, 384), np.float32)
    vectors += np.float32(0.1) * y[:100_000, None].astype(np.float32)
    for name, cells in (("texts", made_up_texts(len(y), rng, y)), ("embeddings", vectors)):
        X = pl.DataFrame({name: cells, "x": rng.normal(size=len(cells))})
        start = time.process_time()
        AutoKNeighborsClassifier(n_jobs=1).fit(X, y[: len(X)])
        print(f"{len(X):,} {name}: {time.process_time() - start:.0f} s on one thread")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("reviews", "noise", "size"):
        {"reviews": reviews, "noise": noise, "size": size}[part]()
