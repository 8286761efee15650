"""Predictions land beside their own rows, however the frame was made."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import nearkin
from nearkin.dask import KNeighborsClassifier, assign, predict, predict_proba

TABLE = pd.DataFrame({"x": np.arange(60.0), "key": np.random.default_rng(0).integers(5, size=60)})
TABLE["label"] = [f"row {i}" for i in range(60)]
KEYS = pd.DataFrame({"key": range(5), "other": range(5)})
STEPS = {
    "as read": lambda frame: frame,
    "filter": lambda frame: frame[frame["x"] > 35],
    "repartition": lambda frame: frame.repartition(npartitions=3),
    "merge": lambda frame: frame.merge(dd.from_pandas(KEYS, 2), on="key", broadcast=False),
    "sort_values": lambda frame: frame.sort_values("key"),
    "set_index": lambda frame: frame.set_index("key"),
    "concat": lambda frame: dd.concat([frame, frame]),
}


@pytest.mark.parametrize("make", [nearkin.KNeighborsClassifier, KNeighborsClassifier])
@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("scheduler", ["one_thread", "client"])
def test_each_row_gets_its_own_prediction(make, step, scheduler, request):
    request.getfixturevalue(scheduler)
    model = make(n_neighbors=1).fit(TABLE[["x"]], TABLE["label"])
    frame = STEPS[step](dd.from_pandas(TABLE, npartitions=4))
    rows = frame[["x"]]
    scored = assign(frame, predicted=predict(model, rows), first=predict_proba(model, rows)[:, 0])
    assert scored.divisions == frame.divisions
    found = scored.compute()
    assert sorted(found["x"]) == sorted(frame["x"].compute())
    assert found["predicted"].tolist() == found["label"].tolist()
    assert found["first"].tolist() == (found["x"] == 0).tolist()


def test_an_array_that_does_not_fit_the_frame_is_refused():
    model = nearkin.KNeighborsClassifier().fit(TABLE[["x"]], TABLE["key"])
    frame = dd.from_pandas(TABLE[["x"]], npartitions=4)
    for column in (predict(model, TABLE[["x"]]), predict_proba(model, frame), np.zeros(60)):
        with pytest.raises(ValueError, match="guess must be a Dask array of one dimension"):
            assign(frame, guess=column)
