import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_hex
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nearkin import (
    AutoKNeighborsClassifier,
    GridSearchCV,
    KNeighborsClassifier,
    KNeighborsRegressor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
    plot,
)
from tests.plot.reading import legend, scatters, spots, words


def pairs(frame, *columns):
    return sorted(map(tuple, frame[list(columns)].to_numpy().tolist()))


def grid_of(ax):
    """The spots of the regions' image, and the label whose legend entry has each one's colour."""
    (image,) = ax.images
    colors, (left, right, bottom, top) = image.get_array(), image.get_extent()
    xs, ys = np.linspace([left, bottom], [right, top], len(colors)).T
    handles = ax.get_legend().legend_handles
    named = dict(zip((to_hex(each.get_color()) for each in handles), legend(ax), strict=True))
    labels = [named[to_hex(color[:3])] if color[3] else None for color in colors.reshape(-1, 4)]
    return np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2), labels


def test_training_rows_test_rows_and_mistakes_are_told_apart(iris, ax):
    X, y = iris
    predicted = y[1::2].to_numpy().copy()
    predicted[[3, 40]] = "never seen"
    reordered = X[1::2][X.columns[::-1]]
    drawn = plot.classes(X[::2], y[::2], reordered, y[1::2], predicted, columns=(2, "sw"), ax=ax)
    training, test, rings = scatters(drawn)
    assert drawn is ax
    assert (spots(training), spots(test)) == (pairs(X[::2], "pl", "sw"), pairs(X[1::2], "pl", "sw"))
    assert spots(rings) == pairs(X.iloc[[7, 81]], "pl", "sw")
    assert test.get_sizes()[0] > training.get_sizes()[0]
    assert legend(ax) == [*sorted(set(y)), "training", "test", "predicted wrongly"]
    assert "73 of 75 predicted right" in words(ax)


def test_each_of_26_classes_has_a_look_of_its_own(ax):
    numbers = np.arange(260) % 26
    plot.classes(np.c_[numbers, numbers], numbers, ax=ax)
    (dots,) = scatters(ax)
    marks = zip(dots.get_offsets()[:, 0], dots.get_facecolors(), dots.get_paths(), strict=True)
    looks = {(x, to_hex(color), path.vertices.tobytes()) for x, color, path in marks}
    assert len(looks) == len({look[1:] for look in looks}) == 26
    colors = [to_hex(handle.get_color()) for handle in ax.get_legend().legend_handles]
    assert colors == [color for _, color, _ in sorted(looks)]


def test_hundreds_of_classes_leave_room_for_the_picture(ax):
    numbers = np.r_[np.arange(400), np.full(9, 399)]
    plot.classes(np.c_[numbers, numbers], numbers, ax=ax)
    assert legend(ax)[-2:] == ["399", "369 other classes"]


def test_a_sample_of_a_million_rows_keeps_a_rare_class_and_says_so(ax):
    labels = np.zeros(1_000_000, int)
    labels[[17, 999_999]] = 1
    plot.classes(np.c_[labels, np.arange(len(labels))], labels, ax=ax)
    shown = spots(scatters(ax)[0])
    assert shown[-2:] == [(1, 17), (1, 999_999)]
    assert f"Showing {len(shown):,} of 1,000,000 rows" in words(ax)
    assert len(shown) <= 5002


def test_rows_with_a_missing_value_are_counted(ax):
    table = pl.DataFrame({"a": [1, None, 3], "note": ["x", "y", "z"], "b": [True, False, False]})
    plot.classes(table, [0, 1, 1], columns=["a", "b"], ax=ax)
    assert spots(scatters(ax)[0]) == [(1, 1), (3, 0)]
    assert "Not drawn, for a missing value: 1." in words(ax)


@pytest.mark.parametrize(
    "model",
    [
        KNeighborsClassifier(),
        make_pipeline(StandardScaler(), KNeighborsClassifier(p=1)),
        GridSearchCV(KNeighborsClassifier(), {"weights": ["uniform", "distance"]}),
        AutoKNeighborsClassifier(7, scaling="minmax", p=2),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize("at", [None, {"sl": 7.5, "sw": 2.0, "pl": 0, "pw": 0}])
def test_regions_are_the_models_predictions_with_other_columns_held(iris, ax, model, at):
    X, y = iris
    plot.regions(model.fit(X, y), X, columns=("pw", "pl"), at=at, resolution=15, ax=ax)
    grid, labels = grid_of(ax)
    held = at or {"sl": 5.8, "sw": 3.0}
    queries = pd.DataFrame({**held, "pw": grid[:, 0], "pl": grid[:, 1]})[X.columns]
    assert labels == model.predict(queries).tolist()
    assert f"sl = {held['sl']:g} and sw = {held['sw']:g}" in words(ax)
    assert spots(scatters(ax)[0]) == pairs(X, "pw", "pl")


def test_rows_that_lie_in_a_plane_are_projected_without_loss(ax):
    rng = np.random.default_rng(0)
    flat, labels = rng.normal(size=(40, 2)) * [3, 1], np.arange(40) % 3
    rows = flat @ np.linalg.qr(rng.normal(size=(9, 2)))[0].T + 100
    plot.regions(KNeighborsClassifier(1).fit(rows, labels), resolution=20, ax=ax)
    (dots,), (grid, shown) = scatters(ax), grid_of(ax)
    nearest = np.linalg.norm(grid[:, None] - dots.get_offsets(), axis=2).argmin(axis=1)
    colors = [to_hex(handle.get_color()) for handle in ax.get_legend().legend_handles]
    assert shown == [str(colors.index(to_hex(c))) for c in dots.get_facecolors()[nearest]]
    assert "Projected on the two main directions" in words(ax)


def test_a_model_of_one_column_is_drawn_as_stripes(ax):
    model = KNeighborsClassifier(1).fit([[0], [1], [5]], ["a", "a", "b"])
    _, labels = grid_of(plot.regions(model, resolution=9, ax=ax))
    assert labels == labels[:9] * 9
    assert set(labels) == {"a", "b"}
    assert "spread out vertically at random" in words(ax)


@pytest.mark.parametrize("outlier_label", [None, "a"])
def test_where_nobody_votes_the_plane_is_blank(ax, outlier_label):
    model = RadiusNeighborsClassifier(1, outlier_label=outlier_label)
    plot.regions(model.fit([[0, 0], [9, 9]], ["a", "b"]), resolution=11, ax=ax)
    _, labels = grid_of(ax)
    assert [labels[i] for i in (0, 60, -1)] == ["a", None, "b"]


def test_a_regression_shades_the_plane_on_the_scale_of_its_rows(ax):
    model = KNeighborsRegressor(1).fit([[0, 0], [1, 1]], [10, 20])
    plot.regions(model, resolution=4, ax=ax)
    corners = ax.images[0].get_array()[[0, -1], [0, -1], :3]
    dots = scatters(ax)[0]
    assert np.allclose(corners, dots.get_facecolors()[dots.get_offsets()[:, 0].argsort(), :3])


def test_bad_arguments_name_the_cause(iris, ax):
    X, y = iris
    model, text = KNeighborsClassifier().fit(X, y), X.assign(kind=y)
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier()).fit(X, y)
    thin = KNeighborsClassifier().fit(sparse.csr_array(X), y)
    for message, draw in {
        "'petal' is not among the columns.*'pl'": lambda: plot.classes(X, y, columns=(0, "petal")),
        "'kind' is not numeric": lambda: plot.classes(text, y, columns=(0, "kind")),
        "two columns": lambda: plot.classes(X, y, columns="pl"),
        "'sl' twice": lambda: plot.classes(X, y, columns=(0, "sl")),
        "149 values for 150 rows": lambda: plot.classes(X, y[1:]),
        "given together": lambda: plot.classes(X, y, X),
        "not fitted": lambda: plot.regions(KNeighborsClassifier()),
        "search is not fitted": lambda: plot.regions(GridSearchCV(model, {})),
        "not NearestNeighbors": lambda: plot.regions(NearestNeighbors().fit(X)),
        "pass them as X": lambda: plot.regions(pipeline),
        "fitted on 150": lambda: plot.regions(pipeline, X[:9]),
        "choose the two columns": lambda: plot.regions(model, at=X[:1]),
        "one row, but has 2": lambda: plot.neighbors(model, X[:2]),
        "sparse rows": lambda: plot.regions(thin),
        "one output": lambda: plot.regions(KNeighborsRegressor().fit(X, X)),
    }.items():
        with pytest.raises((TypeError, ValueError), match=message):
            draw()
