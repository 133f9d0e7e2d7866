"""The methods that read a matrix of features, which is all but the deep ones."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.named.method import Rows, TrainingData
from classmark_engine.categories.named.occlusion import explain_by_occlusion, top_weights
from classmark_engine.contract import Arrays, Term
from classmark_engine.features.fitting import Features, fit_features
from classmark_engine.page import Content

_MAX_WEIGHTS = 32_000_000  # columns times categories
_TERMS_TRIED = 200


def weighted_sums(model: Arrays, rows: csr_array) -> Floats:
    """Return the scores of a linear model."""
    return np.asarray(rows @ model["weights"] + model["biases"])


@dataclass
class FeatureMethod:
    """A `Method` made from a function that fits a classifier on a feature matrix, and one that predicts.

    Both see sparse rows of about unit length, with only the selected columns. Without `predict`, the model
    is linear: `fit_arrays` returns `weights`, column by category, and `biases`, which also explain answers.
    """

    fit_arrays: Callable[[TrainingData], Arrays]
    features: tuple[str, ...]
    predict: Callable[[Any, csr_array], Floats] = weighted_sums
    open: Callable[[Arrays], Any] = dict  # turns the stored arrays into what `predict` is given
    libraries: tuple[str, ...] = ()
    max_documents: int = 200_000
    max_columns: int = _MAX_WEIGHTS

    def read(
        self, documents: Sequence[Content], features: Sequence[str], stop_words: Sequence[str], truth: Flags
    ) -> tuple[Arrays, Rows]:
        fitted, matrix = fit_features(documents, features, stop_words=stop_words, truth=truth)
        return fitted.stored, csr_array(matrix)

    def fit(self, vectorizer: Arrays, data: TrainingData) -> Arrays:
        limit = min(self.max_columns, _MAX_WEIGHTS // data.truth.shape[1])
        columns = _select_columns(data.rows, data.truth, limit)
        rows = data.rows[:, columns]
        scale = float(np.sqrt(rows.shape[0] / max(rows.data @ rows.data, 1e-12)))
        rows.data *= scale
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
        places = np.full(data.rows.shape[1], -1, np.int32)
        places[columns] = np.arange(len(columns))
        arrays = self.fit_arrays(data._replace(rows=rows))
        return {"places": places, "width": len(columns), "scale": scale, "learnt": arrays}

    def load(self, vectorizer: Arrays, model: Arrays) -> "_Loaded":
        weights = model["learnt"]["weights"] if self.predict is weighted_sums else None
        predict = partial(self.predict, self.open(model["learnt"]))
        features = Features(vectorizer)
        return _Loaded(
            features=features,
            model=model,
            predict=predict,
            weights=weights,
            libraries=self.libraries + features.libraries,
        )


@dataclass
class _Loaded:
    """The `LoadedMethod` of a `FeatureMethod`."""

    features: Features
    model: Arrays
    predict: Callable[[csr_array], Floats]
    weights: Floats | None
    libraries: tuple[str, ...]

    def scores(self, documents: Sequence[Content], like: Content | None = None) -> Floats:
        return self.predict(self._keep_selected(self.features.transform(documents, like=like)))

    def explain(self, document: Content, category: int) -> list[Term]:
        """Return the terms that add most to the score, found by occlusion if the features are not words."""
        spelled = self.features.terms(document)
        if not spelled or "char-ngrams" in self.features.views:
            return explain_by_occlusion(document, lambda texts: self.scores(texts, document)[:, category])
        row = self._keep_selected(self.features.transform([document]))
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
        return top_weights(totals)

    def _keep_selected(self, matrix: Rows) -> csr_array:
        rows = csr_array(matrix)
        places = self.model["places"][rows.indices]
        kept = places >= 0
        bounds = np.concatenate([[0], kept.cumsum()])[rows.indptr].astype(np.int32)
        shape = rows.shape[0], self.model["width"]
        return csr_array((rows.data[kept] * np.float32(self.model["scale"]), places[kept], bounds), shape)


def _select_columns(rows: csr_array, truth: Flags, limit: int) -> Indices:
    """Select up to `limit` columns by a chi-squared that allows negative values and balances categories."""
    mass = abs(rows).sum(axis=0)
    if np.count_nonzero(mass) <= limit:
        return np.flatnonzero(mass) if mass.any() else np.arange(1)
    support = truth.sum(axis=0)
    sums = csr_array(truth.T, dtype=np.float32) @ rows
    totals = rows.sum(axis=0)
    spread = (len(truth) / support) @ sums.power(2) - 2 * totals * sums.sum(axis=0)
    spread += totals**2 * support.sum() / len(truth)
    return np.sort(np.argsort(-spread / mass.clip(1e-12), kind="stable")[:limit])
