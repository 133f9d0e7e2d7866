"""Fits linear models over the examples' terms, by any recipe."""

import math
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.linear.svm import held_out_scores, solve
from classmark_engine.categories.linear.term_matrix import RunMatrix, TermMatrix
from classmark_engine.categories.stored import WEIGHT_STEP, BlockWeights
from classmark_engine.compiled import LANES
from classmark_engine.contract import Arrays

_MAX_WEIGHTS = 64_000_000  # in a block: terms times categories
_INT16 = np.iinfo(np.int16)


class Recipe(NamedTuple):
    blocks: Mapping[str, float]  # each one's share of a document's length, before scaling to one
    cost: float = 2.0  # of a training error, against the size of the weights
    rarity_power: float = 0.75
    purity_power: float = 0.5

    def scale(self, block: str) -> float:
        return self.blocks[block] / math.hypot(*self.blocks.values())


class Learner:
    def __init__(self, examples: Examples) -> None:
        self.examples = examples
        self._matrices: dict[str, TermMatrix] = {}

    def matrix(self, block: str) -> TermMatrix:
        if block not in self._matrices:
            documents, truth = self.examples.documents, self.examples.truth
            max_terms = _MAX_WEIGHTS // truth.shape[1]
            kind = RunMatrix if block == "lead_grams" else TermMatrix
            self._matrices[block] = kind(block, documents, truth, max_terms)
        return self._matrices[block]

    def vocabularies(self, blocks: Iterable[str]) -> Arrays:
        """As they are stored."""
        known = {block: self.matrix(block).vocabulary for block in blocks}
        return {block: {"table": terms.table, "width": terms.width} for block, terms in known.items()}

    def work(self, recipe: Recipe) -> int:
        """The cost of one fit, in a unit that does not depend on the machine."""
        passes = 1 + math.ceil(len(self.examples.truth.T) / LANES)
        return passes * sum(len(self.matrix(block).counts.columns) for block in recipe.blocks)

    def scores(self, recipe: Recipe, judged: Flags) -> Floats:
        """Raw scores for the rows `judged`, by a model of the others."""
        features = self._features(recipe, self._term_weights(recipe, ~judged))
        return held_out_scores(features, self.examples.truth, judged, recipe.cost)

    def fit(self, recipe: Recipe) -> tuple[dict[str, BlockWeights], Floats]:
        """The blocks and biases of a head that has learnt from every example."""
        truth = self.examples.truth
        term_weights = self._term_weights(recipe, np.ones(len(truth), bool))
        blocks, sums = {}, {}
        for name, terms in term_weights.items():
            served, sums[name] = self.matrix(name).served(terms)
            room = np.zeros(len(terms) * truth.shape[1] + LANES, np.int16)
            blocks[name] = BlockWeights(term_weights=served, weights=room)
        starts = np.cumsum([len(terms) for terms in term_weights.values()])[:-1]
        biases = np.empty(truth.shape[1], np.float32)
        features = self._features(recipe, term_weights)
        for categories, weights, found in solve(features, truth, np.arange(len(truth)), recipe.cost):
            biases[categories] = found
            for (name, block), part in zip(blocks.items(), np.split(weights, starts), strict=True):
                steps = np.rint(sums[name] @ part * (recipe.scale(name) / WEIGHT_STEP))
                weight_table(block)[:, categories] = steps.clip(_INT16.min, _INT16.max)
        return blocks, biases

    def _term_weights(self, recipe: Recipe, learnt: Flags) -> dict[str, Floats]:
        powers = recipe.rarity_power, recipe.purity_power
        return {name: self.matrix(name).term_weights(learnt, *powers) for name in recipe.blocks}

    def _features(self, recipe: Recipe, term_weights: Mapping[str, Floats]) -> csr_array:
        parts = [
            self.matrix(name).features(terms, recipe.scale(name)) for name, terms in term_weights.items()
        ]
        return hstack(parts, format="csr")


def weight_table(block: BlockWeights) -> NDArray[np.int16]:
    """A view of the weights, column by category."""
    return block["weights"][:-LANES].reshape(len(block["term_weights"]), -1)
