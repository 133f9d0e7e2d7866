"""Fits any named method, with its raw scores on the scale of the default model's."""

from functools import cached_property, partial
from typing import Any

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.card_terms import as_whole_words
from classmark_engine.categories.examples import rarest_labels
from classmark_engine.categories.learner import FittedHead
from classmark_engine.categories.linear.term_matrix import TermMatrices
from classmark_engine.categories.named.method import Rows, TrainingData
from classmark_engine.categories.named.predictor import MethodPredictor, find_method
from classmark_engine.categories.report import TOP_TERMS
from classmark_engine.categories.stored import DecisionRule, MethodHead, MethodModel
from classmark_engine.contract import Arrays, TrainingConfig
from classmark_engine.features.weightings import LABELLED_WEIGHTINGS

_BALANCE = 0.5  # an example's weight is its category's size to the power of minus this
_SCALE_SAMPLE = 300
_COMMON_WORDS = 2000


class MethodLearner:
    """The `Learner` of a named method. Features that are named without a method feed an SVM."""

    def __init__(self, matrices: TermMatrices, config: TrainingConfig) -> None:
        self._matrices, self._examples = matrices, matrices.examples
        self._name = config.method or "svm"
        self._method = find_method(self._name)
        self._features, self._stop_words = list(config.features or self._method.features), config.stop_words
        self._sample = even_sample(self._examples.truth, self._method.max_documents)

    def held_out_scores(self, test_rows: Flags) -> Floats:
        predictor = MethodPredictor(*self._fit(~test_rows[self._sample]))
        return predictor.scores([self._examples.documents[row] for row in np.flatnonzero(test_rows).tolist()])

    def fit(self, rule: DecisionRule) -> FittedHead:
        vectorizer, model = self._fit(np.ones(len(self._sample), bool))
        predictor = MethodPredictor(vectorizer, model)
        return FittedHead(
            head=MethodHead(fields=[], named=model, judge=rule),
            # The default model's vocabulary of words measures novelty for every method.
            vectorizer={"features": vectorizer} | self._matrices.stored_vocabularies(["words"]),
            top_terms=partial(self._top_terms, predictor),
            libraries=predictor.libraries,
        )

    def summary(self) -> dict[str, Any]:
        return {"method": self._name, "features": self._features, "documents": len(self._sample)}

    def _top_terms(self, predictor: MethodPredictor) -> list[list[str]]:
        """Return, for each category, the common words that raise its score the most when scored alone."""
        matrix = self._matrices["words"]
        words = list(matrix.spellings(list(range(1, min(matrix.vocabulary.width, _COMMON_WORDS)))).values())
        raw = predictor.scores(["", *words], like="")
        best = [
            [words[word] for word in np.argsort(-gains, kind="stable")[:TOP_TERMS] if gains[word] > 0]
            for gains in (raw[1:] - raw[0]).T
        ]
        return as_whole_words(best, self._examples)

    def _fit(self, in_training: Flags) -> tuple[Arrays, MethodModel]:
        """Fit on the flagged part of the sample, and return the vectorizer and the model."""
        rows = self._sample[in_training]
        truth = self._examples.truth[rows]
        model = MethodModel(
            method=self._name,
            learnt=None,
            categories=np.flatnonzero(truth.any(axis=0) & ~truth.all(axis=0)),
            constants=np.where(truth.any(axis=0), 1, -1).astype(np.float32),
            middle=0.0,
            reach=1.0,
        )
        if not len(model["categories"]):
            return {}, model
        if set(self._features).isdisjoint(LABELLED_WEIGHTINGS):
            vectorizer, vectorized = self._vectorized_sample[0], self._vectorized_sample[1][in_training]
        else:
            vectorizer, vectorized = self._vectorize(rows)
        data = _training_data(vectorized, truth[:, model["categories"]], self._examples.multi_label)
        model["learnt"] = arrays = self._method.fit(vectorizer, data)
        probes = [self._examples.documents[row] for row in rows[:_SCALE_SAMPLE]]
        scores = self._method.load(vectorizer, arrays).scores(probes)
        model["middle"], model["reach"] = _score_scale(scores, data.truth[:_SCALE_SAMPLE])
        return vectorizer, model

    @cached_property
    def _vectorized_sample(self) -> tuple[Arrays, Rows]:
        """The whole sample, vectorized once for all folds. Only features that ignore labels may use it."""
        return self._vectorize(self._sample)

    def _vectorize(self, rows: Indices) -> tuple[Arrays, Rows]:
        documents = [self._examples.documents[row] for row in rows]
        return self._method.read(documents, self._features, self._stop_words, self._examples.truth[rows])


def even_sample(truth: Flags, limit: int) -> Indices:
    """Return at most `limit` rows, shuffled, taking from each category in turn to keep small ones."""
    rows = np.random.default_rng(0).permutation(len(truth))
    labels = rarest_labels(truth)[rows]
    order = np.argsort(labels, kind="stable")
    turns = np.arange(len(rows)) - labels[order].searchsorted(labels[order])
    return rows[np.sort(order[np.argsort(turns, kind="stable")[:limit]])]


def _training_data(rows: Rows, truth: Flags, multi_label: bool) -> TrainingData:
    """Build the training data, with more weight on the examples of small categories.

    If there is only one category, add a second column for the documents outside it.
    """
    if truth.shape[1] == 1:
        truth = np.hstack([truth, ~truth])
    weights = np.where(truth.any(axis=1), truth.sum(axis=0)[rarest_labels(truth)], len(truth)) ** -_BALANCE
    return TrainingData(
        rows, truth, weights=(weights / weights.mean()).astype(np.float32), multi_label=multi_label
    )


def _score_scale(scores: Floats, truth: Flags) -> tuple[float, float]:
    """Return the offset and divisor that take the mean score inside a category to 1, and outside to -1."""
    inside, outside = (float((scores * side).sum() / max(side.sum(), 1)) for side in (truth, ~truth))
    return (inside + outside) / 2, max(inside - outside, float(scores.std()), 1e-3) / 2
