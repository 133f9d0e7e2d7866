from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from classmark_engine import similar
from classmark_engine.encoder.model import choose_encoder
from classmark_engine.page import Page
from classmark_engine.similar import SimilarityIndex
from classmark_engine.text.keyword_index import KeywordIndex
from classmark_engine.text.keywords import Keywords
from tests.engine.themes import THEMES, texts_on, unrelated

# Keys a multiple of the number of buckets apart share one.
KEYS = st.sets(st.sampled_from([0, 1, 2, 3, 1 << 20, (1 << 20) + 1, 2**32 - 1]), max_size=4)


def test_the_nearest_documents_are_on_the_same_theme():
    neighbours = SimilarityIndex()
    for theme in THEMES:
        neighbours.add([f"{theme} {row}" for row in range(100)], texts_on(theme, 100))
    [found] = neighbours.nearest([Page(text=texts_on("space", 8)[7])], 5)
    assert found[0] == ("space 7", 1)
    assert len(found) == 5 and all(id_.startswith("space") for id_, _ in found)
    assert found == sorted(found, key=lambda pair: -pair[1])


def test_a_known_id_is_replaced():
    neighbours, (old, new) = SimilarityIndex(), unrelated(2)
    assert neighbours.nearest([old], 3) == [[]]
    neighbours.add(["a", "a", "empty"], [old, new, ""])
    assert neighbours.nearest([old, new, ""], 3) == [[], [("a", 1)], []]


@pytest.mark.parametrize(
    ("texts", "query"),
    [
        (["Der Krieg war in der Stadt", "Der Hund war in der Küche"], "Das war ein Hund"),
        (["The harvest was late", "A war in the north"], "Border war"),
        (["股市今天大涨", "球队赢得比赛"], "比赛开始"),
    ],
)
def test_stop_words_are_those_of_each_texts_language(texts, query):
    neighbours = SimilarityIndex()
    neighbours.add(["other", "wanted"], texts)
    assert [id_ for id_, _ in neighbours.nearest([query], 2)[0]] == ["wanted"]


@given(st.lists(st.tuples(st.integers(0, 5), st.none() | KEYS), max_size=30), KEYS)
def test_the_index_finds_exactly_the_items_that_share_a_key(edits, query):
    def keywords(keys):
        return Keywords(np.array(sorted(keys), np.uint32), np.ones(len(keys), np.uint8))

    index, items = KeywordIndex(4), {}
    for name, keys in edits:
        items[name] = keys or set()
        if keys is None:
            index.discard(name)
        else:
            index.put(name, keywords(keys))
    found = dict(index.search(keywords(query), 10, 1000))
    assert found.keys() == {name for name, keys in items.items() if keys & query}
    assert all((cosine == pytest.approx(1)) == (items[name] == query) for name, cosine in found.items())


@pytest.mark.encoder
def test_with_an_encoder_documents_need_share_no_word(monkeypatch):
    index = SimilarityIndex(partial(choose_encoder, "accurate", "auto"))
    assert index.nearest(["bread"], 2) == [[]]
    index.add(["bank", "sport"], ["The central bank raised its interest rates.", "The striker scored twice."])
    assert index.nearest(["A late goal won that football match"], 1)[0][0][0] == "sport"
    monkeypatch.setattr(similar, "_EMBEDDING_SECONDS", 0)
    index.add(["late"], ["Bread is baked in an oven."])
    assert index.nearest(["Bread is baked in an oven."], 1) == [[("late", 1)]]  # by its keywords


@pytest.mark.encoder
def test_the_newest_documents_are_embedded_when_not_all_fit(monkeypatch):
    monkeypatch.setattr(similar, "MAX_EMBEDDED", 2)
    index = SimilarityIndex(partial(choose_encoder, "accurate", "auto"))

    def embedded():
        """The question shares no word with any document."""
        return {id_ for id_, _ in index.nearest(["A late goal won that football match"], 5)[0]}

    index.add(["a", "b", "c"], ["The striker scored twice.", "The keeper saved a penalty.", "The team lost."])
    assert embedded() == {"b", "c"}
    index.add(["d"], ["The referee sent off a defender."])
    assert embedded() == {"c", "d"}
