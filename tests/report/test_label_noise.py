import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearkin import KNeighborsClassifier, KNeighborsRegressor
from nearkin.evaluation import find_doubtful, label_noise
from nearkin.plot.models import predictor_of


@given(st.integers(0, 2**32), st.sampled_from([0.5, 0.15]))
def test_wrong_labels_are_found_where_the_classes_lie_apart(seed, share):
    rng = np.random.default_rng(seed)
    labels = np.arange(200) < 200 * share
    rows = rng.normal(size=(200, 2)) + 12 * labels[:, None]
    labels[[0, -1]] = labels[[-1, 0]]
    found, _ = find_doubtful(predictor_of(KNeighborsClassifier(1).fit(rows, labels)))
    verdicts = dict(zip(found.rows.tolist(), found.suggested.tolist(), strict=True))
    assert verdicts == {0: 1, 199: 0}


@pytest.mark.parametrize("offset", [0, 2])
def test_a_label_that_is_merely_uncertain_is_not_doubted(offset):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 2))
    labels = rows[:, 0] + rng.logistic(size=2000) > offset
    assert len(find_doubtful(predictor_of(KNeighborsClassifier().fit(rows, labels)))[0].rows) == 0


def test_a_wild_value_is_found_and_its_neighbours_are_not_blamed():
    rng = np.random.default_rng(0)
    rows = rng.random((300, 2))
    values = rows.sum(axis=1) + rng.normal(0, 0.1, 300)
    values[[40, 200]] *= [100, 1000]
    found, _ = find_doubtful(predictor_of(KNeighborsRegressor().fit(rows, values)))
    assert found.rows.tolist() == [200, 40]


def test_of_many_rows_a_sample_is_checked(monkeypatch):
    monkeypatch.setattr(label_noise, "_MOST_CHECKED", 1000)
    rows = np.arange(4000.0)[:, None]
    found, n_checked = find_doubtful(
        predictor_of(KNeighborsClassifier().fit(rows, (rows[:, 0] % 20 == 0) ^ (rows[:, 0] > 2010)))
    )
    assert n_checked == 1000
    assert 30 < len(found.rows) < 70
    assert not (found.rows % 20).any()
