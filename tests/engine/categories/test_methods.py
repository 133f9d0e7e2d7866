"""What every categorizing method must do, on the one pipeline."""

import functools
import pickle
import subprocess
import sys

import joblib
import numpy as np
import pytest
from sklearn.base import clone

from classmark.messages import catalogue
from classmark_engine import Categorizer, lookup
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.gate.predictions import predict_probabilities
from classmark_engine.categories.linear.term_matrix import TermMatrices
from classmark_engine.categories.named.learner import MethodLearner, even_sample
from classmark_engine.categories.named.predictor import find_method
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.contract import EngineError, TrainingConfig
from classmark_engine.page import Page
from tests.engine.categories.examples import scorer_of, train
from tests.engine.themes import THEMES, texts_on, texts_on_each, unrelated

ENTRIES = catalogue.METHODS["categories"]
NAMES = ["banking", "cooking", "space"]
TEXTS, LABELS = texts_on_each(NAMES, 15), [[name] for name in NAMES for _ in range(15)]
NEW, NEW_LABELS = texts_on_each(NAMES, 3, seed=1), [name for name in NAMES for _ in range(3)]


def each(names):
    marked = [pytest.param(name, marks=[pytest.mark.extras] if ENTRIES[name].extra else []) for name in names]
    return pytest.mark.parametrize("method", marked)


every_method = each(ENTRIES)
every_learner = each([name for name, entry in ENTRIES.items() if entry.extra != "deep"] + ["cnn"])


def guesses(trained, documents):
    return [answer.scores[0]["label"] for answer in scorer_of(trained).assign(documents)]


@functools.cache
def trained_by(method):
    return train(TEXTS, LABELS, method=method, folds=2)


def plain(stored):
    if isinstance(stored, dict | list | tuple):
        return all(map(plain, stored.values() if isinstance(stored, dict) else stored))
    return stored is None or isinstance(stored, np.ndarray | str | int | float)


def test_the_catalogue_names_every_method():
    assert sorted(lookup.names("categories.methods")) == sorted(ENTRIES)


@every_method
def test_it_learns_and_its_card_says_so(method):
    trained = trained_by(method)
    assert guesses(trained, NEW) == NEW_LABELS
    assert trained.metrics["accuracy"] > 0.7
    assert trained.report["recipe"]["heads"][0]["method"] == method
    for category in trained.report["categories"]:
        assert category["terms"][0] in THEMES[category["label"]].split()


@every_method
def test_it_serves_from_mapped_arrays_the_same_alone_as_in_a_batch(method, tmp_path):
    trained, documents = trained_by(method), [*NEW, "", "orbit", "Garlic. " * 500]
    assert plain([trained.vectorizer, trained.model])
    joblib.dump([trained.vectorizer, trained.model], tmp_path / "model")
    loaded = CategoryScorer(*joblib.load(tmp_path / "model", mmap_mode="r"))
    alone = np.vstack([predict_probabilities(loaded, [document]).toarray() for document in documents])
    np.testing.assert_allclose(
        alone, predict_probabilities(scorer_of(trained), documents).toarray(), atol=1e-3
    )
    np.testing.assert_allclose(alone.sum(axis=1), 1, atol=1e-4)


@every_method
def test_nonsense_is_unsure(method):
    answers = scorer_of(trained_by(method)).assign(["", "?!", *unrelated(2)], explain=True)
    assert [(answer.sure, answer.explanation) for answer in answers] == [(False, [])] * 4


@every_method
def test_it_explains_in_the_spelling_of_the_document(method):
    text = texts_on("space", 1, seed=2)[0].upper()
    [answer] = scorer_of(trained_by(method)).assign([Page(text=text)], explain=True)
    terms, weights = zip(*((term["term"], term["weight"]) for term in answer.explanation), strict=True)
    assert set(terms) <= set(text.split())
    assert set(terms[:5]) & set(THEMES["space"].upper().split())
    assert list(weights) == sorted(weights, reverse=True)


@every_learner
def test_it_gives_several_labels(method):
    mixes = [[name] for name in NAMES] + [NAMES[:2], NAMES[1:]]
    texts = [" ".join(texts_on(name, 1, seed)[0] for name in mix) for seed in range(21) for mix in mixes]
    trained = train(texts[:100], mixes * 20, method=method, folds=2)
    chosen = scorer_of(trained).predict(texts[100:])[0].chosen
    assert chosen.tolist() == [[name in mix for name in NAMES] for mix in mixes]


@every_learner
def test_two_examples_of_two_categories_are_enough_and_give_the_same_model_twice(method):
    texts, labels = ["火箭发射", "火箭卫星", "Zwiebel Soße", "Zwiebel Öl"], [["a"], ["a"], ["b"], ["b"]]
    first, second = (train(texts, labels, method=method, folds=2) for _ in range(2))
    assert guesses(first, texts) == ["a", "a", "b", "b"]
    assert np.array_equal(
        predict_probabilities(scorer_of(first), texts).toarray(),
        predict_probabilities(scorer_of(second), texts).toarray(),
    )


@pytest.mark.parametrize(
    "labels", [[["a"], ["b"]], [["a"], ["a", "b"]], [["a", "b"], ["a", "b"]], [["a", "b"], ["a", "c"]]]
)
def test_categories_with_every_example_or_only_one(labels):
    texts = ["orbit rocket", "garlic onion"]
    likely = predict_probabilities(scorer_of(train(texts, labels, method="logistic")), texts).toarray() > 0.5
    assert all(row["abc".index(label)] for row, given in zip(likely, labels, strict=True) for label in given)


def test_small_categories_weigh_more_and_a_sample_keeps_them(monkeypatch):
    method, seen = find_method("svm"), []
    fit_arrays = method.fit_arrays
    monkeypatch.setattr(method, "fit_arrays", lambda data: seen.append(data) or fit_arrays(data))
    monkeypatch.setattr(method, "max_documents", 20)
    texts = texts_on("space", 60) + texts_on("cooking", 4)
    trained = train(texts, [["space"]] * 60 + [["cooking"]] * 4, method="svm")
    truth, weights = seen[-1].truth, seen[-1].weights
    assert truth.sum(axis=0).tolist() == [4, 16]
    assert weights[truth[:, 0]].mean() == pytest.approx(2 * weights[truth[:, 1]].mean())
    assert trained.report["recipe"]["heads"][0]["documents"] == 20
    assert len(trained.validation["probabilities"]) == 64
    assert sorted(even_sample(truth, 100)) == list(range(20))


@pytest.mark.parametrize("weighting", ["icf", "importance"])
def test_a_weighting_never_sees_the_labels_that_it_is_tested_on(weighting):
    """A fold's raw scores must not move when its own labels do."""
    texts, truth = TEXTS[::3], np.eye(3, dtype=bool).repeat(5, axis=0)
    test_rows, found = np.arange(15) % 5 == 0, []
    for shift in (0, 1):
        truth[test_rows] = np.roll(truth[test_rows], shift, axis=1)
        matrices = TermMatrices(Examples(texts, truth, len(texts), False))
        found.append(
            MethodLearner(
                matrices, TrainingConfig(method="naive-bayes", features=[weighting])
            ).held_out_scores(test_rows)
        )
    np.testing.assert_allclose(*found, atol=1e-5)


@pytest.mark.parametrize(
    ("method", "features"),
    [
        (None, ["char-ngrams"]),
        ("logistic", ["word-ngrams", "stems", "hashed", "counts"]),
        ("naive-bayes", ["lsa"]),
        ("naive-bayes", ["words", "lsa"]),
        ("importance", ["word-vectors"]),
        pytest.param("cnn", ["word2vec", "porter"], marks=pytest.mark.extras),
    ],
)
def test_other_features(method, features):
    trained = train(TEXTS, LABELS, method=method, features=features, folds=2)
    head = trained.report["recipe"]["heads"][0]
    assert (head["method"], head["features"]) == (method or "svm", features)
    assert guesses(trained, NEW) == NEW_LABELS
    [answer] = scorer_of(trained).assign(["The Orbit of the Comet"], explain=True)
    assert answer.explanation[0]["term"] in ("Orbit", "Comet")


@pytest.mark.extras
def test_a_model_names_the_libraries_that_it_depends_on():
    assert [trained_by(method).libraries for method in ("svm", "cnn", "boosting")] == [(), (), ("lightgbm",)]
    for method in ("svm", "cnn"):
        stemmed = train(TEXTS, LABELS, method=method, features=["porter"], folds=2)
        assert stemmed.libraries == ("nltk",)


@pytest.mark.extras
def test_a_missing_extra_is_named_at_load(monkeypatch):
    trained = trained_by("cnn")
    monkeypatch.setitem(sys.modules, "torch", None)
    for module in ("methods.cnn", "named.deep.method"):
        monkeypatch.delitem(sys.modules, f"classmark_engine.categories.{module}")
    with pytest.raises(EngineError, match=r"pip install .*\[deep\]"):
        scorer_of(trained)


def test_the_stop_words_of_a_project_are_not_read():
    trained = train(TEXTS, LABELS, method="svm", stop_words=["Orbit"], folds=2)
    [answer] = scorer_of(trained).assign(["orbit comet"], explain=True)
    assert [term["term"] for term in answer.explanation] == ["comet"]


@pytest.mark.extras
def test_a_deep_method_refuses_features_that_have_no_order():
    with pytest.raises(EngineError, match="cannot use `lsa`"):
        train(TEXTS, LABELS, method="gru", features=["lsa"])


@pytest.mark.encoder
def test_the_accurate_profile_joins_a_method():
    trained = train(TEXTS, LABELS, method="naive-bayes", profile="accurate")
    assert trained.report["recipe"]["heads"][0]["encoder"]
    assert guesses(trained, ["Astronauts will walk on Mars", "Bake the cake"]) == ["space", "cooking"]


def test_the_estimator_takes_a_method_and_features():
    fitted = clone(Categorizer(method="naive-bayes", features="word-ngrams")).fit(TEXTS, np.ravel(LABELS))
    assert fitted.report_["recipe"]["heads"][0]["features"] == ["word-ngrams"]
    assert pickle.loads(pickle.dumps(fitted)).predict(NEW).tolist() == NEW_LABELS
    with pytest.raises(EngineError, match="There is no 'bayes'"):
        Categorizer(method="bayes").fit(TEXTS, np.ravel(LABELS))


def test_the_default_imports_no_method_and_no_feature():
    modules = "classmark_engine.categories.training, classmark_engine.categories.scorer"
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True
    )
    assert not {"classmark_engine.features", "classmark_engine.categories.methods", "sklearn"} & set(
        loaded.split()
    )
