"""An explanation tells the vote that made the prediction."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from nearkin import KNeighborsClassifier, KNeighborsRegressor
from nearkin.explain import Tie
from tests import oracle


def bell(distances):
    return np.exp(-(distances**2))


@st.composite
def elections(draw):
    """Rows on a small grid, so that ties abound; with 600 rows, equal ones form groups."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, levels = draw(st.sampled_from([12, 70, 600])), draw(st.sampled_from([2, 5, 40]))
    rows = rng.integers(0, levels, (n_rows, 2)) * 1.0
    weights = rng.choice([0.5, 1, 3], n_rows) * (np.arange(n_rows) % 7 > 0)
    queries = rng.integers(0, 2 * levels, (4, 2)) / 2
    settings = {
        "n_neighbors": draw(st.integers(1, 9 if n_rows == 12 else 40)),
        "weights": draw(
            st.sampled_from(["uniform", "distance", "triangular", "gaussian", "shepard2", bell])
        ),
        "ties": draw(st.sampled_from(["share", "first"])),
    }
    labels = rng.integers(0, 3, n_rows)
    return (
        rows,
        labels,
        draw(st.sampled_from([None, weights])),
        draw(st.sampled_from([None, queries])),
        settings,
    )


def oracle_votes(rows, weights, queries, settings, query):
    weights = np.ones(len(rows)) if weights is None else weights.copy()
    if queries is None:
        weights[query] = 0
    distances = oracle.minkowski(rows, (rows if queries is None else queries)[[query]])[0]
    k, weighting, ties = settings.values()
    return distances, weights > 0, oracle.votes(distances, k, weighting, ties, weights)


@given(elections())
def test_shares_match_the_oracle_and_add_up_to_predict_proba(election):
    rows, labels, weights, queries, settings = election
    model = KNeighborsClassifier(**settings).fit(rows, labels, weights)
    explanations, probabilities = model.explain(queries), model.predict_proba(queries)
    assert [e.prediction for e in explanations] == model.predict(queries).tolist()

    for e, expected in zip(explanations[:12], probabilities, strict=False):
        distances, eligible, shares = oracle_votes(rows, weights, queries, settings, e.row)
        listed = [n.row for n in e.neighbors]
        order = [row for row in np.argsort(distances, kind="stable") if eligible[row]]
        assert listed == order[: len(listed)]
        assert [n.distance for n in e.neighbors] == distances[listed].tolist()
        assert [n.label for n in e.neighbors] == labels[listed].tolist()
        assert [n.share for n in e.neighbors] == pytest.approx(shares[listed])

        totals = Counter(e.rest.tallies[0] if e.rest else {})
        for neighbor in e.neighbors:
            totals[neighbor.label] += neighbor.share
        assert [totals[label] for label in model.classes_] == pytest.approx(expected, abs=1e-12)
        assert [e.tally.get(label, 0) for label in model.classes_] == expected.tolist()

        k, ordered = settings["n_neighbors"], distances[order]
        n_before, n_tied = (ordered < ordered[k - 1]).sum(), (ordered == ordered[k - 1]).sum()
        shared = settings["ties"] == "share"
        tie = Tie(ordered[k - 1], n_tied, k - n_before, shared)
        assert e.tie == (tie if n_before + n_tied > k else None)
        assert len(listed) + (e.rest.n_rows if e.rest else 0) == (
            n_before + n_tied if shared else k
        )


@given(elections())
def test_a_regression_is_the_mean_of_its_explanation(election):
    rows, labels, weights, queries, settings = election
    model = KNeighborsRegressor(**settings).fit(rows, labels * 1.5 + rows[:, 0], weights)
    for e, expected in zip(model.explain(queries), model.predict(queries), strict=True):
        rest = e.rest.share * e.rest.tallies[0] if e.rest and e.rest.share else 0
        assert e.prediction == expected
        assert sum(n.share * n.label for n in e.neighbors) + rest == pytest.approx(expected)


def test_a_huge_tie_is_summarised():
    targets = np.r_[np.zeros(10), np.ones(199_990)]
    model = KNeighborsRegressor().fit(np.ones((200_000, 2)), targets)
    (e,) = model.explain([[1, 1]])
    assert [n.row for n in e.neighbors] == [0, 1, 2, 3, 4]
    assert e.tie == Tie(0, 200_000, 5, True)
    assert e.rest.n_rows == 199_995
    assert e.rest.tallies[0] == pytest.approx(199_990 / 199_995)
    assert "199,995 more rows at distance 0" in str(e)


@pytest.mark.parametrize(
    ("query", "ties", "winner", "settled_by", "words"),
    [
        (2, "share", "yak", "nearness", "nearer (mean distance 1 against 7)"),
        (5, "share", "cat", "order", "nearness does not decide; cat wins as the first"),
        (2, "first", "cat", "order", "equal totals; cat wins as the first"),
    ],
)
def test_a_level_vote_says_what_settled_it(query, ties, winner, settled_by, words):
    model = KNeighborsClassifier(2, ties=ties).fit([[1], [9]], ["yak", "cat"])
    (e,) = model.explain([[query]])
    assert (e.prediction, e.outcomes[0].settled_by) == (winner, settled_by)
    assert e.outcomes[0].level == pytest.approx({"yak": query - 1, "cat": 9 - query})
    assert words in " ".join(str(e).split())


@pytest.mark.parametrize("learner", [KNeighborsClassifier, KNeighborsRegressor])
def test_several_outputs(learner):
    rng = np.random.default_rng(0)
    rows, targets = rng.integers(0, 2, (700, 2)), rng.integers(0, 3, (700, 2))
    model = learner().fit(rows, targets)
    explanations = model.explain(rows[:3])
    assert [list(e.prediction) for e in explanations] == model.predict(rows[:3]).tolist()
    first = explanations[0].neighbors[0]
    assert list(first.label) == targets[first.row].tolist()
    assert explanations.to_frame()["share"].sum() == pytest.approx(3)
    assert str(explanations[0]).count("Vote") == 2


@pytest.mark.parametrize("metric", ["manhattan", "cosine"])
def test_sparse_rows_explain_like_dense_ones_in_the_columns_that_hold_anything(metric):
    rows = sparse.random_array((60, 3000), density=0.003, rng=0, format="csr")
    labels = np.arange(60) % 2
    query = rows[[0]] + rows[[1]]
    (thin,) = KNeighborsClassifier(3, metric=metric).fit(rows, labels).explain(query)
    (full,) = KNeighborsClassifier(3, metric=metric).fit(rows.toarray(), labels).explain(query)
    assert [(n.row, n.share) for n in thin.neighbors] == [(n.row, n.share) for n in full.neighbors]
    assert len(thin.columns) < 600
    assert {c.name: c.distance for c in thin.columns if c.distance} == pytest.approx(
        {c.name: c.distance for c in full.columns if c.distance}
    )
