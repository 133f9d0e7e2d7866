"""The methods that read a matrix of features, which is all but the deep ones."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.named.method import Lesson, Rows
from classmark_engine.categories.named.occlusion import heaviest, leave_out
from classmark_engine.contract import Arrays, Term
from classmark_engine.features.fitting import Features, fit_features
from classmark_engine.page import Content

_MOST_WEIGHTS = 32_000_000  # columns times categories
_TERMS_TRIED = 200


def weighted_sums(model: Arrays, rows: csr_array) -> Floats:
    return np.asarray(rows @ model["weights"] + model["biases"])


@dataclass
class OnFeatures:
    """`learn` and `predict` see sparse rows of about unit length, with the most telling columns only.

    Without `predict`, `learn` gives `weights`, column by category, and `biases`; these explain too.
    """

    learn: Callable[[Lesson], Arrays]
    features: tuple[str, ...]
    predict: Callable[[Any, csr_array], Floats] = weighted_sums
    open: Callable[[Arrays], Any] = dict  # makes what `predict` is given, once for each load
    libraries: tuple[str, ...] = ()
    most_documents: int = 200_000
    most_columns: int = _MOST_WEIGHTS

    def read(
        self, documents: Sequence[Content], features: Sequence[str], stop_words: Sequence[str], truth: Flags
    ) -> tuple[Arrays, Rows]:
        fitted, matrix = fit_features(documents, features, stop_words=stop_words, truth=truth)
        return fitted.stored, csr_array(matrix)

    def fit(self, vectorizer: Arrays, lesson: Lesson) -> Arrays:
        most = min(self.most_columns, _MOST_WEIGHTS // lesson.truth.shape[1])
        columns = _telling_columns(lesson.rows, lesson.truth, most)
        rows = lesson.rows[:, columns]
        scale = float(np.sqrt(rows.shape[0] / max(rows.data @ rows.data, 1e-12)))
        rows.data *= scale
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
        places = np.full(lesson.rows.shape[1], -1, np.int32)
        places[columns] = np.arange(len(columns))
        learnt = self.learn(lesson._replace(rows=rows))
        return {"places": places, "width": len(columns), "scale": scale, "learnt": learnt}

    def load(self, vectorizer: Arrays, model: Arrays) -> "_Predictor":
        weights = model["learnt"]["weights"] if self.predict is weighted_sums else None
        predict = partial(self.predict, self.open(model["learnt"]))
        features = Features(vectorizer)
        return _Predictor(features, model, predict, weights, self.libraries + features.libraries)


@dataclass
class _Predictor:
    features: Features
    model: Arrays
    predict: Callable[[csr_array], Floats]
    weights: Floats | None
    libraries: tuple[str, ...]

    def scores(self, documents: Sequence[Content], like: Content | None = None) -> Floats:
        return self.predict(self._narrow(self.features.transform(documents, like=like)))

    def explain(self, document: Content, category: int) -> list[Term]:
        """Runs of characters and dense views have weights too, but none that belongs to a word."""
        spelled = self.features.terms(document)
        if not spelled or "char-ngrams" in self.features.views:
            return leave_out(document, lambda texts: self.scores(texts, document)[:, category])
        row = self._narrow(self.features.transform([document]))
        terms = dict(zip(self.model["places"][list(spelled)].tolist(), spelled.values(), strict=True))
        used = np.flatnonzero(np.isin(row.indices, list(terms)))
        if self.weights is None:
            used = used[np.argsort(-row.data[used], kind="stable")[:_TERMS_TRIED]]
            variants = row[np.zeros(1 + len(used), np.intp)]
            variants.data[variants.indptr[1:-1] + used] = 0
            whole, *without = self.predict(variants)[:, category]
            parts = whole - np.array(without)
        else:
            parts = row.data[used] * self.weights[row.indices[used], category]
        totals: defaultdict[str, float] = defaultdict(float)
        for column, part in zip(row.indices[used].tolist(), parts.tolist(), strict=True):
            totals[terms[column]] += part
        return heaviest(totals)

    def _narrow(self, matrix: Rows) -> csr_array:
        rows = csr_array(matrix)
        places = self.model["places"][rows.indices]
        kept = places >= 0
        bounds = np.concatenate([[0], kept.cumsum()])[rows.indptr].astype(np.int32)
        shape = rows.shape[0], self.model["width"]
        return csr_array((rows.data[kept] * np.float32(self.model["scale"]), places[kept], bounds), shape)


def _telling_columns(rows: csr_array, truth: Flags, most: int) -> Indices:
    """By a kind of chi-squared that allows negative values, and that large categories do not rule."""
    mass = abs(rows).sum(axis=0)
    if np.count_nonzero(mass) <= most:
        return np.flatnonzero(mass) if mass.any() else np.arange(1)
    support = truth.sum(axis=0)
    sums = csr_array(truth.T, dtype=np.float32) @ rows
    totals = rows.sum(axis=0)
    spread = (len(truth) / support) @ sums.power(2) - 2 * totals * sums.sum(axis=0)
    spread += totals**2 * support.sum() / len(truth)
    return np.sort(np.argsort(-spread / mass.clip(1e-12), kind="stable")[:most])
