"""The command line as a user waits for it, and the size of a model file.

python -m benchmarks.cli [start] [predict] [size]
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import datasets
from benchmarks.harness import best_of
from nearkin.data import IRIS

TRAINING_ROWS = 10_000
ROWS_AT_A_TIME = 100_000  # a child's peak memory starts at its parent's, so this one stays small


def nearkin(*words, **variables):
    """Run a command. Return its seconds and its peak resident megabytes (Linux)."""
    command = [sys.executable, "-m", "nearkin", *map(str, words)]
    start = time.perf_counter()
    process = subprocess.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def start(folder):
    print(f"--help: {best_of(5, lambda: nearkin('--help'))[0]:.2f} s")
    fit = ("fit", IRIS, "--target", "species", "--out", folder / "iris.nearkin")
    first, second = (nearkin(*fit, NUMBA_CACHE_DIR=str(folder / "cache"))[0] for _ in range(2))
    print(f"fit on Iris: {first:.1f} s with an empty compile cache, then {second:.1f} s")


def write_rows(path, n_rows, seed):
    """An id, four measurements, a category and one of three classes."""
    rng = np.random.default_rng(seed)
    with path.open("wb") as file:
        for first in range(0, n_rows, ROWS_AT_A_TIME):
            size = min(ROWS_AT_A_TIME, n_rows - first)
            kinds = rng.integers(3, size=size)
            pl.DataFrame(
                {
                    "id": np.arange(first, first + size),
                    **{name: rng.normal(2 * kinds).round(3) for name in "abcd"},
                    "site": pl.Series(["north", "south", "west"])[rng.integers(3, size=size)],
                    "kind": pl.Series(["low", "middle", "high"])[kinds],
                }
            ).write_csv(file, include_header=first == 0)


def predict(folder, sizes):
    data, model, out = folder / "rows.csv", folder / "rows.nearkin", folder / "out.csv"
    write_rows(data, TRAINING_ROWS, seed=0)
    nearkin("fit", data, "--target", "kind", "--k", 10, "--out", model)
    nearkin("predict", model, data, "--out", out)  # compiles
    for n_rows in sizes:
        write_rows(data, n_rows, seed=1)
        seconds, megabytes = nearkin("predict", model, data, "--out", out)
        both = pl.concat(
            [pl.scan_csv(data), pl.scan_csv(out).rename({"id": "same"})], how="horizontal"
        )
        in_order, right = (
            both.select(
                pl.col("id").eq_missing(pl.col("same")).all(),
                (pl.col("kind") == pl.col("prediction")).mean(),
            )
            .collect(engine="streaming")
            .row(0)
        )
        print(
            f"predict, {n_rows:,} rows ({data.stat().st_size / 1e6:.0f} MB): {seconds:.1f} s, "
            f"peak {megabytes:.0f} MB; ids in order: {in_order}; {right:.1%} right"
        )


def size(folder):
    from nearkin import KNeighborsClassifier, load, save

    X, y, queries, _ = datasets.fashion_mnist()
    model, path = KNeighborsClassifier().fit(X.astype(np.float64), y), folder / "fashion.nearkin"
    saving, _ = best_of(3, lambda: save(model, path))
    loading, loaded = best_of(3, lambda: load(path))
    same = np.array_equal(loaded.kneighbors(queries[:500]), model.kneighbors(queries[:500]))
    print(
        f"Fashion-MNIST, given as float64: {path.stat().st_size / 1e6:.2f} MB on disk for "
        f"{X.size / 1e6:.2f} MB of pixels; save {saving:.2f} s, load {loading:.2f} s; "
        f"same neighbours: {same}"
    )


def main(words=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["start", "predict", "size"])
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    args = parser.parse_args(words)
    parts = {"start": start, "predict": lambda folder: predict(folder, args.rows), "size": size}
    for part in args.parts:
        with TemporaryDirectory() as folder:
            parts[part](Path(folder))


if __name__ == "__main__":
    main()
