import json

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from classmark_engine.analyses.types.words import run
from classmark_engine.contract import EngineError
from tests.engine.corpora import corpus_of, grouped
from tests.engine.themes import THEMES, texts_on

CORPUS = grouped(
    space=texts_on("space", 40), cooking=texts_on("cooking", 30), banking=texts_on("banking", 20)
)


def test_zipfs_law_is_found_where_it_holds():
    result = run(corpus_of([f"w{rank} " * round(2000 / rank) for rank in range(1, 201)]), count=3)
    assert result["zipf"] == pytest.approx({"slope": -1, "intercept": np.log10(2000)}, abs=0.01)
    assert result["frequencies"][1] == {"word": "w2", "rank": 2, "count": 1000}
    assert result["frequencies"][-1]["rank"] == 200


def test_stop_words_are_ranked_but_not_among_the_commonest():
    result = run(corpus_of(["the the the cat"]))
    assert [entry["word"] for entry in result["frequencies"]] == ["the", "cat"]
    assert result["commonest"] == [{"word": "cat", "count": 1}]


def test_the_two_largest_groups_are_contrasted_unless_others_are_named():
    assert run(CORPUS)["contrast"]["groups"] == ["space", "cooking"]
    words = run(CORPUS, count=10, between=["banking", "space"])["contrast"]["words"]
    banking = [entry for entry in words if entry["word"] in THEMES["banking"].split()]
    assert len(words) == 10 and len(banking) == 5
    uses = " ".join(texts_on("banking", 20)).split().count(banking[0]["word"])
    assert banking[0]["rates"] == pytest.approx([10_000 * uses / 600, 0], abs=1e-3)


def test_phrases_are_bigrams_and_other_companions_are_correlations():
    texts = [f"{n} in Buenos Aires" for n in range(5)] + [f"{n} salt and pepper" for n in range(4)]
    corpus = corpus_of(texts + [f"{n} film or films" for n in range(4)])
    result = run(corpus)
    assert result["bigrams"]["edges"] == [{"words": ["Buenos", "Aires"], "count": 5}]
    assert [(sorted(pair["words"]), pair["correlation"]) for pair in result["correlations"]] == [
        (["pepper", "salt"], 1)
    ]
    assert run(corpus, word="AIRES")["correlations"] == [{"words": ["Aires", "Buenos"], "correlation": 1}]


@pytest.mark.parametrize(
    ("words", "listed"),
    [("Iran and Iraq", 1), ("bank and banner", 1), ("Tory and Tories", 0), ("gun or guns", 0)],
)
def test_only_forms_of_one_word_are_no_correlation(words, listed):
    assert len(run(corpus_of([f"{n} {words}" for n in range(4)] + ["salt"]))["correlations"]) == listed


def test_the_graph_is_laid_out_with_no_node_on_another():
    result = run(CORPUS)
    graph = result["bigrams"]
    assert {node["word"] for node in graph["nodes"]} == {w for edge in graph["edges"] for w in edge["words"]}
    places = np.array([[node["x"], node["y"]] for node in graph["nodes"]])
    assert (places.min(), places.max()) == (0, 1) and pdist(places).min() > 0.02
    assert run(CORPUS) == result == json.loads(json.dumps(result, allow_nan=False))


def test_measures_are_means_by_group():
    assert run(grouped(a=["cat", "cat or dog"], b=["cow"]))["measures"]["a"]["words"] == 2


def test_one_word_is_enough():
    result = run(corpus_of(["基金", ""]))
    assert (result["zipf"], result["contrast"], result["correlations"]) == (None, None, [])
    assert result["bigrams"] == {"nodes": [], "edges": []} and list(result["measures"]) == ["all"]


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (CORPUS, {"between": ["space", "art"]}, "The largest are space, cooking, banking"),
        (CORPUS, {"between": ["space", "space"]}, "two different"),
        (CORPUS, {"word": "the"}, "'the' is not one of the words counted"),
        (corpus_of(["", "the 12"]), {}, "only stop words and numbers"),
    ],
)
def test_what_cannot_be_answered_is_explained(corpus, options, message):
    with pytest.raises(EngineError, match=message):
        run(corpus, **options)
