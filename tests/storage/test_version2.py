"""Files of format 2 keep opening, with the same answers."""

from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from nearkin.cli import main

FOLDER = Path(__file__).with_name("version2")


@pytest.mark.parametrize(
    ("name", "options"), [("classifier", ["--proba"]), ("regressor", ["--interval", "0.8"])]
)
def test_automatic_models(name, options, tmp_path):
    paths = [str(FOLDER / f"{name}.nearkin"), str(FOLDER / "new.csv")]
    assert main(["predict", *paths, *options, "--out", str(tmp_path / "p.csv")]) == 0
    # The last bits of logarithms and sines depend on the system's maths library.
    found, expected = pl.read_csv(tmp_path / "p.csv"), pl.read_csv(FOLDER / f"{name}.csv")
    assert_frame_equal(found, expected, rel_tol=1e-9, abs_tol=0)
