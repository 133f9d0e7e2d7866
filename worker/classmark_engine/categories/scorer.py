"""Serves a stored category model, and decides which of its answers are `ok` and which are unsure."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from classmark_engine.arrays import Floats
from classmark_engine.categories.answers import (
    add_ids,
    add_reasons,
    build_answers,
    give_deepest_labels,
)
from classmark_engine.categories.classifier import Classifier
from classmark_engine.categories.hierarchy import Hierarchy, Level, LevelPredictions, combine_levels
from classmark_engine.categories.predictions import Predictions, shift_priors
from classmark_engine.categories.report import CoveragePoint
from classmark_engine.categories.rules import Rules, confine_answer
from classmark_engine.categories.stored import load_model
from classmark_engine.contract import DEFAULT_TOP, Answer, Arrays
from classmark_engine.page import Content
from classmark_engine.text.stop_words import StopWords
from classmark_engine.text.tokenizer import BATCH_SIZE, batches

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class CategoryScorer:
    """Answers documents with a trained model's arrays, which may be memory-mapped. It is thread-safe."""

    def __init__(self, vectorizer: Arrays, model: Arrays) -> None:
        self._model = load_model(model)
        self.categories, self.multi_label = self._model["categories"], self._model["multi_label"]
        self._stop_words = StopWords.of(entries) if (entries := self._model["stop_words"]) else None
        self._classifier = Classifier(self._model, vectorizer)
        levels, rules = self._model["levels"], self._model["rules"]
        self._levels = [
            (
                Level(self.categories, level["level"]),
                Classifier(level["classifier"], arrays),
                level["thresholds"],
            )
            for level, arrays in zip(levels or (), vectorizer.get("levels", ()), strict=True)
        ]
        self._hierarchy = None if levels is None else Hierarchy(self.categories)
        self._rules = Rules(rules, self.categories) if rules else None
        self._ranking = None
        if "ranker" in self._model:
            # Imported late, since serving the other models needs no SciPy.
            from classmark_engine.categories.ranking.scorer import RankingScorer

            self._ranking = RankingScorer(vectorizer, self._model, self._hierarchy, self._rules)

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
        threshold = self._threshold(precision)
        answers: list[Answer] = []
        for _, batch in batches(documents, self._ranking.batch_size if self._ranking else BATCH_SIZE):
            answers += self._answer(batch, threshold, explain=explain, top=top)
        if ids := self._model["category_ids"]:
            add_ids(answers, ids)
        return answers

    def predict(self, documents: Sequence[Content]) -> tuple[Predictions, Floats]:
        """Return predictions, not adjusted to the live mix, and each document's share of unknown words.

        Rules are not applied. The documents are tokenized together, so pass no more than one batch from
        `tokenizer.batches`.
        """
        if self._ranking:
            return self._ranking.predict(self._without_stop_words(documents))
        predictions, _, novelty = self._predict(documents)
        return predictions, novelty

    def predict_sparse(self, documents: Sequence[Content]) -> tuple["csr_array", "csr_array"]:
        """Return the probabilities and the chosen labels as sparse tables of documents x categories.

        A ranker fills in only the categories on each document's shortlist.
        """
        from scipy.sparse import csr_array

        if self._ranking:
            return self._ranking.predict_sparse(self._without_stop_words(documents))
        predictions, _ = self.predict(documents)
        return csr_array(predictions.probabilities), csr_array(predictions.chosen)

    def _without_stop_words(self, documents: Sequence[Content]) -> Sequence[Content]:
        return self._stop_words.remove_from(documents) if self._stop_words else documents

    def _predict(self, documents: Sequence[Content]) -> tuple[Predictions, list[LevelPredictions], Floats]:
        """Return the predictions for the categories and for the upper levels, and the documents' novelty."""
        documents = self._without_stop_words(documents)
        predictions, novelty = self._classifier.predict(documents)
        upper = [
            LevelPredictions.of(level, classifier.predict(documents)[0], thresholds)
            for level, classifier, thresholds in self._levels
        ]
        if upper and not self._model["multi_label"]:
            predictions = combine_levels(predictions, upper, self._model["sharpness"])
        return predictions, upper, novelty

    def _answer(self, batch: Sequence[Content], threshold: float, *, explain: bool, top: int) -> list[Answer]:
        model, rules, multi_label = self._model, self._rules, self._model["multi_label"]
        matches = rules.match(batch) if rules else {}
        if self._ranking:
            documents = self._without_stop_words(batch)
            return self._ranking.answer(documents, matches, threshold, explain=explain, top=top)
        predictions, upper, novelty = self._predict(batch)
        if model["prior_ratios"] is not None:
            predictions = shift_priors(predictions, model["prior_ratios"])
        if rules and matches:
            rules.confine(predictions, matches, multi_label)
        chosen = predictions.chosen
        if multi_label:
            predictions = predictions._replace(chosen=chosen & (predictions.probabilities > threshold))
            sure = predictions.familiar & predictions.chosen.any(axis=1)
        else:
            sure = predictions.confidence > threshold
        known = novelty < model["novelty_limit"]
        answers = build_answers(
            predictions, sure & known, novelty, self.categories, top=top, multi_label=multi_label
        )
        if self._hierarchy:
            candidates = self._hierarchy.candidates(predictions, upper, model)
            given = candidates.given(threshold) & known[candidates.rows]
            give_deepest_labels(answers, candidates, given, self._hierarchy.nodes)
        for row, index in matches.items():
            confine_answer(answers[row], index, model["rules"][index]["then"])
        if explain:
            passing = chosen & (predictions.probabilities > self._threshold(None))
            add_reasons(answers, predictions.familiar & known, predictions.flagged_rare, passing)
            self._explain(answers, batch, predictions.probabilities)
        return answers

    def _threshold(self, precision: float | None) -> float:
        """Return the probability that a label must exceed, or infinity if `precision` is out of reach."""
        least = self._model["min_probability"]
        if precision is None:
            return least
        # Without a measured curve, trust calibration: labels with probability p are right that often.
        if self._model["coverage"] is None:
            return precision
        point = self._operating_point(precision)
        return max(point["threshold"], least) if point else math.inf

    def _operating_point(self, precision: float) -> CoveragePoint | None:
        """Return the point of highest coverage whose lower confidence bound reaches `precision`, or None."""
        curve = self._model["coverage"] or []
        return next((point for point in reversed(curve) if point["assured"] >= precision), None)

    def _explain(self, answers: Sequence[Answer], batch: Sequence[Content], probabilities: Floats) -> None:
        """Give each answer the terms that speak for its best category."""
        documents = self._stop_words.remove_from(batch) if self._stop_words else batch
        found = self._classifier.explain(documents, probabilities.argmax(axis=1))
        for answer, terms, best in zip(answers, found, probabilities.max(axis=1).tolist(), strict=True):
            answer.explanation = terms if best > 0 else []  # a rule may leave no category
