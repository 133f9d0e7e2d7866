"""Fits the default model: a linear SVM for each category, over weighted blocks of terms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.card_terms import as_whole_words
from classmark_engine.categories.learner import FittedHead
from classmark_engine.categories.linear import svm
from classmark_engine.categories.linear.blocks import BLOCKS
from classmark_engine.categories.linear.term_matrix import TermMatrices
from classmark_engine.categories.report import TOP_TERMS
from classmark_engine.categories.stored import WEIGHT_STEP, BlockWeights, DecisionRule, LinearHead
from classmark_engine.compiled import LANES, compiled

_INT16 = np.iinfo(np.int16)


class Hyperparameters(NamedTuple):
    """The blocks that the default model reads, how it weighs their terms, and its regularization."""

    blocks: Mapping[str, float]  # each block's relative weight in a document's vector
    cost: float = 2.0  # the SVM's C: the cost of a training error, against the size of the weights
    idf_power: float = 0.75
    purity_power: float = 0.5

    @property
    def fields(self) -> list[str]:
        """The page fields that the blocks read."""
        return sorted({name for block in self.blocks if (name := BLOCKS[block].field)})

    def scale(self, block: str) -> float:
        """Return the L2 norm of a block's part of a document's vector, such that the whole has norm 1."""
        return self.blocks[block] / math.hypot(*self.blocks.values())


@dataclass(frozen=True)
class LinearLearner:
    """The `Learner` of the default model."""

    matrices: TermMatrices
    hyperparameters: Hyperparameters
    _held_out: dict[bytes, Floats] = field(default_factory=dict)  # by fold; tuning has scored some already

    def held_out_scores(self, test_rows: Flags) -> Floats:
        if (key := test_rows.tobytes()) not in self._held_out:
            features, truth = self._features(self._term_weights(~test_rows)), self.matrices.examples.truth
            self._held_out[key] = svm.held_out_scores(features, truth, test_rows, self.hyperparameters.cost)
        return self._held_out[key]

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
        return _side_by_side(parts)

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
        best = [list(dict.fromkeys(term for _, term in sorted(terms)))[:TOP_TERMS] for terms in by_category]
        return as_whole_words(best, self.matrices.examples)


def _side_by_side(parts: Sequence[csr_array]) -> csr_array:
    """Join matrices as SciPy's `hstack` does, but with one copy of their values."""
    bounds = np.array([part.indptr for part in parts], np.int64).sum(axis=0)
    values, columns = np.empty(bounds[-1], np.float32), np.empty(bounds[-1], np.int32)
    ends, width = bounds[:-1].copy(), 0
    for part in parts:
        _append_rows(part.data, part.indices, part.indptr, width, values, columns, ends)
        width += part.shape[1]
    return csr_array((values, columns, bounds.astype(np.int32)), shape=(len(ends), width))


@compiled
def _append_rows(
    values: Floats, columns: NDArray[np.int32], bounds: NDArray[np.int32], first_column: int,
    all_values: Floats, all_columns: NDArray[np.int32], ends: Indices,
) -> None:  # fmt: skip
    for row in range(len(ends)):
        start, to = np.uint64(bounds[row]), np.uint64(ends[row])
        for step in range(np.uint64(bounds[row + 1] - bounds[row])):
            all_values[to + step] = values[start + step]
            all_columns[to + step] = columns[start + step] + first_column
        ends[row] += bounds[row + 1] - bounds[row]


def _weight_table(block: BlockWeights) -> NDArray[np.int16]:
    """Return a view of a block's weights, column by category."""
    return block["weights"][:-LANES].reshape(len(block["term_weights"]), -1)
