"""A watched search reports as it goes, and gives the same answers."""

from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

import nearkin
from nearkin import NearestNeighbors, show_progress
from nearkin.core import search

ROWS = np.random.default_rng(0).normal(size=(3000, 12))
LABELS = (ROWS[:, 0] > 0).astype(int)
HOLED = np.where(np.random.default_rng(1).random(ROWS.shape) < 0.1, np.nan, ROWS)


def neighbors(rows, **parameters):
    return lambda: NearestNeighbors(n_jobs=2, **parameters).fit(rows).kneighbors()[1]


def watched(job):
    reports = []
    with show_progress(lambda *report: reports.append(report)):
        return job(), reports


JOBS = {
    "brute": neighbors(ROWS, algorithm="brute"),
    "tree": neighbors(ROWS, algorithm="kd_tree"),
    "bits": neighbors(ROWS > 0, metric="hamming"),
    "sparse": neighbors(sparse.csr_array(ROWS * (ROWS > 1))),
    "function": neighbors(ROWS, metric="canberra"),
    "radius": lambda: NearestNeighbors(n_jobs=2).fit(ROWS).count_neighbors(radius=1.5),
    "predict": lambda: nearkin.KNeighborsClassifier(n_jobs=2).fit(ROWS, LABELS).predict(ROWS),
    "outliers": lambda: nearkin.LocalOutlierFactor(n_jobs=2).fit_predict(ROWS),
    "imputer": lambda: nearkin.KNNImputer().fit_transform(HOLED),
    "condense": lambda: nearkin.condense(
        nearkin.KNeighborsClassifier(n_jobs=2).fit(ROWS, LABELS), keep=0.5
    ).predict(ROWS),
}


@pytest.mark.parametrize("name", JOBS)
def test_each_search_rises_from_none_to_all_within_one_batch(name):
    result, reports = watched(JOBS[name])
    np.testing.assert_array_equal(result, JOBS[name]())
    assert reports[0][0] == 0
    assert reports[-1][0] == reports[-1][1]
    assert any(0 < done < total for done, total in reports)
    for (before, total), (after, _) in pairwise(reports):
        assert before < after <= total or (before, after) == (total, 0)


def test_batches_add_up_and_parts_do_not(monkeypatch):
    monkeypatch.setattr(search, "_BATCH_BYTES", 100_000)
    model = nearkin.KNeighborsClassifier().fit(ROWS[:2500], LABELS[:2500])
    model.partial_fit(ROWS[2500:], LABELS[2500:])
    done = [done for done, _ in watched(lambda: model.predict(ROWS))[1]]
    assert done == sorted(set(done))
    assert (done[0], done[-1]) == (0, len(ROWS))


def test_nothing_is_reported_after_the_block_or_an_error():
    reports = []
    with pytest.raises(ValueError, match="NaN"), show_progress(lambda *r: reports.append(r)):
        neighbors(HOLED)()
    JOBS["brute"]()
    assert reports == []


@pytest.mark.parametrize("is_terminal", [True, False])
def test_the_bar_is_drawn_on_a_terminal_only(is_terminal, monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", str(int(is_terminal)))
    monkeypatch.setenv("TERM", "xterm")
    with show_progress():
        JOBS["brute"]()
    shown = capsys.readouterr()
    assert shown.out == ""
    assert "3000/3000" in shown.err if is_terminal else shown.err == ""
