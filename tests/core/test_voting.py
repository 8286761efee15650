"""Votes against the oracle, on small grids where ties and duplicate groups are everywhere."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from nearkin import KNeighborsClassifier, KNeighborsRegressor
from tests import oracle


def falling(distances):
    return 1 / (1 + distances**2)


@st.composite
def elections(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows = draw(st.sampled_from([4, 9, 40, 700]))  # 700 rows on a grid form duplicate groups
    shape = (n_rows + 12, draw(st.integers(1, 3)))
    points = rng.integers(0, draw(st.sampled_from([2, 4, 9])), shape) * draw(
        st.sampled_from([1, 0.1])
    )
    row_weights = None
    if draw(st.booleans()):
        row_weights = rng.choice([0, 0.3, 1, 7], n_rows)
        row_weights[:3] = 1
    n_eligible = n_rows if row_weights is None else np.count_nonzero(row_weights)
    params = {
        "n_neighbors": draw(st.integers(1, min(n_eligible - 1, 60))),
        "weights": draw(
            st.sampled_from(
                ["uniform", "distance", "triangular", "gaussian", "shepard", "shepard2", falling]
            )
        ),
        "ties": draw(st.sampled_from(["share", "first"])),
    }
    return rng, points[:n_rows], points[n_rows:], row_weights, params


@given(elections())
@settings(max_examples=150)
def test_classifier_vs_oracle(election):
    rng, X, queries, row_weights, params = election
    y = rng.integers(0, 3, len(X))
    model = KNeighborsClassifier(**params).fit(X, y, row_weights)
    predicted, probabilities = model.predict(queries), model.predict_proba(queries)
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], predicted)
    for i, distances in enumerate(oracle.minkowski(X, queries)):
        label, totals = oracle.classify(distances, y, *params.values(), row_weights)
        assert_allclose(probabilities[i], totals, atol=1e-12)
        is_clear = np.count_nonzero(totals > totals.max() - 1e-9) == 1
        if params["ties"] == "share" or is_clear:  # under "first", rounding settles the rest
            assert predicted[i] == label


@given(elections())
def test_regressor_vs_oracle(election):
    rng, X, queries, row_weights, params = election
    y = rng.normal(size=(len(X), 2))
    predicted = KNeighborsRegressor(**params).fit(X, y, row_weights).predict(queries)
    shares = [oracle.votes(d, *params.values(), row_weights) for d in oracle.minkowski(X, queries)]
    assert_allclose(predicted, np.array(shares) @ y, atol=1e-12)


@given(elections())
def test_leaving_out_equals_refitting_bit_for_bit(election):
    rng, X, _, row_weights, params = election
    y = rng.normal(size=len(X))
    model = KNeighborsRegressor(**params)
    predicted = model.fit(X, y, row_weights).predict(None)
    for row in rng.choice(len(X), 4):
        rest = np.arange(len(X)) != row
        model.fit(X[rest], y[rest], None if row_weights is None else row_weights[rest])
        assert model.predict(X[[row]])[0] == predicted[row]


@given(elections())
def test_shuffling_rows_changes_no_bit(election):
    rng, X, queries, row_weights, params = election
    params["ties"] = "share"
    y, order = rng.integers(0, 4, len(X)), rng.permutation(len(X))
    row_weights = np.ones(len(X)) if row_weights is None else row_weights
    for model, target, method in [
        (KNeighborsClassifier(**params), y, "predict_proba"),
        (KNeighborsRegressor(**params), y + rng.normal(size=len(X)), "predict"),
    ]:
        before = getattr(model.fit(X, target, row_weights), method)(queries)
        after = getattr(model.fit(X[order], target[order], row_weights[order]), method)(queries)
        assert_array_equal(before, after)


@given(elections(), st.sampled_from([1e-250, 0.3, 10, 1e250]))
def test_unit_column_order_and_scale_of_weights_do_not_matter(election, unit):
    rng, X, queries, row_weights, params = election
    params.update(
        ties="share", weights="triangular" if params["weights"] is falling else params["weights"]
    )
    y = rng.integers(0, 3, len(X))
    row_weights = np.ones(len(X)) if row_weights is None else row_weights
    plain = KNeighborsClassifier(**params).fit(X, y, row_weights)
    changed = KNeighborsClassifier(**params).fit(X[:, ::-1] * unit, y, row_weights * unit)
    assert_array_equal(changed.predict(queries[:, ::-1] * unit), plain.predict(queries))
    assert_allclose(
        changed.predict_proba(queries[:, ::-1] * unit), plain.predict_proba(queries), atol=1e-9
    )


def test_rows_at_one_distance_share_weights_that_depend_on_rank():
    def by_rank(distances):
        return np.broadcast_to([4.0, 2.0, 1.0], distances.shape)

    model = KNeighborsClassifier(3, weights=by_rank).fit([[-1], [1], [5]], list("abc"))
    assert_allclose(model.predict_proba([[0]]), [[3 / 7, 3 / 7, 1 / 7]])


def test_infinite_weights_take_the_whole_vote():
    model = KNeighborsRegressor(2, weights=lambda d: np.where(d == 0, np.inf, 1.0))
    assert model.fit([[0], [1]], [5, 9]).predict([[0]]) == 5


@pytest.mark.parametrize("ties", ["share", "first"])
def test_huge_targets_do_not_overflow(ties):
    model = KNeighborsRegressor(3, ties=ties).fit([[0], [1], [2]], [1.5e308] * 3)
    assert_allclose(model.predict([[1]]), 1.5e308)


def test_class_weight_multiplies_votes():
    X, y = [[0], [1], [2], [3]], ["a", "a", "a", "b"]
    for class_weight, expected in [("balanced", 0.5), ({"b": 6}, 2 / 3)]:
        model = KNeighborsClassifier(4, class_weight=class_weight).fit(X, y)
        assert model.predict_proba([[0]])[0, 1] == pytest.approx(expected)


def test_a_row_of_weight_zero_is_no_neighbour():
    model = KNeighborsClassifier(1, class_weight={0: 0}).fit([[0], [5], [9]], [0, 1, 2], [1, 0, 1])
    assert model.kneighbors([[0]], return_distance=False) == [[2]]
    with pytest.raises(ValueError, match="rows of weight 0 do not count"):
        model.kneighbors([[0]], 2)
