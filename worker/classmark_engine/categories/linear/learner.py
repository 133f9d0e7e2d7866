"""Fits the default model: a linear SVM for each category, over weighted blocks of terms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.learner import FittedHead
from classmark_engine.categories.linear import svm
from classmark_engine.categories.linear.blocks import BLOCKS
from classmark_engine.categories.linear.term_matrix import TermMatrices
from classmark_engine.categories.report import TOP_TERMS
from classmark_engine.categories.stored import WEIGHT_STEP, BlockWeights, DecisionRule, LinearHead
from classmark_engine.compiled import LANES

_INT16 = np.iinfo(np.int16)


class Hyperparameters(NamedTuple):
    """The blocks that the default model reads, how it weighs their terms, and its regularization."""

    blocks: Mapping[str, float]  # each one's share of a document's length, before scaling to one
    cost: float = 2.0  # the SVM's C: the cost of a training error, against the size of the weights
    idf_power: float = 0.75
    purity_power: float = 0.5

    @property
    def fields(self) -> list[str]:
        """The page fields that the blocks read."""
        return sorted({field for block in self.blocks if (field := BLOCKS[block].field)})

    def scale(self, block: str) -> float:
        """Return the length of a block's part of a document vector whose whole length is one."""
        return self.blocks[block] / math.hypot(*self.blocks.values())


@dataclass(frozen=True)
class LinearLearner:
    """The `Learner` of the default model."""

    matrices: TermMatrices
    hyperparameters: Hyperparameters

    def held_out_scores(self, test_rows: Flags) -> Floats:
        features = self._features(self._term_weights(~test_rows))
        return svm.held_out_scores(
            features, self.matrices.examples.truth, test_rows, self.hyperparameters.cost
        )

    def fit(self, rule: DecisionRule) -> FittedHead:
        blocks, biases = self.fit_weights()
        return FittedHead(
            head=LinearHead(fields=self.hyperparameters.fields, blocks=blocks, biases=biases, judge=rule),
            vectorizer=self.matrices.stored_vocabularies(blocks),
            top_terms=partial(self._top_terms, blocks),
        )

    def summary(self) -> dict[str, Any]:
        blocks, cost, idf_power, purity_power = self.hyperparameters
        return {"blocks": blocks, "cost": cost, "rarity_power": idf_power, "purity_power": purity_power}

    def fit_cost(self) -> int:
        """Return the work of one fit, in a unit that does not depend on the machine."""
        passes = 1 + math.ceil(len(self.matrices.examples.truth.T) / LANES)
        return passes * sum(len(self.matrices[name].counts.columns) for name in self.hyperparameters.blocks)

    def fit_weights(self) -> tuple[dict[str, BlockWeights], Floats]:
        """Fit on every example, and return each block's weights as they are stored, and the biases."""
        truth, hyperparameters = self.matrices.examples.truth, self.hyperparameters
        term_weights = self._term_weights(np.ones(len(truth), bool))
        blocks, to_stored = {}, {}
        for name, terms in term_weights.items():
            stored_terms, to_stored[name] = self.matrices[name].for_serving(terms)
            zeros = np.zeros(len(terms) * truth.shape[1] + LANES, np.int16)
            blocks[name] = BlockWeights(term_weights=stored_terms, weights=zeros)
        starts = np.cumsum([len(terms) for terms in term_weights.values()])[:-1]
        biases = np.empty(truth.shape[1], np.float32)
        solutions = svm.solve(
            self._features(term_weights), truth, np.arange(len(truth)), hyperparameters.cost
        )
        for categories, weights, their_biases in solutions:
            biases[categories] = their_biases
            for (name, block), part in zip(blocks.items(), np.split(weights, starts), strict=True):
                steps = np.rint(to_stored[name] @ part * (hyperparameters.scale(name) / WEIGHT_STEP))
                _weight_table(block)[:, categories] = steps.clip(_INT16.min, _INT16.max)
        return blocks, biases

    def _term_weights(self, train_rows: Flags) -> dict[str, Floats]:
        powers = self.hyperparameters.idf_power, self.hyperparameters.purity_power
        return {
            name: self.matrices[name].term_weights(train_rows, *powers)
            for name in self.hyperparameters.blocks
        }

    def _features(self, term_weights: Mapping[str, Floats]) -> csr_array:
        scale = self.hyperparameters.scale
        parts = [self.matrices[name].features(terms, scale(name)) for name, terms in term_weights.items()]
        return hstack(parts, format="csr")

    def _top_terms(self, blocks: Mapping[str, BlockWeights]) -> list[list[str]]:
        """Return the words and pairs of words with the highest weights, for each category."""
        truth = self.matrices.examples.truth
        by_category: list[list[tuple[int, str]]] = [[] for _ in truth.T]
        for block in blocks.keys() & {"words", "pairs", "lead_pairs"}:
            table = _weight_table(blocks[block])
            for terms, weights, members in zip(by_category, table.T, truth.T, strict=True):
                highest = np.argsort(weights, kind="stable")[-TOP_TERMS:]
                # In its own documents, since "C today" and "C++ today" are one term.
                spellings = self.matrices[block].spellings(
                    highest[weights[highest] > 0].tolist(), np.flatnonzero(members)
                )
                terms += [(-int(weights[column]), term) for column, term in spellings.items()]
        return [list(dict.fromkeys(term for _, term in sorted(terms)))[:TOP_TERMS] for terms in by_category]


def _weight_table(block: BlockWeights) -> NDArray[np.int16]:
    """Return a view of a block's weights, column by category."""
    return block["weights"][:-LANES].reshape(len(block["term_weights"]), -1)
