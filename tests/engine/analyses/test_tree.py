import json

import pytest

from classmark_engine.analyses.types import tree
from classmark_engine.contract import EngineError
from tests.engine.clustering import FOUR, TEXTS, THEME_OF
from tests.engine.corpora import corpus_of

CORPUS = corpus_of(TEXTS, THEME_OF)


def groups_under(result):
    """The groups below each merge."""
    nodes = [[leaf["group"]] for leaf in result["leaves"]]
    for merge in result["merges"]:
        nodes.append(nodes[merge["left"]] + nodes[merge["right"]])
    return nodes[len(result["leaves"]) :]


@pytest.mark.parametrize("linkage", ["single-link", "complete-link", "average-link", "group-average", "ward"])
def test_documents_of_a_theme_join_before_themes_do(linkage):
    result = json.loads(json.dumps(tree.run(CORPUS, of="documents", linkage=linkage, count=12)))
    assert sorted(groups_under(result)[-1]) == sorted(FOUR * 3)
    assert [len(set(groups)) for groups in groups_under(result)[:8]] == [1] * 8
    heights = [merge["height"] for merge in result["merges"]]
    assert heights == sorted(heights) and "12 of 160" in result["notes"][0]
    assert all(TEXTS[int(leaf["id"])].startswith(leaf["name"]) for leaf in result["leaves"])


def test_groups_that_are_alike_join_first_and_a_document_counts_in_each_of_its_own():
    groups = [["sport", *names] if row < 20 else names for row, names in enumerate(THEME_OF)]
    result = tree.run(corpus_of(TEXTS, groups))
    assert {leaf["name"]: leaf["size"] for leaf in result["leaves"]} == dict.fromkeys(FOUR, 40) | {
        "sport": 20
    }
    assert sorted(groups_under(result)[0]) == ["football", "sport"] and not result["notes"]
    assert tree.run(corpus_of(TEXTS, groups), count=4)["notes"] == ["Shows the 4 largest of 5 groups."]


def test_without_groups_it_is_a_tree_of_documents():
    result = tree.run(corpus_of(["a b", "a c", "", "b c"]))
    assert len(result["merges"]) == 3
    assert {(leaf["name"], leaf["group"]) for leaf in result["leaves"]} >= {("a b", None), ("2", None)}


@pytest.mark.parametrize(
    ("corpus", "options", "reason"),
    [
        (corpus_of(TEXTS), {"of": "groups"}, "two categories or clusters"),
        (corpus_of(["the same"] * 5), {}, "two different ones"),
        (corpus_of([]), {}, "two different ones"),
        (CORPUS, {"linkage": "kmeans"}, "builds no tree"),
    ],
)
def test_what_has_no_tree_is_refused(corpus, options, reason):
    with pytest.raises(EngineError, match=reason):
        tree.run(corpus, **options)
