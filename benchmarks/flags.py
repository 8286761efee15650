"""How often `assess` flags ordinary new rows, and damaged ones: ``python -m benchmarks.flags``.

Half of each table trains a model, in one plain and one learned space by turns, and the other half
is assessed: as it is, with one number column moved by ten deviations, and with one column blank.
"""

import numpy as np
import pandas as pd

from benchmarks.datasets import mlbench
from nearkin import AutoKNeighborsRegressor

REAL = ("Glass", "Sonar", "Ionosphere", "Vehicle", "PimaIndiansDiabetes2", "HouseVotes84")
REAL += ("Soybean", "BostonHousing", "Ozone")
N_SEEDS = 6


def synthetic(kind, n_rows, rng):
    normal = rng.normal(size=(n_rows, 10))
    cells = {
        "normal": normal,
        "log-normal": np.exp(1.5 * normal),
        "counts": rng.poisson(0.5, normal.shape),
        "gaps": np.where(rng.random(normal.shape) < np.geomspace(0.001, 0.3, 10), np.nan, normal),
    }
    if kind in cells:
        return pd.DataFrame(cells[kind])
    levels = {f"c{i}": [f"v{v}" for v in rng.zipf(1.5 + i, n_rows)] for i in range(4)}
    return pd.DataFrame(levels | {"x": normal[:, 0]})


def rates(table, seed):
    rng = np.random.default_rng(seed)
    table = table.iloc[rng.permutation(len(table))].reset_index(drop=True)
    old, new = table[: len(table) // 2], table[len(table) // 2 :]
    y = pd.factorize(old.iloc[:, -1], sort=True)[0] + rng.normal(size=len(old))
    scaling = ("standard", "weighted")[seed % 2]
    model = AutoKNeighborsRegressor(5, weights="uniform", scaling=scaling, p=2).fit(old, y)
    names = {str(name): name for name in table}

    def flagged(column=None, change=None):
        rows = new.copy()
        if column is not None:
            rows[column] = change(rows[column])
        return np.mean(model.assess(rows).warnings != "")

    numbers = [names[name] for name in model.used_columns_ if old[names[name]].dtype.kind in "if"]
    shifted = np.nan
    if numbers:
        column = numbers[rng.integers(len(numbers))]
        shifted = flagged(column, lambda cells: cells + 10 * old[column].std())
    return flagged(), shifted, flagged(names[rng.choice(model.used_columns_)], lambda _: np.nan)


def main():
    print("| Table | Ordinary, % | Shifted, % | Blank column, % |\n|---|---|---|---|")
    seeds = range(N_SEEDS)
    tables = {
        f"{kind}, {n} rows": [synthetic(kind, 2 * n, np.random.default_rng(s)) for s in seeds]
        for kind in ("normal", "log-normal", "counts", "gaps", "rare categories")
        for n in (100, 1000)
    }
    for name, own in (tables | {name: [mlbench(name)] * N_SEEDS for name in REAL}).items():
        means = 100 * np.mean([rates(table, seed) for seed, table in enumerate(own)], axis=0)
        print(f"| {name} | {means[0]:.2f} | {means[1]:.0f} | {means[2]:.0f} |", flush=True)


if __name__ == "__main__":
    main()
