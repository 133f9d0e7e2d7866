"""Raw scores and explanations from the default model's stored weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.linear.blocks import CountedDocuments, weigh
from classmark_engine.categories.linear.explanation import top_terms
from classmark_engine.categories.stored import WEIGHT_STEP, BlockWeights
from classmark_engine.compiled import LANES, LOOKAHEAD, add_scaled, compiled, load, prefetch, store
from classmark_engine.contract import Term
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import Bounds, Keys
from classmark_engine.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class LinearPredictor:
    """The `Predictor` of the default model."""

    blocks: Mapping[str, BlockWeights]
    biases: Floats
    vocabularies: Mapping[str, Vocabulary]

    def raw_scores(self, counted: CountedDocuments) -> Floats:
        categories = len(self.biases)
        totals = np.zeros((len(counted.documents), -(-categories // LANES) * LANES), np.float32)
        for name, block in self.blocks.items():
            counts = counted.counts(name)
            values = weigh(counts, block["term_weights"])
            _accumulate(
                values, counts.columns, counts.bounds, block["weights"], np.uint64(categories), totals
            )
        return totals[:, :categories] * np.float32(WEIGHT_STEP) + self.biases

    def explain(self, documents: Sequence[Content], categories: Indices) -> list[list[Term]]:
        return top_terms(self.blocks, self.vocabularies, documents, categories, len(self.biases))


@compiled
def _accumulate(
    values: Floats, columns: Keys, bounds: Bounds, weights: NDArray[np.int16], stride: np.uint64,
    totals: Floats,
) -> None:  # fmt: skip
    """Add the product of a sparse matrix and the weights to `totals`, two SIMD registers at a time.

    A register holds `LANES` categories. The last load from a row of weights runs on into the next row, and
    the caller drops those extra columns.
    """
    last, width = np.uint64(len(columns) - 1), totals.shape[1]
    for text in range(len(totals)):
        start, end = np.uint64(bounds[text]), np.uint64(bounds[text + 1])
        # Two sums at once, so that the processor works on one while it waits for the other.
        for lane in range(0, width - LANES, 2 * LANES):
            place = text * width + lane
            one, other = load(totals, place), load(totals, place + LANES)
            for at in range(start, end):
                prefetch(
                    weights, columns[min(at + LOOKAHEAD, last)] * stride + np.uint64(lane + 2 * LANES - 1)
                )
                row = columns[at] * stride + np.uint64(lane)
                one = add_scaled(one, load(weights, row), values[at])
                other = add_scaled(other, load(weights, row + np.uint64(LANES)), values[at])
            store(totals, place, one)
            store(totals, place + LANES, other)
        if width // LANES % 2:
            lane = width - LANES
            total = load(totals, text * width + lane)
            for at in range(start, end):
                prefetch(weights, columns[min(at + LOOKAHEAD, last)] * stride + np.uint64(lane + LANES - 1))
                total = add_scaled(total, load(weights, columns[at] * stride + np.uint64(lane)), values[at])
            store(totals, text * width + lane, total)
