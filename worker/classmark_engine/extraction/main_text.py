"""Chooses the blocks that make up a page's main text."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from classmark_engine.extraction.features import context, evidence, opening_words
from classmark_engine.extraction.forest import Forest
from classmark_engine.extraction.hints import CHROME
from classmark_engine.extraction.phrases import Lexicon
from classmark_engine.extraction.tree import Flags, Floats, Tree

WEIGHTS = Path(__file__).with_name("weights.npz")


@dataclass(frozen=True)
class Weights:
    names: Lexicon  # for the words of tags, classes and ids
    words: Lexicon  # for the words that a block opens with
    first: Forest  # judges each block by its evidence
    second: Forest  # judges again, knowing the first verdicts

    def save(self, path: Path) -> None:
        arrays: list[Any] = [*self.first, *self.second]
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
    rows = evidence(tree, tree.names.scores(weights.names), opening_words(tree).scores(weights.words))
    rows = np.hstack([rows, context(tree, weights.first.chances(rows))])
    return likeliest(weights.second.chances(rows), tree.sizes)


def likeliest(chances: Floats, sizes: Floats) -> Flags:
    """The blocks above whichever cut gives the best expected F1."""
    order = np.argsort(-chances)
    found = np.cumsum((chances * sizes)[order])
    cut = order[np.argmax(found / (np.cumsum(sizes[order]) + found[-1]))]
    return chances >= float(chances[cut])


def _is_bare(tree: Tree) -> bool:
    """Text with no site around it, such as a feed's summary."""
    return not (
        tree.linked.max() > 0.5
        or tree.inside("header", "form", "fallback", *CHROME).any()
        or any("class" in each or "id" in each for each in tree.outline.attributes)
    )


@cache
def _shipped_weights() -> Weights:
    return Weights.load(WEIGHTS)
