"""Fits what metadata adds to the text: a logistic regression on top of the out-of-fold probabilities.

Since it starts from probabilities, it serves every method and profile, and learns only what the text
does not already say.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.metadata.features import (
    MAX_ITEMS,
    apply_metadata,
    encode_metadata,
    from_log_odds,
    hash_features,
    log_odds,
)
from classmark_engine.categories.metadata.values import normalize_values, read_metadata
from classmark_engine.categories.predictions import Predictions, choose_by_thresholds
from classmark_engine.categories.stored import MetadataEncoding, MetadataModel
from classmark_engine.categories.validation.thresholds import fit_label_thresholds
from classmark_engine.page import Content

_MIN_DOCUMENTS = 20
_BINS = 8  # quantile bins, for a key with more distinct numbers than this
_PENALTIES = (3.0, 0.5, 0.08)  # L2, on the weights
_TEXT_WEIGHT_PENALTY = 10.0
# The text's weight multiplies every score, so its parameter is scaled to make L-BFGS better conditioned.
_TEXT_WEIGHT_STEP = 0.05
_MAX_WEIGHTS = 1_000_000  # features times categories
_MAX_SCORES = 4_000_000  # documents times categories, in one fit
_MAX_ITERATIONS = 60
_TINY = 1e-7


class MetadataLearner:
    """Fits a `MetadataModel` on the labelled documents' metadata and their text's out-of-fold predictions."""

    def __init__(self, examples: Examples, encoding: MetadataEncoding, text: Predictions) -> None:
        self._examples, self._encoding, self._text = examples, encoding, text
        self._features = encode_metadata(examples.documents[: examples.labelled], encoding)
        self._rows: Indices = np.flatnonzero(np.diff(self._features.indptr))
        self._thresholds = np.ones(examples.truth.shape[1], np.float32) if examples.multi_label else None
        self._penalty = _PENALTIES[0]

    def cross_validate(self) -> Predictions | None:
        """Choose the penalty and thresholds, and return out-of-fold predictions that use the metadata.

        Return None if too few documents have metadata, or if it does not lower the log loss.
        """
        if len(self._rows) < _MIN_DOCUMENTS:
            return None
        folds, truth = self._examples.folds, self._examples.truth
        first = np.flatnonzero(folds[0])
        losses = {}
        for self._penalty in _PENALTIES:
            held_out = self.held_out(folds[0], self._text.take(first))
            losses[self._penalty] = self._log_loss(held_out.probabilities, truth[first])
        self._penalty = min(losses, key=losses.__getitem__)

        result = self._text.take(np.arange(self._examples.labelled))  # a copy
        for fold in folds:
            rows = np.flatnonzero(fold)
            result.put(rows, self.held_out(fold, self._text.take(rows)))
        described, truth = result.take(self._rows), truth[self._rows]
        text_loss = self._log_loss(self._text.probabilities[self._rows], truth)
        if self._log_loss(described.probabilities, truth) >= text_loss:
            return None
        if self._examples.multi_label:
            self._thresholds = fit_label_thresholds(described.probabilities, truth)
            chosen = choose_by_thresholds(described.probabilities, described.familiar, self._thresholds)
            result.put(self._rows, chosen)
        return result

    def held_out(self, test_rows: Flags, text: Predictions) -> Predictions:
        """Add metadata to the `text` predictions for `test_rows`, by a model fitted on all other rows."""
        model = self._fit(self._rows[~test_rows[self._rows]])
        return apply_metadata(text, self._features[np.flatnonzero(test_rows)], model)

    def fit(self) -> MetadataModel:
        """Return the model of all rows."""
        return self._fit(self._rows)

    def _fit(self, rows: Indices) -> MetadataModel:
        multi_label, shape = (
            self._examples.multi_label,
            (self._features.shape[1], len(self._examples.truth.T)),
        )
        rows = rows[:: 1 + len(rows) * shape[1] // _MAX_SCORES]
        features, truth = self._features[rows], self._examples.truth[rows]
        text = log_odds(self._text.probabilities[rows], multi_label)

        def unpack(parameters: NDArray[np.float64]) -> tuple[float, Floats]:
            return 1 + _TEXT_WEIGHT_STEP * float(parameters[0]), parameters[1:].reshape(shape).astype(
                np.float32
            )

        def loss_and_gradient(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            text_weight, weights = unpack(parameters)
            probabilities = from_log_odds(text * text_weight + features @ weights, multi_label)
            errors = probabilities - (truth if multi_label else _given_truth(probabilities, truth))
            loss = self._log_loss(probabilities, truth) + _TEXT_WEIGHT_PENALTY * (text_weight - 1) ** 2 / 2
            loss += self._penalty * float(parameters[1:] @ parameters[1:]) / 2
            text_gradient = float(np.vdot(errors, text)) + _TEXT_WEIGHT_PENALTY * (text_weight - 1)
            gradient = features.T @ errors + self._penalty * weights
            return loss, np.append(_TEXT_WEIGHT_STEP * text_gradient, gradient.astype(np.float64))

        start, options = (
            np.zeros(1 + shape[0] * shape[1]),
            {"maxiter": _MAX_ITERATIONS, "ftol": 1e-5, "maxcor": 5},
        )
        text_weight, weights = unpack(
            minimize(loss_and_gradient, start, method="L-BFGS-B", jac=True, options=options).x
        )
        return MetadataModel(
            encoding=self._encoding, text_weight=text_weight, weights=weights, thresholds=self._thresholds
        )

    def _log_loss(self, probabilities: Floats, truth: Flags) -> float:
        multi_label = self._examples.multi_label
        likelihoods = np.abs(~truth - probabilities) if multi_label else (probabilities * truth).sum(axis=1)
        return float(-np.log(likelihoods + _TINY).sum(dtype=np.float64))


def fit_encoding(
    documents: Sequence[Content], keys: Sequence[str], categories: int
) -> MetadataEncoding | None:
    """Choose the bins for each key's numbers, and keep the commonest features.

    A feature must occur in two documents at least. Return None if none does.
    """
    metadata = list(map(read_metadata, documents))
    bin_edges = {}
    for key in keys:
        values = (value for one in metadata for value in normalize_values(one.get(key))[:MAX_ITEMS])
        numbers = [value for value in values if isinstance(value, float)]
        many = len(set(numbers)) > _BINS
        bin_edges[key] = np.quantile(numbers, np.arange(1, _BINS) / _BINS).tolist() if many else []
    counts = Counter(name for one in metadata for name in hash_features(one, bin_edges))
    kept = [name for name, count in counts.most_common(_MAX_WEIGHTS // categories) if count > 1]
    return MetadataEncoding(bin_edges=bin_edges, hashes=np.array(sorted(kept), np.uint64)) if kept else None


def count_documents(documents: Sequence[Content], keys: Sequence[str]) -> dict[str, int]:
    """Return how many of the documents have a value under each key."""
    metadata = list(map(read_metadata, documents))
    return {key: sum(bool(normalize_values(one.get(key))) for one in metadata) for key in keys}


def _given_truth(probabilities: Floats, truth: Flags) -> Floats:
    """Return the probabilities renormalized over each document's true labels, and 0 for other categories."""
    joint = (probabilities + np.float32(1e-30)) * truth
    return np.asarray(joint / joint.sum(axis=1, keepdims=True))
