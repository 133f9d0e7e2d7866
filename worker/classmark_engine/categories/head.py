"""Serves one head of a category model. The default model and the named methods differ only in `Predictor`."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import numpy as np

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.embedding.predictor import predict_with_embeddings
from classmark_engine.categories.linear.blocks import BLOCKS, CountedDocuments, has_most_fields
from classmark_engine.categories.linear.predictor import LinearPredictor
from classmark_engine.categories.named.predictor import MethodPredictor
from classmark_engine.categories.predictions import Predictions, apply_calibration
from classmark_engine.categories.stored import EmbeddingModel, StoredHead, read_only
from classmark_engine.contract import Arrays, Term
from classmark_engine.page import Content
from classmark_engine.text.vocabulary import UNKNOWN, Vocabulary


class Predictor(Protocol):
    """The part of a head that depends on the kind of model."""

    def raw_scores(self, counted: CountedDocuments) -> Floats:
        """Return a score for each document and category: about 1 inside the category, and -1 outside."""

    def explain(self, documents: Sequence[Content], categories: Indices) -> list[list[Term]]:
        """Return the terms of each document that raised the raw score of its category the most."""


class Head:
    """Predicts with one head: computes raw scores, calibrates them, and asks any encoder when in doubt."""

    def __init__(
        self, stored: StoredHead, vectorizer: Arrays, embedding_model: EmbeddingModel | None
    ) -> None:
        self._fields, self._rule, self._embedding_model = stored["fields"], stored["judge"], embedding_model
        self._vocabularies: Mapping[str, Vocabulary] = {
            name: Vocabulary(**read_only(arrays)) for name, arrays in vectorizer.items() if name in BLOCKS
        }
        self.predictor: Predictor = (
            MethodPredictor(vectorizer["features"], stored["named"])
            if "named" in stored
            else LinearPredictor(stored["blocks"], stored["biases"], self._vocabularies)
        )

    def suits(self, document: Content) -> bool:
        """Return whether the document has most of the page fields that this head reads."""
        return has_most_fields(document, self._fields)

    def predict(self, documents: Sequence[Content]) -> tuple[Predictions, Floats]:
        """Return predictions, not adjusted to the live mix, and each document's share of unknown words."""
        counted = CountedDocuments(documents, self._vocabularies)
        raw, novelty = self.predictor.raw_scores(counted), _novelty(counted)
        if self._embedding_model is None:
            return apply_calibration(raw, self._rule["calibration"]), novelty
        return predict_with_embeddings(self._embedding_model, self._rule, documents, raw, novelty)


def _novelty(counted: CountedDocuments) -> Floats:
    """Return the share of each document's words that are outside the vocabulary, or 1 if it has no words."""
    counts, bounds = counted.counts("words"), counted.words.bounds
    unknown = np.flatnonzero(counts.columns == UNKNOWN)
    rows = counts.bounds.searchsorted(unknown, side="right") - 1
    totals = bounds[1:] - bounds[:-1]
    novelty: Floats = (totals == 0).astype(np.float32)
    novelty[rows] = counts.counts[unknown] / totals[rows]
    return novelty
