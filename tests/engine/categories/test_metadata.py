"""Metadata as features, on texts that leave two of the categories in doubt."""

import json
import random

import numpy as np
import pytest

from classmark_engine.categories.training import train_categories
from classmark_engine.contract import TrainingConfig
from classmark_engine.page import Page
from tests.engine.categories.examples import best, scorer_of, train

pytestmark = pytest.mark.usefixtures("no_tuning")

VALUES = {
    "a name": lambda label, chance: label.upper(),
    "a list": lambda label, chance: ["any", label],
    "a number": lambda label, chance: chance.uniform(0, 100) + 100 * (label == "large"),
    "a number in a table": lambda label, chance: str(chance.uniform(0, 100) + 100 * (label == "large")),
    "words": lambda label, chance: f"about {label} {chance.random()}",
    "noise": lambda label, chance: chance.randrange(80),
}


def made_up(count, kind, seed=0):
    chance = random.Random(seed)
    labels = chance.choices(["small", "large", "other"], k=count)
    words = (
        [f"{'other' if label == 'other' else 'order'}{chance.randrange(20)}" for _ in range(4)]
        for label in labels
    )
    pages = [
        Page(text=" ".join(text), metadata=json.dumps({"key": VALUES[kind](label, chance), "unread": label}))
        for label, text in zip(labels, words, strict=True)
    ]
    return pages, [[label] for label in labels]


def accuracy(trained, kind):
    pages, labels = made_up(200, kind, seed=1)
    return np.mean(np.equal(best(scorer_of(trained).assign(pages)), np.ravel(labels)))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, {}) for kind in VALUES if kind != "noise"),
        ("a name", {"method": "naive-bayes"}),
        ("a name", {"multi_label": True}),
    ],
    ids=str,
)
def test_metadata_settles_what_the_text_cannot(kind, settings):
    trained = train(*made_up(200, kind), metadata_features=["key"], **settings)
    assert min(accuracy(trained, kind), trained.metrics["accuracy"]) > 0.9


def test_only_the_named_keys_are_read_and_noise_does_not_flatter_the_card():
    trained = train(*made_up(200, "noise"), metadata_features=["key", "missing"])
    assert max(accuracy(trained, "noise"), trained.metrics["accuracy"]) < 0.78
    assert trained.report["recipe"]["metadata"]["documents"] == {"key": 200, "missing": 0}


def test_a_document_without_known_metadata_is_answered_by_its_text():
    pages, labels = made_up(200, "a name")
    documents = [pages[0].text, Page(text=pages[0].text, metadata='{"key": "new"}')]
    answers = scorer_of(train(pages, labels, metadata_features=["key"])).assign(documents)
    assert answers == scorer_of(train(pages, labels)).assign(documents)


def test_precision_on_the_newest_documents_counts_their_metadata():
    config = TrainingConfig(metadata_features=["key"])
    trained = train_categories(*made_up(1500, "a name"), config, dates=list(range(1500)))
    default = trained.report["coverage"][-1]
    assert min(default["precision"], default["coverage"]) > 0.95
