"""Serves a stored category model, and decides which of its answers are `ok` and which are unsure."""

import math
from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.categories.answers import DEFAULT_TOP, build_answers
from classmark_engine.categories.head import Head
from classmark_engine.categories.predictions import Predictions, shift_priors
from classmark_engine.categories.report import CoveragePoint
from classmark_engine.categories.stored import load_model
from classmark_engine.contract import Answer, Arrays, Term
from classmark_engine.page import Content
from classmark_engine.text.stop_words import StopWords
from classmark_engine.text.tokenizer import batches


class CategoryScorer:
    """Answers documents with a trained model's arrays, which may be memory-mapped. It is thread-safe."""

    def __init__(self, vectorizer: Arrays, model: Arrays) -> None:
        self._model = load_model(model)
        self.categories = self._model["categories"]
        self._stop_words = StopWords.of(entries) if (entries := self._model["stop_words"]) else None
        self._heads = [Head(head, vectorizer, self._model["meaning"]) for head in self._model["heads"]]

    def coverage(self, precision: float) -> float | None:
        """Return the share of documents that get a label at a precision, or None if it cannot be assured."""
        point = self._operating_point(precision)
        return point["coverage"] if point else None

    def assign(
        self,
        documents: Sequence[Content],
        *,
        precision: float | None = None,
        explain: bool = False,
        top: int = DEFAULT_TOP,
    ) -> list[Answer]:
        """Answer each document, with its `top` scores and, if asked, the terms that explain the best.

        `precision` is the share of given labels that must be right. If it cannot be reached, none is given.
        """
        model, threshold = self._model, self._threshold(precision)
        answers: list[Answer] = []
        for _, batch in batches(documents):
            predictions, novelty = self.predict(batch)
            if model["prior_ratios"] is not None:
                predictions = shift_priors(predictions, model["prior_ratios"])
            if model["multi_label"]:
                given = predictions.chosen & (predictions.probabilities > threshold)
                predictions = predictions._replace(chosen=given)
                sure = predictions.familiar & given.any(axis=1)
            else:
                sure = predictions.confidence > threshold
            sure &= novelty < model["novelty_limit"]
            answers += build_answers(
                predictions, sure, novelty, self.categories, top=top, multi_label=model["multi_label"]
            )
            if explain:
                best = predictions.probabilities.argmax(axis=1).tolist()
                for answer, document, category in zip(answers[-len(batch) :], batch, best, strict=True):
                    answer.explanation = self._explain(document, category)
        return answers

    def predict(self, documents: Sequence[Content]) -> tuple[Predictions, Floats]:
        """Return the predictions at the training mix, and each document's share of unknown words.

        The documents are tokenized together, so pass no more than one of `tokenizer.batches`.
        """
        if self._stop_words:
            documents = self._stop_words.remove_from(documents)
        if len(self._heads) == 1:
            return self._heads[0].predict(documents)
        is_page = np.array(list(map(self._heads[1].suits, documents)))
        parts = [np.flatnonzero(~is_page), np.flatnonzero(is_page)]
        by_head = [
            head.predict([documents[row] for row in rows.tolist()])
            for head, rows in zip(self._heads, parts, strict=True)
            if len(rows)
        ]
        order = np.argsort(np.concatenate(parts))
        predictions, novelties = zip(*by_head, strict=True)
        joined = Predictions(*map(np.concatenate, zip(*predictions, strict=True)))
        return joined.take(order), np.concatenate(novelties)[order]

    def _threshold(self, precision: float | None) -> float:
        """Return the probability that a label must exceed to be given."""
        least = self._model["min_probability"]
        if precision is None:
            return least
        if self._model["coverage"] is None:  # if each label is that likely, at least that share is right
            return precision
        point = self._operating_point(precision)
        return max(point["threshold"], least) if point else math.inf

    def _operating_point(self, precision: float) -> CoveragePoint | None:
        """Return the point of widest coverage that assures a precision."""
        curve = self._model["coverage"] or []
        return next((point for point in reversed(curve) if point["assured"] >= precision), None)

    def _explain(self, document: Content, category: int) -> list[Term]:
        if self._stop_words:
            [document] = self._stop_words.remove_from([document])
        head = self._heads[-1] if self._heads[-1].suits(document) else self._heads[0]
        return head.predictor.explain(document, category)
