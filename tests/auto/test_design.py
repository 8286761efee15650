"""What the structure promises: a kind of column is one class, and wording is not data."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import nearkin
from nearkin import columns, messages
from nearkin.cli import main
from nearkin.columns import detection
from nearkin.data import IRIS
from tests.auto.tables import classifier, mixed, regressor, roles


class Duration(columns.Quantity):
    role, cell_kind, dtype = "duration", "hours and minutes", pl.Int64()
    _PATTERN = r"^(\d+)h (\d+)m$"

    @classmethod
    def recognises(cls, cells):
        return cells.dtype == pl.String and cells.str.contains(cls._PATTERN).all()

    def read(self, cells):
        hours, minutes = (cells.str.extract(self._PATTERN, i).cast(pl.Int64) for i in (1, 2))
        return 60 * hours + minutes

    def numbers(self, values):
        return values.cast(pl.Float64).to_numpy()

    def exported(self, values):
        return (values // 60).cast(pl.String) + "h " + (values % 60).cast(pl.String) + "m"


@pytest.fixture
def trips():
    minutes = np.random.default_rng(0).permutation(300)[:80]
    columns.KINDS.insert(0, Duration)
    yield pl.DataFrame({"took": [f"{m // 60}h {m % 60}m" for m in minutes], "fare": minutes / 2})
    columns.KINDS.remove(Duration)


def test_a_new_kind_of_column_is_one_class(trips, tmp_path):
    model = regressor(n_neighbors=1).fit(trips[:70].drop("fare"), trips["fare"][:70])
    assert roles(model) == {"took": "duration"}
    nearkin.save(model.partial_fit(trips[70:], trips["fare"][70:]).remove(0), tmp_path / "m")
    loaded = nearkin.load(tmp_path / "m")
    assert loaded.training_rows_["took"].equals(trips["took"][1:])
    assert loaded.explain({"took": trips["took"][75]})[0].prediction == trips["fare"][75]


def test_the_command_line_needs_no_change_for_it(trips, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trips.write_csv("t.csv")
    assert main(["fit", "t.csv", "-t", "fare", "--scaling", "standard", "--k", "1"]) == 0
    assert main(["predict", "t.nearkin", "t.csv", "--out", "p.csv"]) == 0
    assert pl.read_csv("p.csv")["prediction"].to_list() == trips["fare"].to_list()


def test_rewording_changes_what_is_shown_and_no_byte_of_a_model(tmp_path, monkeypatch):
    table, y, _ = mixed()

    def saved():
        model = classifier(columns={"town": "id", "day": "time"}).fit(table, y)
        nearkin.save(model, tmp_path / "m")
        return (tmp_path / "m").read_bytes()

    before = saved()
    monkeypatch.setattr(messages.Message, "__str__", lambda _: "in other words")
    assert saved() == before
    loaded = nearkin.load(tmp_path / "m")
    assert (loaded.id_column_, loaded.columns_[0].reason) == ("town", "in other words")


def test_the_command_line_works_out_each_format_from_the_text_once(tmp_path, monkeypatch):
    asked, detect = [], detection.detect
    monkeypatch.setattr(detection, "detect", lambda cells: asked.append(cells) or detect(cells))
    out = str(tmp_path / "m.nearkin")
    assert main(["fit", str(IRIS), "-t", "species", "--scaling", "standard", "-o", out]) == 0
    names = [cells.name for cells in asked if cells.dtype == pl.String]
    assert len(names) == len(set(names)) == 4


def test_predicting_from_the_command_line_imports_no_scikit_learn(tmp_path):
    table, y, _ = mixed()
    nearkin.save(classifier(scaling="boosted").fit(table, y), tmp_path / "m.nearkin")
    table.write_csv(tmp_path / "t.csv")
    script = (
        "import sys; from nearkin.cli import main;"
        "status = main(['predict', 'm.nearkin', 't.csv', '-o', 'p.csv']);"
        "sys.exit(status or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=False).returncode == 0
