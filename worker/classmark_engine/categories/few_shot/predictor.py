"""Predicts with a stored model of prototypes."""

from collections.abc import Sequence

import numpy as np

from classmark_engine.arrays import Flags, Floats, Indices
from classmark_engine.categories.few_shot.calibration import (
    Similarities,
    discount,
    sharpen_branches,
    to_label_probabilities,
    to_probabilities,
)
from classmark_engine.categories.predictions import (
    NONE_FLAGGED,
    Predictions,
    choose_best,
    choose_by_thresholds,
)
from classmark_engine.categories.stored import MAX_MARGIN, MORE_LIKELY_THAN_NOT, PrototypeModel
from classmark_engine.encoder.model import load_encoder
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.language import language_of

_MIN_FILLER_COSINE = 0.4
_MIN_RELATED_COSINE = 0.25  # between a filler and a category
_MIN_LEAD = 0.08  # in cosine with that category, of a document over the filler
_MAX_LAG = 0.2  # if both hold, the document may be this much nearer to the filler than to the category
_TINY = 1e-9


def predict_with_prototypes(
    model: PrototypeModel, documents: Sequence[Content], by_terms: Predictions | None
) -> Predictions:
    """Embed the documents, and predict their categories by their similarity to the prototypes.

    `by_terms` are the predictions of the model of terms that was trained on pseudo-labels, which are weighed
    in. It is None if the classifier has no such model.
    """
    embeddings = load_encoder(model["encoder"]).embed(documents)
    return predict_embedded(model, documents, embeddings, by_terms)


def predict_embedded(
    model: PrototypeModel, documents: Sequence[Content], embeddings: Floats, by_terms: Predictions | None
) -> Predictions:
    """Like `predict_with_prototypes`, for documents whose `embeddings` are already computed."""
    scores = similarities(model, embeddings, by_terms)
    probabilities = sharpen_branches(to_probabilities(scores, model["weights"]), model["branches"])
    if model["multi_label"]:
        probabilities = to_label_probabilities(probabilities)
    probabilities = discount(probabilities, scores.names, byte_lengths(documents), model["reliability"])
    familiar = has_topic(model, documents, embeddings)
    if model["multi_label"]:
        thresholds = np.full(len(model["names"]), MORE_LIKELY_THAN_NOT + MAX_MARGIN, np.float32)
        return choose_by_thresholds(probabilities, familiar, thresholds)
    return choose_best(probabilities, familiar, np.full(len(documents), NONE_FLAGGED))


def similarities(model: PrototypeModel, embeddings: Floats, by_terms: Predictions | None) -> Similarities:
    """Return the documents' cosines with the prototypes, and the other scores that the softmax weighs."""
    adapted = model["adapted"]
    return Similarities(
        names=_dot(embeddings, model["names"]),
        adapted=_dot(unit_length(embeddings - adapted["centre"]), adapted["prototypes"]) if adapted else None,
        log_shares=adapted["log_shares"] if adapted else None,
        terms=np.log(by_terms.probabilities + _TINY) if by_terms else None,
    )


def byte_lengths(documents: Sequence[Content]) -> Indices:
    """Return the length of each document's body in UTF-8."""
    return np.array([len(body(one).encode(errors="replace")) for one in documents], np.int64)


def has_topic(model: PrototypeModel, documents: Sequence[Content], embeddings: Floats) -> Flags:
    """Return a mask of the documents whose embeddings say something about their topic.

    It leaves out a document without letters, one in a language that the encoder lacks, and one that is more
    like filler (random letters, an error page, a cookie notice) than like any category.
    """
    to_fillers = _dot(embeddings, model["filler"])
    # The first filler is random Latin letters, near which the encoder also puts short texts in other scripts.
    to_fillers[[not body(one).isascii() for one in documents], 0] = 0
    placed = to_fillers.max(axis=1) < _MIN_FILLER_COSINE
    for row in np.flatnonzero(~placed).tolist():
        to_names, nearest = model["names"] @ embeddings[row], to_fillers[row].argmax()
        # A category may share the filler's subject, as a support desk's "Signing in" does.
        fillers_own = model["names"][to_names.argmax()] @ model["filler"][nearest]
        about_it = _MIN_RELATED_COSINE < fillers_own < to_names.max() - _MIN_LEAD
        placed[row] = to_names.max() > to_fillers[row, nearest] - about_it * _MAX_LAG
    return np.asarray(placed & np.array([_is_readable(one, model["languages"]) for one in documents], bool))


def unit_length(vectors: Floats) -> Floats:
    """Scale a vector, or each row of a table, to a length of one."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _TINY))


def _is_readable(document: Content, languages: Sequence[str]) -> bool:
    if not any(map(str.isalpha, body(document))):
        return False
    return not languages or language_of(document, sure=True) in (None, *languages)


def _dot(embeddings: Floats, prototypes: Floats) -> Floats:
    """Return `embeddings @ prototypes.T`, row by row so that rounding does not depend on the batch size."""
    return np.asarray((prototypes @ embeddings[:, :, None])[:, :, 0])
