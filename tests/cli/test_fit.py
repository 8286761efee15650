import io
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from nearkin import AutoKNeighborsClassifier, auto, core, load
from nearkin.cli import arguments
from tests.cli.conftest import QUICK, clusters, roles, write


def test_the_main_job_is_the_library_s(nearkin):
    said = nearkin("fit", "iris.csv", "--target", "Species")
    iris = pl.read_csv("iris.csv")
    X, y = iris.drop("species"), iris["species"]
    score = auto.honest_score(AutoKNeighborsClassifier(), X, y)
    model = AutoKNeighborsClassifier().fit(X, y)
    assert np.array_equal(load("iris.nearkin").predict_proba(X), model.predict_proba(X))
    for fact in (f"{score.value:.1%} (95% interval", "33.3%", "virginica", "petal_width"):
        assert fact in said.out
    assert f"k = {model.best_params_['n_neighbors']}," in said.out
    assert max(map(len, said.out.splitlines())) <= 80


def saved_as(how):
    iris, text = pl.read_csv("iris.csv"), Path("iris.csv").read_text()
    header, _, body = text.partition("\n")
    loose = body.replace(",", " , ")
    if how in ("excel", "parquet"):
        with Path("saved").open("wb") as file:
            getattr(iris, f"write_{how}")(file)
    elif how == "index":
        iris.to_pandas().to_csv("saved")
    else:
        Path("saved").write_bytes(
            {
                "no header": f"{body}\n".encode(),
                "utf-16 tabs": text.replace(",", "\t").encode("utf-16"),
                "decimal commas": text.replace(",", ";").replace(".", ",").encode("cp1252"),
                "spaces": text.replace(",", "  ").encode(),
                "untidy": f"Iris\n\n{header.upper()}\n\n{loose},,,,\n,,,,\n".encode(),
            }[how]
        )
    return "saved"


@pytest.mark.parametrize(
    "how",
    ["excel", "parquet", "index", "no header", "utf-16 tabs", "decimal commas", "spaces", "untidy"],
)
def test_a_file_as_people_save_it_gives_the_clean_one_s_result(nearkin, iris_model, how):
    clean = nearkin("predict", iris_model, "iris.csv", "--proba").out
    assert nearkin("predict", iris_model, saved_as(how), "--proba").out == clean
    nearkin.fit("saved", "--k", 5, target="-1" if how == "no header" else "species")
    assert nearkin.predict("saved", "--proba").out == clean
    assert nearkin.predict("iris.csv", "--proba").out == clean


def test_standard_input(nearkin, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path("iris.csv").read_bytes())))
    nearkin("fit", "-", "-t", "species", *QUICK)
    assert load("model.nearkin").training_rows_.height == 150


def test_options_fix_or_narrow_the_settings(nearkin):
    words = [
        "--k",
        "3-5,9",
        "--weights",
        "distance,Gaussian",
        "--p",
        "1.5,inf",
        "--scaling",
        "none",
    ]
    tuning = nearkin.fit("iris.csv", *words, "--cv", 4, "--threads", 1, target="5")["tuning"]
    assert tuning["validation"].startswith("4 folds")
    assert [(c["scaling"], c["p"], c["weights"], c["ks"]) for c in tuning["curves"]] == [
        ("none", p, weights, [3, 4, 5, 9])
        for p in (1.5, "inf")
        for weights in ("distance", "gaussian")
    ]
    assert load("m.nearkin").n_jobs is None


@pytest.mark.parametrize("metric", ["cosine", "canberra"])
def test_another_metric(nearkin, metric):
    words = ["--metric", metric, "--scaling", "none", "--k", 3]
    assert f"{metric} distance" in nearkin("fit", "iris.csv", "-t", "species", *words).out


def test_the_help_lists_what_the_library_takes():
    assert tuple(core.WEIGHTINGS) == arguments.WEIGHTINGS


def test_a_seed_repeats_a_fit_to_the_byte(nearkin):
    def fitted(seed):
        nearkin.fit("iris.csv", "--seed", seed, "--cv", 3, target="species")
        return Path("m.nearkin").read_bytes(), load("m.nearkin").tuning_.to_dict()

    first, again, other = map(fitted, (1, 1, 2))
    assert first == again and first[1] != other[1]


def test_roles_can_be_given(nearkin):
    write(
        "d.csv",
        zip=[1, 2, 3, 4] * 4,
        key=[f"00{i}" for i in range(16)],
        name=["Ann", "Bo"] * 8,
        **{"a,b": [1.5, "oops", 2.5, 3.5] * 4, "c": [0.5, 1.5] * 8, "d": [0.5, 1.5] * 8},
        **clusters("ab"),
    )
    words = ["--category", "zip", "--number", "key", "--id", "name", "--ignore", "a,b"]
    assert roles(nearkin.fit("d.csv", *words, "--ignore", "c, d")) == {
        "zip": "category",
        "key": "number",
        "name": "id",
        "x": "number",
        **dict.fromkeys(["a,b", "c", "d"], "ignore"),
    }


def test_parquet_s_categories_are_categories_even_if_digits(nearkin):
    zone = pl.Series(["1", "2", "3", "4"] * 4, dtype=pl.Categorical)
    pl.DataFrame({"zone": zone, **clusters("ab")}).write_parquet("d.parquet")
    assert roles(nearkin.fit("d.parquet"))["zone"] == "category"


def test_regression_reads_the_target_in_the_file_s_spelling(nearkin):
    Path("d.csv").write_text("x;label\n" + "".join(f"{i},5;{i + 1},250\n" for i in range(20)))
    fitted = nearkin.fit("d.csv", "--k", 1)
    assert (fitted["task"], fitted["score"]["name"]) == ("regression", "RMSE")
    assert nearkin.predict("d.csv").column("prediction")[:2] == ["1.25", "2.25"]
    assert "RMSE        0 " in nearkin("evaluate", "m.nearkin", "d.csv").out


def test_the_task_can_be_overridden(nearkin):
    write("d.csv", **clusters([1, 2, 10]))
    said = nearkin("fit", "d.csv", "-t", "label", *QUICK).out
    assert said.index("\n2 ") < said.index("\n10 ")
    assert nearkin.fit("d.csv", "--task", "regression")["task"] == "regression"


@pytest.mark.parametrize(("labels", "blank"), [("ab", ""), ("01", "?"), ("01", "NA")])
def test_rows_without_an_answer_are_named_and_keep_their_numbers(nearkin, labels, blank):
    table = clusters(labels)
    table["label"][0] = table["label"][2] = blank
    for said in (
        nearkin.fit(write("d.csv", **table), "--k", 1),
        nearkin("evaluate", "m.nearkin", "d.csv", "--json").json,
    ):
        assert (said["n_rows"], said["score"]["labels"]) == (14, list(labels))
        assert "Left out 2 rows with no 'label': lines 2 and 4." in said["notes"]
    for row in (2, 4, 16):
        why = nearkin("explain", "m.nearkin", "d.csv", "--row", row, "--json").json
        assert why["row"] == why["neighbors"][0]["row"] == row


def test_a_word_typed_now_and_then_in_another_case_is_that_word(nearkin):
    table = {"town": ["Bern", "Oslo", "Rome"] * 8, **clusters(["left", "stayed"], 12)}
    clean = nearkin.fit(write("d.csv", **table))
    table["town"][0], table["label"][:2] = "bern", ["LEFT", "ｌｅｆｔ"]
    untidy = nearkin.fit(write("d.csv", **table))
    assert (untidy["score"], untidy["tuning"]) == (clean["score"], clean["tuning"])
    assert "In column 'town', read 'bern' as 'Bern'." in untidy["notes"]

    write("d.csv", x=table["x"], label=["Aa"] * 21 + ["aa"] * 3)
    assert nearkin.fit("d.csv")["score"]["labels"] == ["Aa", "aa"]


def test_doubts_are_noted(nearkin):
    write("d.csv", x=np.random.default_rng(0).random(30), label=["Yes", "yes", "no"] * 10)
    notes = nearkin("fit", "d.csv", "-t", "label", *QUICK).err
    assert "'Yes' and 'yes' look alike" in notes and "not clearly better" in notes


def test_many_columns_and_classes_take_few_lines(nearkin):
    columns = {f"c{i}": np.random.default_rng(i).random(120).round(3) for i in range(60)}
    write("d.csv", same=[1] * 120, **columns, **clusters([f"k{i}" for i in range(40)], 3))
    said = nearkin("fit", "d.csv", "-t", "label", *QUICK).out
    assert len(said.splitlines()) < 42
    assert "same" in said and "59 more" in said and "all 40 classes" in said
