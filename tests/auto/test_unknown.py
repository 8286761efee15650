"""Classifying vectors of many dimensions, and knowing when not to."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import nearkin
from nearkin import AutoKNeighborsClassifier

CENTRES = np.random.default_rng(0).normal(size=(50, 120))


def vectors(classes, seed, noise=1.0):
    rows = CENTRES[classes] + noise * np.random.default_rng(seed).normal(size=(len(classes), 120))
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("form", [np.asarray, lambda rows: pl.DataFrame({"v": rows})])
def test_embeddings_are_classified_about_as_well_as_by_logistic_regression(form, tmp_path):
    labels, asked = np.repeat(np.arange(25), 8), np.repeat(np.arange(25), 40)
    known, new = vectors(labels, 1, 3), vectors(asked, 2, 3)
    nearkin.save(AutoKNeighborsClassifier().fit(form(known), labels), tmp_path / "m")
    model = nearkin.load(tmp_path / "m")
    found = model.assess(form(new))
    rival = LogisticRegression(C=30).fit(known, labels).score(new, asked)
    assert np.mean(found.predictions == asked) > rival - 0.025
    assert model.assess(form(new[7:8])).proba[0].tolist() == found.proba[7].tolist()


def test_a_class_that_was_never_seen_is_far():
    labels = np.repeat(np.arange(30), 12)
    model = AutoKNeighborsClassifier().fit(pl.DataFrame({"v": vectors(labels, 1)}), labels)
    known, unseen = (
        model.assess(pl.DataFrame({"v": vectors(np.repeat(classes, 20), 2)}))
        for classes in (np.arange(30), np.arange(30, 50))
    )
    assert known.far.mean() < 0.01 and unseen.far.mean() > 0.85 and unseen.unknown.all()


@pytest.mark.parametrize("scaling", ["standard", "projected", "boosted", "logistic"])
def test_abstain_is_the_share_of_ordinary_rows_that_are_unknown(scaling):
    rows = np.random.default_rng(0).normal(size=(4000, 6))
    model = AutoKNeighborsClassifier(scaling=scaling).fit(rows[:1000], rows[:1000, :3].argmax(1))
    for share in (0, 0.05, 0.3):
        unknown = model.assess(rows[1000:], abstain=share).unknown
        assert unknown.mean() == pytest.approx(share, abs=0.01 + share / 4)
    with pytest.raises(ValueError, match="abstain must be a share"):
        model.assess(rows, abstain=5)


def test_with_one_row_of_each_class_the_nearest_row_answers():
    classes = np.arange(50)
    model = AutoKNeighborsClassifier().fit(vectors(classes, 1, 0.5), classes)
    found = model.assess(vectors(classes, 2, 0.5))
    assert found.predictions.tolist() == classes.tolist() and found.confidence.min() > 0.9
    assert "only one row" in model.notes_[0]


def test_abstain_keeps_its_meaning_when_rows_are_removed():
    rows = np.random.default_rng(0).normal(size=(4000, 3))
    model = AutoKNeighborsClassifier(scaling="standard").fit(rows[:1500], rows[:1500, 0] > 0)
    unknown = model.remove(range(900)).assess(rows[1500:]).unknown
    assert unknown.mean() == pytest.approx(0.05, abs=0.02)


def test_a_new_class_keeps_the_type_of_the_labels():
    labels = np.repeat(np.arange(5), 6)
    model = AutoKNeighborsClassifier().fit(vectors(labels, 1), labels)
    model.partial_fit(vectors([7] * 6, 1), [7] * 6)
    predicted = model.assess(vectors([0, 7], 2)).predictions
    assert (predicted.tolist(), predicted.dtype.kind) == ([0, 7], "i")


@pytest.mark.parametrize("form", [np.asarray, lambda rows: pl.DataFrame({"v": rows})])
def test_a_few_rows_of_a_few_classes_tell_the_other_classes(form):
    labels, caught = np.repeat(np.arange(4), 10), []
    others = form(vectors(np.repeat(np.arange(10, 50), 5), 0, 1.8))
    for seed in range(1, 9):
        model = AutoKNeighborsClassifier().fit(form(vectors(labels, seed, 1.8)), labels)
        caught.append(model.assess(others).unknown.mean())
    assert min(caught) > 0.8
