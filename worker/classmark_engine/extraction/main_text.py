"""Chooses the blocks that make up a page's main text."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from classmark_engine.extraction.arrays import Flags, Floats
from classmark_engine.extraction.boilerplate import without_boilerplate
from classmark_engine.extraction.features import context, evidence
from classmark_engine.extraction.forest import Forest
from classmark_engine.extraction.hints import CHROME
from classmark_engine.extraction.phrases import Marks
from classmark_engine.extraction.tree import Tree

WEIGHTS = Path(__file__).with_name("weights.npz")

_MAX_NOTICE = 1000  # bytes
_NOTICE_DISCOUNT = 0.001  # not zero: a page may have nothing else
_NOTICE_WORDING = Marks([["all rights reserved", " we use cookies", "site uses cookies"]])


@dataclass(frozen=True)
class Weights:
    names: Floats  # a lexicon of the words of tags, classes and ids
    words: Floats  # a lexicon of the words that a block opens with
    first: Forest  # judges each block by its evidence
    second: Forest  # judges again, knowing the first verdicts

    def save(self, path: Path) -> None:
        lexicons = np.array([self.names, self.words], dtype=np.float16)
        np.savez_compressed(path, lexicons, *self.first, *self.second)

    @classmethod
    def load(cls, path: Path) -> "Weights":
        with np.load(path) as archive:
            lexicons, *forests = archive.values()
        names, words = lexicons.astype(float)
        return cls(names, words, Forest(*forests[:3]), Forest(*forests[3:]))


def main_blocks(tree: Tree) -> Flags:
    """Which blocks are main text; at least one always is."""
    if _is_bare(tree):
        return np.ones(len(tree.texts), dtype=bool)
    weights = _shipped_weights()
    rows = evidence(tree, tree.names.scores(weights.names), tree.openings.scores(weights.words))
    rows = np.hstack([rows, context(tree, weights.first.chances(rows))])
    return without_boilerplate(tree, likeliest(tree, weights.second.chances(rows)))


def likeliest(tree: Tree, chances: Floats) -> Flags:
    """The blocks above whichever cut gives the best expected F1."""
    sizes, chances = tree.sizes, np.where(_notices(tree), chances * _NOTICE_DISCOUNT, chances)
    order = np.argsort(-chances)
    found = np.cumsum((chances * sizes)[order])
    cut = order[np.argmax(found / (np.cumsum(sizes[order]) + found[-1]))]
    return chances >= float(chances[cut])


def _notices(tree: Tree) -> Flags:
    """Small menus, footers and cookie notices. Beside a very short article the forests take them for it."""
    around = tree.closest("navigation", "footer", "aside", "consent")
    landmarks = tree.totals(tree.inside("title", "main", "article", "prose").astype(float))[:, 0]
    is_named = (around > 0) & (tree.element_sizes[around] <= _MAX_NOTICE) & (landmarks[around] == 0)
    is_worded = (tree.openings.matches(_NOTICE_WORDING) > 0) & (tree.sizes <= _MAX_NOTICE)
    return np.asarray(is_named | is_worded)


def _is_bare(tree: Tree) -> bool:
    """Text with no site around it, such as a feed's summary."""
    return not (
        tree.linked.max() > 0.5
        or tree.inside("header", "form", "concealed", "fallback", *CHROME).any()
        or any("class" in each or "id" in each for each in tree.outline.attributes)
    )


@cache
def _shipped_weights() -> Weights:
    return Weights.load(WEIGHTS)
