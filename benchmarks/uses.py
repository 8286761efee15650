"""What cells gain where a search is part of a larger job: ``python -m benchmarks.uses``.

Each job runs by brute force, with the default settings and with ``recall=0.98``, on the shifted
images of `benchmarks.bulk_jobs`. The first two must give the same answer.
"""

from functools import partial

import dask.array as da
import numpy as np

import nearkin
import nearkin.dask
from benchmarks import datasets
from benchmarks.bulk_jobs import shifted
from benchmarks.harness import best_of

SHIFTS = [(0, 0), (2, 0), (0, 2)]
SETTINGS = {"algorithm": "brute"}, {}, {"recall": 0.98}


def within_radius(X, y, **settings):
    model = nearkin.NearestNeighbors(radius=500, **settings).fit(X)
    return np.diff(model.radius_neighbors_graph().indptr)


def tuning(X, y, **settings):
    model, grid = nearkin.KNeighborsClassifier(**settings), {"n_neighbors": range(1, 31)}
    return nearkin.GridSearchCV(model, grid).fit(X, y).cv_results_["mean_test_score"]


def outliers(X, y, **settings):
    return nearkin.LocalOutlierFactor(**settings).fit(X).negative_outlier_factor_


def shards(X, y, **settings):
    rows, labels = (da.from_array(array[70_000:], 70_000) for array in (X, y))
    model = nearkin.dask.KNeighborsClassifier(**settings).fit(rows, labels)
    return model.predict(X[:70_000]).compute()


JOBS = {
    "Radius graph": within_radius,
    "`GridSearchCV` of k from 1 to 30, in 5 folds": tuning,
    "`LocalOutlierFactor`": outliers,
    "Dask: two shards of 70,000 rows, and as many queries": shards,
}


def main():
    _, train, _, test = datasets.fashion_mnist()
    X, y = shifted(SHIFTS)[0], np.tile(np.r_[train, test], len(SHIFTS))
    print("| Job | Brute force | Default | `recall=0.98` |\n|---|---|---|---|")
    for title, job in JOBS.items():
        seconds, answers = zip(
            *(best_of(2, partial(job, X, y, **s)) for s in SETTINGS), strict=True
        )
        np.testing.assert_array_equal(answers[0], answers[1])
        print("|", " | ".join([title, *(f"{each:.2f} s" for each in seconds)]), "|", flush=True)


if __name__ == "__main__":
    main()
