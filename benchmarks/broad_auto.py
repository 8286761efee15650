"""Jobs of automatic models, each beside a lighter job of nearkin's own."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.broad_jobs import Job
from nearkin import AutoKNeighborsClassifier

FIXED = {"p": 2, "scaling": "standard"}


def served(rng):
    numbers = {f"n{i}": rng.normal(size=2_100) for i in range(60)}
    table = pd.DataFrame(numbers | {f"c{i}": rng.choice(list("abcde"), 2_100) for i in range(12)})
    old, new = table[:2_000], table[2_000:]
    model = AutoKNeighborsClassifier(5, weights="uniform", **FIXED).fit(old, old.n0 > 0)
    frames = [new[i : i + 1] for i in range(len(new))]
    return model, {"dict": new.to_dict("records"), "frame": frames}, model.embed(new)[:, None]


def predict_each(form, model, rows, points):
    with warnings.catch_warnings(action="ignore"):
        return [model.predict(row) for row in rows[form]]


def by_inner_estimator(model, rows, points):
    return list(map(model.estimator_.predict, points))


def one_row(form):
    title = f"100 single rows of 72 columns through an automatic model, each a {form}"
    peers = {"its `estimator_`": by_inner_estimator}
    return Job(title, served, partial(predict_each, form), peers)


def tune(n_rows, n_classes, ks):
    """Classes so far apart that a tuned model is right about them all. Returns its accuracy."""
    rng, y = np.random.default_rng(0), np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_classes, 6))[y] + rng.normal(size=(n_rows, 6)) / 100
    with warnings.catch_warnings(action="ignore"):
        return AutoKNeighborsClassifier(ks, **FIXED).fit(X, y).score(X, y)


AUTO_JOBS = {
    "dict": one_row("dict"),
    "frame": one_row("frame"),
    "ks": Job(
        "Tuning k from 1 to 1,000, on 1,100 rows",
        lambda _: (),
        partial(tune, 1_100, 3, range(1, 1001)),
        {"to 100": partial(tune, 1_100, 3, range(1, 101))},
    ),
    "many-classes": Job(
        "Tuning 3,000 classes, on 9,000 rows",
        lambda _: (),
        partial(tune, 9_000, 3_000, None),
        {"300 classes": partial(tune, 9_000, 300, None)},
    ),
}
