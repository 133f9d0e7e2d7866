import json
import math

import numpy as np
import pytest
from scipy.sparse import csc_array, csr_array

from classmark.messages import catalogue
from classmark_engine import lookup
from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.layout import lay_out_topics
from classmark_engine.analyses.types.topics import run
from classmark_engine.contract import EngineError
from classmark_engine.decomposition.factorization import fit_lda, fit_nmf, infer_topic_mixes
from classmark_engine.features.bag import count_terms
from classmark_engine.topics import collection, metrics
from classmark_engine.topics.methods import svd
from classmark_engine.topics.model import Topic
from tests.engine.corpora import corpus_of
from tests.engine.themes import THEMES, texts_on, texts_on_each, unrelated

METHODS = list(catalogue.METHODS["topics"])
THEME_OF = {word: theme for theme, words in THEMES.items() for word in words.split()}


def themed(count=30):
    ids = [f"{theme} {number}" for theme in THEMES for number in range(count)]
    return Corpus(ids, texts_on_each(THEMES, count), [id_.split()[:1] for id_ in ids], ["report"])


def words_of(topic):
    return [word["word"] for word in topic["words"]]


def every_word(result):
    return {word for topic in result["topics"] for word in words_of(topic)}


def test_the_catalogue_lists_every_method():
    assert sorted(lookup.names("topics.methods")) == sorted(METHODS)


@pytest.mark.parametrize("method", METHODS)
def test_each_theme_is_a_topic_with_its_words_documents_and_group(method):
    result = run(themed(), method=method, count=5, words=8)
    themes = [THEME_OF[words_of(topic)[0]] for topic in result["topics"]]
    assert sorted(themes) == sorted(THEMES)
    for theme, topic in zip(themes, result["topics"], strict=True):
        probabilities = [word["probability"] for word in topic["words"]]
        assert probabilities == sorted(probabilities, reverse=True) and 0.3 < sum(probabilities) <= 1
        assert {THEME_OF[word] for word in words_of(topic)} == {theme}
        assert [id_.split()[0] for id_ in topic["documents"]] == [theme] * 10
        assert next(iter(topic["groups"])) == theme and topic["groups"][theme] > 0.9
        assert topic["share"] == pytest.approx(0.2, abs=0.03)
        assert 0 <= topic["x"] <= 1 and 0 <= topic["y"] <= 1
    assert result["coherence"] > 0.5 and result["diversity"] == 1
    assert result == run(themed(), method=method, count=5, words=8)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    "texts",
    [
        ["rocket"],
        ["rocket orbit", "rocket orbit moon", "garlic butter", ""],
        ["The rocket left its orbit."] * 80,
        ["", "the of", *texts_on("space", 3)],
        ["火箭发射卫星", "卫星进入轨道", "银行提高利率", "银行发放贷款"],
    ],
    ids=["one word", "four", "copies", "empty ones", "Chinese"],
)
def test_odd_collections_get_an_answer(method, texts):
    result = run(corpus_of(texts), method=method, against="count", like=["0"], export=True)
    json.dumps(result, allow_nan=False)
    assert len(result["files"]["topics.corpus"].splitlines()) == len(texts)
    assert result["topics"] or (method == "minhash" and "try another method" in result["notes"][0])


@pytest.mark.parametrize("texts", [[], ["", ""], ["the of", "and the"], unrelated(60, length=5)])
def test_documents_without_shared_words_are_refused(texts):
    with pytest.raises(EngineError, match="Add more documents"):
        run(corpus_of(texts))


def test_boilerplate_addresses_and_own_stop_words_make_no_topic():
    texts = [
        f"Subject: {text}\n> Sent on {number} Floreal from my gadget\nask{number}@acme.example XXXX"
        for number, text in enumerate(texts_on_each(THEMES, 20))
    ]
    found = every_word(run(corpus_of(texts, stop_words=["Rocket"]), count=6, words=200))
    assert "orbit" in found
    assert not found & {"Subject", "Floreal", "gadget", "acme", "XXXX", "rocket"}


def test_copies_count_towards_shares_but_crowd_out_no_theme():
    texts = texts_on_each(THEMES, 20) + texts_on("space", 1) * 4900
    topics = run(corpus_of(texts), count=5)["topics"]
    assert {THEME_OF[words_of(topic)[0]] for topic in topics} == set(THEMES)
    assert THEME_OF[words_of(topics[0])[0]] == "space" and topics[0]["share"] > 0.9


def test_a_small_theme_keeps_its_topic():
    topics = run(corpus_of(texts_on("space", 200) + texts_on("cooking", 20)), count=2)["topics"]
    assert [THEME_OF[words_of(topic)[0]] for topic in topics] == ["space", "cooking"]


def test_a_large_collection_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(collection, "_MAX_DOCUMENTS", 100)
    result = run(themed(), count=5)
    assert "a sample of 100 documents" in result["notes"][0]
    assert all(max(topic["groups"].values()) > 0.9 for topic in result["topics"])


def test_count_only_limits_what_min_hashing_shows():
    few, many = (run(themed(), method="minhash", count=count) for count in (2, 50))
    assert len(few["topics"]) == 2 and few["found"] == many["found"] == len(many["topics"]) >= 5


def test_svd_merges_overlapping_topics_only_if_their_terms_occur_together():
    one, other = np.array([0, 1, 2, 3]), np.array([0, 1, 4, 5])
    apart = [[1, 1, 1, 1, 0, 0], [1, 1, 0, 0, 1, 1], [0] * 6, [0] * 6]
    together = [[1] * 6, [1] * 6, [0] * 6, [0] * 6]
    assert not svd._same_theme(one, other, csc_array(apart))
    assert svd._same_theme(one, other, csc_array(together))


def test_relevance_lowers_a_word_that_every_topic_has():
    corpus = corpus_of([f"{text} bulletin bulletin bulletin" for text in texts_on_each(THEMES, 20)])
    for topic in run(corpus, method="lda", count=5)["topics"]:
        assert words_of(topic)[0] == "bulletin"
    assert "bulletin" not in every_word(run(corpus, method="lda", count=5, words=8, relevance=0.2))


def test_recommendations_share_the_documents_topics():
    found = run(themed(), count=5, like=["space 3"])["recommendations"]["space 3"]
    assert [other["id"].split()[0] for other in found] == ["space"] * 10
    assert "space 3" not in [other["id"] for other in found]
    with pytest.raises(EngineError, match="'absent'"):
        run(themed(), like=["absent"])


def test_the_documents_that_a_result_names_have_titles():
    texts = [f"Issue {number}\n{text}" for number, text in enumerate(texts_on_each(THEMES, 30))]
    result = run(corpus_of(texts), count=5, like=["3"])
    named = [id_ for topic in result["topics"] for id_ in topic["documents"]]
    named += [other["id"] for other in result["recommendations"]["3"]]
    assert result["titles"] == {id_: f"Issue {id_}" for id_ in named}


@pytest.mark.parametrize("fit", [fit_nmf, fit_lda])
def test_a_document_has_the_same_mix_alone_as_in_a_batch(fit):
    bag = count_terms(texts_on_each(THEMES, 20))
    factors = fit(bag.counts, 5)
    new = bag.lexicon.count([" ".join(texts_on_each(["space", "cooking"], 1, seed=1)), "", "orbit comet"])
    mixes = infer_topic_mixes(factors, new)
    assert np.array_equal(mixes, np.vstack([infer_topic_mixes(factors, new[[row]]) for row in range(3)]))
    assert np.sort(mixes[0])[-2] > 0.25 and mixes[2].max() > 0.95
    assert mixes.sum(axis=1) == pytest.approx([1, 0, 1])


def test_npmi_runs_from_never_together_to_always():
    uses = csc_array([[2, 1, 0, 1, 1], [1, 5, 0, 0, 1], [0, 0, 1, 1, 1], [0, 0, 1, 0, 0]])
    expected = [1, -1, 0, math.log(4 / 3) / math.log(2)]
    assert metrics.npmi(uses, np.array([0]), np.arange(1, 5))[0] == pytest.approx(expected)


def test_two_ways_are_compared():
    one, other = Topic(np.array([7, 9]), np.array([1.0, 0])), Topic(np.array([9, 7]), np.array([1.0, 0]))
    assert (metrics.jensen_shannon(one, one), metrics.jensen_shannon(one, other)) == pytest.approx((0, 1))
    assert metrics.rank_overlap(one.terms, other.terms) == 0.5


def test_the_map_puts_alike_topics_together():
    rows = csr_array([[1, 1, 0.2, 0], [1, 1, 0, 0], [0, 0, 0, 1]])
    first, second, third = lay_out_topics(np.eye(3), rows)
    assert 3 * math.dist(first, second) < math.dist(first, third)
