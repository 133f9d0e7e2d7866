"""Documents in other languages than the labels, and in languages that the encoder lacks."""

import itertools

import pytest

from classmark_engine.categories.scorer import CategoryScorer
from tests.engine.categories import examples

pytestmark = pytest.mark.encoder

ENGLISH = {
    "sport": (
        ["The striker", "Our goalkeeper", "The football team"],
        ["won the match on Sunday.", "played well in the cup final.", "trained with the new coach."],
    ),
    "finance": (
        ["The central bank", "A large investor", "The stock exchange"],
        ["expects higher interest rates.", "warned about inflation.", "reported a fall in share prices."],
    ),
}
SWAHILI = {
    "sport": (
        ["Mshambuliaji wetu", "Mlinda mlango", "Timu ya mpira"],
        [
            "alishinda mechi siku ya Jumapili.",
            "alicheza vizuri katika fainali.",
            "alifanya mazoezi na kocha.",
        ],
    ),
    "finance": (
        ["Benki kuu", "Mwekezaji mkubwa", "Soko la hisa"],
        ["anatarajia riba kupanda.", "alionya kuhusu mfumuko wa bei.", "aliripoti kushuka kwa bei za hisa."],
    ),
}
NEW_IN_SWAHILI = ["Timu yetu ilishinda katika fainali ya kombe.", "Serikali ilionya kuhusu bei za mafuta."]
TRANSLATED = {
    "Die Fußballmannschaft hat das Spiel am Samstag gewonnen.": "sport",
    "中央银行预计利率将会上升。": "finance",
    "ผู้รักษาประตูเล่นได้ดีในนัดชิงชนะเลิศ": "sport",
}


def train(*languages, **settings):
    rows = [
        (" ".join(parts), [label])
        for language in languages
        for label, halves in language.items()
        for parts in itertools.product(*halves)
    ]
    trained = examples.train(*zip(*rows, strict=True), **settings)
    return trained, CategoryScorer(trained.vectorizer, trained.model)


def test_labels_in_one_language_serve_the_encoders_others_and_no_more():
    trained, scorer = train(ENGLISH, profile="accurate", encoder="multilingual")
    texts = [*TRANSLATED, *NEW_IN_SWAHILI, "xqzv bnmw kkjh", "The striker won the cup."]
    answers = scorer.assign(texts)
    expected = [*([label] for label in TRANSLATED.values()), [], [], [], ["sport"]]
    assert [answer.labels for answer in answers] == expected
    assert [scorer.assign([text])[0].labels for text in texts] == expected
    assert trained.report["recipe"]["encoder"] == "multilingual"


def test_english_labels_get_the_english_encoder_which_doubts_other_languages():
    trained, scorer = train(ENGLISH, profile="accurate")
    assert trained.report["recipe"]["encoder"] == "english"
    assert not any(answer.sure for answer in scorer.assign(list(TRANSLATED)))


@pytest.mark.parametrize("languages", [[SWAHILI], [SWAHILI, ENGLISH]], ids=["alone", "mixed"])
def test_a_language_that_the_encoder_lacks_is_answered_as_by_the_fast_profile(languages):
    fast, accurate = (train(*languages, profile=profile)[1] for profile in ("fast", "accurate"))
    assert [answer.scores for answer in accurate.assign(NEW_IN_SWAHILI)] == [
        answer.scores for answer in fast.assign(NEW_IN_SWAHILI)
    ]
