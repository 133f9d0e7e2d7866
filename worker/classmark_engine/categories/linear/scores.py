"""Raw scores from a stored model's weights."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from classmark_engine.arrays import Floats
from classmark_engine.categories.linear.blocks import weigh
from classmark_engine.categories.stored import WEIGHT_STEP, Head, Meaning
from classmark_engine.compiled import LANES, LOOKAHEAD, add_scaled, compiled, load, prefetch, store
from classmark_engine.text.tokenizer import Bounds, Keys
from classmark_engine.text.vocabulary import Counts

_GIBBERISH_COSINE = 0.4


def raw_scores(head: Head, counts: Mapping[str, Counts]) -> Floats:
    documents, categories = len(counts["words"].bounds) - 1, len(head["biases"])
    totals = np.zeros((documents, -(-categories // LANES) * LANES), np.float32)
    for name, block in head["blocks"].items():
        counted = counts[name]
        values = weigh(counted, block["term_weights"])
        _accumulate(values, counted.columns, counted.bounds, block["weights"], np.uint64(categories), totals)
    return totals[:, :categories] * np.float32(WEIGHT_STEP) + head["biases"]


def nearness(embeddings: Floats, landmarks: Floats, sharpness: float) -> Floats:
    """A Gaussian kernel, since embeddings have unit length."""
    return np.exp(np.float32(sharpness) * (embeddings @ landmarks.T - 1))


def meaning_scores(model: Meaning, embeddings: Floats) -> Floats:
    """On the scale of `raw_scores`: 1 inside a category, -1 outside, and less for gibberish."""
    scores = 2 * nearness(embeddings, model["landmarks"], model["sharpness"]) @ model["weights"] - 1
    if model["gibberish"] is not None:
        scores[embeddings @ model["gibberish"] > _GIBBERISH_COSINE] -= 2
    return scores


@compiled
def _accumulate(
    values: Floats, columns: Keys, bounds: Bounds, weights: NDArray[np.int16], stride: np.uint64,
    totals: Floats,
) -> None:  # fmt: skip
    """The last register of a row reads on into the next row; the caller drops those lanes."""
    last = np.uint64(len(columns) - 1)
    for text in range(len(totals)):
        for lane in range(0, totals.shape[1], LANES):
            place = text * totals.shape[1] + lane
            total = load(totals, place)
            for at in range(np.uint64(bounds[text]), np.uint64(bounds[text + 1])):
                prefetch(weights, columns[min(at + LOOKAHEAD, last)] * stride + np.uint64(lane + LANES - 1))
                total = add_scaled(total, load(weights, columns[at] * stride + np.uint64(lane)), values[at])
            store(totals, place, total)
