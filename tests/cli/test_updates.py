"""A change to a model file is the one that was meant, and is not lost."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nearkin import load, save
from tests.cli.conftest import write

NEARKIN = [sys.executable, "-m", "nearkin"]


def table(name="d.csv", seed=0, **more):
    x = np.random.default_rng(seed).normal(size=40)
    return write(name, x=x, label=x + 0.1, **more)


def test_a_number_is_not_taken_for_a_row_where_it_may_be_a_private_id(nearkin):
    nearkin.fit(table(account_number=range(40, 0, -1)))
    assert "--by-number" in nearkin.fails("update", "m.nearkin", "--remove", 17)
    first = load("m.nearkin").training_rows_["x"].to_list()
    nearkin("update", "m.nearkin", "--remove", 17, "--by-number")
    assert load("m.nearkin").training_rows_["x"].to_list() == first[:16] + first[17:]


def test_updates_at_the_same_time_all_happen(nearkin):
    nearkin.fit(table())
    commands = [[*NEARKIN, "update", "m.nearkin", "--remove", number] for number in "123"]
    assert [run.wait() for run in list(map(subprocess.Popen, commands))] == [0, 0, 0]
    assert load("m.nearkin").training_rows_.height == 37
    assert sorted(path.name for path in Path().iterdir()) == ["d.csv", "iris.csv", "m.nearkin"]


def test_rows_are_not_added_twice_unless_that_is_meant(nearkin):
    nearkin.fit(table())
    nearkin("update", "m.nearkin", "--add", table("more.csv", 1))
    for data in ("d.csv", "more.csv"):
        assert "already has 40 of the 40" in nearkin.fails("update", "m.nearkin", "--add", data)
    assert "120 rows" in nearkin("update", "m.nearkin", "--add", "d.csv", "--again").err


def test_a_coarse_table_takes_rows_that_equal_its_own_by_chance(nearkin):
    for seed, name in enumerate(["d.csv", "more.csv"]):
        codes = np.random.default_rng(seed).integers(0, 2, (3, 60))
        write(name, a=codes[0], b=codes[1], label=codes[2])
    nearkin.fit("d.csv")
    nearkin("update", "m.nearkin", "--add", "more.csv")
    assert "--again" in nearkin.fails("update", "m.nearkin", "--add", "more.csv")


def test_new_rows_are_weighted_by_the_column_that_the_model_was(nearkin):
    nearkin.fit(table(w=[1000] * 40), "--sample-weight", "w")
    assert "no column 'w'" in nearkin.fails("update", "m.nearkin", "--add", table("bare.csv", 1))
    nearkin("update", "m.nearkin", "--add", table("more.csv", 1, w=[500] * 40))
    weights = {n.weight for each in load("m.nearkin").explain() for n in each.neighbors}
    assert weights == {500, 1000}


def test_a_read_only_file_is_not_replaced(nearkin):
    nearkin.fit(table())
    model, before = load("m.nearkin"), Path("m.nearkin").read_bytes()
    Path("m.nearkin").chmod(0o444)
    assert "read-only" in nearkin.fails("update", "m.nearkin", "--remove", 1)
    with pytest.raises(PermissionError, match="read-only"):
        save(model.remove(0), "m.nearkin")
    assert Path("m.nearkin").read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="has no /dev/stdout")
def test_standard_output_by_its_name_is_added_to(nearkin):
    nearkin.fit(table())
    Path("log").write_text("earlier\n")
    with Path("log").open("ab") as log:
        command = [*NEARKIN, "predict", "m.nearkin", "d.csv", "--out", "/dev/stdout"]
        subprocess.run(command, stdout=log, check=True)
    lines = Path("log").read_text("utf-8").splitlines()
    assert (lines[0], len(lines)) == ("earlier", 42)


def test_added_rows_may_bring_a_third_value_to_a_yes_or_no_column(nearkin):
    nearkin.fit(table(member=["yes", "no"] * 20))
    more = table("more.csv", 1, member=["yes", "no", "maybe", "no"] * 10)
    assert "80 rows" in nearkin("update", "m.nearkin", "--add", more).err
    assert load("m.nearkin").training_rows_["member"].to_list().count("maybe") == 10
    assert "already has 40 of the 40" in nearkin.fails("update", "m.nearkin", "--add", "d.csv")
