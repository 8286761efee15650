"""Probabilities that take a little from the classes' shares."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nearkin.methods.smoothing import Smoothing


@given(st.integers(0, 999), st.integers(2, 6), st.sampled_from([2, 4, 300]))
def test_no_class_gets_0_and_the_winner_stays_first(seed, n_classes, k):
    random = np.random.default_rng(seed)
    prior = random.dirichlet(np.ones(n_classes))
    tallies = random.multinomial(k, np.ones(n_classes) / n_classes, 50) / k
    winners = tallies.argmax(axis=1)
    smoothed, mixed = Smoothing(prior, 0.01)(tallies), 0.99 * tallies + 0.01 * prior

    assert smoothed.min() > 0
    assert smoothed.sum(axis=1) == pytest.approx(1)
    assert smoothed.argmax(axis=1).tolist() == winners.tolist()
    is_clear = mixed.argmax(axis=1) == winners
    assert smoothed[is_clear] == pytest.approx(mixed[is_clear])
    assert smoothed == pytest.approx(mixed, abs=0.01)
