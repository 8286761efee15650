"""Write the made-up tables that the manual's guides use, into this folder."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

HERE = Path(__file__).parent


def customers(n_rows):
    """Who left a subscription. Many calls, a monthly plan and a short stay make that likelier."""
    random = np.random.default_rng(0)
    plan = random.choice(["monthly", "yearly", "two years"], n_rows, p=[0.5, 0.3, 0.2])
    months, calls = random.integers(1, 72, n_rows), random.poisson(1.5, n_rows)
    fee, age = random.uniform(20, 110, n_rows).round(2), random.integers(18, 80, n_rows)
    log_odds = 2.5 * (plan == "monthly") + 1.1 * calls - 0.07 * months + 0.02 * fee - 3.5
    has_left = random.logistic(size=n_rows) < log_odds
    return pl.DataFrame(
        {
            "customer_id": [f"C{number:04}" for number in range(1, n_rows + 1)],
            "plan": plan,
            "months": months,
            "fee": [f"${amount:.2f}" for amount in fee],
            "calls": calls,
            "age": pl.Series(age).scatter(random.choice(n_rows, n_rows // 20), None),
            "status": np.where(has_left, "left", "stayed"),
        }
    )


def sales(n_rows):
    """Homes whose prices rise by about a tenth a year. One price has two zeros too many."""
    random = np.random.default_rng(0)
    days, area = random.integers(0, 1095, n_rows), random.integers(45, 180, n_rows)
    north, east = random.random((2, n_rows))
    place = 0.3 * np.sin(5 * north) * np.cos(4 * east)
    price = 4000 * area * np.exp(place + 0.1 * days / 365 + random.normal(0, 0.05, n_rows))
    price[7] *= 100
    return pl.DataFrame(
        {
            "sale_id": [f"S{number:04}" for number in range(1, n_rows + 1)],
            "sold": [date(2022, 1, 1) + timedelta(int(day)) for day in days],
            "lat": (52.3 + 0.05 * north).round(4),
            "lon": (4.8 + 0.08 * east).round(4),
            "area": area,
            "price": price.round(-3).astype(int),
        }
    )


everyone = customers(705)
everyone[:600].write_csv(HERE / "customers.csv")
everyone[600:700].write_csv(HERE / "more-customers.csv")
everyone[700:].drop("status").write_csv(HERE / "new-customers.csv")
sales(800).write_csv(HERE / "sales.csv")
(HERE / "homes.csv").write_text(
    "sale_id,sold,lat,lon,area\nH1,2025-03-01,52.32,4.81,96\nH2,2025-03-01,52.34,4.86,140\n"
)
