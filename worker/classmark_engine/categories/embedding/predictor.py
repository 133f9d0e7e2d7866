"""Predicts with a stored model over sentence embeddings."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.embedding.languages import readable, rows_in_other_languages
from classmark_engine.categories.predictions import Predictions, apply_calibration, apply_rule
from classmark_engine.categories.stored import DecisionRule, EmbeddingModel
from classmark_engine.encoder.model import load_encoder
from classmark_engine.page import Content

_GIBBERISH_COSINE = 0.4


def predict_with_embeddings(
    model: EmbeddingModel, rule: DecisionRule, documents: Sequence[Content], raw: Floats, novelty: Floats
) -> tuple[Predictions, Floats]:
    """Return a head's predictions from its `raw` scores and the embeddings, and each document's novelty.

    `novelty`, the share of unknown words, is set to 0 in place for a document that is answered from its
    embedding alone, so that those words do not make it unsure.
    """
    languages = model.get("languages")
    calibration = languages["calibration"] if languages else None
    others = np.zeros(0, np.int64)
    if languages and calibration:
        others = rows_in_other_languages(languages, documents, novelty)

    def embedding_scores(rows: Indices) -> Floats:
        scores = np.full((len(rows), raw.shape[1]), np.nan, np.float32)
        read = ~np.isin(rows, others)
        if languages:
            read[read] = readable(languages, [documents[row] for row in rows[read]])
        if read.any():
            scores[read] = embed_and_score(model, [documents[row] for row in rows[read]])
        return scores

    predictions = apply_rule(raw, rule, embedding_scores)
    if calibration and len(others):
        scores = embed_and_score(model, [documents[row] for row in others.tolist()])
        predictions.put(others, apply_calibration(scores, calibration))
        novelty[others] = 0
    return predictions, novelty


def embed_and_score(model: EmbeddingModel, documents: Sequence[Content]) -> Floats:
    """Return the documents' raw scores. The model's encoder is loaded when a document first needs it."""
    return score_embeddings(model, load_encoder(model["encoder"]).embed(documents))


def score_embeddings(model: EmbeddingModel, embeddings: Floats) -> Floats:
    """Return raw scores on a head's scale: 1 inside a category, -1 outside, and less for gibberish."""
    scores = 2 * gaussian_kernel(embeddings, model["landmarks"], model["sharpness"]) @ model["weights"] - 1
    if "names" in model:
        scores += 2 * embeddings @ model["names"].T
    if model["gibberish"] is not None:
        scores[embeddings @ model["gibberish"] > _GIBBERISH_COSINE] -= 2
    return scores


def gaussian_kernel(embeddings: Floats, landmarks: Floats, sharpness: float) -> Floats:
    """Return the Gaussian kernel (embeddings x landmarks). All vectors must have unit length."""
    return np.exp(np.float32(sharpness) * (embeddings @ landmarks.T - 1))
