"""Names, contact details and identity numbers are not measured, stored or shown unasked."""

import pickle

import numpy as np
import pandas as pd
import pytest

import nearkin

RANDOM = np.random.default_rng(0)
WHO, X = RANDOM.integers(40, size=120), RANDOM.normal(size=120)
GIVEN, FAMILY = ["Ann", "Bo", "Carl", "Dee", "Émile"], ["Ng", "O'Hara", "Smith", "Wu"]
PERSONAL = {
    "email": lambda i: f"user{i}@example.com",
    "from": lambda i: f"jörg{i}@exämple.de",
    "phone": lambda i: 2_125_550_100 + 37 * i,
    "联系": lambda i: 13_800_000_000 + 977 * i,
    "line": lambda i: f"(212) 555-01{i:02}",
    "号码": lambda i: f"1101011990030712{i:02}",
    "姓名": lambda i: "欧司诸上"[i % 4] + chr(0x4E00 + i),
    "经手": lambda i: "王李张刘陈"[i % 5] + chr(0x4E00 + i),
    "customer_name": lambda i: f"{GIVEN[i % 5]} {FAMILY[i % 4]}",
    "sales_rep": lambda i: f"{GIVEN[i % 5]} {FAMILY[i % 4]}",
    "contact_number": lambda i: 7_700_900_000 + 41 * i,
    "reply": lambda i: ["none", "unknown", "declined", "Ann <ann@x.org>", "bo@x.org"][i % 5],
    "address": lambda i: f"{i} Elm St",
}
HARMLESS = {
    "has_phone": lambda i: ["mobile", "fixed", "none"][i % 3],
    "手机品牌": lambda i: ["华为", "小米", "苹果"][i % 3],
    "emails_sent": lambda i: i % 9,
    "product_name": lambda i: f"{GIVEN[i % 5]} Chair",
    "城市": lambda i: [
        "北京",
        "上海",
        "郑州",
        "杭州",
        "苏州",
        "成都",
        "武汉",
        "西安",
        "天津",
        "重庆",
        "长沙",
    ][i % 11],
    "owner": lambda i: f"{['First', 'Second', 'Third', 'Fourth', 'Fifth'][i % 5]} Owner",
    "automobile_price": lambda i: 1_000_000 + i**3,
    "mobile_data_bytes": lambda i: 10_000_000 + i**5,
    "revenue": lambda i: 1_000_000 + i**6,
}


def fitted(table, **roles):
    model = nearkin.AutoKNeighborsRegressor(3, scaling="standard", p=2, columns=roles)
    return model.fit(table, X)


def leaks(model, cells, folder):
    nearkin.save(model, folder / "m")
    shown = f"{model.explain()} {model.neighbors().rows()} {model.summary()}".encode()
    stored = shown + (folder / "m").read_bytes() + pickle.dumps(model)
    return any(str(cell).encode() in stored for cell in cells)


@pytest.mark.parametrize("name", PERSONAL)
def test_a_personal_column_is_left_out_though_it_repeats(name, tmp_path):
    cells = list(map(PERSONAL[name], WHO.tolist()))
    table = pd.DataFrame({name: cells, "x": X})
    model = fitted(table)
    cells = [cell for cell in cells if cell not in ("none", "unknown")]  # words that files have
    assert model.used_columns_ == ["x"] and not leaks(model, cells, tmp_path)
    assert f"{name!r} may identify people" in model.notes_[0]
    assert leaks(fitted(table, **{name: "id"}), cells, tmp_path)
    assert fitted(table, **{name: "category"}).used_columns_ == [name, "x"]


@pytest.mark.parametrize("name", HARMLESS)
def test_a_heading_alone_makes_no_column_personal(name):
    table = pd.DataFrame({name: list(map(HARMLESS[name], WHO.tolist())), "x": X})
    assert fitted(table).used_columns_ == [name, "x"]


@pytest.mark.parametrize("name", ["email", "联系", "姓名"])
def test_a_personal_index_is_not_kept(name, tmp_path):
    cells = list(map(PERSONAL[name], range(120)))
    table = pd.DataFrame({"x": X}, pd.Index(cells, name=name))
    model = fitted(table)
    assert not leaks(model, cells, tmp_path) and "index may identify people" in model.notes_[0]
    plain = nearkin.KNeighborsRegressor().fit(table, X)
    assert plain.explain([[0]])[0].neighbors[0].id is None


@pytest.mark.parametrize(
    "detail", ["jörg@exämple.de", "13812345678", "+49 30 1234567", "212-555-0100", "张三@例子.中国"]
)
def test_contact_details_are_taken_out_of_text(detail, tmp_path):
    notes = [f"parcel {i} came late, so write to：{detail}，thanks" for i in WHO]
    model = fitted(pd.DataFrame({"x": X, "note": notes}), note="text")
    assert not leaks(model, [detail[:5], detail[-7:]], tmp_path)
    assert model.training_rows_["note"][0].endswith(")，thanks")
