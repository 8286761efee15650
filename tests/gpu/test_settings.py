"""PyTorch's global settings neither change an answer nor are changed."""

from contextlib import contextmanager

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from nearkin import NearestNeighbors
from nearkin.index.gpu import halves
from nearkin.index.gpu.tiles import smallest
from tests.gpu.helpers import assert_same_neighbours, gaussian, used_the_cpu


@contextmanager
def setting(owner, name, value):
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
        assert getattr(owner, name) == value
    finally:
        setattr(owner, name, before)


@contextmanager
def default_dtype(dtype):
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


SETTINGS = {
    "tf32": lambda kind: setting(torch.backends.cuda.matmul, "fp32_precision", "tf32"),
    "bf16": lambda kind: setting(torch.backends.mkldnn.matmul, "fp32_precision", "bf16"),
    "fp16 sums": lambda kind: setting(torch.backends.cuda.matmul, "allow_fp16_accumulation", True),
    "autocast": lambda kind: torch.autocast(kind, torch.bfloat16),
    "default float16": lambda kind: default_dtype(torch.float16),
    "default float64": lambda kind: default_dtype(torch.float64),
    "default device": lambda kind: torch.device("meta"),
    "inference mode": lambda kind: torch.inference_mode(),
}


@pytest.mark.parametrize("name", SETTINGS)
def test_same_answers(device, name):
    rows, queries = gaussian(3000, 40)
    earlier = NearestNeighbors(device=device).fit(rows)
    with SETTINGS[name](device.removeprefix("torch:")):
        model = assert_same_neighbours(device, rows, queries)
        found = earlier.kneighbors(queries)
    np.testing.assert_array_equal(model.kneighbors(queries), found)
    assert not used_the_cpu(model)


def test_the_operands_follow_the_settings():
    cpu, cuda = torch.device("cpu"), torch.device("cuda")
    with setting(torch.version, "hip", None):
        assert (halves.operand_type(cpu), halves.operand_type(cuda)) == (torch.float32, torch.half)
        with SETTINGS["bf16"]("cpu"):
            assert halves.operand_type(cpu) == torch.float64
        with SETTINGS["fp16 sums"]("cuda"):
            assert halves.operand_type(cuda) == torch.float32
    with setting(torch.version, "hip", "7.0"):
        assert halves.operand_type(cuda) == torch.float32


def test_pytorch_accepts_the_float16_path():
    # The meta device checks shapes, types and devices, and unlike the CPU it takes `out_dtype`.
    points = torch.empty((1 << 16, 128), device="meta")
    scores = halves.multiply(halves.pack_queries(points[:9])[0], halves.pack_rows(points))
    values, rows = smallest(scores, 16)
    assert (values.dtype, rows.shape, rows.device.type) == (torch.float32, (9, 16), "meta")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_fit_on_one_stream_and_search_on_another():
    rows, queries = gaussian(300_000, 100)
    with torch.cuda.stream(torch.cuda.Stream()):
        model = NearestNeighbors(device="cuda").fit(rows)
    expected = NearestNeighbors().fit(rows).kneighbors(queries)
    np.testing.assert_array_equal(model.kneighbors(queries), expected)


@pytest.mark.parametrize(
    ("is_built", "n_gpus", "device", "cause"),
    [
        (False, 0, "cuda", "built without CUDA"),
        (True, 0, "cuda", "finds no GPU"),
        (True, 2, "cuda:2", "finds 2 GPUs"),
    ],
)
def test_a_missing_gpu(is_built, n_gpus, device, cause, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: is_built)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: n_gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: n_gpus)
    with pytest.raises(ValueError, match=cause):
        NearestNeighbors(device=device).fit(np.eye(5))
