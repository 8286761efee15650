"""What the commands say unasked, and what they keep to themselves."""

import csv
from pathlib import Path

import numpy as np

from nearkin import load
from tests.cli.conftest import QUICK, clusters, write


def shoppers(n_rows, seed, words=("male", "female")):
    rng = np.random.default_rng(seed)
    kinds = rng.integers(0, 2, n_rows)
    age = rng.normal(40, 9, n_rows).round(2)
    return {"sex": np.take(words, kinds), "age": age, "label": np.take(["no", "yes"], kinds)}


def test_respelt_categories_are_named_in_each_row_and_counted(nearkin):
    nearkin.fit(write("shop.csv", **shoppers(100, 0)))
    usual = nearkin.predict(write("new.csv", **shoppers(20, 1)))
    assert (set(usual.column("warning")), usual.err) == ({""}, "")
    new = shoppers(20, 1, ["M", "F"])
    said = nearkin.predict(write("new.csv", **new))
    for value, warning in zip(new["sex"], said.column("warning"), strict=True):
        assert f"unseen value '{value}' in 'sex'" in warning
    assert "'sex' in 20 of 20 rows" in said.err
    assert "'sex' in 20 of 20 rows" in nearkin("evaluate", "m.nearkin", "new.csv").err


def test_the_training_file_is_noticed_and_can_be_cross_fitted(nearkin):
    table = shoppers(60, 0) | {"label": np.random.default_rng(5).choice(["a", "b"], 60)}
    score = nearkin.fit(write("t.csv", **table), "--k", 1, "--predictions", "held.csv")["score"]
    said = nearkin.predict("t.csv")
    assert "60 of 60 rows are in the training data" in said.err and "--predictions" in said.err
    rows = list(csv.DictReader(Path("held.csv").read_text("utf-8-sig").splitlines()))
    assert [row["row"] for row in rows] == [str(i) for i in range(1, 61)]
    assert np.mean([row["label"] == row["prediction"] for row in rows]) == score["value"] < 0.7


def test_numbered_classes_and_times_of_day(nearkin):
    labels = np.random.default_rng(0).permutation(24)
    table = clusters(labels, each=5)
    table["x"] = [f"{int(x // 10)}:{int(x % 10 * 16):02}" for x in table["x"]]
    fitted = nearkin.fit(write("t.csv", **table))
    assert (fitted["task"], fitted["score"]["value"]) == ("classification", 1)
    new = write("new.csv", x=["3:02 PM", "00:04:30"])
    assert nearkin.predict(new).column("prediction") == [str(labels[15]), str(labels[0])]


def test_a_rare_class_gets_its_verdict_from_the_ranking(nearkin):
    rng = np.random.default_rng(0)
    x = rng.normal(size=800)
    table = write("t.csv", x=x, label=np.where(rng.random(800) < 0.25 * (x > 0.85), "bad", "ok"))
    fitted = nearkin.fit(table, "--report", "r.html")
    assert fitted["score"]["auc"] > 0.8 and 0 < fitted["score"]["log_loss"] < 0.5
    assert "ranks rows clearly better" in str(fitted["notes"])
    assert "not clearly better" not in str(fitted["notes"])
    assert "Ranks rows better than guessing" in Path("r.html").read_text("utf-8")


def test_names_are_neither_stored_nor_shown_unless_asked_for(nearkin):
    table = write("t.csv", name=[f"Secret{i} Lee" for i in range(60)], **shoppers(60, 0))
    fit = "fit", table, "-t", "sex", "-o", "m.nearkin", "--report", "r.html", *QUICK
    for more, is_asked in (((), False), (("--id", "name"), True)):
        said = nearkin(*fit, *more).out
        assert ("and the id 'name', for all 60 rows" in said) == is_asked
        for shown in (
            Path("m.nearkin").read_bytes().decode("latin-1"),
            nearkin.predict(table).out,
            nearkin("explain", "m.nearkin", table, "--row", 1).out,
        ):
            assert ("Secret" in shown) == is_asked
        assert is_asked or "Secret" not in Path("r.html").read_text("utf-8")


def test_only_the_same_tables_model_is_replaced_unasked(nearkin):
    for seed, folder in enumerate("ab"):
        Path(folder).mkdir()
        write(f"{folder}/data.csv", **shoppers(40, seed))
    nearkin("fit", "a/data.csv", "-t", "label", *QUICK)
    first = Path("data.nearkin").read_bytes()
    for table, target in (("b/data.csv", "label"), ("a/data.csv", "sex")):
        assert "--out data.nearkin" in nearkin.fails("fit", table, "-t", target, *QUICK)
    assert Path("data.nearkin").read_bytes() == first
    with Path("a/data.csv").open("a") as file:
        file.write("male,33,no\n")
    assert "Replaced data.nearkin" in nearkin("fit", "a/data.csv", "-t", "label", *QUICK).err
    nearkin("fit", "b/data.csv", "-t", "label", "-o", "data.nearkin", *QUICK)
    assert load("data.nearkin").training_rows_.height == 40
