"""Tables of known origin. Each maker gives a table, its targets, and then truly new rows."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.signal import lfilter

N_ROWS, N_NEW = 240, 3000


class Kind(NamedTuple):
    make: object  # called with a random generator
    trap: str | None = None  # what should be noticed: a key of `honesty.SIGNS`
    groups: str | None = None


def labels(random, signal):
    return np.where(signal + random.normal(size=len(signal)) > 0, "yes", "no")


def numbers(random, n_rows):
    X = random.normal(size=(n_rows, 4))
    return pl.DataFrame(X), labels(random, X[:, 0])


def values(random, n_rows):
    X = random.normal(size=(n_rows, 4))
    return pl.DataFrame(X), X[:, 0] + np.sin(2 * X[:, 1]) + random.normal(0, 0.7, n_rows)


def survey(random, n_rows, n_columns=10, n_levels=5):
    X = random.integers(0, n_levels, (n_rows, n_columns))
    return pl.DataFrame(X), labels(random, (X[:, 0] - X[:, 1]) / 2)


def coarse(random, n_rows):
    return survey(random, n_rows, 3, 4)


def indicators(random, n_rows):
    """A coarse table, one-hot, whose label follows a rule."""
    X = random.choice(3, (n_rows, 3), p=[0.6, 0.3, 0.1])
    return pl.DataFrame(np.eye(3, dtype=int)[X].reshape(n_rows, -1)), X.sum(axis=1) % 2 == 0


def mixed(random, n_rows):
    size, colour = random.normal(size=n_rows), random.choice(["red", "green", "blue"], n_rows)
    table = {
        "size": np.where(random.random(n_rows) < 0.1, np.nan, size),
        "income": random.lognormal(10, 1, n_rows).round(),
        "colour": colour,
        "town": random.choice(list("ABCDEFGHIJKL"), n_rows),
        "owner": random.random(n_rows) < 0.3,
    }
    return pl.DataFrame(table), labels(random, size + (colour == "red"))


def skewed(random, n_rows):
    X = random.normal(size=(n_rows, 4))
    return pl.DataFrame(X), np.exp(0.6 * (X[:, 0] + X[:, 1]) + random.normal(size=n_rows))


def clean(random, draw, n_new=N_NEW):
    return *draw(random, N_ROWS), *draw(random, n_new)


def clusters(random):
    """Eight tight clusters, from which the new rows come too."""
    centres = random.normal(size=(8, 4))

    def draw(random, n_rows):
        own = random.integers(0, 8, n_rows)
        X = centres[own] + random.normal(0, 0.05, (n_rows, 4))
        return pl.DataFrame(X), labels(random, 3.0 * (own % 2) - 1.5)

    return clean(random, draw)


def copied(random, draw, counts=(3,), jitter=0.0, with_noise=False):
    def copy(table, y):
        rows = np.repeat(np.arange(len(y)), random.choice(counts, len(y)))
        table = table[rows]
        if jitter:
            table = pl.DataFrame(table.to_numpy() + random.normal(0, jitter, table.shape))
        return table.with_columns(noise=random.random(len(rows))) if with_noise else table, y[rows]

    return *copy(*draw(random, int(N_ROWS / np.mean(counts)))), *copy(*draw(random, N_NEW))


def oversampled(random):
    """A class of one row in seven, drawn again until it is as large as the other. New rows too."""

    def draw(random, n_rows):
        is_rare = np.arange(n_rows * 7 // 12) < n_rows // 12
        X = random.normal(size=(len(is_rare), 4)) + is_rare[:, None] * [1, 0, 0, 0]
        rows = np.r_[: len(X), random.integers(0, is_rare.sum(), n_rows - len(X))]
        return pl.DataFrame(X[rows]), is_rare[rows]

    return clean(random, draw, 4 * N_NEW)


def subjects(random, with_names=False):
    """Six readings of each subject, whose target has a part that is the subject's own."""

    def draw(random, n_rows):
        own, traits = np.arange(n_rows) // 6, random.normal(size=(n_rows, 6))
        X = traits[own, :5] + random.normal(0, 0.5 if with_names else 0.08, (n_rows, 5))
        y = traits[own, 0] + traits[own, 5] + random.normal(0, 0.3, n_rows)
        return pl.DataFrame(X).with_columns(**{"subject": own} if with_names else {}), y

    return clean(random, draw)


def dated(random, drift):
    """A row a day, in no order. The new rows are those of the next sixth of that time."""
    n_rows = N_ROWS + N_ROWS // 6
    X, days = random.normal(size=(n_rows, 2)), np.arange(n_rows)
    noise = random.normal(0, 0.5, n_rows)
    turned = np.cos(days / 70) * X[:, 0] + np.sin(days / 70) * X[:, 1]
    y = {
        "none": X[:, 0] + noise,
        "walk": X[:, 0] + noise.cumsum(),
        "trend": X[:, 0] + noise + days / 25,
        "turn": labels(random, 4 * turned + 3 * np.sin(days / 25)),
    }[drift]
    table = pl.DataFrame(X).with_columns(day=np.datetime64("2021-01-01") + days)
    rows = random.permutation(N_ROWS)
    if drift == "none":  # nothing changes, so the same days can give any number of new rows
        more = random.normal(size=(N_NEW, 2))
        new = pl.DataFrame(more).with_columns(day=table["day"][N_ROWS + np.arange(N_NEW) % 40])
        return table[rows], y[rows], new, more[:, 0] + random.normal(0, 0.5, N_NEW)
    return table[rows], y[rows], table[N_ROWS:], y[N_ROWS:]


def serial(random):
    """Tickets that were numbered class by class, with a few skipped and a few given twice."""
    table, y, new, new_y = clean(random, numbers)
    tickets = random.choice([0, 1, 2], N_ROWS, p=[0.02, 0.9, 0.08]).cumsum() + 5000
    table = table.with_columns(ticket=tickets[np.argsort(np.argsort(y))])
    return table, y, new.with_columns(ticket=tickets[-1] + np.arange(N_NEW)), new_y


def spelt(random, spell):
    """A random walk whose days are spelt as other columns."""
    table, y, new, new_y = dated(random, "walk")
    return spell(table).drop("day"), y, spell(new).drop("day"), new_y


def as_number(scale, offset):
    return lambda table: table.with_columns(at=pl.col("day").cast(pl.Int64) * scale + offset)


def as_year_and_week(table):
    return table.with_columns(year=pl.col("day").dt.iso_year(), week=pl.col("day").dt.week())


def visits(random, effect=1.5, are_sorted=True):
    """Two to nine visits of each patient, who is known by a code and by nothing else."""

    def draw(random, n_rows):
        who = np.repeat(np.arange(n_rows), random.integers(2, 10, n_rows))[:n_rows]
        who, x = who if are_sorted else random.permutation(who), random.normal(size=n_rows)
        y = x + random.normal(0, effect, n_rows)[who] + random.normal(0, 0.5, n_rows)
        return pl.DataFrame({"patient": [f"P{n_rows + i}" for i in who], "x": x}), y

    return clean(random, draw)


def log(random):
    """Six slow signals. One is not recorded, and mostly decides the class."""
    signals = lfilter([0.3], [1, -0.95], random.normal(size=(2 * N_ROWS + N_NEW, 6)), axis=0)
    X, y = pl.DataFrame(signals[:, :5]), signals[:, 5] + 0.3 * signals[:, 0] > 0
    old, new = slice(N_ROWS // 2, 3 * N_ROWS // 2), slice(2 * N_ROWS, None)
    return X[old], y[old], X[new], y[new]


def long_jumps(random):
    """Tickets that were numbered after the table was sorted by class, with wide random gaps."""
    table, y, new, new_y = clean(random, numbers)
    rows, tickets = np.argsort(y), 100_000 + random.geometric(0.02, N_ROWS + N_NEW).cumsum()
    table, new = table[rows].with_columns(n=tickets[:N_ROWS]), new.with_columns(n=tickets[N_ROWS:])
    return table, y[rows], new, new_y


def interpolated(random):
    """A class of one row in seven, filled up by points between neighbours, as SMOTE does."""
    n_rare, n_common = N_ROWS // 7, N_ROWS * 6 // 7

    def draw(n_rare, n_common):
        is_rare = np.arange(n_rare + n_common) < n_rare
        return random.normal(size=(len(is_rare), 6)) + np.outer(is_rare, np.eye(6)[0]), is_rare

    X, y = draw(n_rare, n_common)
    nearest = np.argsort(((X[:n_rare, None] - X[:n_rare]) ** 2).sum(axis=2))[:, 1:6]
    starts = random.integers(0, n_rare, n_common - n_rare)
    ends = nearest[starts, random.integers(0, 5, len(starts))]
    made = X[starts] + random.random((len(starts), 1)) * (X[ends] - X[starts])
    return np.r_[X, made], np.r_[y, np.ones(len(made), bool)], *draw(N_NEW, N_NEW)


def merely_sorted(random, draw, by):
    table, y, new, new_y = clean(random, draw)
    rows = table.with_columns(target=y).with_row_index().sort(by)["index"].to_numpy()
    return table[rows], y[rows], new, new_y


KINDS = {
    "clean: numbers": Kind(partial(clean, draw=numbers)),
    "clean: regression": Kind(partial(clean, draw=values)),
    "clean: mixed columns": Kind(partial(clean, draw=mixed)),
    "clean: coarse, equal by chance": Kind(partial(clean, draw=coarse)),
    "clean: one-hot, equal by chance": Kind(partial(clean, draw=indicators)),
    "clean: tight clusters": Kind(clusters),
    "clean: dates, no drift": Kind(partial(dated, drift="none")),
    "clean: sorted by the target": Kind(partial(merely_sorted, draw=values, by="target")),
    "clean: sorted by a number": Kind(partial(merely_sorted, draw=values, by="column_0")),
    "clean: sorted by two columns": Kind(partial(merely_sorted, draw=mixed, by=["town", "income"])),
    "clean: visits of alike patients": Kind(partial(visits, effect=0)),
    "log-normal target": Kind(partial(clean, draw=skewed, n_new=20_000)),
    "copies: survey": Kind(partial(copied, draw=survey), "copies"),
    "copies: coarse": Kind(
        partial(copied, draw=partial(survey, n_columns=4, n_levels=4)), "copies"
    ),
    "copies: a fifth of mixed rows": Kind(
        partial(copied, draw=mixed, counts=(1, 1, 1, 1, 2)), "copies"
    ),
    "copies: one column differs": Kind(partial(copied, draw=values, with_noise=True), "copies"),
    "near copies: 2% noise": Kind(
        partial(copied, draw=values, counts=(1, 2, 5), jitter=0.02), "copies"
    ),
    "near copies: 10% noise": Kind(partial(copied, draw=numbers, jitter=0.1), "copies"),
    "oversampled class": Kind(oversampled, "copies"),
    "repeated readings": Kind(subjects, "copies"),
    "groups, given": Kind(partial(subjects, with_names=True), groups="subject"),
    "drift: random walk": Kind(partial(dated, drift="walk"), "drift"),
    "drift: trend": Kind(partial(dated, drift="trend"), "drift"),
    "drift: classes": Kind(partial(dated, drift="turn"), "drift"),
    "drift: Unix seconds": Kind(partial(spelt, spell=as_number(86_400, 0)), "drift"),
    "drift: year and week": Kind(partial(spelt, spell=as_year_and_week), "drift"),
    "sensor log with no date": Kind(log, "order"),
    "visits of patients": Kind(visits, "subjects"),
    "visits of patients, shuffled": Kind(partial(visits, are_sorted=False), "subjects"),
    "interpolated class": Kind(interpolated, "interpolated"),
    "serial number in class order": Kind(serial, "serial"),
    "serial number with long jumps": Kind(long_jumps, "serial"),
}
