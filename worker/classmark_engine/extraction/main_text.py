"""Chooses the blocks that make up a page's main text."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from classmark_engine.extraction.arrays import Flags, Floats
from classmark_engine.extraction.boilerplate import without_boilerplate
from classmark_engine.extraction.features import block_features, context_features
from classmark_engine.extraction.forest import Forest
from classmark_engine.extraction.hints import BOILERPLATE_HINTS
from classmark_engine.extraction.tree import Tree

WEIGHTS = Path(__file__).with_name("weights.npz")

_MAX_NOTICE = 1000  # bytes
_NOTICE_DISCOUNT = 0.001  # not zero: a page may have nothing else


@dataclass(frozen=True)
class Weights:
    """The learned parameters of the block classifier, as `benchmarks/learn_extraction.py` writes them."""

    names: Floats  # a weight for each hashed word of tags, classes and ids
    words: Floats  # a weight for each hashed word that a block opens with
    first: Forest  # scores each block by its own features
    second: Forest  # scores it again, knowing the first scores of the blocks around it

    def save(self, path: Path) -> None:
        lexicons = np.array([self.names, self.words], dtype=np.float16)
        np.savez_compressed(path, lexicons, *self.first, *self.second)

    @classmethod
    def load(cls, path: Path) -> "Weights":
        with np.load(path) as archive:
            lexicons, *forests = archive.values()
        names, words = lexicons.astype(float)
        return cls(names, words, Forest(*forests[:3]), Forest(*forests[3:]))


def find_main_blocks(tree: Tree) -> Flags:
    """Return which blocks are main text; at least one always is."""
    if _is_bare(tree):
        return np.ones(len(tree.texts), dtype=bool)
    weights = _shipped_weights()
    features = block_features(tree, tree.names.scores(weights.names), tree.openings.scores(weights.words))
    features = np.concatenate([features, context_features(tree, weights.first.predict(features))])
    return without_boilerplate(tree, select_blocks(tree, weights.second.predict(features)))


def select_blocks(tree: Tree, probabilities: Floats) -> Flags:
    """Select the blocks above the probability threshold that gives the best expected F1."""
    sizes, probabilities = (
        tree.sizes,
        np.where(_notices(tree), probabilities * _NOTICE_DISCOUNT, probabilities),
    )
    order = np.argsort(-probabilities)
    found = np.cumsum((probabilities * sizes)[order])
    cut = order[np.argmax(found / (np.cumsum(sizes[order]) + found[-1]))]
    return probabilities >= float(probabilities[cut])


def _notices(tree: Tree) -> Flags:
    """Find small menus, footers and cookie notices, which the trees mistake for a very short article."""
    around = tree.closest("navigation", "footer", "aside", "consent")
    landmarks = tree.totals(tree.inside("title", "main", "article", "prose").astype(float))
    is_named = (around > 0) & (tree.element_sizes[around] <= _MAX_NOTICE) & (landmarks[around] == 0)
    is_worded = (tree.openings.matches > 0) & (tree.sizes <= _MAX_NOTICE)
    return np.asarray(is_named | is_worded)


def _is_bare(tree: Tree) -> bool:
    """Tell whether the HTML is text with no site around it, such as a feed's summary."""
    return not (
        tree.linked.max() > 0.5
        or tree.inside("header", "form", "concealed", "fallback", *BOILERPLATE_HINTS).any()
        or any(len(tree.outline.having(attribute)) for attribute in ("class", "id"))
    )


@cache
def _shipped_weights() -> Weights:
    return Weights.load(WEIGHTS)
