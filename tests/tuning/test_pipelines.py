import numpy as np
import pytest
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler, TargetEncoder

from nearkin import GridSearchCV, KNeighborsClassifier, KNeighborsTransformer
from tests.tuning.reference import assert_same_search, lattice

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.tuning.EdgeWarning")

KS = {"knn__n_neighbors": [1, 4]}


def pipeline(front=None):
    return Pipeline([("front", front or StandardScaler()), ("knn", KNeighborsClassifier())])


def stretched():
    X, y = lattice()
    return X * [1, 10], y


@pytest.mark.parametrize(
    "grid",
    [
        {"front": [StandardScaler(), MinMaxScaler(), "passthrough", None], **KS},
        [{"front": [PCA()], "front__n_components": [1, 2], **KS}, {"front__with_std": [False]}],
        {"knn": [KNeighborsClassifier(1), KNeighborsClassifier(7, p=1)], "knn__p": [2, 3]},
        [{"knn": [LogisticRegression()], "knn__C": [0.01, 1]}, KS],
        {"knn": [pipeline(PCA(1))], "knn__knn__n_neighbors": [1, 4]},
        {"steps": [[("only", KNeighborsClassifier(1))], pipeline(PCA(1)).steps]},
    ],
)
def test_grids_that_swap_steps(grid):
    scoring = ["neg_log_loss", "matthews_corrcoef"]
    assert_same_search(pipeline(), grid, *stretched(), cv=2, scoring=scoring, refit=scoring[0])


def test_the_front_is_fitted_once_per_fold_and_setting(monkeypatch, searches):
    sizes, fit = [], StandardScaler.fit

    def counting(self, X, y=None):
        sizes.append(len(X))
        return fit(self, X, y)

    monkeypatch.setattr(StandardScaler, "fit", counting)
    grid = [{"front__with_std": [True, False], "knn__p": [1, 2], **KS}, KS]
    GridSearchCV(pipeline(), grid, cv=3).fit(*stretched())
    assert sizes == [24] * (3 * 2) + [36]
    assert len(searches) == 3 * 2 * 2


def test_a_front_whose_fit_transform_is_not_its_transform():
    model = pipeline(TargetEncoder(cv=2, target_type="continuous", shuffle=False))
    assert_same_search(model, KS, *stretched(), exact=True, cv=2, return_train_score=True)


@pytest.mark.parametrize("scoring", [None, "roc_auc_ovr", lambda model, X, y: model.score(X, y)])
def test_a_front_that_works_in_place(scoring):
    model = pipeline(StandardScaler(copy=False))
    assert_same_search(model, KS, *stretched(), exact=True, cv=2, scoring=scoring)


@pytest.mark.parametrize("scoring", [None, "roc_auc_ovr"])
def test_a_graph_too_thin_for_the_largest_k_still_serves_the_others(scoring):
    model = pipeline(KNeighborsTransformer(n_neighbors=5)).set_params(knn__metric="precomputed")
    grid = {"knn__n_neighbors": [1, 4, 9]}
    found = assert_same_search(model, grid, *stretched(), exact=True, cv=2, scoring=scoring)
    assert np.isnan(found.cv_results_["mean_test_score"]).tolist() == [False, False, True]


def test_a_front_that_refuses_some_test_rows():
    model, (X, y) = pipeline(OneHotEncoder(sparse_output=False)), stretched()
    X[0, 0] = 9
    found = assert_same_search(model, KS, X, y, exact=True, cv=2, error_score=-1)
    assert found.cv_results_["split0_test_score"].tolist() == [-1, -1]


def test_a_front_that_resamples(searches):
    imblearn = pytest.importorskip("imblearn")
    sampler = imblearn.over_sampling.RandomOverSampler(random_state=0)
    model = imblearn.pipeline.Pipeline([("front", sampler), ("knn", KNeighborsClassifier())])
    X, y = stretched()
    assert_same_search(model, KS, X, y > 0, exact=True, cv=2)
    assert len(searches) == 4 + 2


def test_weights_by_step_name():
    fit = {"knn__sample_weight": np.arange(36), "front__sample_weight": np.arange(36) % 4}
    assert_same_search(pipeline(), KS, *stretched(), fit, cv=2, scoring="neg_log_loss")


def test_weights_by_routing():
    pytest.importorskip("sklearn", "1.8", "before 1.8, its own search refuses these weights")
    with config_context(enable_metadata_routing=True):
        model = pipeline(StandardScaler().set_fit_request(sample_weight=True))
        model[-1].set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        fit = {"sample_weight": np.arange(36)}
        assert_same_search(model, KS, *stretched(), fit, exact=True, cv=2, n_jobs=1)


@pytest.mark.parametrize("grid", [KS, [KS, {"knn": [LogisticRegression()]}]])
def test_in_parallel(grid):
    serial = GridSearchCV(pipeline(), grid, cv=3).fit(*stretched()).cv_results_
    parallel = GridSearchCV(pipeline(), grid, cv=3, n_jobs=2).fit(*stretched()).cv_results_
    for split in range(3):
        key = f"split{split}_test_score"
        np.testing.assert_array_equal(parallel[key], serial[key])
