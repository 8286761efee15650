"""``predict``, ``evaluate`` and ``explain``."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin as library
from nearkin.cli import predict
from nearkin.tables import delimited
from tests.cli.conftest import clusters, write


@pytest.fixture
def iris(nearkin):
    table = pl.read_csv("iris.csv")
    return table.drop("species"), table["species"]


def test_batches_change_nothing(nearkin, iris_model, iris, monkeypatch):
    whole = nearkin("predict", iris_model, "iris.csv", "--proba", "--keep-all")
    monkeypatch.setattr(delimited, "BLOCK", 1000)
    monkeypatch.setattr(predict, "_MOST_PROBABILITIES", 50)
    assert nearkin("predict", iris_model, "iris.csv", "--proba", "--keep-all").out == whole.out

    model = library.load(iris_model)
    shares = [[float(row[f"probability_{c}"]) for c in model.classes_] for row in whole.rows]
    assert shares == model.predict_proba(iris[0]).tolist()
    assert whole.column("prediction") == model.predict(iris[0]).tolist()
    assert [line.rsplit(",", 5)[0] for line in whole.out.splitlines()] == (
        Path("iris.csv").read_text().splitlines()
    )
    assert nearkin("explain", iris_model, "iris.csv", "--row", 150, "--json").json["columns"][0][
        "value"
    ] == pytest.approx(5.9)


@pytest.mark.parametrize(
    ("name", "read"), [("p.xlsx", pl.read_excel), ("p.parquet", pl.read_parquet)]
)
def test_typed_outputs_have_numbers_as_numbers_and_codes_as_text(nearkin, name, read, monkeypatch):
    table = {"id": [f"{i:03}" for i in range(16)], **clusters(["=1+1", "007"])}
    table["x"][:8] = range(8)
    nearkin.fit(write("d.csv", **table), "--k", 1)
    monkeypatch.setattr(delimited, "BLOCK", 30)
    assert "Wrote 16 rows" in nearkin.predict("d.csv", "--keep", "x", "-o", name).err
    found = read(name).select("id", "x", label="prediction")
    assert found.to_dict(as_series=False) == table


def test_text_never_becomes_a_formula(nearkin):
    labels = ["=1+1", "@SUM(A1)", "-1", "+"]
    nearkin.fit(write("d.csv", **{"=id": [f"=A{i}" for i in range(32)]}, **clusters(labels)))
    result = nearkin.predict("d.csv")
    assert result.column("prediction")[::8] == ["'=1+1", "'@SUM(A1)", "-1", "+"]
    assert result.column("'=id")[0] == "'=A0"


def test_a_copied_column_never_hides_the_prediction(nearkin):
    table = clusters("ab")
    nearkin.fit(write("d.csv", **table))
    write("new.csv", x=[0.2], prediction=["old"], prediction_=["older"])
    (row,) = nearkin.predict("new.csv", "--keep-all").rows
    assert row["prediction"] == "a" and list(row.values())[:3] == ["0.2", "old", "older"]


def test_without_a_header_columns_are_matched_by_position(nearkin):
    table = clusters("ab")
    nearkin.fit(
        write("d.data", zip(table["label"], table["x"], [0.5, 1.5] * 8, strict=True)), target="1"
    )
    assert nearkin.predict(write("new.data", [[10.3, 0.5]])).column("prediction") == ["b"]
    assert nearkin("evaluate", "m.nearkin", "d.data", "--json").json["score"]["value"] == 1
    write("last.data", [[10.3, 0.5, "b"], [0.3, 0.5, "b"]])
    assert "50.0%" in nearkin("evaluate", "m.nearkin", "last.data", "-t", "-1").out
    assert "has 4 columns" in nearkin.fails("predict", "m.nearkin", write("new.data", [[1.5] * 4]))


def test_a_table_of_one_column_keeps_its_empty_rows(nearkin):
    nearkin.fit(write("d.csv", **clusters("ab")))
    for empty in ("", '""'):
        Path("new.csv").write_text(f"x\n0.2\n{empty}\n10.2\n")
        assert nearkin.predict("new.csv").column("prediction") == ["a", "", "b"]


def test_evaluate_counts_right_answers_under_any_heading(nearkin):
    nearkin.fit(write("d.csv", **clusters(["007", "b"])))
    write("test.csv", truth=[7, "b", "b", "new"], label=list("zzzz"), x=[0.2, 10.2, 0.3, 10.1])
    said = nearkin("evaluate", "m.nearkin", "test.csv", "--target", "truth", "--json").json
    assert (said["score"]["value"], said["n_rows"]) == (0.5, 4)
    assert any("'new'" in note for note in said["notes"])
    write("test.csv", x=[0.2], truth=["b"])
    assert "--target" in nearkin.fails("evaluate", "m.nearkin", "test.csv")
    assert "predicts from 'x'" in nearkin.fails("evaluate", "m.nearkin", "test.csv", "-t", "x")


def test_explain_agrees_with_predict(nearkin, iris_model):
    row = nearkin("predict", iris_model, "iris.csv", "--proba").rows[70]
    why = nearkin("explain", iris_model, "iris.csv", "--row", 71, "--json").json
    label = row["prediction"]
    share = sum(each["share"] for each in why["neighbors"] if each["label"] == label)
    smoothed = float(row[f"probability_{label}"])
    assert (why["prediction"], share) == (label, pytest.approx(smoothed, abs=0.01))
    assert nearkin("explain", iris_model, "iris.csv", "--row", 71).out.startswith("Row 71")


@pytest.mark.parametrize("named", [True, False])
def test_a_plain_model_from_python(nearkin, iris, named):
    X, y = iris[0] if named else iris[0].to_numpy(), iris[1].rank("dense").to_numpy()
    model = library.KNeighborsClassifier(3).fit(X, y)
    library.save(model, "m.nearkin")
    iris[0].with_columns(kind=y).write_csv("d.csv")
    assert nearkin.predict("d.csv").column("prediction") == list(map(str, model.predict(X)))
    said = nearkin("evaluate", "m.nearkin", "d.csv", "-t", "kind", "--json").json
    assert said["score"]["value"] == model.score(X, y)
    assert nearkin("explain", "m.nearkin", "d.csv", "--row", 150, "--json").json["prediction"] == 3

    write("new.csv", [iris[0].columns, [5100, 3, 1, 1]])
    assert nearkin.predict("new.csv").column("warning") == ["far from the training data"]
    write("new.csv", [iris[0].columns, [5, 3, 1, 1], [5, "?", 1, 1]])
    assert "line 3" in nearkin.fails("predict", "m.nearkin", "new.csv")


def test_an_automatic_model_from_python(nearkin):
    x = np.arange(20) / 4
    model = library.AutoKNeighborsRegressor(1, scaling="none", p=2).fit(x[:, None], 3 * x)
    library.save(model, "m.nearkin")
    assert nearkin.predict(write("d.csv", size=[2.01])).column("prediction") == ["6.0"]
    assert "predicts a number" in nearkin.fails(
        "predict", "m.nearkin", "d.csv", "--proba", status=2
    )


def test_a_model_that_predicts_no_column_is_refused(nearkin):
    library.save(library.NearestNeighbors().fit([[1]]), "m.nearkin")
    assert "from Python" in nearkin.fails("predict", "m.nearkin", "iris.csv")
