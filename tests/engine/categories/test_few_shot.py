import json

import numpy as np
import pytest

from classmark_engine.categories.few_shot.calibration import (
    Adaptation,
    SchemeShape,
    choose_reliability,
    discount,
    sharpen_branches,
)
from classmark_engine.categories.few_shot.predictor import has_topic
from classmark_engine.categories.few_shot.training import needs_few_shot
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import TrainingConfig
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Page
from tests.engine.categories.examples import best, scorer_of
from tests.engine.themes import texts_on

pytestmark = pytest.mark.encoder

TOPICS = ["football", "cooking", "space"]
TEXTS = ["the striker scored a goal in the derby", "the bread is baked with cheese", "the moons of Jupiter"]


def train(names, texts=(), labels=(), settings=None, **options):
    categories = dict.fromkeys(names, "") or None
    config = TrainingConfig(profile="accurate", encoder="english", categories=categories, **settings or {})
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
        "Error 503",
        "Page not found. The page that you are looking for has been moved.",
        "Lorem ipsum dolor sit amet, consetetur sadipscing elitr.",
        "The committee will meet again on Thursday to approve the minutes.",
        "Der Stürmer hat im Fußballspiel gegen die Nachbarn ein schönes Tor geschossen.",  # not English
    ],
)
def test_a_text_that_fits_no_name_is_unsure(text):
    answers = scorer_of(train(TOPICS)).assign([text, *TEXTS], explain=True)
    assert [answer.sure for answer in answers] == [False, True, True, True]


def test_a_name_that_covers_its_neighbours_lowers_the_trust_in_all():
    def offset(names):
        return train(names).model["prototypes"]["reliability"]["offsets"][0]

    sports = ["tennis", "golf", "rugby", "cricket", "boxing"]
    assert offset([*sports, "sport"]) < offset([*sports, "rowing"]) - 0.3


def test_a_category_whose_documents_its_name_did_not_pick_is_never_sure():
    adaptation = Adaptation(documents=50, evenness=0.8, agreement=0.6, agreements=np.array([0.9, 0.2, 0.7]))
    certain, lengths = np.eye(3, dtype=np.float32), np.full(3, 200)
    scores = discount(
        certain, certain / 2, lengths, choose_reliability(3, SchemeShape(0.1, 1 / 3, None), adaptation)
    )
    assert (scores.max(axis=1) > 0.6).tolist() == [True, False, True]
    assert scores.argmax(axis=1).tolist() == [0, 1, 2] and np.allclose(scores.sum(axis=1), 1)


@pytest.mark.parametrize("multi_label", [False, True])
def test_doubt_does_not_speak_for_the_largest_branch(multi_label):
    names = [*(f"sport > {name}" for name in ("tennis", "golf", "rugby", "cricket", "boxing")), "cooking"]
    trained = train(names, settings={"multi_label": multi_label})
    trained.model["prototypes"]["reliability"]["offsets"][:] = -5
    [answer] = scorer_of(trained).assign([TEXTS[1]])
    assert not answer.sure and best([answer]) == ["cooking"]


def test_sharpening_moves_probability_between_branches_and_not_within_them():
    probabilities = np.array([[0.5, 0.25, 0.25], [0.0, 1.0, 0.0]], np.float32)
    sharpened = sharpen_branches(probabilities, {"of_category": np.array([1, 0, 1]), "power": 2.0})
    assert sharpened == pytest.approx(np.array([[0.6, 0.1, 0.3], [0, 1, 0]]))
    assert train(TOPICS).model["prototypes"]["branches"] is None
    branches = train(["sport > golf", "sport > tennis", "cooking"]).model["prototypes"]["branches"]
    assert branches["of_category"].tolist() == [0, 1, 1]


def test_a_category_may_be_about_what_filler_is_about():
    scorer = scorer_of(train(["login problems", "billing", "delivery"]))
    [answer] = scorer.assign(["I cannot sign in to my account with my email and password."])
    assert answer.labels == ["login problems"]


def test_a_short_chinese_headline_is_not_taken_for_random_letters():
    config = TrainingConfig(profile="accurate", encoder="multilingual", categories=dict.fromkeys(TOPICS, ""))
    model = train_categories([], [], config).model["prototypes"]
    assert has_topic(model, ["国足新帅", "qwzx vbnk"], model["filler"][[0, 0]] * 0.5).tolist() == [
        True,
        False,
    ]


def test_unlabelled_documents_teach_the_words_that_the_names_lack():
    rovers = [f"{text} Zorblat" for text in texts_on("space", 20)]
    trained = train(TOPICS, unlabelled=[*texts_on("football", 20), *texts_on("cooking", 20), *rovers])
    before, after = (
        scorer_of(one).predict(["Zorblat"])[0].probabilities[0] for one in (train(TOPICS), trained)
    )
    assert after[2] > max(before[2], 0.5)


def test_a_document_on_two_topics_gets_both_labels_and_a_vague_one_its_parent():
    names = ["sport > football", "sport > tennis", "sport > golf", "sport > rugby", "cooking", "space"]
    scorer = scorer_of(train(names, settings={"multi_label": True}))
    both = "Cooking in space: how astronauts prepare their meals in orbit, far above the Earth."
    answers = scorer.assign([both, TEXTS[1], "athletes and sport"])
    assert [sorted(answer.labels) for answer in answers] == [["cooking", "space"], ["cooking"], ["sport"]]


def test_metadata_is_read_beside_few_labels():
    names = [f"desk {letter}" for letter in "abcdefgh"]
    pages = [
        Page(text=f"please help me, case {row}", metadata=json.dumps({"form": names[row % 8]}))
        for row in range(24)
    ]
    trained = train(names, pages, names * 3, settings={"metadata_features": ("form",)})
    assert "prototypes" in trained.model
    assert trained.report["recipe"]["metadata"]["used"]
    assert best(scorer_of(trained).assign([Page(text="a question", metadata='{"form": "desk c"}')])) == [
        "desk c"
    ]


def test_the_ordinary_model_starts_from_its_labels_names_unless_they_are_codes():
    texts = [text for topic in TOPICS for text in texts_on(topic, 5)]
    named, coded = (train([], texts, np.repeat(names, 5).tolist()) for names in (TOPICS, ["1", "2", "3"]))
    assert np.linalg.norm(named.model["meaning"]["names"], axis=1).min() > 0.1
    assert "names" not in coded.model["meaning"]


def test_few_labels_in_a_language_that_the_encoder_lacks_are_learned_from_their_words():
    texts = ["Der Stürmer hat gestern ein schönes Tor geschossen", "Das Brot wird im Ofen mit Käse gebacken"]
    trained = train(TOPICS[:2], texts, TOPICS[:2])
    assert "prototypes" not in trained.model
    assert best(scorer_of(trained).assign(texts)) == TOPICS[:2]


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
    assert len(trained.model["categories"]) == len(names)
    assert len(embedded) < len(names) + 200


@pytest.mark.parametrize(
    ("labelled_categories", "each", "unlabelled", "expected"),
    [
        (50, 3, 0, True),
        (50, 4, 0, False),
        (5, 100, 0, True),
        (5, 100, 250, False),
        (25, 20, 0, False),
        (50, 8, 4000, True),
        (50, 8, 3000, False),
        (50, 16, 9000, False),
    ],
)
def test_when_the_ordinary_model_takes_over(labelled_categories, each, unlabelled, expected):
    names = list(map(str, range(50)))
    labels = [[name] for name in names[:labelled_categories]] * each
    assert needs_few_shot(labels, names, unlabelled) == expected
