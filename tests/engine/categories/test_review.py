import random

import numpy as np
import pytest

from classmark_engine.categories.gate.predictions import VersionPredictions
from classmark_engine.categories.review.active_learning import (
    find_confusion_examples,
    find_label_errors,
    pick_to_label,
)
from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.page import Page

WORDS = {
    "food": "bread soup rice oven spice lunch salad bake onion sauce",
    "space": "orbit comet rocket lunar star probe galaxy launch nebula planet",
    "law": "court judge appeal jury statute verdict plea trial lawyer witness",
}


def text(generator, *topics):
    return " ".join(word for topic in topics for word in generator.sample(WORDS[topic].split(), 4))


def train_and_predict(texts, labels):
    trained = train_categories(texts, labels)
    return trained, VersionPredictions(texts, texts, labels, ["first"] * len(texts), trained.validation, 1)


def examples(count, most_labels=1):
    generator = random.Random(0)
    labels = [generator.sample(sorted(WORDS), generator.randint(1, most_labels)) for _ in range(count)]
    return [text(generator, *topics) for topics in labels], labels


@pytest.fixture(scope="module")
def scorer():
    trained, _ = train_and_predict(*examples(150))
    return CategoryScorer(trained.vectorizer, trained.model)


def rows(queue):
    return [row for row, _ in queue]


def test_unsure_documents_come_first_with_their_best_guesses(scorer):
    generator = random.Random(1)
    documents = [text(generator, "food") for _ in range(100)] + [
        text(generator, "law", "space") for _ in range(40)
    ]
    queue = pick_to_label(scorer, documents, 5)
    assert len(queue) == 5 and min(rows(queue)) >= 100
    assert all({scores[0]["label"], scores[1]["label"]} == {"law", "space"} for _, scores in queue)
    assert pick_to_label(scorer, documents, 30)[:5] == queue


def test_each_unknown_subject_is_asked_about_before_any_is_repeated(scorer):
    generator = random.Random(2)
    subjects = [[f"{subject}{number}" for number in range(8)] for subject in (1, 2, 3)]
    documents = [" ".join(generator.sample(words, 5)) for words in subjects for _ in range(30)]
    assert {row // 30 for row in rows(pick_to_label(scorer, documents, 3))} == {0, 1, 2}


def test_a_flood_of_near_copies_is_asked_about_once_and_hides_nothing(scorer):
    notice = " ".join(map(str, range(5000, 5020)))
    documents = [f"{notice} {number}" for number in range(2100)] + ["bread soup", "orbit comet"]
    assert sorted(rows(pick_to_label(scorer, documents, 10)))[1:] == [2100, 2101]


def test_documents_without_words_are_not_offered(scorer):
    assert pick_to_label(scorer, [], 5) == pick_to_label(scorer, ["", " . "], 5) == []
    assert rows(pick_to_label(scorer, ["", Page(title="Soup on trial")], 5)) == [1]


@pytest.mark.parametrize("most_labels", [1, 2])
def test_planted_wrong_labels_are_found_and_nothing_else(most_labels):
    texts, labels = examples(400, most_labels)
    assert find_label_errors(train_and_predict(texts, labels)[1], 10) == []
    right = labels.copy()
    for row in (5, 50, 250):
        labels[row] = [min(WORDS.keys() - labels[row])]
    predictions = train_and_predict(texts, labels)[1]
    queue = find_label_errors(predictions, 10)
    assert sorted(rows(queue)) == [5, 50, 250]
    assert all(scores[0]["label"] in right[row] for row, scores in queue)
    assert find_label_errors(predictions, 2) == queue[:2]


def test_the_first_example_of_a_category_is_not_called_wrong():
    texts, labels = examples(150)
    assert (
        find_label_errors(train_and_predict([*texts, "rocket launch insurance"], [*labels, ["money"]])[1], 10)
        == []
    )


@pytest.mark.parametrize("most_labels", [1, 2])
def test_confused_rows_match_the_cards_matrix(most_labels):
    texts, labels = examples(200, most_labels)
    trained, predictions = train_and_predict(texts, labels[:150] + labels[:50])
    counts = {(cell["label"], cell["predicted"]): cell["count"] for cell in trained.report["confusion"]}
    assert len(counts) > len(WORDS)
    for most in (2, 200):
        cells = find_confusion_examples(predictions, most)
        assert {cell: len(found) for cell, found in cells.items()} == {
            cell: min(count, most) for cell, count in counts.items()
        }
        assert all(label in predictions.labels[row] for (label, _), found in cells.items() for row in found)


def test_a_version_without_labelled_documents_has_nothing_to_check():
    nothing = np.empty((0, 2))
    validation = {"categories": ["a", "b"], "probabilities": nothing, "chosen": nothing > 0}
    predictions = VersionPredictions([], [], [], [], validation, 1)
    assert find_label_errors(predictions, 5) == [] and find_confusion_examples(predictions, 5) == {}
