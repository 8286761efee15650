"""What silently goes wrong between a table and a model in other tools."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin import load
from tests.cli.conftest import QUICK, clusters, roles, write


@pytest.mark.parametrize("name", ["id", "sample", "编号"])
def test_an_id_in_label_order_is_left_out_and_names_the_rows(nearkin, name):
    noise = np.random.default_rng(0).normal(size=120).round(4)
    ids = range(1001, 1121)
    write("d.csv", **{name: ids}, x=noise, label=["a"] * 60 + ["b"] * 60)
    said = nearkin("fit", "d.csv", "-t", "label", "-o", "m.nearkin", *QUICK).out
    assert any(line.startswith(name) and "left out" in line for line in said.splitlines())
    assert nearkin.fit("d.csv")["score"]["value"] < 0.65
    assert nearkin.predict("d.csv").column(name) == [str(i) for i in ids]
    why = nearkin("explain", "m.nearkin", "d.csv", "--id", 1007, "--json").json
    assert (why["row"], why["id"], why["neighbors"][0]["id"]) == (7, "1007", "1007")


def test_markers_in_a_numeric_column_are_missing_values(nearkin):
    table = clusters("ab")
    sizes = [x + 0.5 for x in table["x"]]
    sizes[1], sizes[9] = "?", ""
    size, _ = nearkin.fit(write("d.csv", size=sizes, **table))["columns"]
    assert (size["role"], size["n_missing"]) == ("number", 2)
    assert nearkin.predict("d.csv").column("prediction") == table["label"]


@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "007", "1.10", "yes"],
        ["007", "7", "08"],
        ["1.10", "1.1"],
        ["yes", "no"],
        ["NA", "EU"],
    ],
    ids=" ".join,
)
def test_labels_and_categories_stay_as_typed(nearkin, labels):
    table = clusters(labels)
    nearkin.fit(write("d.csv", **table))
    assert nearkin.predict("d.csv").column("prediction") == table["label"]
    assert nearkin("evaluate", "m.nearkin", "d.csv", "--json").json["score"]["value"] == 1

    write("d.csv", code=table["label"], label=[f"c{labels.index(x)}" for x in table["label"]])
    nearkin.fit("d.csv", "--category", "code")
    assert load("m.nearkin").training_rows_["code"].to_list() == table["label"]
    assert nearkin.predict("d.csv", "--keep", "code").column("code") == table["label"]


def test_a_decimal_after_30_000_whole_numbers_is_kept(nearkin):
    x = [*np.random.default_rng(0).integers(0, 1000, 30_000), 1.5]
    nearkin.fit(write("d.csv", x=x, label=["ab"[value > 500] for value in map(float, x)]), "--k", 1)
    assert load("m.nearkin").training_rows_["x"].to_list() == x


def test_a_row_with_a_field_too_many_is_named_in_the_very_file_asked_for(nearkin):
    write("d1.csv", **clusters("ab"))
    write("d[1].csv", **clusters("xy"))
    assert nearkin.fit("d[1].csv")["score"]["labels"] == ["x", "y"]
    with Path("d[1].csv").open("a") as file:
        file.write("1,5,x\n")
    assert "d[1].csv, line 18 has 3 fields" in nearkin.fails("fit", "d[1].csv", "-t", "label")


@pytest.mark.parametrize("validation", [(), ("--validation", "3"), ("--validation", "0.3")])
def test_groups_stay_apart(nearkin, validation):
    """Each person has a place and a label of their own, so only a leak scores well."""
    rng = np.random.default_rng(1)
    person = np.repeat(np.arange(40), 4)
    x, y = (rng.normal(size=(40, 2))[person] + rng.normal(0, 1e-3, (160, 2))).round(6).T
    write("d.csv", who=[f"p{i}" for i in person], x=x, y=y, label=person % 2)
    grouped = nearkin.fit("d.csv", "--group", "WHO", *validation)
    assert roles(grouped)["who"] == "group"
    assert "whole groups" in grouped["score"]["method"]
    assert grouped["score"]["value"] < 0.75
    assert max(max(curve["mean"]) for curve in grouped["tuning"]["curves"]) < 0.9
    assert len(nearkin.predict(write("new.csv", x=[0.5], y=[0.5])).rows) == 1


def test_a_file_sorted_by_class_is_shuffled(nearkin):
    fitted = nearkin.fit(write("d.csv", **clusters("abcde")), "--validation", 5)
    assert fitted["score"]["value"] == 1
    assert all(max(curve["mean"]) == 1 for curve in fitted["tuning"]["curves"])


def test_rare_classes_are_named_and_do_not_force_one_neighbour(nearkin):
    rng = np.random.default_rng(0)
    x = np.r_[rng.normal(0, 1, 60), rng.normal(1.5, 1, 60), 9, -9, -9.1].round(4)
    fitted = nearkin.fit(write("d.csv", x=x, label=[*"a" * 60, *"b" * 60, "one", "two", "two"]))
    assert any("'one'" in note and "'two'" in note for note in fitted["notes"])
    assert fitted["settings"]["n_neighbors"] > 1


def test_new_tables_may_differ_in_all_but_the_columns_in_use(nearkin):
    table = clusters("ab")
    nearkin.fit(write("d.csv", colour=["red", "green", "blue", "red"] * 4, **table))
    write("new.csv", extra=["?", "z"], X=[10.2, 0.2], Colour=["mauve", "red"])
    assert nearkin.predict("new.csv").column("prediction") == ["b", "a"]
    write("new.csv", x=[1.5], label=["a"])
    assert "lacks the column 'colour'" in nearkin.fails("predict", "m.nearkin", "new.csv")


def test_a_wild_row_is_flagged_and_an_empty_one_gets_no_prediction(nearkin, iris_model):
    header = Path("iris.csv").read_text().splitlines()[0].removesuffix(",species")
    Path("new.csv").write_text(f"{header}\n5100,3.5,1.4,.2\n,,,\n5.1,3.5,1.4,.2\n?,,NA,\n")
    result = nearkin("predict", iris_model, "new.csv", "--proba")
    wild, empty, usual, unknown = result.rows
    assert wild["prediction"] and wild["warning"] == "far from the training data"
    assert (usual["prediction"], usual["warning"]) == ("setosa", "")
    assert (empty["prediction"], empty["probability_setosa"]) == ("", "")
    assert "empty" in empty["warning"] and unknown == empty
    assert "line 2." in result.err and "lines 3 and 5" in result.err


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
def test_chinese_stays_intact(nearkin, encoding):
    table = clusters(["良性", "恶性"])
    text = Path(write("d.csv", 大小=table["x"], 类别=table["label"])).read_text("utf-8")
    Path("肿瘤.csv").write_text(text, encoding)
    said = nearkin("fit", "肿瘤.csv", "-t", "类别", *QUICK).out
    assert all(word in said for word in ("大小", "类别", "良性", "恶性", "肿瘤.nearkin"))
    nearkin("predict", "肿瘤.nearkin", "肿瘤.csv", "--keep", "大小", "--out", "结果.csv")
    assert (
        Path("结果.csv")
        .read_bytes()
        .startswith("\ufeff大小,prediction,warning\n0.0625,良性".encode())
    )
    assert "类别 = 良性" in nearkin("explain", "肿瘤.nearkin", "肿瘤.csv", "--row", 1).out


def test_the_report_holds_chinese_and_the_score(nearkin):
    table = clusters(["良性", "恶性"])
    nearkin.fit(write("d.csv", 大小=table["x"], label=table["label"]), "--report", "fit.html")
    nearkin("evaluate", "m.nearkin", "d.csv", "--report", "test.html")
    for name in ("fit.html", "test.html"):
        page = Path(name).read_text("utf-8")
        assert all(word in page for word in ("大小", "良性", "100"))


def test_a_drifting_table_is_scored_forward_unless_told_otherwise(nearkin):
    noise, steps = np.random.default_rng(0).normal(size=(2, 240))
    days = np.datetime64("2024-01-01") + np.arange(240)
    pl.DataFrame({"day": days, "noise": noise, "price": steps.cumsum()}).write_csv("walk.csv")
    said = nearkin("fit", "walk.csv", "-t", "price", *QUICK)
    assert "5 periods of 'day'" in said.out
    assert "Shuffled" in said.out
    assert "drifts along 'day'" in said.err
    assert "periods" not in nearkin("fit", "walk.csv", "-t", "price", "--cv", "5", *QUICK).out
    forced = nearkin("fit", "walk.csv", "-t", "price", "--time", "noise", *QUICK)
    assert "5 periods of 'noise'" in forced.out
