"""A float32 matrix product that, unlike BLAS, starts no threads of its own."""

import numpy as np

from nearkin.kernels.cpu import PANEL_ROWS
from nearkin.kernels.jit import kernel
from nearkin.kernels.packing import LARGEST_BYTE_COORDINATE
from nearkin.kernels.vectors import load, store, zeros_like


@kernel
def narrow(points: np.ndarray, singles: np.ndarray) -> None:
    """To float32, clamped like the bytes, which brings no two points farther apart."""
    for i in range(len(points)):
        for j in range(points.shape[1]):
            singles[i, j] = min(
                max(points[i, j], -LARGEST_BYTE_COORDINATE), LARGEST_BYTE_COORDINATE
            )


@kernel
def project(points: np.ndarray, basis: np.ndarray, result: np.ndarray) -> None:
    """``result = points @ B``, where ``basis[s]`` is strip s of B, PANEL_ROWS columns wide."""
    last = len(points) - 1
    for strip in range(len(basis)):
        axes = basis[strip]
        for a in range(0, len(points), 6):  # six sums share each load, and hide its latency
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            e, f = min(a + 4, last), min(a + 5, last)
            sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = zeros_like(axes)
            for j in range(len(axes)):
                row = load(axes, j, 0)
                sum_a, sum_b = sum_a + row * points[a, j], sum_b + row * points[b, j]
                sum_c, sum_d = sum_c + row * points[c, j], sum_d + row * points[d, j]
                sum_e, sum_f = sum_e + row * points[e, j], sum_f + row * points[f, j]
            for i, total in (a, sum_a), (b, sum_b), (c, sum_c), (d, sum_d), (e, sum_e), (f, sum_f):
                store(result, i, strip * PANEL_ROWS, total)
