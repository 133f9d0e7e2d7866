import json
import sys

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist

from classmark.messages import catalogue
from classmark_engine import lookup
from classmark_engine.arrays import unit_rows
from classmark_engine.clusters.groups import NO_GROUP
from classmark_engine.clusters.kmeans import group_means
from classmark_engine.clusters.named import hierarchy
from classmark_engine.clusters.scorer import ClusterScorer
from classmark_engine.contract import EngineError
from tests.engine.clustering import FOUR, TEXTS, assign, theme_ids, train
from tests.engine.themes import THEMES, texts_on, texts_on_each, unrelated

METHODS = list(catalogue.METHODS["clusters"])
LINKAGES = ["single-link", "complete-link", "average-link", "group-average", "ward"]
FEATURES = [
    ["word-ngrams", "stems", "plain"],
    ["char-ngrams", "hashed"],
    ["lsa"],
    ["words", "lda", "topic-terms"],
]
VECTORS = unit_rows(np.random.default_rng(0).normal(size=(40, 8)).astype(np.float32))


def tree(method, means=VECTORS, sizes=None):
    sizes = np.ones(len(means), np.float32) if sizes is None else sizes
    return lookup.find("clusters.methods", method).tree(means, sizes)


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def trained(method):
    return train(TEXTS, 4, method=method)


def test_the_catalogue_lists_what_the_engine_has():
    assert sorted(METHODS) == sorted(lookup.names("clusters.methods"))


def test_it_finds_the_themes_whether_or_not_it_is_told_how_many(method, trained):
    assert sorted(theme_ids(trained, FOUR)) == [1, 2, 3, 4]
    assert sorted(theme_ids(train(TEXTS, method=method), FOUR)) == [1, 2, 3, 4]


def test_it_keeps_to_a_smaller_count(method):
    assert train(TEXTS, 2, method=method).metrics["clusters"] == 2


def test_a_stored_model_answers_the_same_alone_as_in_a_batch_and_as_in_training(trained, tmp_path):
    joblib.dump((trained.vectorizer, trained.model), tmp_path / "model")
    scorer = ClusterScorer(*joblib.load(tmp_path / "model", mmap_mode="r"))
    texts = [*TEXTS, *(f"{one} {other}" for one, other in zip(TEXTS[:30], TEXTS[::-1], strict=False))]
    answers = scorer.assign(texts)
    assert answers[-40:] == [scorer.assign([text])[0] for text in texts[-40:]]
    assert [answer.cluster["id"] for answer in answers[:160]] == trained.validation["members"].tolist()


def test_it_explains_and_is_unsure_of_nonsense(trained):
    [answer] = assign(trained, ["The Rocket was in ORBIT, they said."], explain=True)
    assert {term["term"] for term in answer.explanation} == {"Rocket", "ORBIT"}
    assert all(answer.sure for answer in assign(trained, texts_on_each(FOUR, 5, seed=1)))
    strange = assign(trained, ["", "?!", "\ud800", *unrelated(3)], explain=True)
    assert all(not answer.sure and answer.cluster and not answer.explanation for answer in strange)


def test_ids_outlast_a_retraining_and_a_change_of_method(method, trained):
    grown = train(TEXTS + texts_on("medicine", 40), 5, trained, method=method)
    assert theme_ids(grown, THEMES) == [*theme_ids(trained, FOUR), 100]
    assert theme_ids(train(texts_on_each(FOUR, 40, seed=1), 4, trained), FOUR) == theme_ids(trained, FOUR)


@pytest.mark.parametrize("features", FEATURES, ids="+".join)
def test_it_works_on_other_features(method, features):
    found = train(TEXTS, 4, method=method, features=features)
    assert sorted(theme_ids(found, FOUR)) == [1, 2, 3, 4]
    usual, strange = assign(found, [TEXTS[0], ""], explain=True)
    assert usual.sure and usual.explanation and not strange.sure


@pytest.mark.encoder
def test_it_works_with_the_encoder(method):
    for features in ([], ["word-ngrams"]):
        found = train(TEXTS[::2], 4, profile="accurate", method=method, features=features)
        assert sorted(theme_ids(found, FOUR)) == [1, 2, 3, 4]


@settings(derandomize=True, deadline=None, max_examples=12)
@given(
    texts=st.lists(st.text("ab 中文.\n", max_size=12), min_size=4, max_size=14, unique=True),
    count=st.sampled_from([None, 2]),
    features=st.sampled_from([[], ["char-ngrams"], ["measures"]]),
)
def test_any_texts_give_a_model_or_a_reason(method, texts, count, features):
    try:
        found = train(texts, count, method=method, features=features)
    except EngineError:
        return
    json.dumps([found.report, found.metrics], allow_nan=False)
    assert [answer.cluster["id"] for answer in assign(found, texts)] == found.validation["members"].tolist()


@pytest.mark.parametrize(("features", "libraries"), [([], ()), (["stems"], ("nltk",))])
@pytest.mark.parametrize("name", ["ward", "nmf"])
def test_a_model_names_the_libraries_of_its_features(name, features, libraries):
    assert train(TEXTS[::4], 4, method=name, features=features).libraries == libraries


def test_ids_outlast_a_view_that_can_no_longer_be_loaded(monkeypatch):
    before = train(TEXTS, 4, features=["lsa"])
    ids = theme_ids(before, FOUR)
    monkeypatch.setitem(sys.modules, "classmark_engine.features.views.lsa", None)
    assert theme_ids(train(TEXTS, 4, before), FOUR) == ids


def test_features_decide_what_is_alike():
    shouted = [text.upper().replace(" ", "! ") for text in texts_on_each(FOUR, 40, seed=1)]
    members = train(TEXTS + shouted, 2, features=["measures"]).validation["members"]
    assert members.tolist() == [members[0]] * 160 + [3 - members[0]] * 160


@pytest.mark.parametrize("name", LINKAGES)
def test_many_documents_are_merged_as_micro_clusters(name, monkeypatch):
    monkeypatch.setattr(hierarchy, "MAX_LEAVES", 30)
    found = train(TEXTS, 4, method=name)
    assert len(found.model["rule"]["anchors"]) <= 30 and sorted(theme_ids(found, FOUR)) == [1, 2, 3, 4]


@pytest.mark.parametrize("name", ["single", "complete", "average"])
def test_heights_are_those_of_scipy(name):
    assert tree(f"{name}-link")[:, 2] == pytest.approx(linkage(VECTORS, name, "cosine")[:, 2], abs=1e-5)


def test_wards_heights_are_half_the_square_of_scipys():
    assert tree("ward")[:, 2] == pytest.approx(linkage(VECTORS, "ward")[:, 2] ** 2 / 2, abs=1e-4)


def test_group_average_counts_the_pairs_inside_each_group_too():
    members = [[leaf] for leaf in range(len(VECTORS))]
    for left, right, height in tree("group-average"):
        members.append(members[int(left)] + members[int(right)])
        assert height == pytest.approx(pdist(VECTORS[members[-1]], "cosine").mean(), abs=1e-5)
    assert height < tree("average-link")[-1, 2]


@pytest.mark.parametrize("name", ["average-link", "group-average", "ward"])
def test_micro_clusters_merge_as_their_documents_would(name):
    groups = np.repeat(np.arange(40), np.arange(40) % 3 + 1)
    tight = unit_rows(np.hstack([VECTORS[groups], np.eye(len(groups), dtype=np.float32) / 100]))
    if name == "group-average":  # which may part copies, since they weigh on a union's mean
        assert tree(name, *group_means(tight, groups))[-1, 2] == pytest.approx(pdist(tight, "cosine").mean())
    else:
        assert tree(name, *group_means(tight, groups))[:, 2] == pytest.approx(
            tree(name, tight)[-39:, 2], abs=1e-4
        )


def test_outliers_do_not_use_up_the_count():
    places = np.array([*range(10), *range(20, 30), 100, 300])
    found = hierarchy.cut_tree(linkage(places[:, None], "single"), np.ones(22, np.float32), 2)
    assert found.tolist() == [found[0]] * 10 + [found[10]] * 10 + [NO_GROUP] * 2
    assert NO_GROUP != found[0] != found[10] != NO_GROUP


@pytest.mark.encoder
@pytest.mark.extras
def test_it_works_on_entities(method):
    people = [("Angela Merkel", "Berlin"), ("Barack Obama", "Chicago")]
    texts = [
        f"{who} {did} {where}." for who, where in people for did in ("visited", "left", "praised", "saw")
    ]
    found = train(texts, 2, method=method, features=["entities"])
    members = found.validation["members"].tolist()
    assert members == [members[0]] * 4 + [3 - members[0]] * 4
    [answer] = assign(found, ["Angela Merkel praised the weather."], explain=True)
    assert {term["term"] for term in answer.explanation} == {"Angela", "Merkel", "Angela Merkel"}
