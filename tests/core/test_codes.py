"""The kernels of the coded index, against plain arithmetic."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from nearkin.index import SearchParams, coded, coding
from nearkin.index.filter_space import fit_filter_space
from nearkin.kernels.lookups import MOST_AXES
from nearkin.metrics import resolve_metric
from tests import oracle
from tests.core import tables
from tests.core.tables import rows_and_queries


def index_of(rows, recall=0.98):
    formula = resolve_metric("euclidean", None, None, rows.shape[1]).formula
    codes = coding.encode(rows, fit_filter_space(rows, formula), np.arange(len(rows)), 1)
    assert codes.is_sound()
    return coded.CodedIndex(rows, codes.space(rows, formula), codes, recall, None)


@pytest.mark.parametrize("n_features", [20, 33, 160])
def test_the_rotation_keeps_distances(n_features):
    points = tables.gaussian(np.random.default_rng(0), (5, n_features))
    flips = np.arange(n_features + -n_features % 32) % 3 == 0
    turned = coding.turned(coding.rotation_of(flips), points)
    assert_allclose(turned @ turned.T, points @ points.T, atol=1e-4)


@pytest.mark.parametrize(
    "kind", [tables.gaussian, tables.offset, tables.heavy_tails, tables.small_integers]
)
@pytest.mark.parametrize("n_features", [33, 130])
def test_whole_brackets_at_full_effort_lose_no_row(kind, n_features, monkeypatch):
    monkeypatch.setattr(coded, "_deviations_for", lambda recall: np.inf)
    monkeypatch.setattr(coding, "_CENTRE_DEVIATIONS", 16)
    rows, queries = rows_and_queries(kind, 1100, 8, n_features)
    heaps = index_of(rows).search_with(queries, SearchParams(5, np.inf, 5, 1), 1.0)[0]
    assert_array_equal(heaps.rows, oracle.kneighbors(oracle.minkowski(rows, queries), 5)[1])


def test_likely_brackets_leave_few_rows_and_most_neighbours(work):
    rows, queries = rows_and_queries(tables.low_rank, 3000, 40, 160)
    heaps = index_of(rows).search_with(queries, SearchParams(5, np.inf, 5, 1), 1.0)[0]
    true = oracle.kneighbors(oracle.minkowski(rows, queries), 5)[0]
    assert (heaps.distances <= true[:, 4:]).mean() >= 0.98
    assert np.mean(work.reranked) < 40


def test_the_widest_rows_overflow_no_sum():
    """A query that is a row has the largest products with that row's bits."""
    rows = tables.gaussian(np.random.default_rng(0), (300, MOST_AXES))
    heaps = index_of(rows).search_with(rows[:3], SearchParams(1, np.inf, 1, 1), 0.5)[0]
    assert heaps.rows.ravel().tolist() == [0, 1, 2]
