"""Small tables with known structure, and settings that make a fit quick."""

import numpy as np
import polars as pl

from nearkin import AutoKNeighborsClassifier, AutoKNeighborsRegressor
from nearkin.columns import type_table
from nearkin.fitting import Settings, prepare

QUICK = {"scaling": "standard", "p": 2}


def classifier(**settings):
    return AutoKNeighborsClassifier(**QUICK | settings)


def regressor(**settings):
    return AutoKNeighborsRegressor(**QUICK | settings)


def problem_of(table, y, groups=None, columns=None, **settings):
    """The rows as tuning gets them."""
    settings = Settings.of(y.dtype.kind != "f", **QUICK | settings)
    return prepare(type_table(table, columns or {}), y, settings, groups)


def blobs(n_rows=120, gap=4.0, seed=0):
    """Two classes, one after the other, whose ``length`` differs by ``gap`` deviations."""
    random = np.random.default_rng(seed)
    is_big = np.arange(n_rows) >= n_rows // 2
    length, width = random.normal(10, 1, (2, n_rows))
    table = pl.DataFrame({"length": length + gap * is_big, "width": width})
    return table, np.where(is_big, "big", "small")


def mixed(n_rows=150, seed=0):
    """Every kind of column, with empty cells; labels; and values."""
    random = np.random.default_rng(seed)
    size, colour = random.normal(size=n_rows), random.choice(["red", "green", "blue"], n_rows)
    table = pl.DataFrame(
        {
            "id": [f"R{i:03}" for i in range(n_rows)],
            "size": np.where(random.random(n_rows) < 0.1, np.nan, size),
            "count": random.integers(0, 9, n_rows).astype(np.uint8),
            "colour": colour,
            "town": [f"town {i}" for i in random.integers(0, 40, n_rows)],
            "sold": random.random(n_rows) < 0.5,
            "day": np.datetime64("2020-01-01") + random.integers(0, 900, n_rows),
        }
    )
    values = size + 2 * (colour == "red") + random.normal(0, 0.3, n_rows)
    return table, np.where(values > 0.7, "high", "low"), values


def roles(model):
    return {column.name: column.role for column in model.columns_}
