import numpy as np
import pytest

from nearkin import KNeighborsClassifier
from nearkin.tuning import sweep
from nearkin.voting import WEIGHTINGS, Rule
from tests import oracle


@pytest.mark.parametrize("ties", ["share", "first"])
def test_each_rule_answers_as_if_the_row_had_been_left_out(ties):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 3, (30, 2)), rng.integers(0, 3, 30)
    rules = [Rule(k, weights) for k in (6, 1, 3) for weights in WEIGHTINGS]
    distances = oracle.minkowski(X, X)
    answered = []
    for which, (votes,) in sweep(KNeighborsClassifier(ties=ties).fit(X, y), None, rules):
        for i, row in enumerate(np.arange(30)[which]):
            answered.append(row)
            others = np.arange(30) != row
            for rule, tallies in zip(rules, votes.tallies, strict=True):
                _, expected = oracle.classify(distances[row, others], y[others], *rule, ties)
                np.testing.assert_allclose(tallies[i], expected, atol=1e-12)
    assert sorted(answered) == list(range(30))
