"""Made-up labelled texts, and helpers to train on them."""

import random

from classmark_engine.categories.scorer import CategoryScorer
from classmark_engine.categories.training import train_categories
from classmark_engine.contract import TrainingConfig
from tests.engine.themes import THEMES, texts_on_each

TEXTS = texts_on_each(THEMES, 30)
LABELS = [[theme] for theme in THEMES for _ in range(30)]


def train(texts, labels, folds=5, unlabelled=(), **settings):
    return train_categories(texts, labels, TrainingConfig(**settings), unlabelled=unlabelled, folds=folds)


def scorer_of(trained):
    return CategoryScorer(trained.vectorizer, trained.model)


def best(answers):
    return [answer.scores[0]["label"] for answer in answers]


def noisy(themes, seed):
    """A text for each theme given, with a few of its words among those of any theme."""
    generator, anything = random.Random(seed), " ".join(THEMES.values()).split()
    own = (generator.choices(THEMES[theme].split(), k=generator.randint(1, 5)) for theme in themes)
    return [
        " ".join(generator.sample(words := mine + generator.choices(anything, k=6), len(words)))
        for mine in own
    ]


def as_labels(themes):
    return [[theme] for theme in themes]
