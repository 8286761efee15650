"""Sparse search beside scikit-learn: ``python -m benchmarks.sparse [METRIC ...]``.

The matrix is like the TF-IDF of 50,000 documents in 100,000 terms. Each tool runs in its own
process, and the distances of the two are compared.
"""

import argparse
import json
import tempfile
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.harness import best_of, in_own_process, reset_peak, resident_megabytes

N_ROWS, N_TERMS, N_TOPICS = 50_000, 100_000, 200
METRICS = ("cosine", "euclidean", "manhattan")
TOOLS = ("nearkin", "sklearn.neighbors")


def make_documents(n_documents):
    """About 150 words each, by Zipf's law: two thirds from the language, the rest from a topic."""
    rng = np.random.default_rng(0)
    lengths = 5 + rng.lognormal(4.75, 0.7, n_documents).astype(int)
    documents = np.repeat(np.arange(n_documents), lengths)
    frequencies = 1 / np.arange(1, N_TERMS + 1)
    terms = rng.choice(N_TERMS, len(documents), p=frequencies / frequencies.sum())
    topic_starts = rng.integers(N_TERMS, size=N_TOPICS)[rng.integers(N_TOPICS, size=n_documents)]
    is_topical = rng.random(len(terms)) < 1 / 3
    terms = (terms + is_topical * topic_starts[documents]) % N_TERMS
    counts = sparse.csr_matrix((np.ones(len(terms)), (documents, terms)), (n_documents, N_TERMS))
    return TfidfTransformer().fit_transform(counts)


def measure(metric, tool, folder):
    """Run in the tool's own process."""
    matrix = sparse.load_npz(folder / "documents.npz")
    rows, queries = matrix[:N_ROWS], matrix[N_ROWS:]
    model = partial(import_module(tool).NearestNeighbors, metric=metric, n_jobs=-1)
    model().fit(rows[:1000]).kneighbors(queries[:10])  # load libraries and compiled code
    before = resident_megabytes()
    reset_peak()
    seconds, (distances, _) = best_of(3, lambda: model().fit(rows).kneighbors(queries))
    np.save(folder / f"{tool}.npy", distances)
    return seconds, resident_megabytes(peak=True) - before


def compare(metric, folder):
    (seconds, megabytes), (their_seconds, their_megabytes) = (
        in_own_process("benchmarks.sparse", metric, "--child", tool, folder) for tool in TOOLS
    )
    if not np.allclose(*(np.load(folder / f"{tool}.npy") for tool in TOOLS), rtol=1e-9, atol=0):
        raise SystemExit(f"The distances differ under {metric}")
    print(
        f"| {metric} | {seconds:.2f} s | {their_seconds:.2f} s | {their_seconds / seconds:.1f} "
        f"| {megabytes:.0f}, {their_megabytes:.0f} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metrics", nargs="*", metavar="METRIC", help=", ".join(METRICS))
    parser.add_argument("--queries", type=int, default=1000)
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        tool, folder = arguments.child
        print(json.dumps(measure(arguments.metrics[0], tool, Path(folder))))
        return
    matrix = make_documents(N_ROWS + arguments.queries)
    print(f"{matrix.nnz / matrix.shape[0]:.0f} values a row, {arguments.queries} queries, k=5\n")
    print("| Metric | nearkin | scikit-learn | Times faster | Peak MB: ours, theirs |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        sparse.save_npz(Path(folder, "documents.npz"), matrix, compressed=False)
        for metric in arguments.metrics or METRICS:
            compare(metric, Path(folder))


if __name__ == "__main__":
    main()
