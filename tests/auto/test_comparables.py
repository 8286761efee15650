import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import check_no_attributes_set_in_init

from nearkin import AutoKNeighborsRegressor, AutoNearestNeighbors
from nearkin.tabular import comparables


def homes(n, seed=0):
    rng = np.random.default_rng(seed)
    area, age = rng.uniform(40, 200, n), rng.uniform(0, 50, n)
    ids, kinds = [f"H{seed}-{i}" for i in range(n)], rng.choice(["flat", "house"], n)
    return pl.DataFrame({"id": ids, "area": area, "age": age, "kind": kinds}), 3 * area - age


@pytest.mark.parametrize("cells_per_piece", [200, 1 << 22])
def test_neighbours_are_the_nearest_in_standard_units(monkeypatch, cells_per_piece):
    monkeypatch.setattr(comparables, "_CELLS_PER_PIECE", cells_per_piece)
    (X, _), (new, _) = homes(200), homes(30, 1)
    model = AutoNearestNeighbors(3, columns={"kind": "match"}).fit(X)
    spread = X["area", "age"].to_numpy().std(axis=0)
    distances = cdist(*(table["area", "age"].to_numpy() / spread for table in (new, X)))
    distances[new["kind"].to_numpy()[:, None] != X["kind"].to_numpy()] = np.inf
    rows = distances.argsort(axis=1)[:, :3]

    np.testing.assert_array_equal(model.kneighbors(new, return_distance=False), rows)
    lines = model.neighbors(new, columns=["age"])
    assert lines.columns == ["query", "rank", "neighbor", "distance", "age", "warning"]
    assert lines["query"].to_list() == np.repeat(new["id"], 3).tolist()
    assert lines["neighbor", "age"].rows() == X[rows.ravel()]["id", "age"].rows()
    np.testing.assert_allclose(lines["distance"], np.sort(distances)[:, :3].ravel())
    assert model.neighbors(new[:0]).height == 0


def test_shares_add_up_to_the_prediction_among_duplicates_and_weights():
    (X, y), (new, _) = homes(100), homes(20, 1)
    X, y = pl.concat([X, *[X[:3]] * 20]).drop("id"), np.r_[y, np.arange(60)]
    new = pl.concat([new.drop("id"), X[:3]])
    model = AutoKNeighborsRegressor(4, weights="triangular", scaling="standard", p=2)
    model.fit(X, pl.Series("price", y), sample_weight=1 + np.arange(160) % 3)
    lines = model.neighbors(new, 40)
    votes = (lines["adjusted"] * lines["share"]).to_numpy().reshape(-1, 40)
    np.testing.assert_allclose(votes.sum(axis=1), model.assess(new).predictions)
    own = model.neighbors(None, 40)
    assert (own["query"] != own["neighbor"]).all()
    np.testing.assert_allclose(own["share"].to_numpy().reshape(-1, 40).sum(axis=1), 1)


def test_rows_with_few_or_no_neighbours():
    X = pl.DataFrame({"x": [1.5, 2.5, 4.5, 3.5], "shop": ["a", "a", "a", "b"]})
    model = AutoNearestNeighbors(2, columns={"shop": "match"}).fit(X)
    new = pl.DataFrame({"x": [2.0, 2.0, None], "shop": ["b", "c", None]})
    lines = model.neighbors(new)
    assert lines["query", "neighbor", "x"].rows() == [(0, 3, 3.5), (1, None, None), (2, None, None)]
    assert "no training row that may vote has the same 'shop'" in lines["warning"][1]
    assert "empty" in lines["warning"][2]
    assert model.kneighbors(new, 5)[1].tolist() == [[3, -1, -1, -1, -1], [-1] * 5, [-1] * 5]


def test_personal_ids_are_not_shown_unasked():
    X = homes(40)[0].with_columns(id=pl.col("id") + "@example.org").rename({"id": "email"})
    assert "@" not in AutoNearestNeighbors().fit(X).neighbors().write_csv()
    assert "@" in AutoNearestNeighbors(columns={"email": "id"}).fit(X).neighbors()["query"][0]


def test_bad_input_is_named():
    X, _ = homes(10)
    check_no_attributes_set_in_init("AutoNearestNeighbors", AutoNearestNeighbors())
    with pytest.raises(ValueError, match="scaling"):
        AutoNearestNeighbors(scaling="trained").fit(X)
    model = AutoNearestNeighbors().fit(X)
    with pytest.raises(ValueError, match="does not store 'street'"):
        model.neighbors(columns=["street"])
    with pytest.raises(ValueError, match="whole number from 1"):
        model.neighbors(X, 0)
    with pytest.raises(ValueError, match="lacks the column 'age'"):
        model.neighbors(X.drop("age"))


def test_one_row_can_be_a_dict():
    (X, y), (new, _) = homes(50), homes(1, 1)
    search = AutoNearestNeighbors(columns={"kind": "match"}).fit(X)
    model = AutoKNeighborsRegressor(3, scaling="standard", p=2, columns={"kind": "match"}).fit(X, y)
    for each in search, model:
        assert each.neighbors(new.row(0, named=True)).equals(each.neighbors(new))
    assert model.predict(new.row(0, named=True)) == model.predict(new)
    assert model.assess({"area": 50.0, "age": 3.0, "kind": "barn"}).empty.tolist() == [True]
