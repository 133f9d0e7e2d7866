"""Serves a stored category model."""

import math
from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Floats, Indices
from classmark_engine.categories.answers import DEFAULT_TOP, answers
from classmark_engine.categories.linear.blocks import BLOCKS, Reading, has_most
from classmark_engine.categories.linear.explanation import explain as explain_category
from classmark_engine.categories.linear.scores import meaning_scores, raw_scores
from classmark_engine.categories.linear.stop_words import StopWords
from classmark_engine.categories.named.predictor import NamedReader
from classmark_engine.categories.stored import Head, NamedHead, load_model, read_only
from classmark_engine.categories.verdicts import Verdicts, operating_point, reach_verdicts, shift_priors
from classmark_engine.contract import Answer, Arrays, Term
from classmark_engine.encoder.model import load_encoder
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import batches
from classmark_engine.text.vocabulary import UNKNOWN, Counts, Vocabulary


class CategoryScorer:
    def __init__(self, vectorizer: Arrays, model: Arrays) -> None:
        self._vocabularies = {
            name: Vocabulary(**read_only(stored)) for name, stored in vectorizer.items() if name in BLOCKS
        }
        self._model = load_model(model)
        self.categories = self._model["categories"]
        self._stop_words = StopWords(entries) if (entries := self._model["stop_words"]) else None
        if "named" in (head := self._model["heads"][0]):
            self._named = NamedReader(vectorizer["features"], head["named"])

    def coverage(self, precision: float) -> float | None:
        """The share of documents that stay sure at a precision; None if validation cannot assure it."""
        point = operating_point(self._model["coverage"] or [], precision)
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
        results: list[Answer] = []
        for _, batch in batches(documents):
            verdicts, novelty = self.judge(batch)
            if model["prior_ratios"] is not None:
                verdicts = shift_priors(verdicts, model["prior_ratios"])
            if model["multi_label"]:
                verdicts = verdicts._replace(chosen=verdicts.chosen & (verdicts.probabilities > threshold))
                sure = verdicts.familiar & verdicts.chosen.any(axis=1)
            else:
                sure = verdicts.confidence > threshold
            sure &= novelty < model["novelty_limit"]
            results += answers(
                verdicts, sure, novelty, self.categories, top=top, multi_label=model["multi_label"]
            )
            if explain:
                best = verdicts.probabilities.argmax(axis=1).tolist()
                for answer, document, category in zip(results[-len(batch) :], batch, best, strict=True):
                    answer.explanation = self._explain(document, category)
        return results

    def judge(self, documents: Sequence[Content]) -> tuple[Verdicts, Floats]:
        """The verdicts on one of `batches` at the training mix, and each document's novelty."""
        heads = self._model["heads"]
        if self._stop_words:
            documents = self._stop_words.removed(documents)
        if len(heads) == 1:
            return self._judge_by(heads[0], documents)
        paged = np.array([self._head_for(document) is heads[1] for document in documents])
        parts = [np.flatnonzero(~paged), np.flatnonzero(paged)]
        judged = [
            self._judge_by(head, [documents[row] for row in rows.tolist()])
            for head, rows in zip(heads, parts, strict=True)
            if len(rows)
        ]
        order = np.argsort(np.concatenate(parts))
        verdicts, novelties = zip(*judged, strict=True)
        joined = Verdicts(*map(np.concatenate, zip(*verdicts, strict=True)))
        return joined.take(order), np.concatenate(novelties)[order]

    def _threshold(self, precision: float | None) -> float:
        """The probability that a label must exceed to be given."""
        least, curve = self._model["min_probability"], self._model["coverage"]
        if precision is None:
            return least
        if curve is None:  # if every label is at least that likely, at least that share is right
            return precision
        point = operating_point(curve, precision)
        return max(point["threshold"], least) if point else math.inf

    def _explain(self, document: Content, category: int) -> list[Term]:
        if self._stop_words:
            [document] = self._stop_words.removed([document])
        head = self._head_for(document)
        if "named" in head:
            return self._named.explain(document, category)
        return explain_category(document, category, head, self._vocabularies)

    def _head_for(self, document: Content) -> Head | NamedHead:
        heads = self._model["heads"]
        return heads[-1] if has_most(document, heads[-1]["fields"]) else heads[0]

    def _judge_by(self, head: Head | NamedHead, documents: Sequence[Content]) -> tuple[Verdicts, Floats]:
        def meaning(rows: Indices) -> Floats:
            model = self._model["meaning"]
            assert model is not None
            embeddings = load_encoder(model["encoder"]).embed([documents[row] for row in rows])
            return meaning_scores(model, embeddings)

        reading = Reading(documents)
        blocks = ["words"] if "named" in head else head["blocks"]
        counts = {name: self._vocabularies[name].count(BLOCKS[name].read(reading)) for name in blocks}
        raw = self._named.scores(documents) if "named" in head else raw_scores(head, counts)
        verdicts = reach_verdicts(raw, head["judge"], meaning)
        return verdicts, _novelty(counts["words"], reading)


def _novelty(words: Counts, reading: Reading) -> Floats:
    """The share of each document's words outside the vocabulary; 1 if it has none."""
    unknown = np.flatnonzero(words.columns == UNKNOWN)
    owners = words.bounds.searchsorted(unknown, side="right") - 1
    totals = reading.words.bounds[1:] - reading.words.bounds[:-1]
    novelty: Floats = (totals == 0).astype(np.float32)
    novelty[owners] = words.counts[unknown] / totals[owners]
    return novelty
