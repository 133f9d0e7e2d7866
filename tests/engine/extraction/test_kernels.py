"""The compiled parts of the block classifier, against plain Python."""

import numpy as np
import pytest

from classmark_engine.extraction.forest import INNER_NODES, Forest
from classmark_engine.extraction.phrases import Keywords, Phrases
from classmark_engine.extraction.texts import Texts


@pytest.mark.parametrize("blocks", [1, 16, 37])
def test_a_forest_gives_the_leaves_that_each_block_descends_to(blocks):
    random = np.random.default_rng(0)
    features = random.integers(5, size=(9, blocks)).astype(np.float32)
    columns, thresholds = (random.integers(top, size=(3, INNER_NODES)) for top in (9, 5))
    leaves = random.normal(size=(3, INNER_NODES + 1)).astype(np.float32)
    log_odds = np.zeros(blocks)
    for tree, block in np.ndindex(3, blocks):
        node = 0
        while node < INNER_NODES:
            node = 2 * node + 1 + (features[columns[tree, node], block] > thresholds[tree, node])
        log_odds[block] += leaves[tree, node - INNER_NODES]
    forest = Forest(columns.astype(np.uint8), thresholds.astype(np.float32), leaves)
    assert forest.predict(features) == pytest.approx(1 / (1 + np.exp(-log_odds)), abs=1e-6)


def test_keywords_are_found_where_they_overlap_and_within_the_limit():
    keywords = Keywords([["sidebar"], [" side "], ["bar "], ["deb"]])
    texts = ["leftSidebar", "side-bars", "sisidebarx", "é", "a long way to the side"]
    assert Phrases(Texts.of(texts).codes, keywords, 12).matches.tolist() == [0b1101, 0b0010, 0b1001, 0, 0]


def test_texts_are_measured_and_compared():
    texts = Texts.of(["Night ferry", "渡轮😀é", "Night ferry", "The Night ferry"])
    assert texts.sizes.tolist() == [11, 12, 11, 15]
    assert texts.first_copies().tolist() == [0, 1, 0, 3]
    assert texts.within("News: Night ferry").tolist() == [True, False, True, False]
    assert texts.containing("e Night ferry").tolist() == [False, False, False, True]
    assert (texts[1], texts.lines(texts.sizes > 11, 8)) == ("渡轮😀é", "渡轮😀é\nThe")
