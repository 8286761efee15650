"""The index for a ``device`` other than the CPU. Only building imports PyTorch."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from nearkin.index.protocol import Index, IndexParams, Matrix
from nearkin.metrics import Metric

_DEVICES = re.compile(r"cpu|torch:cpu|cuda(:(0|[1-9][0-9]?))?")
_METRICS = ("euclidean", "sqeuclidean", "cosine")


def is_device(value: Any) -> bool:
    return isinstance(value, str) and _DEVICES.fullmatch(value) is not None


def build_on_device(
    rows: Matrix,
    metric: Metric,
    params: IndexParams,
    on_cpu: Callable[[int | None], Index],
    n_jobs: int | None,
) -> Index:
    device, algorithm = params.device, params.algorithm
    if metric.name not in _METRICS or metric.formula is None:
        raise ValueError(
            f"device={device!r} serves the unweighted Euclidean and the cosine distance, not "
            f"{metric.name!r}. Use device='cpu'."
        )
    if not isinstance(rows, np.ndarray):
        raise ValueError(f"device={device!r} needs dense rows. Use device='cpu' or X.toarray().")
    if algorithm not in ("auto", "brute"):
        raise ValueError(
            f"device={device!r} has no {algorithm}. Use algorithm='auto' or device='cpu'."
        )
    try:
        from nearkin.index.gpu import DeviceIndex
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise ImportError(
            f"device={device!r} needs PyTorch, which comes with nearkin's 'gpu' extra. In "
            'nearkin\'s folder, run: pip install ".[gpu]"'
        ) from error
    return DeviceIndex(rows, metric.formula, device.removeprefix("torch:"), on_cpu, n_jobs)
