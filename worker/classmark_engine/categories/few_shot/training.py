"""Trains a classifier from the categories' names, any labelled documents, and the unlabelled ones."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.classifier import Classifier
from classmark_engine.categories.classifier_training import TrainedClassifier, add_metadata, train_classifier
from classmark_engine.categories.embedding.pseudo_labels import MIN_POOL_PER_CATEGORY, label_surest
from classmark_engine.categories.examples import ENOUGH_LABELS, Examples, is_representative
from classmark_engine.categories.few_shot.calibration import (
    Adaptation,
    choose_branches,
    choose_reliability,
    choose_weights,
)
from classmark_engine.categories.few_shot.filler import embed_filler
from classmark_engine.categories.few_shot.names import embed_categories, measure_shape, set_apart
from classmark_engine.categories.few_shot.predictor import has_topic, predict_embedded
from classmark_engine.categories.few_shot.self_training import SelfTraining
from classmark_engine.categories.predictions import NONE_FLAGGED, Predictions, choose_best
from classmark_engine.categories.stored import PrototypeModel, StoredClassifier
from classmark_engine.contract import FEW_LABELS, TrainingConfig
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content

_NAME_WEIGHT = 1.5  # in labelled documents
_MIN_POOL = 30  # unlabelled documents, to adapt the prototypes
_MIN_POOL_FOR_PROTOTYPES, _MIN_POOL_FOR_TERMS = 2, 10  # per category
_MIN_POOL_PER_LABEL = 10
_MAX_POOL = 10_000  # finding neighbours takes time in the square of this
_SUREST_FOR_TERMS = 0.85  # of each category's documents


def needs_few_shot(labels: Sequence[Sequence[str]], categories: Collection[str], unlabelled: int) -> bool:
    """Return whether a project with described categories has too few labels for the ordinary model.

    The limit is `ENOUGH_LABELS` per category. It rises to `FEW_LABELS` if unlabelled documents far outnumber
    the labelled ones, since the ordinary model does not learn from them. Any number of labels is too few if
    many categories have none and there are too few unlabelled documents to give those pseudo-labels.
    """
    outnumbered = unlabelled >= _MIN_POOL_PER_LABEL * len(labels)
    if len(labels) < (FEW_LABELS if outnumbered else ENOUGH_LABELS) * len(categories):
        return True
    used = {label for given in labels for label in given}
    return not is_representative(
        len(labels), len(used), len(categories)
    ) and unlabelled < MIN_POOL_PER_CATEGORY * len(categories)


class FittedPrototypes(NamedTuple):
    """A model of prototypes, and the model of terms that learned from its pseudo-labels, if there is one."""

    model: PrototypeModel
    terms: TrainedClassifier | None
    adaptation: Adaptation | None
    pseudo_labels: int

    def predict_by_terms(self, documents: Sequence[Content]) -> Predictions | None:
        """Return the predictions of the model of terms alone, or None if there is no such model."""
        return self.terms and Classifier(self.terms.stored, self.terms.vectorizer).predict(documents)[0]


class FewShotLearner:
    """Fits prototypes to the labelled `examples` and the `unlabelled` documents. It embeds each text once."""

    def __init__(
        self,
        examples: Examples,
        categories: Sequence[str],
        *,
        aliases: Mapping[str, Sequence[str]],
        unlabelled: Sequence[Content],
        config: TrainingConfig,
        encoder: Encoder,
    ) -> None:
        self._examples, self._config, self._encoder = examples, config, encoder
        descriptions = config.categories or {}
        self._descriptions = [f"{label}: {descriptions.get(label, '')}" for label in categories]
        self._names = embed_categories(categories, descriptions, aliases, encoder)
        self.shape = measure_shape(categories, self._names)
        self._filler = embed_filler(encoder)
        self._labelled = encoder.embed(examples.documents)
        min_pool = max(_MIN_POOL, _MIN_POOL_FOR_PROTOTYPES * len(categories))
        pool = unlabelled[:_MAX_POOL] if min(len(unlabelled), _MAX_POOL) >= min_pool else ()
        embeddings = encoder.embed(pool)
        kept = np.flatnonzero(has_topic(self._unadapted(self._names), pool, embeddings))
        self._pool = [pool[row] for row in kept.tolist()]
        self._read_words = len(kept) >= _MIN_POOL_FOR_TERMS * len(categories)
        self._self_training = (
            SelfTraining(self._pool, embeddings[kept], len(categories), read_words=self._read_words)
            if len(kept) >= min_pool
            else None
        )

    def train(self) -> tuple[TrainedClassifier, int]:
        """Cross-validate and fit. Return the classifier, and the number of pseudo-labels that it learned."""
        model, terms, _, pseudo_labels = self.fit(np.ones(self._examples.labelled, bool))
        out_of_fold = self._cross_validate()
        classifier = TrainedClassifier(
            stored=StoredClassifier(
                heads=terms.stored["heads"] if terms else [], meaning=None, metadata=None, prototypes=model
            ),
            vectorizer=terms.vectorizer if terms else {},
            out_of_fold=out_of_fold,
            recent=out_of_fold,
            novelty_limit=np.inf,  # unknown words are no obstacle to the encoder
            top_terms=terms.top_terms if terms else [[] for _ in self._names],
            head_summaries=terms.head_summaries if terms else [],
            libraries=terms.libraries if terms else (),
        )
        return add_metadata(classifier, self._examples, self._config.metadata_features, None), pseudo_labels

    def fit(self, train_rows: Flags) -> FittedPrototypes:
        """Fit with the labelled documents in `train_rows`."""
        truth, count = self._examples.truth[train_rows], len(self._names)
        model = self._unadapted(_add_labelled(self._names, self._labelled[train_rows], truth))
        adaptation, terms, pseudo_labels = None, None, 0
        if self._self_training:
            model["adapted"], adaptation, odds = self._self_training.adapt(model["names"])
            pseudo_labels = len(self._pool)
            if self._read_words:
                terms = self._train_terms(train_rows, label_surest(odds, _SUREST_FOR_TERMS))
        model["weights"] = choose_weights(count, adaptation)
        model["branches"] = choose_branches(self.shape, adaptation)
        model["reliability"] = choose_reliability(count, self.shape, adaptation)
        return FittedPrototypes(model=model, terms=terms, adaptation=adaptation, pseudo_labels=pseudo_labels)

    def _unadapted(self, vectors: Floats) -> PrototypeModel:
        """Return a model with prototypes made from `vectors`, one per category, and no self-training."""
        return PrototypeModel(
            encoder=self._encoder.fingerprint,
            languages=sorted(self._encoder.languages),
            names=set_apart(vectors),
            adapted=None,
            filler=self._filler,
            weights=choose_weights(len(vectors), None),
            branches=choose_branches(self.shape, None),
            reliability=choose_reliability(len(vectors), self.shape, None),
            multi_label=self._examples.multi_label,
        )

    def _train_terms(self, train_rows: Flags, pseudo_labels: Flags) -> TrainedClassifier:
        """Train a model of terms, which reads the whole of a document and knows the project's own words."""
        examples, picked = self._examples, np.flatnonzero(pseudo_labels.any(axis=1))
        documents = [
            *(examples.documents[row] for row in np.flatnonzero(train_rows).tolist()),
            *self._descriptions,
            *(self._pool[row] for row in picked.tolist()),
        ]
        own = np.eye(len(self._names), dtype=bool)
        truth = np.vstack([examples.truth[train_rows], own, pseudo_labels[picked]])
        config = msgspec.structs.replace(self._config, metadata_features=())
        return train_classifier(Examples(documents, truth, labelled=0, multi_label=False), config, None, None)

    def _cross_validate(self) -> Predictions:
        examples, count = self._examples, self._examples.labelled
        out_of_fold = choose_best(
            np.zeros(examples.truth.shape, np.float32), np.zeros(count, bool), np.full(count, NONE_FLAGGED)
        )
        for fold in examples.folds:
            fitted, rows = self.fit(~fold), np.flatnonzero(fold)
            documents = [examples.documents[row] for row in rows.tolist()]
            by_terms = fitted.predict_by_terms(documents)
            out_of_fold.put(rows, predict_embedded(fitted.model, documents, self._labelled[rows], by_terms))
        return out_of_fold


def _add_labelled(names: Floats, embeddings: Floats, truth: Flags) -> Floats:
    """Return, for each category, the weighted mean of the embeddings of its name and labelled documents.

    The average offset between documents and names is subtracted from the documents first. Otherwise the
    categories that have labels would attract every document.
    """
    sizes = truth.sum(axis=0, dtype=np.float32)[:, None]
    sums, labelled = csr_array(truth).T @ embeddings, sizes[:, 0] > 0
    shared = (sums[labelled] / sizes[labelled] - names[labelled]).sum(axis=0) / (int(labelled.sum()) + 1)
    return np.asarray((_NAME_WEIGHT * names + sums - sizes * shared) / (_NAME_WEIGHT + sizes), np.float32)
