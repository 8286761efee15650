"""--cost, --class-weight, --sample-weight and --interval."""

import re
import shlex

import numpy as np
import pytest

from nearkin import load
from tests.cli.conftest import QUICK, write

RNG = np.random.default_rng(0)
X = RNG.uniform(size=400).round(4)
LABELS = np.where(RNG.random(400) < 0.3 * X**3, "违约", "正常")


def test_the_summary_names_the_option_and_the_option_finds_the_class(nearkin):
    data = write("d.csv", x=X, label=LABELS)
    said = nearkin("fit", data, "-t", "label", "--k", "60", *QUICK)
    assert "never predicts '违约'" in said.err and "--cost 违约=" in said.err
    assert "Lift" in said.out and "Calibration" in said.out
    score = nearkin.fit(data, "--cost", "违约＝10")["score"]
    (line,) = (line for line in score["thresholds"]["lines"] if line["in_use"])
    assert line["recall"] > 0.5
    assert line["cost"] == pytest.approx(score["cost"]["value"])
    new = write("new.csv", x=[0.01, 0.97])
    assert nearkin.predict(new).column("prediction") == ["正常", "违约"]
    assert "because of the costs" in nearkin("explain", "m.nearkin", new, "--row", 2).out


def test_weights_reach_the_model(nearkin):
    data = write("d.csv", x=X, w=np.arange(400) % 3, label=LABELS)
    options = "--sample-weight", "W", "--class-weight", "违约=5", "--weights", "uniform", "--k", 30
    fitted = nearkin.fit(data, *options)
    model = load("m.nearkin")
    assert model.used_columns_ == ["x"]
    expected = np.arange(400) % 3 * np.where(LABELS == "违约", 5, 1)
    votes = model.explain({"x": 0.8})[0].neighbors
    weights = np.array([expected[each.row] for each in votes])
    assert [each.share for each in votes] == pytest.approx(weights / weights.sum())
    assert fitted["score"]["n_rows"] == np.count_nonzero(expected)


def test_intervals_are_the_librarys(nearkin):
    nearkin.fit(write("d.csv", x=X, label=(1 + X + X * RNG.random(400)).round(3)))
    found = nearkin.predict(write("new.csv", x=[0.11111, 0.88888]), "--interval", "80%")
    bounds = np.array([found.column("lower"), found.column("upper")], float).T
    assert np.array_equal(bounds, load("m.nearkin").predict_interval([[0.11111], [0.88888]], 0.8))
    words = "fit", "d.csv", "-t", "label", "-o", "n.nearkin", "--cost", "1=2"
    assert "is for classes" in nearkin.fails(*words, status=2)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (("--cost", "late=2"), 2, "names 'late', but 'label' has"),
        (("--cost", "违约"), 2, "such as yes=10"),
        (("--class-weight", "balanced", "--class-weight", "违约=2"), 2, "not both"),
        (("--sample-weight", "label"), 2, "named by both"),
        (("--sample-weight", "w"), 1, "line 4"),
    ],
)
def test_refusals(nearkin, words, status, message):
    data = write("d.csv", x=X, w=[1, 2, -1, 4] * 100, label=LABELS)
    assert message in nearkin.fails("fit", data, "-t", "label", *words, status=status)


def test_a_classifier_has_no_interval(nearkin, iris_model):
    words = "predict", iris_model, "iris.csv", "--interval", "0.9"
    assert "is for numbers" in nearkin.fails(*words, status=2)


@pytest.mark.parametrize("rare", [">50K", "-1", "not paid"])
def test_the_suggested_cost_option_can_be_pasted_into_a_shell(nearkin, rare):
    data = write("d.csv", x=X, label=np.where(LABELS == "违约", rare, "other"))
    note = nearkin("fit", data, "-t", "label", "--k", "60", *QUICK).err
    words = shlex.shlex(re.search(r"such as (.*) \(in Python", note)[1], None, True, True)
    words.whitespace_split = True
    assert nearkin.fit(data, *words)["score"]["cost"] is not None
