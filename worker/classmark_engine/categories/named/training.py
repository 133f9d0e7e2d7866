"""Validates, fits and serves any named method, with raw scores on the scale of the default's."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.examples import rarest_labels
from classmark_engine.categories.heads import Fitted
from classmark_engine.categories.linear.learner import Learner
from classmark_engine.categories.named.method import Lesson, Rows
from classmark_engine.categories.named.predictor import NamedReader, find_method
from classmark_engine.categories.stored import Judge, NamedHead, NamedModel
from classmark_engine.categories.validation.card import strongest_words
from classmark_engine.contract import Arrays
from classmark_engine.features.weightings import LABELLED_WEIGHTINGS

_BALANCE = 0.5  # the power of a category's scarcity in its examples' weight
_SCALE_SAMPLE = 300


class NamedDesign:
    def __init__(
        self, learner: Learner, method: str, features: Sequence[str], stop_words: Sequence[str]
    ) -> None:
        self._learner, self._examples = learner, learner.examples
        self._name, self._method = method, find_method(method)
        self._features, self._stop_words = list(features or self._method.features), stop_words
        self._sample = even_sample(self._examples.truth, self._method.most_documents)

    def scores(self, judged: Flags) -> Floats:
        reader = NamedReader(*self._learn(~judged[self._sample]))
        return reader.scores([self._examples.documents[row] for row in np.flatnonzero(judged).tolist()])

    def fit(self, judge: Judge) -> Fitted:
        vectorizer, model = self._learn(np.ones(len(self._sample), bool))
        reader = NamedReader(vectorizer, model)
        return Fitted(
            NamedHead(fields=[], named=model, judge=judge),
            {"features": vectorizer} | self._learner.vocabularies(["words"]),
            lambda: strongest_words(partial(reader.scores, like=""), self._learner),
            reader.libraries,
        )

    def summary(self) -> dict[str, Any]:
        return {"method": self._name, "features": self._features, "documents": len(self._sample)}

    def _learn(self, kept: Flags) -> tuple[Arrays, NamedModel]:
        """From the part of the sample that is `kept`."""
        rows = self._sample[kept]
        truth = self._examples.truth[rows]
        model = NamedModel(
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
            vectorizer, read = self._read_once[0], self._read_once[1][kept]
        else:
            vectorizer, read = self._read(rows)
        lesson = _lesson(read, truth[:, model["categories"]], self._examples.multi_label)
        model["learnt"] = learnt = self._method.fit(vectorizer, lesson)
        probes = [self._examples.documents[row] for row in rows[:_SCALE_SAMPLE]]
        found = self._method.load(vectorizer, learnt).scores(probes)
        model["middle"], model["reach"] = _scale(found, lesson.truth[:_SCALE_SAMPLE])
        return vectorizer, model

    @cached_property
    def _read_once(self) -> tuple[Arrays, Rows]:
        """Features that ignore the labels serve every fold."""
        return self._read(self._sample)

    def _read(self, rows: Indices) -> tuple[Arrays, Rows]:
        documents = [self._examples.documents[row] for row in rows]
        return self._method.read(documents, self._features, self._stop_words, self._examples.truth[rows])


def even_sample(truth: Flags, most: int) -> Indices:
    """Shuffled rows. Only the largest categories lose any."""
    rows = np.random.default_rng(0).permutation(len(truth))
    labels = rarest_labels(truth)[rows]
    order = np.argsort(labels, kind="stable")
    turns = np.arange(len(rows)) - labels[order].searchsorted(labels[order])
    return rows[np.sort(order[np.argsort(turns, kind="stable")[:most]])]


def _lesson(rows: Rows, truth: Flags, multi_label: bool) -> Lesson:
    if truth.shape[1] == 1:
        truth = np.hstack([truth, ~truth])
    weights = np.where(truth.any(axis=1), truth.sum(axis=0)[rarest_labels(truth)], len(truth)) ** -_BALANCE
    return Lesson(rows, truth, (weights / weights.mean()).astype(np.float32), multi_label)


def _scale(found: Floats, truth: Flags) -> tuple[float, float]:
    """What takes the mean score inside a category to 1, and that outside to -1."""
    inside, outside = (float((found * side).sum() / max(side.sum(), 1)) for side in (truth, ~truth))
    return (inside + outside) / 2, max(inside - outside, float(found.std()), 1e-3) / 2
