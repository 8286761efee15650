"""Outliers, imputation, condensing and audits: ``python -m benchmarks.rows [PART ...]``."""

import sys

import numpy as np
from sklearn import impute, neighbors
from sklearn.datasets import load_digits

import nearkin
import nearkin.auto
from benchmarks import datasets
from benchmarks.classify import allocated_megabytes
from benchmarks.harness import best_of


def compare(title, ours, theirs):
    (seconds, result), (peer_seconds, expected) = best_of(3, ours), best_of(2, theirs)
    np.testing.assert_allclose(result, expected, atol=1e-7)
    print(
        f"{title}: {seconds:.2f} s, peak {allocated_megabytes(ours)[1]:.0f} MB; scikit-learn "
        f"{peer_seconds:.2f} s, {peer_seconds / seconds:.1f} times"
    )


def outliers():
    X = np.random.default_rng(0).normal(size=(40_000, 30))
    compare(
        "LocalOutlierFactor, 40,000 x 30",
        lambda: nearkin.LocalOutlierFactor().fit(X).negative_outlier_factor_,
        lambda: neighbors.LocalOutlierFactor(n_jobs=-1).fit(X).negative_outlier_factor_,
    )


def imputer():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((12_000, 25)) < 0.08, np.nan, rng.normal(size=(12_000, 25)))
    compare(
        "KNNImputer, 12,000 x 25 with 8% missing",
        lambda: nearkin.KNNImputer().fit_transform(X),
        lambda: impute.KNNImputer().fit_transform(X),
    )


def condense():
    for title, keep, (X, y, *test) in [
        ("Letter", 0.2, datasets.split_table("LetterRecognition", "lettr", 16_000)),
        ("Satellite", 0.1, datasets.split_table("Satellite", "classes", 4435)),
        ("Fashion-MNIST", 0.1, datasets.fashion_mnist()),
    ]:
        whole = nearkin.KNeighborsClassifier().fit(X, y)
        seconds, small = best_of(1, lambda whole=whole, keep=keep: nearkin.condense(whole, keep))
        some = np.random.default_rng(0).permutation(len(X))[: small.n_samples_fit_]
        scores = [small.score(*test)]
        for model in whole, nearkin.KNeighborsClassifier().fit(X[some], y[some]):
            model.set_params(weights="triangular")
            scores.append(max(model.set_params(n_neighbors=k).score(*test) for k in (3, 8, 14)))
        print(
            f"{title} to {keep:.0%} in {seconds:.1f} s (k={small.n_neighbors}, {small.weights}): "
            "{:.1%}; all rows {:.1%}, random rows {:.1%}".format(*scores)
        )


def audit():
    for title, (X, y) in [
        ("digits", load_digits(return_X_y=True)),
        ("Letter", datasets.split_table("LetterRecognition", "lettr", 20_000)[:2]),
    ]:
        rng, (classes, labels) = np.random.default_rng(0), np.unique(y, return_inverse=True)
        changed = rng.permutation(len(y))[: round(0.04 * len(y))]
        labels[changed] += rng.integers(1, len(classes), len(changed))
        found = nearkin.auto.audit(X, classes[labels % len(classes)], task="classification")
        doubted = np.argsort(-found["label_doubt"].to_numpy())[: len(changed)]
        right = found["suggested"].to_numpy()[changed] == y[changed]
        print(
            f"{title}: {np.isin(changed, doubted).mean():.1%} of {len(changed)} changed labels "
            f"among as many most doubted rows; the true one is suggested for {right.mean():.1%}"
        )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("outliers", "imputer", "condense", "audit"):
        globals()[part]()
