"""Sparse rows give the dense rows' bits, and are never made dense."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from nearkin import KNeighborsClassifier, NearestNeighbors
from tests import oracle


@st.composite
def problems(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([20, 90, 620])), draw(st.sampled_from([1, 6, 40]))
    values = {
        "counts": rng.integers(1, 3, shape),
        "signed": rng.normal(size=shape),
        "offset": 1e9 + rng.normal(size=shape),  # the floor cancels almost wholly
        "mixed scales": rng.normal(size=shape) * 10.0 ** rng.integers(-30, 30, shape),
    }[draw(st.sampled_from(["counts", "signed", "offset", "mixed scales"]))]
    is_stored = rng.random(shape) < draw(st.sampled_from([0.02, 0.3, 1]))
    points = values * is_stored * draw(st.sampled_from([1, 1, 1e-200, 1e-155, 1e150, 1e200]))
    weights = rng.choice([0, 1e-3, 1, 1e3], shape[1])
    metric = draw(
        st.sampled_from(
            [
                *({"p": p} for p in (1, 2, 0.5, 3, 100, np.inf)),
                *({"p": p, "metric_params": {"w": weights}} for p in (1, 2)),
                *({"metric": name} for name in ("cosine", "cosine", "jaccard")),
            ]
        )
    )
    return points[8:], points[:10], metric


@settings(max_examples=200)
@given(problems(), st.integers(1, 11))
def test_sparse_vs_dense(problem, k):
    rows, queries, metric = problem
    labels = np.arange(len(rows)) % 3
    dense, thin = (
        KNeighborsClassifier(k, algorithm="brute", weights="distance", **metric).fit(X, labels)
        for X in (rows, sparse.csr_array(rows))
    )
    expected = dense.kneighbors(queries)
    assert_array_equal(thin.kneighbors(sparse.csr_array(queries)), expected)
    assert_array_equal(thin.predict_proba(queries), dense.predict_proba(queries))

    radius = expected[0][0, -1]
    found, wanted = (NearestNeighbors(**metric).fit(model) for model in (thin, dense))
    assert_array_equal(*(each.count_neighbors(queries, radius) for each in (found, wanted)))


def test_repeated_unsorted_and_zero_entries_count_as_their_sum():
    messy = sparse.csr_array(([1, 5, 2, 0, 4, -4], [2, 0, 2, 1, 0, 0], [0, 3, 6]), shape=(2, 3))
    model = NearestNeighbors(n_neighbors=2, p=1).fit(messy)
    assert model.kneighbors(messy)[0].tolist() == [[0, 8], [0, 8]]
    assert messy.indices.tolist() == [2, 0, 2, 1, 0, 0]


@pytest.mark.parametrize("algorithm", ["auto", "kd_tree", "ball_tree"])
def test_sparse_rows_go_to_brute_force(algorithm):
    assert NearestNeighbors(algorithm=algorithm).fit(sparse.eye(9)).algorithm_ == "brute"


def test_a_metric_without_a_sparse_form_is_refused():
    with pytest.raises(ValueError, match="'correlation' not valid for sparse input"):
        NearestNeighbors(metric="correlation").fit(sparse.eye(9))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_a_vast_matrix_takes_little_memory(metric):
    rng = np.random.default_rng(0)
    compact = sparse.csr_array(rng.random((3000, 300)) * (rng.random((3000, 300)) < 0.05))
    columns = compact.indices << 22
    vast = sparse.csr_array((compact.data, columns, compact.indptr), shape=(3000, 300 << 22))
    NearestNeighbors(metric=metric).fit(vast).kneighbors(vast[:1])  # compiles

    tracemalloc.start()
    model = NearestNeighbors(metric=metric, n_jobs=1).fit(vast)
    distances, rows = model.kneighbors(vast)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6  # all the distances would take 72 MB

    dense = compact.toarray()
    if metric == "cosine":
        truth = 1 - (unit := dense / np.linalg.norm(dense, axis=1)[:, None])[:20] @ unit.T
    else:
        truth = oracle.minkowski(dense, dense[:20], 1 if metric == "manhattan" else 2)
    assert_allclose((distances[:20], rows[:20]), oracle.kneighbors(truth, 5), atol=1e-12)
