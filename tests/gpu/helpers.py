import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from nearkin import NearestNeighbors


def assert_same_neighbours(device, rows, queries, k=5, **params):
    """Compare with the CPU, bit for bit, and return the model that ran on the device."""
    model = NearestNeighbors(n_neighbors=k, device=device, **params).fit(rows)
    expected = NearestNeighbors(n_neighbors=k, algorithm="brute", **params).fit(rows)
    for got, wanted in zip(model.kneighbors(queries), expected.kneighbors(queries), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)
    return model


def used_the_cpu(model):
    return bool(model.searcher_.index().cpu_builds)


def tiles_of(model):
    return model.searcher_.index()._filter._tiles


def gaussian(n_rows, n_queries, n_features=24):
    points = np.random.default_rng(0).normal(size=(n_rows + n_queries, n_features))
    return points[:n_rows], points[n_rows:]


def keep_bits(values, bits, largest=None, rounding=np.trunc):
    """Cut values off at the last of ``bits`` places of ``largest``, or of themselves."""
    last_place = np.ldexp(1.0, np.frexp(values if largest is None else largest)[1] - bits)
    return rounding(values / last_place) * last_place


def matrix_unit(queries, rows, operand_bits=11, sum_bits=24, block=4, rounding=np.trunc):
    """Dot products as tensor cores form them, at their worst: nothing is rounded to nearest.

    Operands are cut to TF32's length, and float16's subnormals read as 0. A block of products and
    the sum so far are cut at the last place of the largest, added, and cut again.
    """
    queries, rows = (
        keep_bits(np.where(np.abs(side) < 2.0**-14, 0, side), operand_bits)
        for side in (queries.double().cpu().numpy(), rows.double().cpu().numpy())
    )
    sums = np.zeros((len(queries), len(rows)))
    for start in range(0, rows.shape[1], block):
        part = slice(start, start + block)
        terms = np.concatenate([sums[None], queries.T[part, :, None] * rows.T[part, None]])
        aligned = keep_bits(terms, sum_bits, np.abs(terms).max(axis=0), rounding)
        sums = keep_bits(aligned.sum(axis=0), sum_bits, rounding=rounding)
    return sums.astype(np.float32)


class SimulatedProducts(TorchFunctionMode):
    """Hands `torch.mm` to `matrix_unit`, and notes the types that it was called with."""

    def __init__(self, **hardware):
        super().__init__()
        self.hardware, self.calls = hardware, set()

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function is not torch.mm:
            return function(*args, **kwargs or {})
        left, right = args
        result_type = (kwargs or {}).get("out_dtype", left.dtype)
        self.calls.add((left.dtype, right.dtype, result_type))
        return torch.from_numpy(matrix_unit(left, right.T, **self.hardware)).to(result_type)
