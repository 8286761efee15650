"""Few rows of 150 classes, and rows of none: ``python -m benchmarks.intents FILE``.

FILE is CLINC150's JSON, plain or gzipped, which has lists of texts and labels under "train", "test"
and "oos_test". It was collected and labelled for Larson and others, 2019 (arXiv 1909.02027).
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression

from benchmarks.encoder import encode
from benchmarks.harness import best_of
from nearkin import AutoKNeighborsClassifier


def figures(parts, n_each, seed):
    (X, y), (test, truth), (strangers, _) = parts
    shuffled = np.random.default_rng(seed).permutation(len(y))
    rows = np.concatenate([shuffled[y[shuffled] == label][:n_each] for label in np.unique(y)])
    table = pl.DataFrame({"text": X[rows]})
    seconds, model = best_of(1, lambda: AutoKNeighborsClassifier().fit(table, y[rows]))
    known, unknown = (model.assess(pl.DataFrame({"text": each})) for each in (test, strangers))
    rival = LogisticRegression(C=30, max_iter=500).fit(X[rows], y[rows]).score(test, truth)
    accuracy = np.mean(known.predictions == truth)
    return accuracy, rival, known.unknown.mean(), unknown.unknown.mean(), seconds


def main(path):
    packed = Path(path).read_bytes()
    content = json.loads(gzip.decompress(packed) if path.endswith(".gz") else packed)
    pairs = (zip(*content[part], strict=True) for part in ("train", "test", "oos_test"))
    parts = [(encode(texts), np.array(labels)) for texts, labels in pairs]
    print(
        "| Rows of each class | Accuracy | Logistic regression | Unknown, of the test requests |",
        end="",
    )
    print(" Unknown, of those of no intent | Fit |\n|---|---|---|---|---|---|")
    for n_each in (5, 10, 50):
        *shares, seconds = np.mean([figures(parts, n_each, seed) for seed in range(3)], axis=0)
        print(f"| {n_each} |", *(f"{share:.1%} |" for share in shares), f"{seconds:.0f} s |")


if __name__ == "__main__":
    main(sys.argv[1])
