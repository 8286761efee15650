"""Time and peak memory of an automatic fit on large tables: ``python -m benchmarks.scale``.

Each table is fitted in its own process. The memory is that whole process's, with the table in it.
"""

import argparse
import json
import time

import numpy as np
import polars as pl

from benchmarks.harness import in_own_process, reset_peak, resident_megabytes
from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor

N_TEST_ROWS = 2000


def numbers(random, n_rows, n_columns):
    """Independent columns, which no index can prune, of which five make the value."""
    X = random.standard_normal((n_rows + N_TEST_ROWS, n_columns))
    signal = X[:, 0] + np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 3] + np.abs(X[:, 4])
    return X, signal + random.normal(0, 0.5, len(X))


def long_classes(random):
    X, values = numbers(random, 1_000_000, 20)
    return X, np.digitize(values, [0, 1.5])


def long_noise(random):
    """No column stands out, so the space keeps all of them and k is widened to its limit."""
    X, _ = numbers(random, 1_000_000, 20)
    return X, random.integers(0, 3, len(X))


def wide(random):
    X, values = numbers(random, 2000, 10_000)
    return X, values > 0.8


def many_levels(random):
    X, values = numbers(random, 500_000, 5)
    shops = random.integers(0, 50_000, len(X))
    table = pl.DataFrame(X).with_columns(shop="shop " + pl.Series(shops).cast(pl.String))
    return table, values + random.normal(0, 1.5, 50_000)[shops] > 0.8


TABLES = {
    "classes": ("1,000,000 x 20, three classes", long_classes),
    "values": ("1,000,000 x 20, regression", lambda random: numbers(random, 1_000_000, 20)),
    "noise": ("1,000,000 x 20, chance labels", long_noise),
    "wide": ("2,000 x 10,000", wide),
    "levels": ("500,000 x 6, a category of 50,000 levels", many_levels),
}


def measure(name):
    X, y = TABLES[name][1](np.random.default_rng(0))
    kind = AutoKNeighborsRegressor if y.dtype.kind == "f" else AutoKNeighborsClassifier
    reset_peak()
    start = time.perf_counter()
    model = kind().fit(X[N_TEST_ROWS:], y[N_TEST_ROWS:])
    seconds, megabytes = time.perf_counter() - start, resident_megabytes(peak=True)
    score = model.score(X[:N_TEST_ROWS], y[:N_TEST_ROWS])
    return {"seconds": seconds, "megabytes": megabytes, "score": score, **model.best_params_}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of: {', '.join(TABLES)}")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.child:
        print(json.dumps(measure(arguments.child)))
        return
    print("| Table | Fit, s | Peak memory, MB | Space | k | Test score |\n" + "|---" * 6 + "|")
    for name in arguments.tables or TABLES:
        result = in_own_process("benchmarks.scale", "--child", name)
        row = "{seconds:.0f} | {megabytes:,.0f} | {scaling} | {n_neighbors} | {score:.3f}"
        print(f"| {TABLES[name][0]} | {row.format(**result)} |", flush=True)


if __name__ == "__main__":
    main()
