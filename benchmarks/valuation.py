"""Prices a year after the last sale, and prices among mistyped ones."""

import warnings

import numpy as np

from nearkin import AutoKNeighborsRegressor
from tests.auto.homes import sales

SEEDS = range(100, 110)


def figures(growth, years, factor, **parameters):
    """The median prediction over price, the mean error and the share within the 90% range."""
    for seed in SEEDS:
        (X, y), (new, prices) = sales(1500, seed, growth), sales(1000, seed + 1000, growth, years)
        y = y.scatter(range(7), y[:7] * factor)
        predictor = AutoKNeighborsRegressor(**parameters).fit(X, y)
        ratios, prices = predictor.assess(new).predictions / prices.to_numpy(), prices.to_numpy()
        lower, upper = predictor.predict_interval(new).T
        held = (lower <= prices) & (prices <= upper)
        yield np.median(ratios) - 1, np.abs(ratios - 1).mean(), held.mean()


def main():
    print("| Sales | Valued | Median bias | Mean error | In the 90% range | As a plain vote |")
    print("|---|---|---|---|---|---|")
    for name, *case in (
        ("rising 12% a year | a year after the last", 0.12, (3.9, 4.1), 1),
        ("rising 3% a year | a year after the last", 0.03, (3.9, 4.1), 1),
        ("falling 8% a year | a year after the last", -0.08, (3.9, 4.1), 1),
        ("steady | in the same years", 0, (0, 3), 1),
        ("steady, 7 prices 100 times too high | in the same years", 0, (0, 3), 100),
    ):
        bias, error, held = np.mean(list(figures(*case)), axis=0)
        plain = np.mean(list(figures(*case, adjust=False, keep_wild=True)), axis=0)[1]
        print(f"| {name} | {bias:+.1%} | {error:.1%} | {held:.0%} | {plain:.1%} off |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
