"""A column of number lists is one column, whose geometry is kept."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.spatial.distance import pdist

import nearkin
from nearkin.auto import honest_score
from nearkin.storage import ModelFileError
from tests.auto.tables import classifier
from tests.auto.texts import embeddings
from tests.storage.editing import content_of, load_changed

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.auto.PredictionWarning")

FORMS = {
    "array": lambda rows: pl.DataFrame({"v": pl.Series(rows, dtype=pl.Array(pl.Float64, 12))}),
    "list": lambda rows: pl.DataFrame({"v": rows}),
    "pandas lists": lambda rows: pd.DataFrame({"v": rows}),
    "pandas arrays": lambda rows: pd.DataFrame({"v": [np.array(r) if r else np.nan for r in rows]}),
    "json": lambda rows: pl.DataFrame({"v": [str(row) if row else "NA" for row in rows]}),
    "numpy's print": lambda rows: pl.DataFrame(
        {"v": [np.array2string(np.array(r), precision=17) if r else "[]" for r in rows]}
    ),
}


def quick(**settings):
    return classifier(**{"scaling": "standard", "p": 2} | settings)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_model(form):
    matrix, y = embeddings()
    rows = [None, *matrix[1:].round(9).tolist()]
    model, usual = (quick().fit(FORMS[each](rows), y) for each in (form, "list"))
    assert [(c.role, c.length, c.n_missing) for c in model.columns_] == [("embedding", 12, 1)]
    assert np.array_equal(model.embed(FORMS["list"](rows)), usual.embed(FORMS[form](rows)))
    assert np.array_equal(model.embed(FORMS[form]([None]))[0], usual.embed(FORMS[form](rows))[0])


@pytest.mark.parametrize("scaling", ["none", "standard", "minmax", "robust", "weighted"])
def test_distances_keep_their_proportions(scaling):
    matrix, y = embeddings(60, 1100)
    matrix = np.clip(matrix, -2, 2)  # a learned space damps wilder values
    X = pl.DataFrame({"v": matrix})
    ratios = pdist(quick(scaling=scaling).fit(X, y).embed(X)) / pdist(matrix)
    assert ratios == pytest.approx(ratios[0])


def test_a_long_embedding_counts_as_one_column():
    noise, _ = embeddings(length=300)
    x = np.random.default_rng(1).normal(size=len(noise))
    X = pl.DataFrame({"v": 1000 * noise, "x": x})
    model = quick().fit(X, x > 0)
    assert model.embed(X).var(axis=0).sum() == pytest.approx(2)
    assert model.tuning_.best_curve.mean.max() > 0.9


@pytest.mark.parametrize("scaling", ["standard", "weighted"])
def test_a_blank_is_near_the_other_blanks_and_no_one_else(scaling):
    matrix = np.random.default_rng(0).normal(size=(200, 100))
    rows = [None] * 20 + matrix[20:].tolist()
    X = pl.DataFrame({"v": rows})
    model = quick(n_neighbors=5, scaling=scaling).fit(X, matrix[:, 0] > 0)
    points = model.embed(pl.DataFrame({"v": [None, *np.roll(matrix, 1, axis=1).tolist()]}))
    are_blank = model.estimator_.kneighbors(points, return_distance=False) < 20
    assert are_blank[0].all() and are_blank[1:].mean() < 0.1


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ([0.5] * 11, "has 11 numbers, where the column has 12"),
        ([np.inf] + [0.5] * 11, "missing or infinite"),
        ([np.nan] + [0.5] * 11, "missing or infinite"),
        ("[0.1 0.2 ... 0.3]", "not a whole list of numbers"),
        ("0.5", "not a whole list of numbers"),
    ],
)
def test_a_wrong_cell_is_named(cell, cause):
    matrix, y = embeddings()
    rows = [str(row) if isinstance(cell, str) else row for row in matrix.tolist()]
    model, X = quick().fit(pl.DataFrame({"v": rows}), y), pl.DataFrame({"v": [*rows[1:], cell]})
    with pytest.raises(ValueError, match=f"Row 199, column 'v'.*{cause}"):
        model.predict(X)
    with pytest.raises(ValueError, match=f"Row 199, column 'v'.*{cause}"):
        quick(columns={"v": "embedding"}).fit(X, y)


def test_other_lists_are_no_embedding():
    matrix, y = embeddings()
    ragged = [row[: 2 + i % 3] for i, row in enumerate(matrix.tolist())]
    X = {"x": matrix[:, 0], "ragged": ragged, "spelt": list(map(str, ragged)), "off": matrix}
    X["bins"] = ["[0, 10]", "[10, 20]"] * 100
    columns = quick(columns={"off": "ignore"}).fit(pl.DataFrame(X), y).columns_
    assert [column.role for column in columns] == ["number", *["ignore"] * 3, "category"]
    assert all("numbers, where the column has 2" in column.reason for column in columns[1:3])


def test_near_copies_do_not_raise_the_score():
    rng = np.random.default_rng(0)
    matrix, y = rng.normal(size=(150, 40)), rng.integers(2, size=150)
    X = pl.DataFrame({"v": np.r_[matrix, matrix + rng.normal(0, 0.02, matrix.shape)]})
    assert honest_score(quick(), X, np.r_[y, y]).value < 0.62


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int8])
def test_the_same_bits_alone_in_any_order_and_after_saving(dtype, tmp_path):
    matrix, y = embeddings(length=300)
    X = pl.DataFrame({"v": (30 * matrix).astype(dtype), "x": matrix[:, 1]})
    X = X.with_columns(v=pl.when(pl.col("x") < 1.5).then("v"))
    model = quick(scaling="stretched").fit(X, y)
    nearkin.save(model, tmp_path / "m")
    loaded, points = nearkin.load(tmp_path / "m"), model.embed(X)
    turned = quick(scaling="stretched", n_jobs=2).fit(X[::-1, ::-1], y[::-1])
    assert np.array_equal(points[7:8], model.embed(X[7:8]))
    assert np.array_equal(points, loaded.embed(X)) and np.array_equal(points, turned.embed(X))
    assert loaded.training_rows_.equals(model.training_rows_)


def test_a_file_whose_lengths_disagree_is_refused():
    matrix, y = embeddings()
    content = content_of(quick().fit(pl.DataFrame({"v": matrix}), y))
    for damaged in (matrix[:, 1:], matrix[1:], matrix * np.nan, matrix.astype(np.float16)):
        with pytest.raises(ModelFileError):
            load_changed(content, "model.values.0.present", damaged)
    with pytest.raises(ModelFileError):
        load_changed(content, "model.columns.all.0.length", lambda length: length - 1)


def test_an_explanation_shows_it_as_one_short_column():
    matrix, y = embeddings()
    (explanation,) = (
        quick()
        .fit(pl.DataFrame({"v": matrix}), y)
        .explain(pl.DataFrame({"v": [[0.12345, -2.0] + [0.0] * 10]}))
    )
    assert list(explanation.names) == ["v"] and "[0.123, -2.0, …]" in str(explanation)
