"""The share of the CPU's peak that the filter reaches: ``python -m benchmarks.peak``.

The peak is the rate of the same multiply-adds in a long tile whose data stays in the first cache,
with no test or selection. The search is timed whole, on one thread, and on data with no projection.
"""

from unittest import mock

import numba
import numpy as np

from benchmarks.harness import best_of
from benchmarks.workloads import drawn, gaussian
from nearkin import NearestNeighbors
from nearkin.index import flat
from nearkin.index.quantizers import quantizers_for
from nearkin.kernels import cpu, tiles
from nearkin.kernels.vectors import aligned

N_WORDS, N_TILES = 128, 200_000


@numba.njit
def run_tiles(tile, words, group, sums):
    for _ in range(N_TILES):
        tiles.run_tile(tile, words.ctypes.data, group.ctypes.data, N_WORDS, sums.ctypes.data)


@numba.njit
def multiply_in_turn(count):
    x = 1.0
    for _ in range(count):
        x *= 1.000000001
    return x


def peak_terms_per_second(kind, terms_per_word):
    words = aligned((N_WORDS, cpu.PANEL_ROWS), np.float32)
    sums = aligned((cpu.GROUP_QUERIES, cpu.PANEL_ROWS), np.float32)
    tile = tiles.compiled_tile(kind, 2.0, cpu.GROUP_QUERIES).address
    group = np.full(cpu.GROUP_QUERIES, words.ctypes.data)
    seconds = best_of(5, lambda: run_tiles(tile, words, group, sums))[0]
    return N_TILES * N_WORDS * sums.size * terms_per_word / seconds


def searched_terms_per_second(kind, n_features):
    rows, queries = drawn(gaussian, 12_800_000 // n_features, 4_000, n_features)
    model = NearestNeighbors(algorithm="brute", n_jobs=1)

    def from_kind(rows, space):
        return [quantizer for quantizer in quantizers_for(rows, space) if quantizer.kind >= kind]

    with mock.patch.object(flat, "quantizers_for", from_kind):
        return rows.size * len(queries) / best_of(2, lambda: model.fit(rows).kneighbors(queries))[0]


def main():
    print(cpu.NAME, f"{8 * cpu.REGISTER_BYTES}-bit registers,", cpu.BYTE_PRODUCT)
    multiplications = 10**8 / best_of(3, lambda: multiply_in_turn(10**8))[0]
    print(
        f"Dependent multiplications: {multiplications / 1e9:.2f} G/s (the clock over their latency)"
    )
    quantizers = {"bytes": (tiles.BYTE_PRODUCTS, 4), "float32": (tiles.SINGLE_DIFFERENCES, 1)}
    for name, (kind, terms_per_word) in quantizers.items():
        peak = peak_terms_per_second(kind, terms_per_word)
        print(f"{name}: the tile alone adds {peak / 1e9:.1f} G terms/s on one core")
        for n_features in (32, 128, 512):
            rate = searched_terms_per_second(kind, n_features)
            print(f"  a search in {n_features} columns: {rate / 1e9:.1f}, {rate / peak:.0%}")


if __name__ == "__main__":
    main()
