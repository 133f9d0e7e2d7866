"""Trains one flat classifier: its heads, its model over embeddings, and its model of metadata."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.embedding.learners import choose_embedding_learner, fit_embedding_model
from classmark_engine.categories.examples import Examples
from classmark_engine.categories.head_selection import predict_held_out, select_heads
from classmark_engine.categories.linear.term_matrix import TermMatrices
from classmark_engine.categories.metadata.learner import MetadataLearner, fit_encoding
from classmark_engine.categories.predictions import Predictions
from classmark_engine.categories.stored import StoredClassifier
from classmark_engine.contract import Arrays, EngineError, TrainingConfig
from classmark_engine.encoder.model import Encoder

NO_WORDS = "The labelled documents have no words to learn from. Add some that have text."


class TrainedClassifier(NamedTuple):
    """A classifier that is ready to be stored, with its held-out predictions."""

    stored: StoredClassifier
    vectorizer: Arrays
    out_of_fold: Predictions
    recent: Predictions  # for the newest fold if there is one, and otherwise the same as `out_of_fold`
    novelty_limit: float
    top_terms: list[list[str]]  # for each category
    head_summaries: list[dict[str, Any]]
    libraries: tuple[str, ...]


def train_classifier(
    examples: Examples,
    config: TrainingConfig,
    encoder: Encoder | None,
    newest: Flags | None,
    names: Floats | None = None,
) -> TrainedClassifier:
    """Cross-validate, calibrate and fit a classifier.

    `newest` marks the newest documents, which are also held out and predicted as one extra fold. `names` has
    an embedding of each category's name, from which the model over embeddings starts.
    """
    matrices = TermMatrices(examples)
    if matrices["words"].vocabulary.width == 1:
        raise EngineError(NO_WORDS)

    embedding_learner = choose_embedding_learner(examples, encoder, names) if encoder else None

    def embedding_scores(folds: Sequence[Flags]) -> Floats | None:
        return (
            examples.cross_validate(embedding_learner.held_out_scores, folds) if embedding_learner else None
        )

    held_out_embeddings = embedding_scores(examples.folds)
    heads, out_of_fold = select_heads(matrices, config, held_out_embeddings)
    recent = None if newest is None else predict_held_out(heads, examples, embedding_scores([newest]), newest)
    fitted = [head.learner.fit(head.rule) for head in heads]
    has_cascade = any(head.rule["consultation"] for head in heads)
    stored = StoredClassifier(
        heads=[one.head for one in fitted],
        meaning=fit_embedding_model(embedding_learner, examples, held_out_embeddings, has_cascade),
        metadata=None,
    )
    classifier = TrainedClassifier(
        stored=stored,
        vectorizer={name: part for one in fitted for name, part in one.vectorizer.items()},
        out_of_fold=out_of_fold,
        recent=recent or out_of_fold,
        novelty_limit=novelty_limit(matrices["words"].novelty()),
        top_terms=fitted[0].top_terms(),
        head_summaries=[head.summary() for head in heads],
        libraries=fitted[0].libraries,
    )
    return add_metadata(classifier, examples, config.metadata_features, newest)


def add_metadata(
    classifier: TrainedClassifier, examples: Examples, keys: Sequence[str], newest: Flags | None
) -> TrainedClassifier:
    """Add a model of the metadata under `keys` to the classifier, if it lowers the held-out log loss."""
    labelled = examples.documents[: examples.labelled]
    if not (keys and (encoding := fit_encoding(labelled, keys, examples.truth.shape[1]))):
        return classifier
    learner = MetadataLearner(examples, encoding, classifier.out_of_fold)
    if not (improved := learner.cross_validate()):
        return classifier
    return classifier._replace(
        stored=classifier.stored | {"metadata": learner.fit()},
        out_of_fold=improved,
        recent=improved if newest is None else learner.held_out(newest, classifier.recent),
    )


def novelty_limit(held_out: Floats) -> float:
    """Return the share of unknown words at which an answer becomes unsure.

    `held_out` has each training document's share of words that would be unknown without that document. The
    limit lies halfway between their 99th percentile and 1.
    """
    return (1 + float(np.quantile(held_out, 0.99))) / 2
