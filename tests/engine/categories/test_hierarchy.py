"""Hierarchical models, on made-up texts whose branch is plain and whose leaf often is not."""

import copy
import functools
import random

import numpy as np
import pytest

from classmark_engine.categories.gate.decision import decide
from classmark_engine.categories.gate.predictions import VersionPredictions, predict_probabilities
from classmark_engine.categories.hierarchy import Level, at_level, is_within
from classmark_engine.categories.review.active_learning import find_label_errors
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import TrainingConfig
from tests.engine.categories.examples import best, scorer_of, train

pytestmark = pytest.mark.usefixtures("no_tuning")

LEAVES = [
    "art > film",
    "art > opera",
    "art > poetry",
    "sport > golf",
    "sport > judo",
    "sport > polo",
    "weather",
]


def text_on(labels, chance, *, vague=False):
    """Three words of each name in the labels, or only of their parents, and two that mean nothing."""
    names = [
        name
        for label in labels
        for name in label.split(" > ")[: max(1, label.count(" > ")) if vague else None]
    ]
    return " ".join(f"{name}{chance.randrange(12)}" for name in [*names * 3, "any", "any"])


def made_up(count, seed=0, leaves=LEAVES, most_labels=1):
    chance = random.Random(seed)
    labels = [chance.sample(leaves, chance.randint(1, most_labels)) for _ in range(count)]
    return [text_on(given, chance, vague=chance.random() < 0.3) for given in labels], labels


CLEAR = text_on(["sport > judo"], random.Random(1))
VAGUE = text_on(["sport > judo"], random.Random(1), vague=True)


@functools.cache
def model(most_labels=1, **settings):
    return train(*made_up(400, most_labels=most_labels), **settings)


def test_with_several_labels_a_parent_is_given_only_where_no_category_is():
    answers = scorer_of(model(most_labels=2)).assign(made_up(200, seed=1, most_labels=2)[0])
    with_parents = [answer.labels for answer in answers if not set(answer.labels) <= set(LEAVES)]
    assert with_parents and all(set(labels).isdisjoint(LEAVES) for labels in with_parents)


@pytest.mark.parametrize("settings", [{}, {"most_labels": 2}, {"method": "naive-bayes"}], ids=str)
def test_an_answer_stops_at_the_deepest_level_that_is_sure(settings):
    clear, vague, foreign = scorer_of(model(**settings)).assign([CLEAR, VAGUE, "nothing known"], top=100)
    assert (clear.labels, vague.labels, foreign.labels) == (["sport > judo"], ["sport"], [])
    assert (clear.sure, vague.sure, foreign.sure) == (True, True, False)
    assert sorted(score["label"] for score in vague.scores) == LEAVES


def test_parents_get_the_probabilities_of_a_model_of_parents_alone():
    (texts, labels), (new_texts, _) = made_up(400), made_up(50, seed=1)
    parents = scorer_of(train(texts, [[at_level(label, 1)] for [label] in labels]))
    summed = Level(LEAVES, 1).sum(predict_probabilities(scorer_of(model()), new_texts).toarray())
    np.testing.assert_allclose(summed, predict_probabilities(parents, new_texts).toarray(), atol=1e-5)


@pytest.mark.parametrize("most_labels", [1, 2])
def test_a_precision_is_met_by_answering_with_parents(most_labels):
    texts, labels = made_up(400, seed=1, most_labels=most_labels)
    answers = scorer_of(model(most_labels)).assign(texts, precision=0.95)
    right = [
        any(is_within(label, given) for label in truth)
        for answer, truth in zip(answers, labels, strict=True)
        for given in answer.labels
    ]
    assert np.mean(right) >= 0.94
    assert np.mean([answer.sure for answer in answers]) > 0.9


def test_three_levels_and_a_parent_with_documents_of_its_own():
    leaves = [
        "art",
        "art > film",
        *(f"sport > {kind} > {kind}{name}" for kind in ("ball", "mat") for name in "xyz"),
    ]
    trained, chance = train(*made_up(400, leaves=leaves)), random.Random(1)
    texts = [text_on([label], chance) for label in ("sport > mat > matx", "sport > mat", "art")]
    answers = scorer_of(trained).assign(texts, top=100)
    assert [answer.labels for answer in answers] == [["sport > mat > matx"], ["sport > mat"], ["art"]]
    assert sorted(score["label"] for score in answers[0].scores) == leaves
    assert [len(level["categories"]) for level in trained.report["levels"]] == [2, 4]


def test_the_card_has_figures_for_each_upper_level():
    [top] = model().report["levels"]
    assert [category["label"] for category in top["categories"]] == ["art", "sport", "weather"]
    assert top["metrics"]["accuracy"] > 0.98 > 0.9 > model().metrics["accuracy"]


def test_scores_carry_ids():
    trained = train_categories(*made_up(30), category_ids={"sport > judo": "7", "sport": "1"})
    [answer] = scorer_of(trained).assign([CLEAR], top=100)
    assert {score["label"]: score["id"] for score in answer.scores if "id" in score} == {"sport > judo": "7"}


def test_an_older_model_stays_flat_whatever_its_labels_look_like():
    texts, labels = made_up(200)
    flat = train(texts, [[label.replace(" > ", " - ")] for [label] in labels])
    new_keys = ("layout", "levels", "sharpness", "metadata", "rules", "category_ids")
    stored = {key: copy.deepcopy(value) for key, value in flat.model.items() if key not in new_keys}
    clear, vague = CategoryScorer(flat.vectorizer, stored | {"categories": LEAVES}).assign([CLEAR, VAGUE])
    assert (clear.labels, best([clear])) == (["sport > judo"], ["sport > judo"])
    assert vague.labels != ["sport"]


SMALL_LEAVES = [f"{branch} > {branch[0]}{leaf}x" for branch in ("art", "law", "sport") for leaf in range(12)]


def predictions_of(texts, labels, batches, version=0):
    trained = train_categories(texts, labels, TrainingConfig())
    ids = list(map(str, range(len(texts))))
    found = VersionPredictions(
        keys=texts, ids=ids, labels=labels, batches=batches, validation=trained.validation, version=version
    )
    return found, scorer_of(trained)


def gate(before, after):
    """Decide between two lists of texts and labels. Rows that only the second has are the batch `new`."""
    batches = ["first"] * len(before[0]) + ["new"] * (len(after[0]) - len(before[0]))
    serving, scorer = predictions_of(*before, batches[: len(before[0])], version=1)
    return decide(
        predictions_of(*after, batches)[0],
        serving,
        predict=lambda rows: predict_probabilities(scorer, [after[0][row] for row in rows]),
    )


def vague_documents(count, seed, leaves=SMALL_LEAVES):
    """Texts that show only their branch, so that no leaf can be learnt, or unlearnt."""
    chance = random.Random(seed)
    labels = [[chance.choice(leaves)] for _ in range(count)]
    return [text_on(given, chance, vague=True) for given in labels], labels


def test_the_gate_finds_harm_that_shows_only_in_the_parents():
    texts, labels = vague_documents(200, 0)
    law_texts, art_labels = (
        vague_documents(60, 1, SMALL_LEAVES[12:24])[0],
        vague_documents(60, 2, SMALL_LEAVES[:12])[1],
    )
    decision = gate((texts, labels), (texts + law_texts, labels + art_labels))
    assert (decision.passed, decision.batches) == (False, ["new"])
    assert "at level 1" in decision.reason and "law now leans towards art" in decision.reason


def test_the_gate_lets_a_category_move_to_another_parent():
    texts, labels = made_up(200)
    moved = [[label.replace("art > opera", "weather > opera")] for [label] in labels]
    decision = gate((texts, labels), (texts, moved))
    assert decision.passed and "At the top level it is" in decision.reason


def test_review_finds_a_label_in_the_wrong_branch():
    texts, labels = vague_documents(200, 0)
    labels[0] = [next(leaf for leaf in SMALL_LEAVES if leaf[0] != labels[0][0][0])]
    predictions, _ = predictions_of(texts, labels, ["first"] * 200)
    assert [row for row, _ in find_label_errors(predictions, 10)] == [0]
