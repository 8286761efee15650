"""From an estimator's ``device`` to the builder of its index. Only building imports PyTorch."""

import re
from functools import partial
from typing import Any

import numpy as np

from nearkin.search.choice import build_index
from nearkin.search.index import Index, Matrix
from nearkin.search.metrics import Metric
from nearkin.search.searcher import IndexBuilder

_DEVICES = re.compile(r"cpu|torch:cpu|cuda(:(0|[1-9][0-9]?))?")
_METRICS = ("euclidean", "sqeuclidean", "cosine")


def is_device(value: Any) -> bool:
    return isinstance(value, str) and _DEVICES.fullmatch(value) is not None


def builder_for(device: str) -> IndexBuilder:
    return build_index if device == "cpu" else partial(_build_on_device, device)


def _build_on_device(
    device: str, rows: Matrix, metric: Metric, algorithm: str, leaf_size: int, n_jobs: int | None
) -> Index:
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
        from nearkin.search.gpu import DeviceIndex
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise ImportError(
            f"device={device!r} needs PyTorch, which comes with nearkin's 'gpu' extra. In "
            'nearkin\'s folder, run: pip install ".[gpu]"'
        ) from error
    on_cpu = partial(build_index, rows, metric, algorithm, leaf_size)
    return DeviceIndex(rows, metric.formula, device.removeprefix("torch:"), on_cpu, n_jobs)
