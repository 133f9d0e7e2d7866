import json
from collections import Counter

import numpy as np
import pytest
from scipy.spatial import KDTree

from classmark_engine.analyses.types.map import run
from tests.engine.clustering import TEXTS, THEME_OF
from tests.engine.corpora import corpus_of


def test_each_documents_neighbour_is_on_its_theme():
    result = run(corpus_of(TEXTS, THEME_OF))
    points = result["points"]
    places = np.array([(point["x"], point["y"]) for point in points])
    neighbours = KDTree(places).query(places, 2)[1][:, 1]
    assert [points[row]["group"] for row in neighbours] == [THEME_OF[int(point["id"])][0] for point in points]
    assert (len(points), places.min(), places.max(), result["notes"]) == (160, 0, 1, [])


def test_a_sample_is_in_proportion_with_every_group_and_always_the_same():
    corpus = corpus_of(TEXTS + TEXTS[:1] * 99, [["big"]] * 120 + [[]] * 39 + [["rare"]] + [["big"]] * 99)
    result = run(corpus, count=21)
    assert Counter(point["group"] for point in result["points"]) == {"big": 15, None: 5, "rare": 1}
    assert "21 of 259" in result["notes"][0] and run(corpus, count=21) == result


@pytest.mark.parametrize(
    "texts", [["a b", "b a"], ["a b", "a c", "c \ud800"], ["", "猫が好き", "犬が好き", "?"]]
)
def test_few_documents_still_make_a_map(texts):
    points = run(corpus_of(texts))["points"]
    json.dumps(points, allow_nan=False, ensure_ascii=False).encode()
    assert len(points) == len(texts) and all(0 <= point[axis] <= 1 for point in points for axis in "xy")
