"""Rules, which confine an answer to one branch."""

import json

import pytest

from classmark_engine.categories.rules import Rules
from classmark_engine.contract import EngineError, Rule
from classmark_engine.page import Page
from tests.engine.categories.examples import LABELS, TEXTS, scorer_of, train
from tests.engine.categories.test_hierarchy import CLEAR, made_up

pytestmark = pytest.mark.usefixtures("no_tuning")


def described(**metadata):
    return Page(metadata=json.dumps(metadata))


@pytest.mark.parametrize(
    ("conditions", "document", "holds"),
    [
        ({"domain": "example.org"}, Page(url="https://user@WWW.Example.org.:8080/a"), True),
        ({"domain": "example.org"}, Page(url="example.org/a"), True),
        ({"domain": "example.org"}, Page(url="https://notexample.org/example.org"), False),
        ({"domain": "example.org"}, Page(url="https://example.org.example.net"), False),
        ({"domain": "example.org"}, Page(url="https://[example.org"), False),
        ({"domain": "example.org"}, "example.org", False),
        ({"domain": "bücher.example"}, Page(url="https://xn--bcher-kva.example"), True),
        ({"phrase": "Red card"}, "a RED\n card, at last", True),
        ({"phrase": "red card"}, Page(title="Red card"), True),
        ({"phrase": "red card"}, "shredded cardboard, a sacred card", False),
        ({"phrase": "c++"}, "in C++20", True),
        ({"phrase": "don't"}, "I don\N{RIGHT SINGLE QUOTATION MARK}t", True),
        ({"phrase": "足球"}, "中国足球队", True),
        ({"phrase": "NBA"}, "今日NBA比赛", True),
        ({"metadata.desk": "Sport"}, described(desk=["news", "sport"]), True),
        ({"metadata.desk": "sport"}, described(desk="sports"), False),
        ({"metadata.desk": "sport"}, Page(metadata="[1]"), False),
        ({"metadata.tier": 3}, described(tier="3.0"), True),
        ({"metadata.paid": True}, described(paid="TRUE"), True),
        ({"metadata.paid": True}, described(paid=1), False),
        ({"metadata.account": "12345678901234567890"}, described(account=12345678901234567891), False),
        ({"metadata.desk": "sport", "phrase": "golf"}, described(desk="sport"), False),
    ],
)
def test_conditions(conditions, document, holds):
    rules = Rules([{"conditions": conditions, "then": "a"}], ["a", "b"])
    assert rules.match([document]) == ({0: 0} if holds else {})


@pytest.mark.parametrize("most_labels", [1, 2])
def test_the_first_rule_that_holds_confines_the_answer(most_labels):
    branches = {"one": "art > film", "two": "art", "three": "adverts"}
    rules = [Rule({"phrase": phrase}, branch) for phrase, branch in branches.items()]
    trained = train(*made_up(200, most_labels=most_labels), rules=rules, categories={"adverts": ""})
    opera = "art1 art2 art3 opera1 opera2 opera3"
    texts = [CLEAR, f"{CLEAR} two one", f"{opera} two", "two unknown words", f"{CLEAR} three"]
    answers = scorer_of(trained).assign(texts, top=100, explain=True)
    assert [(answer.sure, answer.rule, answer.labels) for answer in answers] == [
        (True, None, ["sport > judo"]),
        (True, 0, ["art > film"]),
        (True, 1, ["art > opera"]),
        (True, 1, ["art"]),
        (True, 2, ["adverts"]),
    ]
    assert answers[1].scores == [{"label": "art > film", "score": 1}]
    assert sorted(score["label"] for score in answers[3].scores) == [
        "art > film",
        "art > opera",
        "art > poetry",
    ]
    assert answers[4].scores == [{"label": "adverts", "score": 1}]


def test_a_rule_holds_in_a_flat_project_at_any_precision_and_before_stop_words():
    [label] = LABELS[-1]
    trained = train(TEXTS, LABELS, rules=[Rule({"phrase": "urgent"}, label)], stop_words=["urgent"])
    ruled, free = scorer_of(trained).assign([f"urgent {TEXTS[0]}", TEXTS[0]], precision=1)
    assert (ruled.sure, ruled.labels, free.sure) == (True, [label], False)


def test_a_rule_must_lead_to_a_category():
    with pytest.raises(EngineError, match="Rule 0 leads to 'sprot'"):
        train(*made_up(20), rules=[Rule({"phrase": "golf"}, "sprot")])
