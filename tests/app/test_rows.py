"""A row that passes through the form's fields is still the same row."""

import datetime
import json
from pathlib import Path

import numpy as np
import pytest

from nearkin import KNeighborsRegressor, save
from nearkin.cli.app.workspace import Workspace
from nearkin.files import Upload
from tests.cli.conftest import write

N = 60
VALUES = np.random.default_rng(0).uniform(1, 9, N)
START = datetime.datetime(2024, 1, 13, 8)
KINDS = {
    "long decimals": ([repr(float(v) / 7e5) for v in VALUES], []),
    "decimal commas": ([f"{v:.3f}".replace(".", ",") for v in VALUES], ["--decimal", "comma"]),
    "percent": ([f"{v:.1f}%" for v in VALUES], []),
    "unit": ([f"{v:.2f}平米" for v in VALUES], []),
    "ten thousands": ([f"{v:.2f}万" for v in VALUES], []),
    "mixed multipliers": ([f"{v:.1f}{'万亿'[i % 2]}" for i, v in enumerate(VALUES)], []),
    "money": ([f"${v * 1000:,.2f}" for v in VALUES], []),
    "yes or no": (["是" if v > 5 else "否" for v in VALUES], []),
    "true or false": (["TRUE" if v > 5 else "FALSE" for v in VALUES], []),
    "tick box": (["x" if v > 5 else "" for v in VALUES], []),
    "codes": ([f"00{int(v)}" for v in VALUES], ["--category", "x"]),
    "quotes": ([f'"{int(v)}", <b>' for v in VALUES], ["--category", "x"]),
    "day first": ([f"{START + datetime.timedelta(int(v * 30)):%d/%m/%Y}" for v in VALUES], []),
    "times": ([f"{START + datetime.timedelta(v):%Y-%m-%d %H:%M:%S}" for v in VALUES], []),
    "zones": ([f"{START + datetime.timedelta(v):%Y-%m-%d %H:%M}+08:00" for v in VALUES], []),
    "clock": ([f"{START + datetime.timedelta(v):%H:%M}" for v in VALUES], []),
    "embedding": ([json.dumps([v, 1 / v, v % 1]) for v in VALUES], ["--embedding", "x"]),
    "text": ([f"word{int(v)} and\nline {i % 4}" for i, v in enumerate(VALUES)], ["--text", "x"]),
    "match": (["north" if v > 5 else "south" for v in VALUES], ["--match", "x"]),
}


def opened(name):
    return Upload(name, Path(name).read_bytes())


def check_rows_survive(data, reading):
    workspace = Workspace()
    workspace.open(opened("m.nearkin"))
    assert workspace.refused is None and workspace.in_use.answer.explanation is not None
    workspace.start_prediction(opened(data), reading, ".csv")
    while job := workspace.job:
        job.thread.join()
    for number in ("1", "2", "3", "4"):
        workspace.in_use.ask_about(number)
        from_file = workspace.in_use.answer
        workspace.in_use.ask(from_file.values)
        assert (from_file.error, workspace.in_use.answer.error) == ("", "")
        expected, found = (a.explanation.to_dict() for a in (from_file, workspace.in_use.answer))
        assert found | {"row": 0} == expected | {"row": 0}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_column(nearkin, kind):
    cells, options = KINDS[kind]
    other = ["" if i == 1 else i % 5 for i in range(N)]
    data = write("t.csv", x=cells, other=other, label=(VALUES * 300).astype(int))
    nearkin.fit(data, "--k", 3, *options)
    check_rows_survive(data, {})


def test_a_table_with_no_header(nearkin):
    data = write("t.csv", np.c_[VALUES, VALUES**2, VALUES * 3].round(2).tolist())
    nearkin.fit(data, "--k", 3, target="3")
    check_rows_survive(data, {})


def test_a_plain_model_from_python(nearkin):
    rows = np.c_[VALUES, VALUES**2]
    save(KNeighborsRegressor().fit(rows, VALUES), "m.nearkin")
    check_rows_survive(write("t.csv", rows.tolist()), {})
