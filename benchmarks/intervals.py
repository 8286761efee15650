"""How many new values the 90% prediction intervals hold: ``python -m benchmarks.intervals``.

The shares are given for each fifth of the predictions. A made table is fitted once and scored on
10,000 new rows. A real one is predicted half by half, each from the other.
"""

import warnings

import numpy as np
from sklearn.model_selection import KFold

import nearkin
from benchmarks.accuracy import from_r

N_NEW, N_BANDS = 10_000, 5
REAL = {
    "diamonds": from_r("ggplot2", "diamonds", "price"),
    "SLID wages": from_r("carData", "SLID", "wages"),
    "Sacramento houses": from_r("modeldata", "Sacramento", "price"),
}


def made(kind, n_rows):
    rng = np.random.default_rng(0)
    X, noise = rng.uniform(size=(n_rows + N_NEW, 5)), rng.normal(size=n_rows + N_NEW)
    level = 2 * X[:, 0] + X[:, 1] + np.sin(6 * X[:, 2]) / 2
    y = {
        "skewed": np.exp(level + 0.3 * noise),
        "heteroscedastic": level + noise * (0.05 + X[:, 3] * X[:, 0]),
        "heavy tails": level + rng.standard_t(2.5, len(X)) / 4,
    }[kind]
    yield X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def real(load):
    X, y = load()
    y = np.asarray(y, float)
    for train, test in KFold(2, shuffle=True, random_state=0).split(X):
        yield X.iloc[train], y[train], X.iloc[test], y[test]


def measure(name, splits):
    parts = []
    for X, y, new, actual in splits:
        model = nearkin.AutoKNeighborsRegressor().fit(X, y)
        low, high = model.predict_interval(new).T
        parts.append([model.predict(new), (low <= actual) & (actual <= high)])
    predicted, held = np.hstack(parts)
    bands = np.array_split(held[np.argsort(predicted)], N_BANDS)
    shares = " | ".join(f"{100 * own.mean():.1f}" for own in (held, *bands))
    print(f"| {name} | {len(y):,} | {len(held):,} | {shares} |", flush=True)


def main():
    warnings.simplefilter("ignore")
    print("| Table | Training rows | New rows | All | Lowest fifth | 2 | 3 | 4 | Highest |")
    print("|---" * 9 + "|")
    for kind in ("skewed", "heteroscedastic", "heavy tails"):
        for n_rows in (500, 3000):
            measure(kind, made(kind, n_rows))
    for name, load in REAL.items():
        measure(name, real(load))


if __name__ == "__main__":
    main()
