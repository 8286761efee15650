import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nearkin import AutoKNeighborsRegressor, KNeighborsClassifier, RadiusNeighborsClassifier, plot
from tests import oracle
from tests.plot.reading import scatters, words

ROWS = np.random.default_rng(0).normal(size=(60, 2)) * [1, 3]
LABELS = np.arange(60) % 2
QUERY = [0.3, -1.0]


def links(ax):
    (lines,) = (each for each in ax.collections if isinstance(each, LineCollection))
    return lines


def ends(ax):
    return np.array(links(ax).get_segments())[:, 1]


@pytest.mark.parametrize(
    ("p", "w"), [(2, None), (1, None), (np.inf, None), (0.5, None), (3, [9, 0.1])]
)
def test_the_outline_is_true_to_the_metric_and_holds_the_neighbours(ax, p, w):
    model = KNeighborsClassifier(7, p=p, metric_params={"w": w}).fit(ROWS, LABELS)
    plot.neighbors(model, QUERY, ax=ax)
    (distances,), (rows,) = oracle.kneighbors(oracle.minkowski(ROWS, [QUERY], p, w), 7)
    assert ends(ax).tolist() == ROWS[rows].tolist()
    (ball,) = ax.patches
    assert oracle.minkowski(ball.get_xy(), [QUERY], p, w) == pytest.approx(distances[-1], rel=1e-6)
    assert (ax.get_aspect() == 1) == (w is None)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), KNeighborsClassifier(7)),
        AutoKNeighborsRegressor(7, scaling="standard", p=2, weights="uniform"),
    ],
)
def test_scaling_turns_the_circle_into_an_ellipse_in_the_users_units(ax, model):
    frame = pd.DataFrame(ROWS * [1, 1e6], columns=["m", "mg"])
    plot.neighbors(model.fit(frame, LABELS), frame.iloc[4] * 1.1, frame, ax=ax)
    query, w = [frame.iloc[4] * 1.1], 1 / frame.var(ddof=0).to_numpy()
    (distances,), (rows,) = oracle.kneighbors(oracle.minkowski(frame, query, 2, w), 7)
    assert ends(ax).tolist() == frame.iloc[rows].to_numpy().tolist()
    assert oracle.minkowski(ax.patches[0].get_xy(), query, 2, w) == pytest.approx(distances[-1])


@pytest.mark.parametrize(
    "settings", [{"metric": "cosine"}, {"metric": "hamming"}, {"metric_params": {"w": [1, 0]}}]
)
def test_no_outline_where_none_would_be_true(ax, settings):
    plot.neighbors(KNeighborsClassifier(3, **settings).fit(ROWS, LABELS), QUERY, ax=ax)
    assert len(ax.patches) == 0
    assert len(ends(ax)) >= 3


@pytest.mark.parametrize(
    ("columns", "note"), [(("sw", "pw"), "Distances use all 4 columns"), (None, "Projected on")]
)
def test_more_columns_have_a_note_in_place_of_the_outline(iris, ax, columns, note):
    X, y = iris
    plot.neighbors(KNeighborsClassifier().fit(X, y), X[70:71], columns=columns, ax=ax)
    assert len(ax.patches) == 0
    assert note in words(ax)


def test_a_larger_share_has_a_heavier_line_and_names_do_not_collide(ax):
    model = KNeighborsClassifier(10, weights="distance").fit(ROWS, LABELS)
    plot.neighbors(model, QUERY, zoom=False, ax=ax)
    assert (np.diff(links(ax).get_linewidths()) < 0).all()
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in ax.texts if text.get_text().startswith("row")]
    assert len(boxes) >= 5
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_among_many_rows_the_view_closes_in_and_omits_none(ax):
    rows = np.random.default_rng(0).random((100_000, 2))
    plot.neighbors(KNeighborsClassifier().fit(rows, rows[:, 0] > 0.5), [0.5, 0.5], ax=ax)
    assert np.ptp(ax.get_xlim()) < 0.1
    others, voters, _ = (each.get_offsets() for each in scatters(ax))
    is_inside = ((rows >= others.min(axis=0)) & (rows <= others.max(axis=0))).all(axis=1)
    assert len(others) + len(voters) == is_inside.sum()


def test_a_huge_tie_is_told_in_words(ax):
    rows = np.r_[np.zeros((5000, 2)), [[4, 4]]]
    plot.neighbors(KNeighborsClassifier().fit(rows, np.arange(5001) % 2), [1, 1], ax=ax)
    for sentence in "equal totals", "share the last 5 places", "Not joined: 4,995 more rows":
        assert sentence in words(ax)


def test_a_radius_with_nobody_in_it_is_still_drawn(ax):
    model = RadiusNeighborsClassifier(0.5).fit(ROWS, LABELS)
    plot.neighbors(model, [9, 9], ax=ax)
    assert oracle.minkowski(ax.patches[0].get_xy(), [[9, 9]]) == pytest.approx(0.5)
    assert "No prediction" in words(ax)
