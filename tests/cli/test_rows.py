from pathlib import Path

import polars as pl

from tests.cli.conftest import clusters, write


def homes(name="homes.csv", first=0, n=40, **more):
    rows = range(first, first + n)
    columns = {
        "id": [f"H{i:03}" for i in rows],
        "owner": [f"Ann {chr(65 + i % 26)}{chr(97 + i // 26)}" for i in rows],
        "area": [50.5 + i * i for i in rows],
        "town": ["北区" if i % 2 else "南区" for i in rows],
        "price": [1000.25 + 7 * i for i in rows],
    }
    return write(name, **{k: v for k, v in (columns | more).items() if v is not None})


def test_neighbours_from_a_model(nearkin):
    nearkin.fit(
        homes(),
        "--k",
        "2",
        "--weights",
        "uniform",
        "--match",
        "town",
        "--no-adjust",
        target="price",
    )
    new = write("new.csv", id=["N1", ""], area=[150, 150], town=["南区", "西区"])
    found = nearkin("neighbors", "m.nearkin", new, "--k", "3", "--show", "AREA")
    assert found.out.startswith("query,rank,neighbor,distance,price,adjusted,share,area,warning")
    assert [(r["query"], r["neighbor"], r["share"], r["price"]) for r in found.rows] == [
        ("N1", "H010", "0.5", "1070.25"),
        ("N1", "H008", "0.5", "1056.25"),
        ("N1", "H012", "0.0", "1084.25"),
        ("row 2", "", "", ""),
    ]
    assert "No match for line 3" in found.err
    assert nearkin.predict(new).column("prediction") == ["1063.25", ""]
    assert "does not store 'owner'" in nearkin.fails("neighbors", "m.nearkin", "--show", "owner")
    assert "is a model" in nearkin.fails("neighbors", "m.nearkin", "--match", "town", status=2)
    shown = nearkin("explain", "m.nearkin", new, "--row", "1", "--show", "town").out
    assert "南区" in shown and "150.5" not in shown


def test_neighbours_from_a_table(nearkin):
    table = homes(id=None)
    own = nearkin("neighbors", table, "--k", "1", "--ignore", "town")
    assert own.column("neighbor")[:2] == ["2", "1"] and "Ann" not in own.out
    new = write("new.csv", area=[150], town=["南区"])
    nearkin("neighbors", table, new, "-t", "price", "--show", "owner", "-o", "n.parquet")
    first = pl.read_parquet("n.parquet")["query", "neighbor", "price", "owner"].row(0)
    assert first == (1, 11, 1070.25, "Ann Ka")
    assert "their own neighbours" in nearkin("neighbors", table, table).err
    assert "is an input" in nearkin.fails("neighbors", table, "-o", table)
    assert "lacks the column 'price'" in nearkin.fails("neighbors", table, new)


def test_update_by_id(nearkin):
    nearkin.fit(homes(), "--k", "1", target="price")
    before = Path("m.nearkin").read_bytes()
    bad = homes("bad.csv", 50, 2, area=[1, "large"])
    assert "line 3" in nearkin.fails("update", "m.nearkin", "--remove", "H001", "--add", bad)
    assert "'H999'" in nearkin.fails("update", "m.nearkin", "--remove", "H001", "H999")
    assert "--add" in nearkin.fails("update", "m.nearkin", status=2)
    assert Path("m.nearkin").read_bytes() == before

    fixed = homes("fixed.csv", 5, 1, price=[9.5])
    done = nearkin("update", "m.nearkin", "--remove", "H001", "H005", "--add", fixed)
    assert "Removed 2 rows and added 1 row. m.nearkin now has 39 rows." in done.err
    assert b"H001" not in Path("m.nearkin").read_bytes()
    assert nearkin.predict(fixed).column("prediction") == ["9.5"]


def test_rows_keep_their_file_numbers_through_condensing_and_updates(nearkin):
    def numbers():
        rows = nearkin("neighbors", "m.nearkin", "--k", "1").rows
        assert all(float(r["area"]) == 50.5 + (int(r["neighbor"]) - 1) ** 2 for r in rows)
        return [int(row["query"]) for row in rows]

    fitted = nearkin.fit(homes(id=None), "--condense", "50%", target="price")
    assert fitted["n_rows"] == 20 and fitted["score"]["method"].endswith("condensed")
    first, *kept = numbers()
    nearkin("update", "m.nearkin", "--remove", first, "--add", homes("more.csv", 40, 2, id=None))
    assert numbers() == [*kept, 41, 42]
    assert "no row" in nearkin.fails("update", "m.nearkin", "--remove", first)
    assert "--condense 0.01 leaves" in nearkin.fails(
        "fit", "iris.csv", "-t", "species", "--scaling", "standard", "--condense", "0.01"
    )


def test_audit(nearkin):
    columns = clusters(["cat", "dog"], 15)
    columns["label"][3], columns["label"][8], columns["x"][21] = "dog", "", columns["x"][20]
    found = nearkin("audit", write("pets.csv", **columns), "-t", "label")
    assert found.out.startswith("row,duplicate_of,outlier_score,label,label_doubt,suggested")
    assert found.column("duplicate_of") == [""] * 21 + ["21"] + [""] * 8
    assert found.column("suggested")[3:9] == ["cat"] * 5 + [""]
    assert "Most doubtful: row 4 " in found.err
    assert "label_doubt" not in nearkin("audit", "pets.csv").out
