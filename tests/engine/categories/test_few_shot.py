import numpy as np
import pytest

from classmark_engine.categories.few_shot.training import needs_few_shot
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import TrainingConfig
from classmark_engine.encoder.model import Encoder
from tests.engine.categories.examples import best, scorer_of
from tests.engine.themes import texts_on

pytestmark = pytest.mark.encoder

TOPICS = ["football", "cooking", "space"]
TEXTS = ["the striker scored a goal in the derby", "the bread is baked with cheese", "the moons of Jupiter"]


def train(names, texts=(), labels=(), **options):
    config = TrainingConfig(profile="accurate", encoder="english", categories=dict.fromkeys(names, ""))
    return train_categories(texts, [[label] for label in labels], config, **options)


def test_a_parent_tells_apart_leaves_of_one_name():
    names = [f"{topic} > other" for topic in TOPICS]
    assert best(scorer_of(train(names)).assign(TEXTS)) == names


def test_aliases_explain_a_code():
    aliases = {"A1": ["football"], "A2": ["cooking"], "A3": ["astronomy"]}
    assert best(scorer_of(train(aliases, category_aliases=aliases)).assign(TEXTS)) == list(aliases)


def test_a_few_labels_explain_a_code_and_are_held_out():
    texts = [text for topic in TOPICS for text in texts_on(topic, 3)]
    trained = train(["A1", "A2", "A3"], texts, [code for code in ("A3", "A1", "A2") for _ in range(3)])
    assert best(scorer_of(trained).assign(TEXTS)) == ["A3", "A1", "A2"]
    assert trained.validation["probabilities"].argmax(axis=1).tolist() == [2, 2, 2, 0, 0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "12 345 6789",
        "Page not found. The page that you are looking for has been moved.",
        "Lorem ipsum dolor sit amet, consetetur sadipscing elitr.",
        "The committee will meet again on Thursday to approve the minutes.",
        "Der Stürmer hat im Fußballspiel gegen die Nachbarn ein schönes Tor geschossen.",  # not English
    ],
)
def test_a_text_that_fits_no_name_is_unsure(text):
    answers = scorer_of(train(TOPICS)).assign([text, *TEXTS], explain=True)
    assert [answer.sure for answer in answers] == [False, True, True, True]


def test_a_category_may_be_about_what_filler_is_about():
    scorer = scorer_of(train(["login problems", "billing", "delivery"]))
    [answer] = scorer.assign(["I cannot sign in to my account with my email and password."])
    assert answer.labels == ["login problems"]


def test_an_answer_is_the_same_alone_as_in_a_batch():
    scorer = scorer_of(train(TOPICS))
    assert [scorer.assign([text])[0] for text in TEXTS] == scorer.assign(TEXTS)


def test_a_thesaurus_costs_one_embedding_a_name(monkeypatch):
    embedded = []

    def embed(self, texts):
        embedded.extend(texts)
        return np.random.default_rng(0).standard_normal((len(texts), self.dimensions), np.float32)

    monkeypatch.setattr(Encoder, "embed", embed)
    names = [f"group {number % 50} > concept {number}" for number in range(16_000)]
    trained = train(names)
    assert len(trained.report["categories"]) == len(names)
    assert len(embedded) < len(names) + 200


@pytest.mark.parametrize(
    ("labelled_categories", "each", "unlabelled", "expected"),
    [(50, 3, 0, True), (50, 4, 0, False), (5, 100, 0, True), (5, 100, 250, False), (25, 20, 0, False)],
)
def test_when_the_ordinary_model_takes_over(labelled_categories, each, unlabelled, expected):
    names = list(map(str, range(50)))
    labels = [[name] for name in names[:labelled_categories]] * each
    assert needs_few_shot(labels, names, unlabelled) == expected
