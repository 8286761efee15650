"""Rows that the device has no room for, and a device whose memory runs out."""

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from nearkin import NearestNeighbors
from nearkin.index.gpu import halves, index, tiles
from tests.gpu.helpers import assert_same_neighbours, gaussian, tiles_of, used_the_cpu

TILE_BYTES = 1024 * 32 * 2  # 1,024 rows of 24 columns


@pytest.fixture
def small_room(monkeypatch):
    monkeypatch.setattr(tiles, "room_on", lambda device: tiles.Room(4.5 * TILE_BYTES, 1 << 17))


def test_streaming_in_several_passes(device, small_room, monkeypatch):
    monkeypatch.setattr(index, "_PASS_BYTES", 60_000)
    model = assert_same_neighbours(device, *gaussian(7000, 130))
    homes = [tile.device.type for tile in tiles_of(model)._tiles]
    assert homes == [device.removeprefix("torch:")] * 4 + ["cpu"] * 3
    assert tiles_of(model)._n_resident == 4
    assert not used_the_cpu(model)


def run_out(monkeypatch, name, when, error=None):
    real = getattr(halves, name)

    def failing(*operands):
        if when(*operands):
            raise error or torch.OutOfMemoryError("CUDA out of memory.")
        return real(*operands)

    monkeypatch.setattr(halves, name, failing)


def test_a_search_makes_do_with_less(device, small_room, monkeypatch):
    run_out(monkeypatch, "multiply", lambda queries, rows: len(queries) > 8)
    model = assert_same_neighbours(device, *gaussian(7000, 40))
    assert tiles_of(model)._n_resident == 1
    assert [tile.device.type for tile in tiles_of(model)._tiles[1:]] == ["cpu"] * 6


def test_a_fit_makes_do_with_less(device, small_room, monkeypatch):
    run_out(monkeypatch, "pack_rows", lambda points: len(points) > 200)
    assert not used_the_cpu(assert_same_neighbours(device, *gaussian(3000, 40)))


def test_a_search_takes_shorter_tiles_when_cublas_runs_out(device, monkeypatch):
    monkeypatch.setattr(tiles, "room_on", lambda device: tiles.Room(0, 8 << 20))
    error = RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate`")
    run_out(monkeypatch, "multiply", lambda queries, rows: len(rows) > 1024, error)
    assert not used_the_cpu(assert_same_neighbours(device, *gaussian(9000, 40)))


def test_another_error_of_the_device_is_raised_at_once(device, small_room, monkeypatch):
    rows, queries = gaussian(7000, 5)
    model = NearestNeighbors(device=device).fit(rows)
    run_out(monkeypatch, "multiply", lambda *operands: True, RuntimeError("illegal instruction"))
    with pytest.raises(RuntimeError, match="illegal"):
        model.kneighbors(queries)
    assert tiles_of(model)._n_resident == 4


def test_no_memory_at_all_is_an_error_that_spoils_nothing(device, small_room, monkeypatch):
    rows, queries = gaussian(3000, 5)
    model = NearestNeighbors(device=device).fit(rows)
    expected = model.kneighbors(queries)
    with monkeypatch.context() as patch:
        run_out(patch, "multiply", lambda *operands: True)
        with pytest.raises(torch.OutOfMemoryError):
            model.kneighbors(queries)
    np.testing.assert_array_equal(model.kneighbors(queries), expected)


def test_the_room_counts_what_pytorch_has_cached(monkeypatch):
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda device: (1 << 30, 80 << 30))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda device: 7 << 30)
    monkeypatch.setattr(torch.cuda, "memory_allocated", lambda device: 5 << 30)
    assert tiles.room_on(torch.device("cuda:0")) == (2 << 30, 3 << 27)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_rows_beyond_a_real_limit():
    torch.cuda.empty_cache()
    limit = torch.cuda.memory_reserved() + (400 << 20)
    torch.cuda.set_per_process_memory_fraction(limit / torch.cuda.mem_get_info()[1])
    try:
        rows = np.random.default_rng(0).standard_normal((2_000_000, 128), np.float32)
        assert not used_the_cpu(assert_same_neighbours("cuda", rows, rows[:500] + 0.5))
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
