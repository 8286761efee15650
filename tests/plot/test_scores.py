import numpy as np
import pytest
from sklearn import metrics, model_selection
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from nearkin import AutoKNeighborsClassifier, GridSearchCV, KNeighborsClassifier, plot
from tests.plot.reading import legend, scatters, spots, words

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.tuning.EdgeWarning")
KS = [9, 1, 5, 3]


@pytest.fixture(scope="module")
def search(iris):
    grid = [{"n_neighbors": KS}, {"n_neighbors": KS[:3], "weights": ["distance"], "p": [1, 3]}]
    return GridSearchCV(KNeighborsClassifier(), grid).fit(*iris)


def result(search, column="mean_test_score", **params):
    return search.cv_results_[column][search.cv_results_["params"].index(params)]


def band(ax, k):
    corners = ax.collections[0].get_paths()[0].vertices
    return np.unique(corners[corners[:, 0] == k, 1])


def test_a_line_for_each_setting_with_the_winner_ringed(search, ax):
    plot.score_curves(search, ax=ax)
    assert legend(ax) == ["p = 2, uniform", "p = 1, distance", "p = 3, distance", "winner"]
    uniform, _, cubic = (line.get_xydata().tolist() for line in ax.lines)
    assert uniform == [[k, result(search, n_neighbors=k)] for k in (1, 3, 5, 9)]
    assert cubic == [[k, result(search, n_neighbors=k, p=3, weights="distance")] for k in (1, 5, 9)]
    k, best = search.best_params_["n_neighbors"], search.best_score_
    assert spots(scatters(ax)[0]) == [(k, best)]
    spread = result(search, "std_test_score", **search.best_params_)
    assert band(ax, k) == pytest.approx([best - spread, min(best + spread, 1)])


def test_other_settings_are_at_their_best(search, ax):
    plot.score_curves(search, by="weights", ax=ax)
    assert ax.lines[1].get_ydata().tolist() == [
        max(result(search, n_neighbors=k, p=p, weights="distance") for p in (1, 3))
        for k in (1, 5, 9)
    ]
    assert "for the best p" in words(ax)


def test_the_heat_map_leaves_untried_cells_empty_and_frames_the_winner(search, ax):
    plot.heat_map(search, ax=ax)
    cells = ax.images[0].get_array()
    assert [label.get_text() for label in ax.get_xticklabels()] == ["1", "3", "5", "9"]
    assert cells[0].tolist() == [result(search, n_neighbors=k) for k in (1, 3, 5, 9)]
    assert np.argwhere(cells.mask).tolist() == [[1, 1], [2, 1]]
    column, row = np.add(ax.patches[0].get_xy(), 0.5).astype(int)
    assert cells[row, column] == search.best_score_


def test_scikit_learns_search_of_a_pipeline_with_several_scores(iris, ax):
    pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())
    grid = {"kneighborsclassifier__n_neighbors": [1, 5]}
    scoring = ["accuracy", "neg_log_loss"]
    search = model_selection.GridSearchCV(pipeline, grid, scoring=scoring, refit=scoring[1], cv=2)
    plot.score_curves(search.fit(*iris), score="accuracy", ax=ax)
    assert ax.lines[0].get_ydata().tolist() == search.cv_results_["mean_test_accuracy"].tolist()
    assert "chosen by neg_log_loss" in words(ax)
    with pytest.raises(ValueError, match="no score 'f1'"):
        plot.score_curves(search, score="f1")
    with pytest.raises(ValueError, match="'p' is not one of the search's settings"):
        plot.heat_map(search, x="p")


def test_leave_one_out_shows_the_standard_error(iris, ax):
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]})
    plot.score_curves(search.set_params(cv=model_selection.LeaveOneOut()).fit(*iris), ax=ax)
    error = np.sqrt(0.96 * 0.04 / 150)
    assert band(ax, 1) == pytest.approx([0.96 - error, 0.96 + error])


def test_a_failed_candidate_leaves_a_gap(iris, ax):
    with pytest.warns(Warning):
        search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3, 500]}).fit(*iris)
    assert np.isnan(plot.score_curves(search, ax=ax).lines[0].get_ydata()[1])
    assert "Best: k = 3" in words(ax)


def test_an_automatic_model_shows_the_loss_that_it_chose_by(iris, ax):
    model = AutoKNeighborsClassifier(scaling=["standard", "whitened"], p=2).fit(*iris)
    plot.score_curves(model, score="loss", ax=ax)
    best = model.tuning_.best_curve
    assert ax.lines[legend(ax).index(best.weights)].get_ydata().tolist() == best.loss.tolist()
    assert spots(scatters(ax)[0]) == [(model.tuning_.best_k, best.loss.min())]


@pytest.mark.parametrize("n_classes", [3, 26])
def test_the_confusion_matrix_holds_the_counts(n_classes):
    actual, predicted = np.random.default_rng(0).integers(0, n_classes, (2, 500))
    ax = plot.confusion_matrix(actual, predicted)
    counts = np.zeros((n_classes, n_classes), int)
    for text in ax.texts:
        counts[text.get_position()[::-1]] = int(text.get_text())
    assert counts.tolist() == metrics.confusion_matrix(actual, predicted).tolist()


def test_of_many_classes_the_confused_ones_are_kept(ax):
    actual = np.arange(3000)
    plot.confusion_matrix(actual, np.where(actual == 2500, 2999, actual), ax=ax)
    assert [label.get_text() for label in ax.get_yticklabels()][-3:] == [
        "2500",
        "2999",
        "2,961 others",
    ]
    assert "2,999 of 3,000 predicted right" in words(ax)


def test_predicted_against_actual(ax):
    plot.predicted_vs_actual([1, 2, 3], [4, 2, -1], ax=ax)
    assert spots(scatters(ax)[0]) == [(1, 4), (2, 2), (3, -1)]
    assert ax.get_xlim() == ax.get_ylim()
    assert f"RMSE {np.sqrt(25 / 3):.4g}" in words(ax)


def test_many_predictions_become_a_density_that_counts_them_all(ax):
    plot.predicted_vs_actual(*np.random.default_rng(0).normal(size=(2, 200_000)), ax=ax)
    assert ax.collections[0].get_array().sum() == 200_000


def test_a_plain_dict_of_scores():
    scores = {5: 0.9, 1: 0.8, 3: 0.95}
    ax = plot.score_curves(scores)
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.8], [3, 0.95], [5, 0.9]]
    assert "k = 3" in ax.get_title("left") + ax.get_title()
    ax = plot.score_curves(scores, score="error rate")
    assert "k = 1" in ax.get_title("left") + ax.get_title()
    with pytest.raises(ValueError, match="each k to one number"):
        plot.score_curves({1: [0.8, 0.9]})


def test_of_negated_errors_the_highest_wins():
    ax = plot.score_curves({1: -9.0, 3: -2.0, 5: -4.0}, score="neg_mean_squared_error")
    assert "k = 3" in ax.get_title("left") + ax.get_title()
