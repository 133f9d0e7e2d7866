import json

import pytest

from classmark_engine.analyses.corpus import Corpus
from classmark_engine.analyses.types.terms import run
from classmark_engine.contract import EngineError
from tests.engine.corpora import grouped
from tests.engine.themes import THEMES, texts_on


@pytest.mark.parametrize("measure", ["chi2", "importance", "tfidf"])
def test_each_group_gets_its_own_terms_best_first(measure):
    result = run(grouped(**{theme: texts_on(theme, 30) for theme in THEMES}), measure, count=5)
    assert json.loads(json.dumps(result, allow_nan=False)) == result
    for theme, own in THEMES.items():
        terms, scores = result["groups"][theme], result["scores"][theme]
        assert len(terms) == len(scores) == 5 and scores == sorted(scores, reverse=True)
        assert all(set(term.split()) & set(own.split()) for term in terms)


def test_chi_squared_of_four_documents():
    result = run(grouped(pets=["a cat", "the cat and a dog"], farm=["a cow", "the cow, the dog"]))
    assert (result["groups"], result["scores"]) == (
        {"farm": ["cow"], "pets": ["cat"]},
        {"farm": [4], "pets": [4]},
    )


def test_a_phrase_stands_for_its_words_and_boilerplate_numbers_and_stop_words_go():
    law = [
        f"{n} under the Fair Credit Reporting Act of 1970 at Acme. Subscribe to our digest."
        for n in range(30)
    ]
    result = run(grouped(["acme"], law=law, space=texts_on("space", 30)))
    assert result["groups"]["law"] == ["Fair Credit Reporting Act"]


def test_headers_quotations_and_addresses_mark_no_group():
    mail = [f"Sender: ann{n}@acme.example\n{'>' * n} Kind regards\nTicket {n}" for n in range(30)]
    assert run(grouped(mail=mail, space=texts_on("space", 30)))["groups"]["mail"] == ["Ticket"]


def test_stems_list_their_spellings():
    sport = [f"{n} he was {verb}" for n, verb in enumerate(["running", "running", "runs"])]
    result = run(grouped(sport=sport, space=texts_on("space", 3)), stems=True)
    assert result["groups"]["sport"] == ["running"] and result["spellings"] == {
        "running": ["running", "runs"]
    }


def test_chinese_terms_are_whole_words():
    result = run(grouped(world=["在巴基斯坦", "巴基斯坦的"], money=["我们的基金", "基金是"], blank=[""]))
    assert result["groups"] == {"world": ["巴基斯坦"], "money": ["基金"], "blank": []}
    assert result["notes"][0].startswith("A group with no terms")


def test_copies_count_once():
    result = run(grouped(pets=["a cat"] * 30, farm=["a cow"] * 30))
    assert result["scores"] == {"farm": [2], "pets": [2]}


def test_documents_in_no_group_are_not_compared():
    corpus = Corpus(list("abc"), ["a cat", "a cow", "the cat"], [["pets", "furry"], ["farm"], []])
    assert run(corpus)["scores"] == {"farm": [2], "furry": [2], "pets": [2]}


def test_one_group_is_refused():
    with pytest.raises(EngineError, match="fewer than two"):
        run(grouped(space=texts_on("space", 3)))
