"""nearkin inside the tools that are built around scikit-learn's neighbours."""

import joblib
import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import neighbors as theirs
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import DBSCAN
from sklearn.datasets import make_blobs, make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.manifold import TSNE, Isomap, trustworthiness
from sklearn.model_selection import cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import nearkin
from nearkin.kernels import on_compile

# Continuous rows, two classes and an odd k: nothing ties, so the answers are scikit-learn's.
X, y = make_classification(240, 6, n_informative=4, weights=[0.75], random_state=0)


def on_both(job):
    assert_allclose(job(nearkin), job(theirs), rtol=1e-7, atol=1e-12)


def test_pipeline():
    def job(library):
        model = make_pipeline(StandardScaler(), library.KNeighborsClassifier(weights="distance"))
        return cross_val_predict(model, X, y, method="predict_proba")

    on_both(job)


def test_text_pipeline():
    texts = ["cheap pills now", "cheap watches", "lunch at noon", "meeting at noon"]
    model = make_pipeline(TfidfVectorizer(), nearkin.KNeighborsClassifier(2, metric="cosine"))
    model.fit(texts, ["spam", "spam", "ham", "ham"])
    assert model.predict(["cheap stuff", "noon"]).tolist() == ["spam", "ham"]
    assert model.predict_proba(["unheard words"]).tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_cross_val_score_with_n_jobs(backend):
    expected = cross_val_score(theirs.KNeighborsClassifier(), X, y)
    with joblib.parallel_config(backend):
        scores = cross_val_score(nearkin.KNeighborsClassifier(), X, y, n_jobs=2)
    assert_array_equal(scores, expected)


def test_a_model_mapped_from_disk_needs_no_new_kernels(tmp_path):
    rows = np.tile(X[:20], (30, 1))  # with duplicate groups
    model = nearkin.KNeighborsClassifier(metric_params={"w": X[0] ** 2}).fit(
        rows, np.resize(y, 600)
    )
    expected = model.predict_proba(X), model.kneighbors(X)
    joblib.dump(model, tmp_path / "model")
    with on_compile(lambda: pytest.fail("compiled again")):
        mapped = joblib.load(tmp_path / "model", mmap_mode="r")
        np.testing.assert_equal((mapped.predict_proba(X), mapped.kneighbors(X)), expected)


def test_calibration():
    on_both(
        lambda library: (
            CalibratedClassifierCV(library.KNeighborsClassifier(7)).fit(X, y).predict_proba(X + 0.1)
        )
    )


def test_bagging_without_repeats():
    def job(library):
        model = library.KNeighborsClassifier()
        bag = BaggingClassifier(model, max_samples=0.5, bootstrap=False, random_state=0)
        return bag.fit(X, y).predict_proba(X + 0.1)

    on_both(job)


def test_bagging_passes_repeats_as_weights():
    bag = BaggingClassifier(nearkin.KNeighborsClassifier(), 30, oob_score=True, random_state=0)
    bag.fit(X, y)
    counts = np.bincount(bag.estimators_samples_[0], minlength=len(X))
    assert_array_equal(bag.estimators_[0].model_.targets.sample_weight, counts)
    assert bag.oob_score_ > cross_val_score(theirs.KNeighborsClassifier(), X, y).mean() - 0.03


def test_routed_sample_weights():
    weights = 1 + 9 * y
    with sklearn.config_context(enable_metadata_routing=True):
        model = make_pipeline(nearkin.KNeighborsClassifier().set_fit_request(sample_weight=True))
        model.fit(X, y, sample_weight=weights)
    assert_array_equal(model[0].model_.targets.sample_weight, weights)


@pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")
def test_tsne_on_our_graph():
    points = make_blobs(90, 5, random_state=0)[0]
    graph = nearkin.KNeighborsTransformer(n_neighbors=31)
    tsne = TSNE(metric="precomputed", init="random", perplexity=10, max_iter=400, random_state=0)
    with threadpool_limits(1):  # on a busy machine, its threads mostly wait for each other
        assert trustworthiness(points, make_pipeline(graph, tsne).fit_transform(points)) > 0.9


@pytest.mark.parametrize(
    "graph",
    [nearkin.RadiusNeighborsTransformer(radius=0.6), nearkin.KNeighborsTransformer(n_neighbors=60)],
)
def test_dbscan_on_our_graph(graph):
    points = make_blobs(200, random_state=1)[0]
    expected = DBSCAN(0.6).fit_predict(points)
    assert len(set(expected)) > 3
    pipeline = make_pipeline(graph, DBSCAN(0.6, metric="precomputed"))
    assert_array_equal(pipeline.fit_predict(points), expected)


def test_isomap_and_local_outlier_factor_on_our_graph():
    graph = nearkin.KNeighborsTransformer(n_neighbors=9).fit_transform(X)
    isomap = Isomap(n_neighbors=9, metric="precomputed").fit(graph)
    assert_allclose(isomap.dist_matrix_, Isomap(n_neighbors=9).fit(X).dist_matrix_)
    factors = theirs.LocalOutlierFactor(9, metric="precomputed").fit(graph).negative_outlier_factor_
    assert_allclose(factors, theirs.LocalOutlierFactor(9).fit(X).negative_outlier_factor_)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_smote(form):
    SMOTE = pytest.importorskip("imblearn.over_sampling").SMOTE
    ours = SMOTE(k_neighbors=nearkin.NearestNeighbors(n_neighbors=6), random_state=0)
    rows, labels = ours.fit_resample(form(X), y)
    expected = SMOTE(random_state=0).fit_resample(X, y)
    assert isinstance(ours.nn_k_, nearkin.NearestNeighbors)
    assert_allclose(sparse.csr_array(rows).toarray(), expected[0])
    assert_array_equal(labels, expected[1])


def test_edited_nearest_neighbours():
    EditedNearestNeighbours = pytest.importorskip("imblearn.under_sampling").EditedNearestNeighbours

    def job(library):
        cleaner = EditedNearestNeighbours(n_neighbors=library.NearestNeighbors(n_neighbors=4))
        return cleaner.fit_resample(X, y)[0]

    on_both(job)


@pytest.mark.parametrize("include_self", [True, False, "auto"])
@pytest.mark.parametrize("mode", ["connectivity", "distance"])
def test_graph_functions(mode, include_self):
    settings = {"mode": mode, "include_self": include_self, "p": 1}
    on_both(lambda library: library.kneighbors_graph(X, 3, **settings).toarray())
    on_both(lambda library: library.radius_neighbors_graph(X, 3, **settings).toarray())


@pytest.mark.parametrize("name", ["KDTree", "BallTree"])
def test_trees(name):
    def job(library):
        tree = getattr(library, name)(X, leaf_size=3, metric="minkowski", p=3)
        rows, distances = tree.query_radius(X[:9], np.arange(9) / 3, True, sort_results=True)
        pairs = tree.two_point_correlation(X, [1.0, 2.0])
        return np.hstack([*tree.query(X[:1], 4)[0], *rows, *distances, pairs])

    on_both(job)


def test_sorting_a_graph():
    graph = sparse.csr_array([[3.0, 1, 2], [0, 5, 4]])
    ordered = nearkin.sort_graph_by_row_values(graph, copy=True, warn_when_not_sorted=False)
    assert (ordered.data.tolist(), graph.data.tolist()) == ([1, 2, 3, 4, 5], [3, 1, 2, 5, 4])
    assert_array_equal(ordered.toarray(), graph.toarray())
