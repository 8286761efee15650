import copy
import datetime
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from rich.cells import cell_len
from rich.console import Console
from sklearn.datasets import load_digits

from nearkin import KNeighborsClassifier
from nearkin.text import listing, number, percent, show, show_column

AWKWARD = ["[bold]良性[/bold]", "<script>alert(1)</script>", "a\x1b[2Jb:smile:"]


@pytest.fixture
def explanations():
    index = ["<i>甲</i>", "[red]p2", "p3"]
    frame = pd.DataFrame({"<b>大小": [1.5, 2.25, 4.0], "share": [10, 20, 30]}, index=index)
    return KNeighborsClassifier(3, weights="distance").fit(frame, AWKWARD).explain(frame + 0.5)


def printed(renderable, width):
    console = Console(width=width, color_system=None)
    with console.capture() as capture:
        console.print(renderable)
    return capture.get()


def test_user_text_stays_text_in_a_terminal(explanations):
    text = printed(explanations[0], 120)
    for typed in [*AWKWARD[:2], r"a\x1b[2Jb:smile:", "[red]p2", "Row 0 (id <i>甲</i>)", "<b>大小"]:
        assert typed in text
    assert "\x1b" not in text


def test_user_text_stays_text_in_a_notebook(explanations):
    page = explanations._repr_html_()
    assert "&lt;script&gt;alert(1)" in page
    assert "&lt;b&gt;大小" in page
    assert "<script>" not in page
    assert "<i>" not in page


@pytest.mark.parametrize("width", [50, 80, 140])
def test_a_wide_table_shows_the_columns_that_fit(width):
    X, y = load_digits(return_X_y=True, as_frame=True)
    (e,) = KNeighborsClassifier().fit(X[1:], y[1:]).explain(X[:1])
    text = printed(e, width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert "of 64 columns" in text
    (line,) = (line for line in text.splitlines() if line.startswith(f"{e.neighbors[0].id} "))
    assert "10.95" in line


def test_many_rows_print_briefly():
    rows = np.arange(40.0)[:, None]
    explanations = KNeighborsClassifier().fit(rows, rows[:, 0] > 9).explain(None)
    assert repr(explanations).count("Vote") == 5
    assert "And 35 more rows" in repr(explanations)
    assert "Row 38" in repr(explanations[-2:])


@pytest.mark.parametrize("backend", ["polars", "pandas"])
def test_the_frame_has_a_line_per_neighbour_in_the_users_columns(explanations, backend):
    frame = explanations.to_frame(backend)
    assert type(frame).__module__.startswith(backend)
    assert list(frame["query"]) == [0, 0, 0, 1, 1, 1, 2, 2, 2]
    assert list(frame["neighbor_id"])[:3] == ["<i>甲</i>", "[red]p2", "p3"]
    assert list(frame["<b>大小"])[:3] == [1.5, 2.25, 4]
    assert list(frame["share_"])[:3] == [10, 20, 30]
    assert frame["share"].sum() == pytest.approx(3)


def test_summarised_rows_keep_their_shares_in_the_frame():
    model = KNeighborsClassifier(2).fit(np.zeros((100, 1)), ["a"] * 25 + ["b"] * 75)
    frame = model.explain([[1]]).to_frame("pandas")
    assert frame.groupby("label")["share"].sum().tolist() == pytest.approx([0.25, 0.75])
    assert frame["neighbor"].isna().tolist() == [False, False, True, True]


def test_json_is_strict_whatever_the_labels_and_ids():
    days = pd.date_range("2024-03-01", periods=30, unit="ns")
    frame = pd.DataFrame({"x": np.zeros(30)}, index=days)
    model = KNeighborsClassifier(1, p=np.inf).fit(frame, np.arange(30) % 3 == 0)
    (data,) = json.loads(model.explain(frame[:1]).to_json(), parse_constant=pytest.fail)
    assert data["id"] == data["neighbors"][0]["id"] == "2024-03-01T00:00:00"
    assert data["prediction"] is False
    assert data["outcomes"][0]["tally"][0] == {"label": False, "share": pytest.approx(2 / 3)}
    assert data["tie"] == {"distance": 0, "n_rows": 30, "n_places": 1, "shared": True}


def test_copying(explanations):
    for twin in pickle.loads(pickle.dumps(explanations)), copy.deepcopy(explanations):
        assert twin.to_json() == explanations.to_json()


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        (
            [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)],
            ["0%", "<1%", "50%", ">99%", "100%"],
        ),
        (
            [number(v) for v in (0.012345, 12.345, 123456.7, 2e30)],
            ["0.0123", "12.3", "123457", "2e+30"],
        ),
        (show_column([1.0, 2.25, None, float(np.float32(5.1))]), ["1.00", "2.25", "–", "5.10"]),
        (show_column([1700000001.0, 3.0]), ["1700000001", "3"]),
        (show_column([1700000001.0, 0.25]), ["1700000001", "0.25"]),
        (show_column([1e-9, 3.0]), ["1e-09", "3"]),
        (show(datetime.datetime(2024, 3, 1)), "2024-03-01"),
        (show("a long label, number 17", 12), "a long …r 17"),
        ([listing("abcde"[:n], 4) for n in (1, 2, 5)], ["a", "a and b", "a, b, c and 2 more"]),
    ],
)
def test_values_as_text(shown, expected):
    assert shown == expected
