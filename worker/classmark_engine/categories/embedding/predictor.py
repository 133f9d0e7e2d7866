"""Raw scores from a stored model over sentence embeddings."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.categories.stored import EmbeddingModel
from classmark_engine.encoder.model import load_encoder
from classmark_engine.page import Content

_GIBBERISH_COSINE = 0.4


def embed_and_score(model: EmbeddingModel, documents: Sequence[Content]) -> Floats:
    """Return the documents' raw scores. The model's encoder is loaded when a document first needs it."""
    return score_embeddings(model, load_encoder(model["encoder"]).embed(documents))


def score_embeddings(model: EmbeddingModel, embeddings: Floats) -> Floats:
    """Return raw scores on a head's scale: 1 inside a category, -1 outside, and less for gibberish."""
    scores = 2 * gaussian_kernel(embeddings, model["landmarks"], model["sharpness"]) @ model["weights"] - 1
    if model["gibberish"] is not None:
        scores[embeddings @ model["gibberish"] > _GIBBERISH_COSINE] -= 2
    return scores


def gaussian_kernel(embeddings: Floats, landmarks: Floats, sharpness: float) -> Floats:
    """Return each embedding's similarity to each landmark. At unit length, the cosine gives the distance."""
    return np.exp(np.float32(sharpness) * (embeddings @ landmarks.T - 1))
