"""Chooses the blocks that make up a page's main text."""

from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from pathlib import Path

import numpy as np

from classmark_engine.extraction.features import context, evidence, opening_words
from classmark_engine.extraction.forest import Forest
from classmark_engine.extraction.hints import CHROME
from classmark_engine.extraction.tree import Flags, Floats, Tree

WEIGHTS = Path(__file__).with_name("weights.npz")

Lexicon = dict[str, float]


@dataclass(frozen=True)
class Weights:
    names: Lexicon  # for the words of tags, classes and ids
    words: Lexicon  # for the words that a block opens with
    first: Forest  # judges each block by its evidence
    second: Forest  # judges again, knowing the first verdicts

    def save(self, path: Path) -> None:
        arrays = [*self.first, *self.second]
        for lexicon in (self.names, self.words):
            arrays += [np.array(list(lexicon)), np.array(list(lexicon.values()), dtype=np.float16)]
        np.savez_compressed(path, *arrays)

    @classmethod
    def load(cls, path: Path) -> "Weights":
        with np.load(path) as archive:
            arrays = list(archive.values())
        names, words = (dict(zip(arrays[n].tolist(), arrays[n + 1].tolist(), strict=True)) for n in (6, 8))
        return cls(names, words, Forest(*arrays[:3]), Forest(*arrays[3:6]))


def main_blocks(tree: Tree) -> Flags:
    """Which blocks are main text; at least one always is."""
    if _is_bare(tree):
        return np.ones(len(tree.texts), dtype=bool)
    weights = _shipped_weights()
    rows = evidence(tree, scores(weights.names, tree.words), scores(weights.words, opening_words(tree)))
    rows = np.hstack([rows, context(tree, weights.first.chances(rows))])
    return likeliest(weights.second.chances(rows), tree.sizes)


def scores(lexicon: Lexicon, word_sets: Iterable[Set[str]]) -> Floats:
    return np.array([sum(map(lexicon.get, words, repeat(0.0))) for words in word_sets], dtype=float)


def likeliest(chances: Floats, sizes: Floats) -> Flags:
    """The blocks above whichever cut gives the best expected F1."""
    order = np.argsort(-chances)
    found = np.cumsum((chances * sizes)[order])
    cut = order[np.argmax(found / (np.cumsum(sizes[order]) + found[-1]))]
    return np.greater_equal(chances, chances[cut])


def _is_bare(tree: Tree) -> bool:
    """Text with no site around it, such as a feed's summary."""
    return not (
        tree.linked.max() > 0.5
        or tree.inside("header", "form", "fallback", *CHROME).any()
        or any(name.strip() for name in tree.outline.names)
    )


@cache
def _shipped_weights() -> Weights:
    return Weights.load(WEIGHTS)
