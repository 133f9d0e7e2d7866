"""Trains and asks cluster models on generated themes."""

from classmark_engine.clusters.scorer import ClusterScorer
from classmark_engine.clusters.training import train_clusters
from classmark_engine.contract import Dataset, TrainingConfig
from tests.engine.themes import THEMES, texts_on, texts_on_each

FOUR = list(THEMES)[:4]
TEXTS = texts_on_each(FOUR, 40)
THEME_OF = [[theme] for theme in FOUR for _ in range(40)]


def train(texts, count=None, previous=None, profile="fast", **options):
    ids = [f"d{row}" for row in range(len(texts))]
    dataset = Dataset(documents=texts, ids=ids, first_free_id=100 if previous else 1)
    return train_clusters(dataset, TrainingConfig(clusters=count, profile=profile, **options), previous)


def assign(trained, texts, **options):
    return ClusterScorer(trained.vectorizer, trained.model).assign(texts, **options)


def theme_ids(trained, themes):
    """Each theme's cluster, in which all its new texts must land."""
    found = [{answer.cluster["id"] for answer in assign(trained, texts_on(theme, 10, 9))} for theme in themes]
    assert all(len(ids) == 1 for ids in found)
    return [ids.pop() for ids in found]
