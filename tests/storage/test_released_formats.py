"""Files that were saved from Python in each format keep opening, with the answers of their day."""

import json
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import sparse

import nearkin

HERE = Path(__file__).parent
RECORDED = [
    (path.parent.name, name, answers)
    for path in sorted(HERE.glob("version*/recorded.json"))
    for name, answers in json.loads(path.read_text("utf-8")).items()
]


def ask(model, queries, method):
    queries = pl.DataFrame(queries) if isinstance(queries, dict) else queries
    with warnings.catch_warnings(action="ignore"):
        answer = getattr(model, method)(queries)
    if method == "assess":
        return answer.far.tolist()
    return np.asarray(answer.toarray() if sparse.issparse(answer) else answer).tolist()


@pytest.mark.parametrize(("folder", "name", "recorded"), RECORDED, ids=lambda x: f"{x!s:.12}")
def test_a_file_gives_its_answers_before_and_after_saving_it_again(
    folder, name, recorded, tmp_path
):
    model = nearkin.load(HERE / folder / f"{name}.nearkin")
    nearkin.save(model, tmp_path / "again")
    for loaded in (model, nearkin.load(tmp_path / "again")):
        for method, expected in recorded["answers"].items():
            found = ask(loaded, recorded["queries"], method)
            if np.asarray(expected).dtype.kind == "f":  # last bits depend on the maths library
                np.testing.assert_allclose(found, expected, rtol=1e-9)
            else:
                assert found == expected
