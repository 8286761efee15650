"""Units, placeholders, codes for no value and lists of labels, from a file to the answers."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.cli.conftest import QUICK, roles, write

AREAS = [round(40 + 2.37 * i, 2) for i in range(60)]
PRICES = [round(3 * area) for area in AREAS]


def houses(name="d.csv", area="{}", price="{}", gaps=None):
    """``gaps`` takes the place of every tenth area."""
    areas = [area.format(x) if i % 10 or gaps is None else gaps for i, x in enumerate(AREAS)]
    return write(name, rooms=[1, 2, 3] * 20, area=areas, price=list(map(price.format, PRICES)))


def answers(nearkin, data, *words):
    return nearkin.predict(data, *words).column("prediction")


def test_units_change_no_answer_and_are_shown_with_it(nearkin):
    clean = nearkin.fit(houses("clean.csv"), target="price")
    expected = answers(nearkin, "clean.csv")
    typed = nearkin.fit(houses(area="建筑面积{}㎡", price="{}万"), target="price")
    assert (typed["score"], typed["unit"], typed["columns"][1]["unit"]) == (
        clean["score"],
        "万",
        "㎡",
    )
    for data in ("d.csv", "clean.csv", houses("short.csv", area="{} m²")):
        assert answers(nearkin, data) == expected
    assert "The predictions are in 万." in nearkin.predict("d.csv").err
    explained = nearkin("explain", "m.nearkin", "d.csv", "--row", 1).out
    assert " 万" in explained.splitlines()[0] and "(㎡)" in explained

    scores = [
        nearkin("evaluate", "m.nearkin", data, "--json").json["score"]["value"]
        for data in ("clean.csv", "d.csv", houses("yuan.csv", price="{}0千"))
    ]
    assert len(set(scores)) == 1
    error = nearkin.fails("predict", "m.nearkin", houses("feet.csv", area="{} sqft"))
    assert "line 2, column 'area': '40.0 sqft' is not a number in '㎡'" in error


@pytest.mark.parametrize(
    ("gaps", "words"),
    [
        ("暂无数据", ()),
        ("90 - 100", ("--number", "area")),
        ("888888", ("--missing", "888888")),
        ("999 m2", ("--missing", "999")),
        ("-1.0", ("--missing", "-1")),
    ],
)
def test_what_stands_for_no_value_is_as_an_empty_cell_then_and_later(nearkin, gaps, words):
    empty = nearkin.fit(houses("empty.csv", gaps=""), target="price")
    expected = answers(nearkin, "empty.csv")
    fitted = nearkin.fit(houses(gaps=gaps), *words, target="price")
    assert fitted["score"] == empty["score"] and "6 cells" in fitted["notes"][0]
    assert answers(nearkin, "d.csv") == expected
    assert nearkin.predict("d.csv", "--keep", "area").column("area")[0] == gaps
    other = houses("other.csv", gaps="ask")
    assert "--missing" in nearkin.fails("predict", "m.nearkin", other)
    assert answers(nearkin, other, "--missing", "ASK") == expected


def test_a_first_row_of_known_placeholders_gets_its_line(nearkin):
    cells = ["暂无", *AREAS[1:]]
    nearkin.fit(write("d.csv", a=cells, b=cells[::-1], label=PRICES))
    assert len(answers(nearkin, write("new.csv", a=cells[:4], b=cells[:4]))) == 4


def test_rows_whose_target_is_a_placeholder_are_left_out(nearkin):
    prices = ["面议" if i % 10 == 0 else f"{price}万" for i, price in enumerate(PRICES)]
    fitted = nearkin.fit(write("d.csv", area=AREAS, price=prices), target="price")
    assert (fitted["task"], fitted["n_rows"]) == ("regression", 54)
    assert nearkin("evaluate", "m.nearkin", "d.csv", "--json").json["n_rows"] == 54


def test_a_target_in_two_units_is_not_taken_for_classes(nearkin):
    weights = [f"{price // 9} {'lb' if i % 4 else 'kg'}" for i, price in enumerate(PRICES)]
    error = nearkin.fails("fit", write("d.csv", area=AREAS, w=weights), "-t", "w", *QUICK)
    assert "'# kg' is not a number in 'lb'" in error


def test_a_code_for_no_value_is_named_and_makes_no_copies(nearkin):
    random = np.random.default_rng(0)
    ages, incomes = random.integers(18, 70, 240), random.integers(10, 80, 240)
    scores = (ages + incomes + random.normal(size=240)).round(1)
    ages[::20] = 888888
    data = write("d.csv", age=ages, income=incomes, score=scores)
    (note,) = nearkin.fit(data, target="score")["notes"]
    assert "'age' has 888888 in 12 rows" in note and "--missing 888888" in note
    assert note in nearkin("neighbors", data).err and note in nearkin("audit", data).err


def test_a_declared_code_leaves_an_id_alone(nearkin):
    data = write("d.csv", id=range(60), area=[9, *AREAS[1:]], price=PRICES)
    fitted = nearkin.fit(data, "--missing", "9", target="price")
    assert [column["n_missing"] for column in fitted["columns"]] == [0, 1]


@pytest.mark.parametrize(
    "spell",
    [
        lambda vector: repr(list(vector)),
        lambda vector: repr(tuple(vector.tolist())),
        lambda vector: repr(vector),
    ],
)
def test_an_embedding_as_python_prints_it(nearkin, spell):
    vectors = np.random.default_rng(0).integers(-99, 99, size=(40, 12)).astype(np.float32) / 8
    labels = np.where(vectors[:, 0] > 0, "up", "down")
    plain = nearkin.fit(write("p.csv", v=[str(v.tolist()) for v in vectors], label=labels))
    fitted = nearkin.fit(write("d.csv", v=list(map(spell, vectors)), label=labels))
    assert (roles(fitted), fitted["score"]) == ({"v": "embedding"}, plain["score"])


TAGS = [[tag for bit, tag in enumerate("abcde") if (i % 31 + 1) >> bit & 1] for i in range(124)]


@pytest.mark.parametrize("spell", [";".join, ", ".join, "、".join, repr])
def test_a_target_of_tags_is_refused_unless_insisted_on(nearkin, spell):
    data = write("d.csv", x=np.sin(range(124)), label=list(map(spell, TAGS)))
    error = nearkin.fails("fit", data, "-t", "label")
    assert "several labels" in error and "KNeighborsClassifier" in error
    assert nearkin.fit(data, "--task", "classification")["n_rows"] == 124


@pytest.mark.parametrize("labels", [TAGS, [list(map(ord, tags)) for tags in TAGS]])
def test_a_target_of_lists_is_refused(nearkin, labels):
    from nearkin import AutoKNeighborsClassifier

    frame = pl.DataFrame({"x": np.sin(range(124)), "label": labels})
    frame.write_parquet(Path("d.parquet"))
    assert "several labels" in nearkin.fails("fit", "d.parquet", "-t", "label")
    for y in (labels, frame["label"], frame["label"].to_pandas()):
        with pytest.raises(ValueError, match="several labels"):
            AutoKNeighborsClassifier().fit(frame.drop("label"), y)


def test_the_weights_of_an_arff_file_count_and_are_not_measured(nearkin):
    rows = [
        (area, price, 1 + i % 3) for i, (area, price) in enumerate(zip(AREAS, PRICES, strict=True))
    ]
    expected = nearkin.fit(write("d.csv", [("a", "label", "w"), *rows]), "--sample-weight", "w")
    lines = [f"{a},{y}" + f", {{{w}}}" * (w > 1) for a, y, w in rows]
    header = ["@relation r", "@attribute a real", "@attribute label real", "@data"]
    Path("d.arff").write_text("\n".join(header + lines))
    assert nearkin.fit("d.arff")["score"] == expected["score"]


def test_a_currency_sign_is_shown_before_the_digits(nearkin):
    nearkin.fit(houses(price="${}"), target="price")
    explained = nearkin("explain", "m.nearkin", "d.csv", "--row", 1).out
    assert "price = $" in explained and "-$" in explained and "$-" not in explained


def test_a_model_is_replaced_after_a_column_gets_another_role(nearkin):
    terms = [f"{12 * (1 + i % 4)}个月" for i in range(60)]
    write("d.csv", term=terms, area=AREAS, price=PRICES)
    for words in (), ("--number", "term"), ("--category", "term"):
        said = nearkin("fit", "d.csv", "-t", "price", *QUICK, *words).err
        assert ("an earlier model of this table" in said) == bool(words)


def test_yes_and_no_are_two_classes_in_any_letter_case(nearkin):
    labels = ["yes", *["Yes"] * 29, "no", *["No"] * 29]
    said = nearkin("fit", write("d.csv", area=AREAS, label=labels), "-t", "label", *QUICK).out
    assert "has 2 different labels" in said and "Flagging rows" in said


def test_an_explanation_shows_what_was_kept_to_be_shown(nearkin, monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    numbers = np.random.default_rng(0).normal(size=(12, 60)).round(3)
    columns = {f"measure{i}": each for i, each in enumerate(numbers)}
    remarks = [f"I get error {i} on the main page" for i in range(60)]
    write("d.csv", **columns, remark=remarks, price=numbers.sum(axis=0))
    nearkin.fit("d.csv", "--show", "remark", "--adjust", "--k", 5, target="price")
    assert "I get error 0 on the main" in nearkin("explain", "m.nearkin", "d.csv", "--row", 1).out
    nearkin("explain", "m.nearkin", "d.csv", "--row", 1, "--out", "why.html")
    page = Path("why.html").read_text("utf-8")
    assert all(f'<th scope="row">{name}</th>' in page for name in [*columns, "remark"])
