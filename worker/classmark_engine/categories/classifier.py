"""Serves one flat classifier. A model has one for its categories, and in a hierarchy one for upper levels."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.few_shot.predictor import predict_with_prototypes
from classmark_engine.categories.head import Head
from classmark_engine.categories.predictions import Predictions
from classmark_engine.categories.stored import StoredClassifier
from classmark_engine.contract import Arrays, Term
from classmark_engine.page import Content


class Classifier:
    """Predicts each document with the head that suits it, then weighs in any prototypes and metadata."""

    def __init__(self, stored: StoredClassifier, vectorizer: Arrays) -> None:
        self._heads = [Head(head, vectorizer, stored["meaning"]) for head in stored["heads"]]
        self._metadata = stored["metadata"]
        self._prototypes = stored.get("prototypes")

    def predict(self, documents: Sequence[Content]) -> tuple[Predictions, Floats]:
        """Return predictions, not adjusted to the live mix, and each document's share of unknown words."""
        if self._prototypes and not self._heads:
            predictions = predict_with_prototypes(self._prototypes, documents, None)
            novelty = np.zeros(len(documents), np.float32)
        else:
            predictions, novelty = self._predict_by_head(documents)
            if self._prototypes:
                predictions = predict_with_prototypes(self._prototypes, documents, predictions)
        if model := self._metadata:
            # Imported late, since serving a model without metadata needs no SciPy.
            from classmark_engine.categories.metadata.features import apply_metadata, encode_metadata

            predictions = apply_metadata(predictions, encode_metadata(documents, model["encoding"]), model)
        return predictions, novelty

    def explain(self, documents: Sequence[Content], categories: Indices) -> list[list[Term]]:
        """Return the terms of each document that raised the raw score of its category the most."""
        found: dict[int, list[Term]] = {}
        for head, rows in self._rows_by_head(documents) if self._heads else ():
            terms = head.predictor.explain([documents[row] for row in rows.tolist()], categories[rows])
            found.update(zip(rows.tolist(), terms, strict=True))
        return [found.get(row, []) for row in range(len(documents))]

    def _rows_by_head(self, documents: Sequence[Content]) -> list[tuple[Head, Indices]]:
        """Return each head that answers some of the documents, with their rows."""
        has_page_head = len(self._heads) > 1
        is_page = np.array([has_page_head and self._heads[1].suits(document) for document in documents], bool)
        parts = np.flatnonzero(~is_page), np.flatnonzero(is_page)
        return [(head, rows) for head, rows in zip(self._heads, parts, strict=False) if len(rows)]

    def _predict_by_head(self, documents: Sequence[Content]) -> tuple[Predictions, Floats]:
        if len(self._heads) == 1:
            return self._heads[0].predict(documents)
        parts = self._rows_by_head(documents)
        by_head = [head.predict([documents[row] for row in rows.tolist()]) for head, rows in parts]
        order = np.argsort(np.concatenate([rows for _, rows in parts]))
        predictions, novelties = zip(*by_head, strict=True)
        joined = Predictions(*map(np.concatenate, zip(*predictions, strict=True)))
        return joined.take(order), np.concatenate(novelties)[order]
