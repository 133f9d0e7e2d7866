import random
import string

import pytest

from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.encoder.model import Encoder
from tests.engine.categories import examples
from tests.engine.themes import THEMES, texts_on, texts_on_each

pytestmark = pytest.mark.encoder

DESCRIPTIONS = {"football": "soccer matches", "cooking": "food and kitchens", "space": "astronomy"}
OTHER_WORDS = [
    "the winger scored twice in the derby",
    "the bread is baked with cheese",
    "the moons of Jupiter",
]


def train(texts=(), labels=(), **options):
    trained = examples.train(texts, [[label] for label in labels], profile="accurate", **options)
    return trained, CategoryScorer(trained.vectorizer, trained.model)


def best(scorer, texts):
    return [answer.scores[0]["label"] for answer in scorer.assign(texts)]


def test_the_encoder_is_asked_only_in_doubt(monkeypatch):
    texts, labels = texts_on_each(DESCRIPTIONS, 20), [name for name in DESCRIPTIONS for _ in range(20)]
    trained, scorer = train(texts, labels)
    embedded, embed = [], Encoder.embed
    monkeypatch.setattr(Encoder, "embed", lambda self, texts: embedded.extend(texts) or embed(self, texts))
    assert best(scorer, [*OTHER_WORDS, THEMES["space"]]) == [*DESCRIPTIONS, "space"]
    assert embedded == OTHER_WORDS and trained.metrics["accuracy"] == 1


def test_descriptions_alone_give_a_model_that_claims_no_figures():
    trained, scorer = train(categories=DESCRIPTIONS)
    assert [answer.labels for answer in scorer.assign(OTHER_WORDS)] == [[name] for name in DESCRIPTIONS]
    assert trained.metrics == {} and scorer.coverage(0.5) is None


def test_descriptions_alone_leave_random_letters_unsure():
    draw = random.Random(1)
    texts = [
        " ".join("".join(draw.choices(string.ascii_lowercase, k=6)) for _ in range(n)) for n in (10, 30, 90)
    ]
    answers = train(categories=DESCRIPTIONS)[1].assign([*texts, *OTHER_WORDS])
    assert [answer.sure for answer in answers] == [False] * 3 + [True] * 3


def test_labels_for_one_category_do_not_drown_the_others():
    _, scorer = train(texts_on("football", 20), ["football"] * 20, categories=DESCRIPTIONS)
    assert best(scorer, OTHER_WORDS) == list(DESCRIPTIONS)


def test_unlabelled_documents_add_words_that_no_description_has():
    pool = [f"{text} zork{theme[0]}" for theme in DESCRIPTIONS for text in texts_on(theme, 15)]
    trained, scorer = train(categories=DESCRIPTIONS, unlabelled=pool)
    assert trained.report["recipe"]["guessed_labels"] > 30
    assert best(scorer, ["zorkf", "zorkc", "zorks"]) == list(DESCRIPTIONS)


def test_labels_take_over_from_descriptions():
    swapped = ["cooking", "space", "football"]
    texts, labels = texts_on_each(DESCRIPTIONS, 10), [name for name in swapped for _ in range(10)]
    trained, scorer = train(texts, labels, categories=DESCRIPTIONS, unlabelled=texts)
    assert best(scorer, texts_on_each(DESCRIPTIONS, 1, seed=1)) == swapped
    assert trained.report["recipe"]["guessed_labels"] == 0
