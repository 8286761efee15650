"""``nearkin compile``: run a small job of each kind, so that its kernels are in the cache."""

import warnings
from argparse import Namespace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from nearkin import AutoKNeighborsClassifier, KNeighborsClassifier, NearestNeighbors, condense
from nearkin.cli import terminal
from nearkin.index import run_every_filter
from nearkin.kernels import wait_for_compiler, writable_folder
from nearkin.language import tr
from nearkin.metrics import resolve_metric
from nearkin.text import show

_METRICS = ("euclidean", "manhattan", "chebyshev", "cosine")


def run(_: Namespace) -> None:
    if (folder := writable_folder()) is None:
        raise ValueError(
            tr("No cache folder can be written to. Set NUMBA_CACHE_DIR to one that can.")
        )
    rng = np.random.default_rng(0)
    narrow, wide = (rng.normal(size=(12_000, 6)) @ rng.normal(size=(6, n)) for n in (8, 160))
    narrow[:30] = narrow[0]  # a duplicate group
    jobs = [
        *(partial(_search, narrow, *each) for each in product(_METRICS, ("auto", "kd_tree"))),
        *(partial(run_every_filter, wide, resolve_metric(m, None, None, 160)) for m in _METRICS),
        *(partial(_search, wide, metric, "ivf") for metric in ("euclidean", "cosine")),
        *(partial(_search, narrow, metric, "ball_tree") for metric in ("euclidean", "cosine")),
        *(partial(_search, sparse.csr_array(narrow[:600]), metric) for metric in _METRICS),
        *(partial(_search, wide[:600] > 0, metric) for metric in ("hamming", "jaccard")),
        partial(_search, narrow[:600], "nan_euclidean"),
        partial(_search, rng.normal(size=wide.shape), "cosine", recall=0.5),
        partial(_fit_automatically, narrow[:600]),
    ]
    with terminal.progress(tr("Compiling")) as advance, warnings.catch_warnings(action="ignore"):
        for done, job in enumerate(jobs):
            advance(tr("Compiling"), done, len(jobs))
            job()
    wait_for_compiler()
    terminal.status(tr("The compiled kernels are in {folder}.", folder=show(str(folder))))


def _search(
    rows: np.ndarray, metric: str, algorithm: str = "auto", recall: float | None = None
) -> None:
    """Each request has a model of its own, whose first answer waits for the compiler."""
    labels = np.arange(rows.shape[0]) % 3
    settings: dict[str, Any] = {"metric": metric, "algorithm": algorithm}
    for queries in (rows[:1], rows[:2000], None):
        model = KNeighborsClassifier(recall=recall, **settings).fit(rows, labels)
        model.remove([99]).partial_fit(rows[:2], labels[:2]).predict_proba(queries)
    NearestNeighbors(**settings).fit(rows).kneighbors(rows[:9])
    NearestNeighbors(radius=1e-3, **settings).fit(rows).radius_neighbors(rows[:9])


def _fit_automatically(rows: np.ndarray) -> None:
    model = AutoKNeighborsClassifier(scaling="boosted").fit(rows, rows[:, 0] * rows[:, 1] > 0)
    model.explain(rows[:1])
    condense(model, 0.5)
