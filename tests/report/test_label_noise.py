import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nearkin import KNeighborsClassifier, KNeighborsRegressor
from nearkin.evaluation import find_doubtful, label_noise
from nearkin.plot.models import predictor_of
from tests import oracle


@given(st.integers(0, 2**32), st.sampled_from([3, 8, 1000]))
def test_rows_are_found_as_a_vote_without_them_would_find_them(seed, levels):
    rng = np.random.default_rng(seed)
    rows, labels = rng.integers(0, levels, (50, 2)), rng.choice(3, 50, p=[0.7, 0.25, 0.05])
    expected = {}
    for row, distances in enumerate(oracle.minkowski(rows, rows)):
        others = (np.arange(50) != row) * 1.0
        winner, shares = oracle.classify(distances, labels, 5, row_weights=others)
        if winner != labels[row] and shares.max() > 0.79999 and (labels == labels[row]).sum() > 2:
            factor = 2 ** round(np.log2((labels == winner).sum() / (labels == labels[row]).sum()))
            k = min(5 * max(factor, 1), 49)
            shares = oracle.classify(distances, labels, k, row_weights=others)[1]
            if k * shares[np.unique(labels).tolist().index(labels[row])] < 1.00001:
                expected[row] = winner
    view = predictor_of(KNeighborsClassifier(1).fit(rows, labels))
    found, _ = find_doubtful(view)
    verdicts = [view.classes[verdict] for verdict in found.suggested]
    assert dict(zip(found.rows.tolist(), verdicts, strict=True)) == expected


def test_a_rare_class_is_not_doubted_for_being_outvoted_but_a_misplaced_row_of_it_is():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 2))
    is_rare = rng.random(2000) < 0.25 * (rows[:, 0] > 0.85)
    misplaced = rows[:, 0].argmin()
    is_rare[misplaced] = True
    found = find_doubtful(predictor_of(KNeighborsClassifier().fit(rows, is_rare)))[0].rows
    assert misplaced in found
    assert is_rare[found].sum() < 0.05 * is_rare.sum()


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
