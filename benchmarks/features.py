"""The jobs of a valuation, in Python and by command: ``python -m benchmarks.features``.

Each is timed once, after a first round on the small table. A tenth as many new rows are predicted.
"""

import datetime
import warnings
from contextlib import chdir
from tempfile import TemporaryDirectory

import polars as pl

import nearkin
from benchmarks.cli import nearkin as command
from benchmarks.harness import as_time, best_of
from tests.auto.homes import sales

SIZES = 1_000, 100_000
SINCE = datetime.datetime(2022, 1, 1)


def write_tables(n_rows):
    for name, (X, y) in {"old": sales(n_rows, 0, 0.1), "new": sales(n_rows // 10, 1, 0.1)}.items():
        table = X.with_columns(y, size=pl.format("{}平米", "size"))
        table.write_csv(f"{name}.csv")
    table[:10].write_csv("ten.csv")


def jobs():
    """Each job's title, its work in Python and its command. They run in this order."""
    old, new = nearkin.read_table("old.csv"), nearkin.read_table("new.csv")
    X, y, ten, model = old.drop("price"), old["price"], new[:10], nearkin.AutoKNeighborsRegressor()
    on_new, on_ten = "m new.csv --out out.csv", "m ten.csv --out"
    return {
        "Read, with units": (lambda: nearkin.read_table("old.csv"), None),
        "Fit": (lambda: model.fit(X, y), None),
        "Fit and score": (
            lambda: (nearkin.auto.honest_score(model, X, y), model.fit(X, y)),
            "fit old.csv --target price --out m",
        ),
        "Predict": (lambda: model.predict(new), f"predict {on_new}"),
        "with ranges": (lambda: model.predict_interval(new), f"predict {on_new} --interval 0.9"),
        "Comparables since a date": (
            lambda: model.where(pl.col("sold") >= SINCE).neighbors(new),
            f"neighbors {on_new} --since {SINCE.date()}",
        ),
        "Reasons for ten rows": (
            lambda: [why.effects for why in model.explain(ten)],
            f"predict {on_ten} out.csv --reasons 3",
        ),
        "Add ten rows": (lambda: model.partial_fit(ten, ten["price"]), "update m --add ten.csv"),
        "Remove a row": (lambda: model.remove([5]), "update m --remove 5"),
        "Audit": (lambda: nearkin.auto.audit(X, y), "audit old.csv --target price --out out.csv"),
    }


def measure(n_rows):
    with TemporaryDirectory() as folder, chdir(folder):
        write_tables(n_rows)
        return {
            title: (as_time(best_of(1, work)[0]), words and as_time(command(*words.split())[0]))
            for title, (work, words) in jobs().items()
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    small, large = [measure(n_rows) for n_rows in (SIZES[0], *SIZES)][1:]
    print("| Job | 1,000 rows: Python | Command | 100,000 rows: Python | Command |")
    print("|---" * 5 + "|")
    for title in small:
        print("|", " | ".join(cell or "" for cell in (title, *small[title], *large[title])), "|")
