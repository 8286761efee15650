"""Files written by the first release keep opening, with the same answers."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin.cli import main

FOLDER = Path(__file__).with_name("version1")
ANSWERS = json.loads((FOLDER / "answers.json").read_text("utf-8"))
QUERIES = [[1.25, 2], [3.0, 0], [4.5, 5]]


def test_a_plain_classifier():
    model = nearkin.load(FOLDER / "plain.nearkin")
    queries = pl.DataFrame(QUERIES, ["size", "visits"], orient="row")
    assert model.classes_.tolist() == ["007", "NA", "良性"]
    # A cube root's last bit depends on the system's maths library.
    np.testing.assert_allclose(model.predict_proba(queries), ANSWERS["plain"], rtol=1e-12)


def test_a_sparse_radius_regressor():
    assert nearkin.load(FOLDER / "sparse.nearkin").predict(QUERIES).tolist() == ANSWERS["sparse"]


@pytest.mark.parametrize(("name", "options"), [("classifier", ["--proba"]), ("regressor", [])])
def test_automatic_models_and_what_they_remember_of_their_file(name, options, capsys):
    paths = [str(FOLDER / f"{name}.nearkin"), str(FOLDER / "new.csv")]
    assert main(["predict", *paths, *options]) == 0
    assert capsys.readouterr().out.splitlines() == ANSWERS[name]
