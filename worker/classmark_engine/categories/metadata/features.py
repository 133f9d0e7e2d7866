"""Turns metadata into features, and adds their evidence to the probabilities that the text gave."""

import bisect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit, softmax
from xxhash import xxh3_64_intdigest

from classmark_engine.arrays import Floats
from classmark_engine.categories.metadata.values import normalize_values, read_metadata
from classmark_engine.categories.predictions import (
    NONE_FLAGGED,
    Predictions,
    choose_best,
    choose_by_thresholds,
)
from classmark_engine.categories.stored import MetadataEncoding, MetadataModel
from classmark_engine.page import Content

MAX_ITEMS = 100
"""How many items of a list, and words of a text, are read."""

_RULED_OUT = 0.2  # a flagged rare category is dropped if metadata cuts its probability below this share
_TINY = 1e-6


def hash_features(metadata: Mapping[str, Any], bin_edges: Mapping[str, Sequence[float]]) -> dict[int, float]:
    """Return the metadata's features, as a map from a feature's hash to its value.

    Only the keys in `bin_edges` are read. Each of their values is a feature, and so are a number's bin and
    the words of a text that has several.
    """
    features: dict[str, float] = {}
    for key, edges in bin_edges.items():
        for value in normalize_values(metadata.get(key))[:MAX_ITEMS]:
            features[f"{key}\0{value}"] = 1
            if isinstance(value, float):
                if edges:
                    features[f"{key}\0range\0{bisect.bisect(edges, value)}"] = 1
            elif len(words := value.split()[:MAX_ITEMS]) > 1:
                features |= {f"{key}\0word\0{word}": len(words) ** -0.5 for word in words}
    return {xxh3_64_intdigest(name.encode()): weight for name, weight in features.items()}


def encode_metadata(documents: Sequence[Content], encoding: MetadataEncoding) -> csr_array:
    """Return a matrix of document by feature. Features that training did not keep are left out."""
    found = [hash_features(read_metadata(document), encoding["bin_edges"]) for document in documents]
    rows = np.repeat(np.arange(len(found)), list(map(len, found)))
    hashes = np.fromiter((name for features in found for name in features), np.uint64)
    weights = np.fromiter((weight for features in found for weight in features.values()), np.float32)
    vocabulary = encoding["hashes"]
    columns = vocabulary.searchsorted(hashes).clip(max=len(vocabulary) - 1)
    known = vocabulary[columns] == hashes
    return csr_array((weights[known], (rows[known], columns[known])), shape=(len(found), len(vocabulary)))


def log_odds(probabilities: Floats, multi_label: bool) -> Floats:
    """Return the logits of multi-label probabilities, or the logarithms of single-label ones."""
    clipped = probabilities.clip(_TINY, 1 - _TINY)
    return np.asarray(logit(clipped) if multi_label else np.log(clipped))


def from_log_odds(odds: Floats, multi_label: bool) -> Floats:
    """Return the probabilities that `log_odds` stand for."""
    return np.asarray(expit(odds) if multi_label else softmax(odds, axis=1))


def apply_metadata(predictions: Predictions, features: csr_array, model: MetadataModel) -> Predictions:
    """Return the predictions updated by the metadata. Documents with no known feature are unchanged."""
    rows, thresholds = np.flatnonzero(np.diff(features.indptr)), model["thresholds"]
    text, multi_label = predictions.take(rows), thresholds is not None
    odds = (
        log_odds(text.probabilities, multi_label) * model["text_weight"] + features[rows] @ model["weights"]
    )
    probabilities = from_log_odds(odds, multi_label)
    result = predictions.take(np.arange(features.shape[0]))  # a copy
    if thresholds is None:
        flagged = np.arange(len(rows)), text.flagged_rare
        ruled_out = probabilities[flagged] < _RULED_OUT * text.probabilities[flagged]
        result.put(
            rows,
            choose_best(probabilities, text.familiar, np.where(ruled_out, NONE_FLAGGED, text.flagged_rare)),
        )
    else:
        result.put(rows, choose_by_thresholds(probabilities, text.familiar, thresholds))
    return result
