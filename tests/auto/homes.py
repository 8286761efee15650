"""Made-up sales of homes, whose prices depend on the place, the size and the date."""

import datetime

import numpy as np
import polars as pl

START = datetime.datetime(2020, 1, 1)


def sales(n, seed=0, growth=0.0, years=(0, 3)):
    random = np.random.default_rng(seed)
    when, (north, east) = random.uniform(*years, n), random.random((2, n))
    size = random.uniform(40, 200, n).round()
    logs = np.log(3000 * size) + 0.4 * np.sin(6 * north) * np.cos(5 * east) + growth * when
    table = pl.DataFrame(
        {
            "sold": [START + datetime.timedelta(days=int(365 * year)) for year in when],
            "lat": 59.8 + 0.2 * north,
            "lon": 10.5 + 0.4 * east,
            "size": size,
        }
    )
    return table, pl.Series("price", np.exp(logs + random.normal(0, 0.06, n)).round(-2))
