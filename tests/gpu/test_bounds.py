"""The bracket holds on the least precise hardware that it allows for, and is not idle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("torch")

import torch

from nearkin.index.gpu import halves
from nearkin.index.gpu.tiles import smallest
from tests import oracle
from tests.gpu.helpers import (
    SimulatedProducts,
    assert_same_neighbours,
    gaussian,
    matrix_unit,
    used_the_cpu,
)


def bracket_all(queries, rows, multiply, device="cpu"):
    """Lower bounds, true distances and upper bounds, for all pairs of points in a frame."""
    queries_sent, rows_sent = (
        torch.from_numpy(points.astype(np.float32)).to(device) for points in (queries, rows)
    )
    packed, squares = halves.pack_queries(queries_sent)
    scores = multiply(packed, halves.pack_rows(rows_sent))
    lowers, uppers = halves.bracket(scores, squares.cpu().numpy(), rows.shape[1])
    return np.sqrt(lowers), oracle.minkowski(rows, queries), np.sqrt(uppers)


def as_the_device_does(queries, rows):
    operands = halves.operand_type(rows.device)
    return halves.multiply(queries.to(operands), rows.to(operands)).cpu().numpy()


@st.composite
def awkward_points(draw):
    """Queries and rows from a cluster that may be tight and off centre, so that sums cancel."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    n = draw(st.sampled_from([1, 2, 5, 6, 13, 128, 700]))
    centre = draw(st.sampled_from([np.ones(n), rng.normal(size=n), rng.lognormal(0, 5, n)]))
    points = centre + rng.normal(size=(30, n)) * draw(st.sampled_from([0, 1e-4, 1e-2, 1, 100]))
    points *= (
        draw(st.sampled_from([1e-7, 1e-4, 0.1, 1, 500])) / np.linalg.norm(points, axis=1).max()
    )
    if draw(st.booleans()):  # values that rounding leaves alone, so that only the product errs
        points = (points * halves.GAIN).astype(np.float16).astype(float) / halves.GAIN
    return points[:8], points[4:]


@given(
    points=awkward_points(),
    block=st.sampled_from([1, 4, 16]),
    rounding=st.sampled_from([np.trunc, np.floor, np.ceil]),
)
def test_on_simulated_tensor_cores(points, block, rounding):
    lowers, truth, uppers = bracket_all(
        *points, lambda *operands: matrix_unit(*operands, block=block, rounding=rounding)
    )
    assert ((lowers <= truth) & (truth <= uppers)).all()


@given(points=awkward_points())
def test_on_the_device(device, points):
    lowers, truth, uppers = bracket_all(*points, as_the_device_does, device.removeprefix("torch:"))
    assert ((lowers <= truth) & (truth <= uppers)).all()


@pytest.mark.parametrize("shift", [0.999, 1.001])
@pytest.mark.parametrize("row", [-1.0, 1.0625])
def test_the_worst_rounding_takes_most_of_the_margin(row, shift):
    # Just either side of halfway between two float16s: both points move, apart or together.
    queries = np.full((1, 4), 1 + shift * 2.0**-11)
    rows = -queries if row < 0 else np.full((1, 4), row + (2 - shift) * 2.0**-11)
    lowers, truth, uppers = bracket_all(queries, rows, matrix_unit)
    assert lowers <= truth <= uppers
    assert min(truth - lowers, uppers - truth) < 0.3 * (uppers - lowers)


def test_coordinates_that_vanish():
    queries = np.full((1, 4096), 0.99 * 2.0**-14 / halves.GAIN)
    lowers, truth, uppers = bracket_all(queries, -queries, matrix_unit)
    assert lowers <= truth <= uppers < 1.2 * truth


@pytest.mark.parametrize("rounding", [np.floor, np.ceil])
def test_the_worst_sums_take_much_of_the_margin(rounding):
    # After one large term, each small one is almost wholly lost, or counts as a whole last place.
    small = 2.0**-11 * (0.95 if rounding is np.ceil else 0.05) ** 0.5
    points = np.r_[1.0, np.full(4000, small)].astype(np.float16).astype(float)[None]
    lowers, truth, uppers = bracket_all(
        points, points, lambda *operands: matrix_unit(*operands, rounding=rounding)
    )
    middle = bracket_all(points, points, lambda q, r: (q.double() @ r.double().T).numpy())[2]
    assert lowers <= truth <= uppers
    assert abs(uppers**2 - middle**2) > 0.1 * middle**2


def test_far_rows_are_out_of_reach():
    rows = np.array([[2047.0], [2049], [1e30], [-np.inf]])
    lowers, truth, _ = bracket_all(np.array([[halves.LONGEST_QUERY]]), rows, matrix_unit)
    assert np.minimum(lowers, truth).min() > halves.LONGEST_DISTANCE


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("operands", [torch.float16, torch.float32], ids=["half", "tf32"])
def test_a_whole_search_on_simulated_tensor_cores(operands, metric, monkeypatch):
    monkeypatch.setattr(halves, "operand_type", lambda device: operands)
    rows, queries = gaussian(2000, 30)
    rows[:200] = queries[0] + (rows[:200] - queries[0]) * 1e-3  # too close to be told apart
    with SimulatedProducts() as products:
        model = assert_same_neighbours("torch:cpu", rows, queries, metric=metric)
    assert products.calls == {(operands, operands, torch.float32)}
    assert not used_the_cpu(model)


@pytest.mark.parametrize("hardware", [{"operand_bits": 8}, {"sum_bits": 11}], ids=["bf16", "fp16"])
def test_coarser_hardware_is_found_out(hardware):
    with SimulatedProducts(**hardware), pytest.raises(RuntimeError, match="less precise"):
        assert_same_neighbours("torch:cpu", *gaussian(1000, 3))


@given(
    seed=st.integers(0, 99),
    n_columns=st.sampled_from([1, 33, 1024, 3 * 1024, 64 * 1024]),
    m=st.sampled_from([1, 2, 16, 17, 300]),
    n_values=st.sampled_from([2, 1000, 10**6]),
)
def test_smallest_vs_sorting(device, seed, n_columns, m, n_values):
    scores = np.random.default_rng(seed).integers(0, n_values, (3, n_columns)).astype(np.float32)
    scores[0, :: max(n_columns // 32, 1)] -= n_values  # the smallest all in one group
    sent = torch.from_numpy(scores).to(device.removeprefix("torch:"))
    values, columns = (result.cpu().numpy() for result in smallest(sent, m))
    np.testing.assert_array_equal(np.sort(values), np.sort(scores)[:, :m])
    np.testing.assert_array_equal(np.take_along_axis(scores, columns, axis=1), values)
    assert (np.diff(np.sort(columns)) > 0).all()
