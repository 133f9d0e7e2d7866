"""The broad level above clusters."""

import copy
import random
from unittest import mock

import numpy as np
import pytest

from classmark_engine.clusters.scorer import ThemeBias, assign_to_centres
from classmark_engine.clusters.space import Projected
from tests.engine.clustering import assign, train

BROAD = {"sport": ("football", "tennis", "golf"), "food": ("bread", "soup", "cake"), "sky": ("moon", "rain")}


def texts(broad, seed):
    """Texts that each draw on the words of a broad subject, and on those of a narrow one inside it."""
    generator = random.Random(seed)
    return [
        " ".join(f"{subject}{generator.choice('abcdefghijkl')}" for subject in (name, narrow) * 10)
        for name in broad
        for narrow in BROAD[name]
        for _ in range(30)
    ]


def themes_of(trained, name):
    answers = assign(trained, texts([name], seed=9))
    return {(answer.cluster["theme"]["id"], answer.cluster["theme"]["name"]) for answer in answers}


@pytest.fixture(scope="module")
def trained():
    with mock.patch("classmark_engine.clusters.themes._MANY_CLUSTERS", 8):
        return train(texts(BROAD, seed=0))


def test_clusters_lie_inside_a_few_themes_that_mix_no_subjects(trained):
    themes = {theme["id"]: theme for theme in trained.report["themes"]}
    assert len(themes) <= 5 and len(trained.report["clusters"]) == 8 and "theme_bias" in trained.model
    assert sum(len(themes_of(trained, name)) for name in BROAD) == len(themes)
    answers = [answer.cluster for answer in assign(trained, texts(BROAD, seed=0))]
    assert [cluster["id"] for cluster in answers] == trained.validation["members"].tolist()
    for cluster in answers:
        theme = themes[cluster["theme"]["id"]]
        assert cluster["id"] in theme["clusters"] and cluster["theme"]["name"] == theme["name"]


def test_a_document_prefers_the_clusters_of_its_nearest_theme():
    document = Projected(np.array([[0.6, 0.8]], np.float32), np.ones(1), np.zeros(1))
    centres = np.array([[0.8, 0.6], [0, 1]], np.float32)
    theme_bias = ThemeBias(centres=3 * np.eye(2, dtype=np.float32), of_cluster=[0, 1])
    assert assign_to_centres(document, centres).groups == [0]
    biased = assign_to_centres(document, centres, None, theme_bias)
    assert (biased.groups, biased.scores) == ([1], pytest.approx([0.8]))


def test_themes_keep_their_ids_through_a_retraining(trained):
    previous = copy.deepcopy(trained)
    for theme in previous.report["themes"]:
        theme["id"] += 10
    previous.model["themes"]["free_id"] += 10
    again = train(texts(BROAD, seed=0) + texts(["sky"], seed=1), None, previous)
    for name in BROAD:
        assert {id_ for id_, _ in themes_of(again, name)} >= {id_ + 10 for id_, _ in themes_of(trained, name)}
    assert min(theme["id"] for theme in again.report["themes"]) > 10


def test_a_model_without_themes_serves_and_is_continued():
    released = train(texts(BROAD, seed=0), 8)
    del released.model["themes"], released.report["themes"]
    assert set(assign(released, ["sporta golfb"])[0].cluster) == {"id", "name", "score"}
    again = train(texts(BROAD, seed=0), 8, released)
    assert (again.validation["members"] == released.validation["members"]).all() and again.report["themes"]
