"""One suite for every name that `features` takes, and what is particular to some."""

import os
import subprocess
import sys
from functools import cache

import joblib
import numpy as np
import pytest
from scipy.sparse import issparse
from sklearn.linear_model import RidgeClassifier

from classmark.messages import catalogue
from classmark_engine import lookup
from classmark_engine.contract import EngineError
from classmark_engine.features.fitting import Features, fit_features
from classmark_engine.features.views import char_ngrams, measures
from tests.engine.themes import texts_on, texts_on_each

THEMES = ["football", "banking", "cooking"]
TEXTS, NEW_TEXTS = texts_on_each(THEMES, 20), texts_on_each(THEMES, 5, seed=1)
TRUTH = np.repeat(np.eye(3, dtype=bool), 20, axis=0)
ODD_TEXTS = ["", " \n", "\ud800 😀", "北京大学的学生", "การแข่งขันกีฬา", "goal " * 10_000]
OF_STYLE = ("measures", "parts-of-speech")
NAMES = [
    pytest.param(name, marks=[pytest.mark.extras] if entry.extra else [])
    for name, entry in catalogue.ALL_FEATURES.items()
    if name != "entities"  # it has its own test, which downloads a model
]


@cache
def fitted(name):
    return fit_features(TEXTS, [name], truth=TRUTH)


def dense(matrix):
    return matrix.toarray() if issparse(matrix) else matrix


def same(one, other):
    return one.shape == other.shape and abs(one - other).max() < 1e-5


def plain(value):
    if isinstance(value, dict | list | tuple):
        items = value.values() if type(value) is dict else value
        return type(value) in (dict, list, tuple) and all(map(plain, items))
    return type(value) in (str, int, float, bool, type(None)) or value.dtype.kind in "biuf"


def test_the_views_are_the_catalogues():
    assert sorted(lookup.names("features.views")) == sorted(catalogue.FEATURES["views"])


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_copy_gives_the_same_rows_alone_as_in_a_batch(name, tmp_path):
    features, matrix = fitted(name)
    assert plain(features.stored)
    joblib.dump(features.stored, tmp_path / "stored")
    loaded = Features(joblib.load(tmp_path / "stored", mmap_mode="r"))
    assert same(loaded.transform(TEXTS), matrix)
    texts = ODD_TEXTS + NEW_TEXTS[:2]
    together = loaded.transform(texts)
    assert together.dtype == matrix.dtype == np.float32 and np.isfinite(together.sum())
    assert all(same(loaded.transform([text]), together[[row]]) for row, text in enumerate(texts))


@pytest.mark.parametrize("name", NAMES)
def test_four_documents_are_enough_and_always_give_the_same(name):
    texts = ["北京大学的学生", "", "The striker scored a goal.", "The striker scored a goal."]
    first, second = (fit_features(texts, [name], truth=np.eye(2, dtype=bool).repeat(2, 0))[1] for _ in "12")
    assert first.shape[0] == 4 and same(first, second) and not same(first[[1]], first[[2]])


@pytest.mark.parametrize("name", [name for name in NAMES if name.values[0] not in OF_STYLE])
def test_themes_can_be_told_apart(name):
    features, matrix = fitted(name)
    model = RidgeClassifier().fit(matrix, TRUTH.argmax(axis=1))
    assert model.predict(features.transform(NEW_TEXTS)).tolist() == [0] * 5 + [1] * 5 + [2] * 5


def test_views_of_any_scale_share_a_row_of_unit_length():
    features, matrix = fit_features(TEXTS, ["counts", "words", "lsa", "measures"])
    edges = np.cumsum(features.stored["widths"])[:-1]
    blocks = np.split(dense(matrix), edges, axis=1)
    shares = {name: (block**2).sum() / len(TEXTS) for name, block in zip(features.views, blocks, strict=True)}
    assert shares == pytest.approx({"words": 0.49, "lsa": 0.49, "measures": 0.02}, abs=0.001)


def test_terms_name_their_columns_after_other_views_and_without_a_vocabulary():
    features, _ = fit_features(TEXTS, ["measures", "word-ngrams", "hashed", "counts"])
    terms, row = features.terms("Goal, goal league"), features.transform(["Goal, goal league"])
    weights = {term: row[0, column] for column, term in terms.items()}
    assert weights["Goal"] == pytest.approx(2 * weights["league"]) and weights["league"] > 0
    assert sorted(weights) == ["Goal", "goal league", "league"]


@pytest.mark.parametrize(
    ("names", "kept"),
    [([], ["goal", "the"]), (["stop-words"], ["goal"]), (["porter"], ["goal", "keepers", "the"])],
)
def test_options_decide_which_words_count(names, kept):
    features, _ = fit_features(TEXTS, names, stop_words=["REFEREE"])
    assert sorted(features.terms("the goal keepers referee").values()) == kept


def test_character_ngrams_come_from_a_shorter_opening_in_a_large_collection(monkeypatch):
    monkeypatch.setattr(char_ngrams, "_CHARACTERS", 10 * len(TEXTS))
    features, matrix = fit_features(TEXTS, ["char-ngrams"])
    assert same(features.transform([text[:10] for text in TEXTS]), matrix)
    assert features.terms(TEXTS[0]) == features.terms(TEXTS[0][:10]) != features.terms(TEXTS[0][:9])


def test_topic_terms_weigh_double():
    texts = [f"the {text}" for theme in THEMES for text in texts_on(theme, 4)]
    features, _ = fit_features(texts, ["counts", "topic-terms"])
    assert sorted(features.transform(["the goal"]).data) == [1, 2]


@pytest.mark.parametrize(
    "names", [["lsa", "hashed"], ["char-ngrams", "stems"], ["measures", "stop-words"], ["lda", "plain"]]
)
def test_a_choice_without_effect_is_refused(names):
    with pytest.raises(EngineError, match=f"`{names[1]}` has no effect on {names[0]}"):
        fit_features(TEXTS, names)


@pytest.mark.parametrize("name", ["words", "lsa", "lda", "word-vectors"])
def test_documents_without_words_are_refused(name):
    with pytest.raises(EngineError, match="no terms to learn from"):
        fit_features(["", "..."], [name])


def test_a_trainer_without_gensim_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    with pytest.raises(EngineError, match=r"pip install .*\[word2vec\]"):
        fit_features(TEXTS, ["word2vec"])


def test_measures():
    assert measures.View.measure(["", "Élan, VITAL! Go now."]).tolist() == [[0] * 5, [20, 4, 5, 15, 35]]


@pytest.mark.extras
def test_parts_of_speech_are_counted_and_read_once_for_variants():
    from classmark_engine.features.views.parts_of_speech import View

    text = "The old dog and the cat quickly followed him."
    assert View.measure([text]).tolist() == [[2, 0, 0, 1, 0, 1, 1, 1, 2, 0, 1, 0]]
    features, _ = fitted("parts-of-speech")
    assert same(features.transform(["dog", "cat"], like=text), features.transform([text, text]))


@pytest.mark.encoder
@pytest.mark.extras
def test_entities(tmp_path, monkeypatch):
    from classmark_engine.features.ner import SOURCE, load_recognizer

    texts = ["Jürgen Klopp left Liverpool.", "Angela Merkel met Coca-Cola in New York.", "it rained", ""]
    monkeypatch.setenv("CLASSMARK_ENCODER_CACHE", str(tmp_path))
    found = list(map(load_recognizer().entities, texts))
    assert found == [["Jürgen Klopp", "Liverpool"], ["Angela Merkel", "Coca-Cola", "New York"], [], []]
    assert all(SOURCE.revision in path.parts for path in SOURCE.paths(None))
    assert (tmp_path / "entities" / "embeddings.bin").stat().st_size
    features, matrix = fit_features(texts, ["entities"])
    assert plain(features.stored) and same(Features(features.stored).transform(texts[1:2]), matrix[[1]])
    assert list(features.terms("Then Merkel left.").values()) == ["Merkel"]

    features.stored["views"]["entities"]["recognizer"] = "another"
    with pytest.raises(EngineError, match="trained with a different entity recognizer"):
        Features(features.stored).transform(texts)
    monkeypatch.setenv("CLASSMARK_ENTITIES", str(tmp_path))
    with pytest.raises(EngineError, match=f"must hold {SOURCE.files[0]}"):
        load_recognizer()
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "CLASSMARK_ENTITIES": ""}
    program = "from classmark_engine.features.ner import load_recognizer; load_recognizer()"
    run = subprocess.run([sys.executable, "-c", program], env=os.environ | offline, capture_output=True)
    assert b"Leave `entities` out of `features`, or set CLASSMARK_ENTITIES" in run.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("names", "text", "libraries"),
    [
        (["words", "char-ngrams", "lda", "stop-words"], "goal", ()),
        (["words"], "北京大学的学生", ()),
        (["lda"], "北京大学的学生", ("icu4py",)),
        (["lsa", "stems"], "goal", ("nltk",)),
        (["lda", "porter"], "goal", ("nltk",)),
        pytest.param(["word2vec"], "goal", (), marks=pytest.mark.extras),
        pytest.param(["parts-of-speech"], "goal", ("textblob",), marks=pytest.mark.extras),
    ],
)
def test_features_name_the_libraries_that_read_texts_for_them(names, text, libraries):
    assert fit_features([*TEXTS[:4], text], names)[0].libraries == libraries


def test_a_soft_hyphen_in_another_document_changes_no_stem():
    features, _ = fit_features(["the keeper is running", "the goal"], ["porter"])
    alone = features.transform(["running"])
    assert alone.nnz and same(features.transform(["run\u00adning", "running"]), alone[[0, 0]])
