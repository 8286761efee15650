"""``nearkin fit`` and an Auto estimator fit the same model from the same cells."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from nearkin import load
from nearkin.auto import honest_score
from tests.auto.tables import classifier, regressor
from tests.cli.conftest import write

N = 72
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=N).round(3)
NOISY = X + RANDOM.normal(0, 0.5, N)
SIDES = np.where(NOISY > 0, "right", "left").tolist()


def cycle(*cells):
    return [cells[i % len(cells)] for i in range(N)]


TABLES = {
    "ids": {
        "sample": range(501, 501 + N),
        "shop_id": cycle(1, 2, 3, 10),
        "case id": [*range(N - 1), "70b"],
        "label": SIDES,
    },
    "saved index": {"": range(N), "Unnamed: 0": RANDOM.permutation(N) ** 2, "label": SIDES},
    "misspellings": {
        "town": ["bern", "ＯＳＬＯ", *cycle("Bern", "Oslo", "Rome")[2:]],
        "sold": ["ｙｅｓ", *cycle("yes", "no")[1:]],
        "label": ["LEFT", " right ", *SIDES[2:]],
    },
    # Too common to be a misspelling in the whole table, but not in every fold.
    "similar labels": {"label": ["Left"] * 7 + ["left"] * 34 + ["right"] * 31},
    "numbered classes": {"label": np.digitize(NOISY, [-1, -0.4, 0, 0.4, 1]) * 3 - 2},
    "markers": {
        "size": cycle(1.5, "?", 2.25, "", 7, 3.5, 4),
        "ticked": cycle(1, "?", "", "1.0"),
        "label": SIDES,
    },
    "spelling shown by another column": {
        "price": cycle("1,5", "2,25", "7", "0,5", "3,75"),
        "x": [str(value).replace(".", ",") for value in X],
        "mass": cycle("1,250", "2,500", "3,125"),
        "born": cycle("13/02/2001", "01/03/2002", "05/04/2003", "20/11/1999"),
        "seen": cycle("01/02/2024", "03/01/2024", "02/03/2024"),
        "label": [f"{value + 5:.3f}".replace(".", ",") for value in NOISY],
    },
    "money": {"cost": cycle("$1,200.50", "$3", "(7)"), "label": [f"${v + 5:.2f}" for v in NOISY]},
}
READERS = {
    "polars": lambda path: pl.read_csv(path, infer_schema_length=None),
    "polars text": lambda path: pl.read_csv(path, infer_schema=False),
    "pandas": pd.read_csv,
}


def decisions(model):
    return [(column.role, column.reason, column.n_missing) for column in model.columns_]


@pytest.mark.parametrize("name", TABLES)
def test_the_command_and_the_library_fit_the_same_model(nearkin, name):
    said = nearkin.fit(write("d.csv", **TABLES[name] | {"x": TABLES[name].get("x", X)}))
    saved = load("m.nearkin")
    is_classes = said["task"] == "classification"
    rows = nearkin.predict("d.csv", *["--proba"] * is_classes).rows
    for read in READERS.values():
        frame = read("d.csv")
        cells, y = frame[[name for name in frame.columns if name != "label"]], frame["label"]
        model = (classifier() if is_classes else regressor()).fit(cells, y)
        assert decisions(model) == decisions(saved)
        assert model.tuning_.to_dict() == saved.tuning_.to_dict()
        assert model.notes_ == saved.notes_
        assert honest_score(model, cells, y).value == said["score"]["value"]
        assert list(map(str, model.predict(cells))) == [row["prediction"] for row in rows]
        if is_classes:
            shares = [[float(row[f"probability_{c}"]) for c in model.classes_] for row in rows]
            # Of level classes the winner gets a last bit more, if another is sorted before it.
            assert model.predict_proba(cells) == pytest.approx(np.array(shares), abs=1e-15)


def test_a_fold_keeps_the_classes_of_the_whole_table():
    """Declared categories are never corrected, so they show what the folds should do."""
    y = pl.Series(TABLES["similar labels"]["label"])
    cells = pl.DataFrame({"x": np.arange(N) + X / 10})
    score, declared = (
        honest_score(classifier(), cells, y.cast(t)) for t in (pl.String, pl.Categorical)
    )
    assert score.to_dict() == declared.to_dict()
    assert all(own.recall > 0.5 for own in score.per_class)


@pytest.mark.parametrize("labels", [("0", "1", "?"), ("a", "b", " ")])
def test_a_row_that_the_command_leaves_out_is_refused_unless_its_label_is_declared(labels):
    y = pl.Series(cycle(*labels))
    with pytest.raises(ValueError, match="missing value at row 2"):
        classifier().fit(X[:, None], y)
    assert len(classifier().fit(X[:, None], y.cast(pl.Categorical)).classes_) == 3
