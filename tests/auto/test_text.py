"""Free text joins the space where it helps, and is otherwise not stored."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import nearkin
from nearkin.auto import honest_score
from nearkin.columns.free_text import learn_vocabulary
from nearkin.fitting import text_choice
from nearkin.storage import ModelFileError
from tests.auto.tables import classifier, regressor
from tests.auto.texts import CHINESE, ENGLISH, reviews
from tests.storage.editing import content_of, load_changed

pytestmark = pytest.mark.filterwarnings("ignore::nearkin.auto.PredictionWarning")


def quick(make=classifier, **settings):
    return make(**{"scaling": "stretched", "weights": "uniform"} | settings)


def beside_a_number(seed=0, language=ENGLISH):
    text, y = reviews(seed=seed, language=language)
    return pl.DataFrame({"review": text, "x": np.random.default_rng(seed).normal(size=300)}), y


def saved(model, folder):
    nearkin.save(model, folder / "m")
    return (folder / "m").read_bytes()


@pytest.mark.parametrize("language", [ENGLISH, CHINESE], ids=["English", "Chinese"])
def test_telling_text_is_used(language):
    model = quick().fit(*beside_a_number(0, language))
    assert model.columns_[0].role == "text" and "improves" in model.columns_[0].reason
    assert model.score(*beside_a_number(1, language)) > 0.95


def test_text_and_a_number_both_count():
    (X, y), (new, new_y) = beside_a_number(0), beside_a_number(1)
    model = quick(regressor).fit(X, 2 * y + X["x"])
    assert model.score(new, 2 * new_y + new["x"]) > 0.85  # either alone gives 0.5


@pytest.mark.parametrize("seed", range(3))
def test_noise_leaves_no_trace(seed, tmp_path):
    X, _ = beside_a_number(seed)
    y = X["x"].to_numpy() + np.random.default_rng(9).normal(size=300) > 0
    model, without = quick().fit(X, y), quick().fit(X[["x"]], y)
    assert model.used_columns_ == ["x"] and "does not improve" in model.columns_[0].reason
    assert np.array_equal(model.predict_proba(X[["x"]]), without.predict_proba(X))
    assert b"parcel" not in saved(model, tmp_path) + pickle.dumps(model)


def test_each_text_is_judged_beside_the_others():
    X, y = beside_a_number()
    X = pl.DataFrame({"noise": reviews(seed=5)[0], "review": X["review"], "again": X["review"]})
    assert quick().fit(X, y).used_columns_ in (["review"], ["again"])


def test_a_role_forces_text_in_or_out():
    X, y = beside_a_number()
    assert quick(columns={"review": "ignore"}).fit(X, y).used_columns_ == ["x"]
    assert quick(columns={"review": "text"}).fit(X, X["x"] > 0).used_columns_ == ["review", "x"]


def test_the_honest_score_decides_anew_without_the_scored_rows(monkeypatch):
    X, y = beside_a_number()
    sizes, choose = [], text_choice._choose
    monkeypatch.setattr(
        text_choice, "_choose", lambda p, *rest: sizes.append(len(p.order)) or choose(p, *rest)
    )
    assert honest_score(quick(), X, y).value > 0.95 and sizes == [240] * 5
    assert honest_score(quick(), X, X["x"] > 0).value > 0.9


@pytest.mark.parametrize("ending", ["", " thanks"])
def test_copied_text_does_not_raise_the_score(ending):
    rng = np.random.default_rng(0)
    texts = [" ".join(f"w{word}" for word in rng.integers(400, size=25)) for _ in range(150)]
    X = pl.DataFrame({"t": texts + [text + ending for text in texts], "x": rng.random(300)})
    assert honest_score(quick(), X, np.tile(rng.integers(2, size=150), 2)).value < 0.62


@pytest.mark.parametrize(
    ("heading", "pattern"),
    [
        ("who", "Quill{i}, {title}. Ada van Berg"),
        ("full name", "{title} ada van quill{i}"),
        ("from", "{title} Ada Quill <quill{i}@example.org>"),
        ("to", "{i} Quill Road, {title} Town"),
        ("收货地址", "某某省某某市{title}区quill路{i}号"),
    ],
)
def test_names_and_addresses_stay_private_however_much_they_tell(heading, pattern, tmp_path):
    X, y = beside_a_number()
    cells = [pattern.format(i=i, title=["Mr", "Mrs"][side]) for i, side in enumerate(y)]
    model = quick().fit(pl.DataFrame({heading: cells, "x": X["x"]}), y)
    assert model.used_columns_ == ["x"] and b"quill" not in saved(model, tmp_path).lower()


def test_email_addresses_in_text_are_neither_stored_nor_shown(tmp_path):
    X, y = beside_a_number()
    X = X.with_columns(pl.col("review") + "，请写信给ada.quill@example.org谢谢")
    model = quick().fit(X, y)
    assert model.training_rows_["review"][0].endswith("给(e-mail)谢谢")
    assert b"quill" not in saved(model, tmp_path) + str(model.explain(X[:1])).encode()


def test_few_texts_keep_their_tf_idf_cosines():
    texts = [text + " " + text for text in reviews(6)[0]]
    texts += [text + " " + text.split()[0] for text in texts]  # so that every term is in two
    points = learn_vocabulary(pl.Series(texts)).embed(pl.Series(texts))
    vectoriser = TfidfVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), binary=True)
    expected = vectoriser.fit_transform(texts).toarray()
    assert points @ points.T == pytest.approx(expected @ expected.T, abs=1e-5)


def test_the_same_bits_alone_in_any_order_and_after_saving(tmp_path):
    (X, y), (new, _) = beside_a_number(0), beside_a_number(1)
    new = new.with_columns(new["review"].scatter([0, 1, 2], [None, "zzz", "tasty " * 5000]))
    model = quick(n_jobs=1).fit(X, y)
    points = model.embed(new)
    assert np.isfinite(points).all()
    assert np.array_equal(points[:9], np.vstack([model.embed(new[i : i + 1]) for i in range(9)]))
    saved(model, tmp_path)
    turned = quick(n_jobs=2).fit(X[::-1, ::-1], y[::-1])
    for twin in (turned, nearkin.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(points, twin.embed(new))


@pytest.mark.parametrize("cells", [[None] * 6, ["!"] * 6, list("abcdef"), [1, 2, 3, None, 1, 2]])
def test_any_cells_can_be_forced_to_be_text(cells, tmp_path):
    X = pl.DataFrame({"t": cells, "x": [0.1, 0.2, 0.3, 5.1, 5.2, 5.3]})
    model = classifier(columns={"t": "text"}).fit(X, [0, 0, 0, 1, 1, 1])
    saved(model, tmp_path)
    assert nearkin.load(tmp_path / "m").predict(X).tolist() == [0, 0, 0, 1, 1, 1]


def test_a_damaged_vocabulary_is_refused():
    X, y = beside_a_number()
    content = content_of(quick().fit(X, y))
    for part, damage in (
        ("vectors", lambda vectors: vectors[1:]),
        ("vectors", lambda vectors: vectors[:, 1:]),
        ("vectors", lambda vectors: vectors * np.nan),
        ("vectors", lambda vectors: vectors * 1e30),
        ("terms", []),
        ("terms", lambda terms: [1, *terms[1:]]),
        ("terms", lambda terms: [terms[1], *terms[1:]]),
    ):
        with pytest.raises(ModelFileError, match="columns"):
            load_changed(content, f"model.columns.all.0.vocabulary.{part}", damage)


def test_an_explanation_shows_the_text_briefly_and_as_text():
    X, y = beside_a_number()
    X = X.with_columns(review="<b>\x1b[2J " + pl.col("review") + " and so on" * 50)
    explained = quick().fit(X, y).explain(X[:1])
    assert r"<b>\x1b[2J " in str(explained) and str(explained).count("and so on") < 10
    assert X["review"][0][10:60] in explained._repr_html_()
    assert r"&lt;b&gt;\x1b[2J " in explained._repr_html_()
