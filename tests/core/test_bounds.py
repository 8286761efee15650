"""The filters' bounds at their margins: where the errors are largest, and all point one way."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nearkin.index.filter_space import fit_filter_space
from nearkin.index.panels import Panels, new_room
from nearkin.index.pca import PCAProjection, _as_strips, rotation
from nearkin.index.quantizers import quantizers_for
from nearkin.kernels import cpu, tiles
from nearkin.kernels.shortlist import GAVE_UP
from nearkin.metrics import resolve_metric
from tests import oracle
from tests.core import tables


def signs(rng, shape):
    """Equal sizes, and rows that are the same or opposite: the largest sums of products."""
    return rng.choice([-1.0, 1.0], (shape[0], 1)) * rng.choice([-1.0, 1.0], shape[1])


def half_steps(rng, shape):
    """Each value nearly midway between two codes, so a row's rounding is all in one direction."""
    table = rng.choice([0.499, 0.501, -0.499, -0.501], (shape[0], 1)) * np.ones(shape)
    table[:, 0] = 127 * rng.choice([-1, 1], shape[0])
    table[::2] = 0
    return table


def on_a_line(rng, shape):
    """Where the triangle inequality is an equality."""
    return rng.standard_normal((shape[0], 1)) * rng.standard_normal(shape[1])


def nearly_equal(rng, shape):
    """Differences below a float32's last bit, far from the centre."""
    return signs(rng, shape) * (1 + 1e-8 * rng.standard_normal(shape))


def quantizers_with_projection(rows, p):
    formula = resolve_metric("minkowski", p, None, rows.shape[1]).formula
    quantizers = quantizers_for(rows, fit_filter_space(rows, formula))
    if quantizers[0].kind == tiles.BYTE_PRODUCTS and rows.shape[1] >= 32:
        # The best axes leave nothing out, and so no slack to hide an error in.
        axes = np.linalg.svd(quantizers[0].space.embed(rows, np.arange(len(rows))))[2][:32].T
        quantizers.append(quantizers[0].with_projection(PCAProjection(_as_strips(axes), 0.0)))
    if quantizers[0].kind == tiles.BYTE_PRODUCTS:
        quantizers.append(quantizers[0].with_projection(rotation(rows.shape[1])))
    return quantizers


@pytest.mark.parametrize("p", [2, 1, 3, 0.5, 1.5, np.inf])
@settings(max_examples=50)
@given(
    st.sampled_from([signs, half_steps, on_a_line, nearly_equal, *tables.KINDS]),
    st.sampled_from([8, 32, 127, 128, 130, 300]),
    st.integers(0, 999),
)
def test_each_quantizer_keeps_a_row_that_is_exactly_on_the_limit(p, kind, n_features, seed):
    rows, queries = tables.rows_and_queries(kind, 37, 4, n_features, seed)
    distances = oracle.minkowski(rows, queries, p)
    quantizers, n_checked = quantizers_with_projection(rows, p), 0
    for quantizer in quantizers:
        panels, points = (
            Panels(rows, quantizer),
            quantizer.space.embed(queries, np.arange(len(queries))),
        )
        panels.keep(1)
        for query, row in enumerate(range(seed % 7, len(rows), 10)):
            radius = distances[query, row]
            shortlist = quantizer.space.shortlist(points, 0, radius, len(rows), quantizer.precision)
            panels.fill(None, points, shortlist, new_room(quantizer, len(points)))
            if shortlist.counts[query] != GAVE_UP:
                kept = shortlist.rows[query, : shortlist.counts[query]]
                assert set(np.flatnonzero(distances[query] <= radius)) <= set(kept), quantizer.kind
                n_checked += 1
    assert n_checked == len(quantizers) * len(queries)


@pytest.mark.parametrize("p", [2, 1])
@settings(max_examples=60)
@given(
    st.sampled_from([signs, half_steps, on_a_line, tables.gaussian, tables.heavy_tails]),
    st.sampled_from([8, 32, 127, 128, 130, 300]),
    st.integers(0, 999),
)
def test_brackets_hold_the_true_sums(p, kind, n_features, seed):
    rows, queries = tables.rows_and_queries(kind, 37, 7, n_features, seed)
    for quantizer in quantizers_with_projection(rows, p):
        if quantizer.kind not in (tiles.BYTE_PRODUCTS, tiles.BYTE_DIFFERENCES):
            continue
        panels, points = (
            Panels(rows, quantizer),
            quantizer.space.embed(queries, np.arange(len(queries))),
        )
        sums = oracle.minkowski(quantizer.space.embed(rows, np.arange(len(rows))), points, p) ** p
        shortlist = quantizer.space.shortlist(
            points, len(rows), np.inf, len(rows), quantizer.precision
        )
        panels.fill(None, points, shortlist, new_room(quantizer, len(points)))
        assert (shortlist.counts == len(rows)).all()
        assert (shortlist.lowers <= np.take_along_axis(sums, shortlist.rows, axis=1)).all()
        assert (np.sort(shortlist.uppers[:, : len(rows)]) >= np.sort(sums)).all()


@pytest.mark.skipif(not cpu.BYTE_PRODUCT, reason="only byte products have likely brackets")
@pytest.mark.parametrize("n_features", [16, 50, 400])
def test_likely_brackets_are_narrower_and_seldom_fail(n_features):
    rows, queries = tables.rows_and_queries(tables.gaussian, 100, 30, n_features)
    quantizer = quantizers_with_projection(rows, 2)[0]
    points = quantizer.space.embed(queries, np.arange(len(queries)))
    true = oracle.minkowski(quantizer.space.embed(rows, np.arange(len(rows))), points)

    def gaps_below(likely):
        codes = quantizer.encode_queries(points)
        quantizer.assume_random_errors(codes, np.arange(len(points) * likely))
        shortlist = quantizer.space.shortlist(points, 100, np.inf, 100, quantizer.precision)
        with mock.patch.object(type(quantizer), "encode_queries", return_value=codes):
            Panels(rows, quantizer).fill(None, points, shortlist, new_room(quantizer, len(points)))
        return np.take_along_axis(true, shortlist.rows, axis=1) - np.sqrt(shortlist.lowers)

    assert gaps_below(True).mean() < 2 * gaps_below(False).mean() / n_features**0.5
    assert (gaps_below(True) < 0).mean() < 0.05


@given(st.sampled_from([32, 200, 3000]), st.integers(0, 999))
@settings(max_examples=12)
def test_a_projection_errs_by_less_than_it_says(n_dimensions, seed):
    rng = np.random.default_rng(seed)
    axes = np.linalg.qr(1 + 0.01 * rng.standard_normal((n_dimensions, 32)))[0]
    projection = PCAProjection(_as_strips(axes), 0.0)
    turned = projection.strips.swapaxes(0, 1).reshape(n_dimensions, 32).astype(float)
    left, _, right = np.linalg.svd(turned, full_matrices=False)  # the nearest orthonormal axes
    points = np.r_[1 + 1e-7 * rng.random((5, n_dimensions)), 1e9 * rng.random((6, n_dimensions))]
    errors = np.linalg.norm(projection.project(points) - points @ left @ right, axis=1)
    assert (errors <= projection.rounding * np.linalg.norm(points, axis=1)).all()
    assert errors.min() > 0
