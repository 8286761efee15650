"""Embeddings and free text in files."""

from pathlib import Path

import polars as pl
import pytest

from tests.auto.texts import CHINESE, embeddings, reviews


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_embeddings_from_fit_to_report(nearkin, name):
    def write(rows):
        table = pl.DataFrame({"v": rows, "label": y[: len(rows)]})
        if name == "t.parquet":
            return table.write_parquet(name)
        return table.with_columns(v=pl.Series([row and str(row) for row in rows])).write_csv(name)

    matrix, y = embeddings()
    write([None, *matrix[1:].tolist()])
    said = nearkin.fit(name, "--report", "r.html")
    assert said["columns"][0]["role"] == "embedding" and said["score"]["value"] > 0.85
    assert "…]" in Path("r.html").read_text("utf-8")
    assert "…]" in nearkin("explain", "m.nearkin", name, "--row", 2).out
    assert nearkin.predict(name, "--keep-all").column("v")[:2] == ["", str(matrix[1].tolist())]
    for out in ("out.xlsx", "out.parquet"):
        nearkin.predict(name, "--keep-all", "--out", out)
        assert nearkin.predict(out).rows == nearkin.predict(name).rows

    write([matrix[0].tolist(), [1.0, 2.0]])
    error = nearkin.fails("predict", "m.nearkin", name)
    assert "column 'v': '[1.0, 2.0]' has 2 numbers, where the column has 12" in error


def test_the_summary_says_whether_text_is_stored(nearkin):
    text, y = reviews(language=CHINESE)
    noise = reviews(seed=1, language=CHINESE)[0]
    pl.DataFrame({"评论": text, "备注": noise, "label": y}).write_csv("t.csv")

    def fit(*words):
        return nearkin(
            "fit", "t.csv", "-t", "label", "-o", "m", "--scaling", "stretched", *words
        ).out

    said = fit("--report", "r.html")
    assert "the text of '评论'\n" in said and "does not improve the score" in said
    assert text[0][:8] in nearkin("explain", "m", "t.csv", "--row", 1).out
    assert not any(cell[:16] in Path("r.html").read_text("utf-8") for cell in noise)
    assert "the text of '备注'\n" in fit("--text", "备注", "--ignore", "评论")
