"""Values whose unit is not the one that the distance would assume."""

import datetime
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

from nearkin import NearestNeighbors

PLACES = np.array([[10.0, 116], [46.3, 116], [40.0, 116]])


@pytest.mark.parametrize(
    ("degrees", "named"), [([46.3, 1], "latitude 46.3"), ([1.3, 103], "longitude")]
)
def test_haversine_refuses_degrees(degrees, named):
    model = NearestNeighbors(n_neighbors=1, metric="haversine").fit(np.radians(PLACES))
    for call in (model.fit, model.kneighbors, model.partial_fit):
        with pytest.raises(ValueError, match=f"radians, but row 0 has {named}"):
            call([degrees])
    assert model.kneighbors(np.radians([[40.02, 116]]))[1].tolist() == [[2]]


@pytest.mark.parametrize(
    "cell",
    [
        datetime.date(2024, 1, 1),
        datetime.datetime(2024, 1, 1),
        datetime.time(9),
        datetime.timedelta(1),
    ],
)
def test_a_polars_time_is_refused(cell):
    numbers = pl.DataFrame({"x": [1.5, 2.5], "when": [1, 2]})
    model = NearestNeighbors(n_neighbors=1).fit(numbers)
    for call in (model.fit, model.kneighbors):
        with pytest.raises(ValueError, match="Column 'when' of X is not numeric"):
            call(numbers.with_columns(when=pl.Series([cell] * 2)))


def test_imbalanced_learn_condenses_with_our_classifier_once_it_is_registered():
    """In another process, since registering changes ``isinstance`` for good."""
    pytest.importorskip("imblearn")
    script = """
import numpy as np, nearkin, sklearn.neighbors
from imblearn.under_sampling import CondensedNearestNeighbour
sklearn.neighbors.KNeighborsClassifier.register(nearkin.KNeighborsClassifier)
X = np.random.default_rng(0).normal(size=(60, 2))
ours, theirs = (
    CondensedNearestNeighbour(n_neighbors=module.KNeighborsClassifier(1), random_state=0)
    .fit_resample(X, (X[:, 0] > 0.7) * 1)[0] for module in (nearkin, sklearn.neighbors)
)
assert np.array_equal(ours, theirs) and len(ours) < 60
"""
    subprocess.run([sys.executable, "-c", script], check=True)
