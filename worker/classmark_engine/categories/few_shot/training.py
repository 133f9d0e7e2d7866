"""Trains a classifier from the categories' names, any labelled documents, and the unlabelled ones."""

import random
import string
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.categories.classifier import Classifier
from classmark_engine.categories.classifier_training import TrainedClassifier, train_classifier
from classmark_engine.categories.embedding.pseudo_labels import MIN_POOL_PER_CATEGORY, label_surest
from classmark_engine.categories.examples import ENOUGH_LABELS, Examples, is_representative
from classmark_engine.categories.few_shot.calibration import Adaptation, choose_weights
from classmark_engine.categories.few_shot.names import embed_categories
from classmark_engine.categories.few_shot.predictor import has_topic, predict_embedded, unit_length
from classmark_engine.categories.predictions import NO_FIND, Predictions, choose_best
from classmark_engine.categories.stored import AdaptedPrototypes, PrototypeModel, StoredClassifier
from classmark_engine.contract import TrainingConfig
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content

_NAME_WEIGHT = 1.5  # in labelled documents
_MIN_POOL = 30  # unlabelled documents, to adapt the prototypes
_MIN_POOL_FOR_PROTOTYPES, _MIN_POOL_FOR_TERMS = 2, 10  # per category
_SUREST_SHARES = (0.5, 0.8, 1.0, 1.0)  # of a category's documents, in each round of self-training
_SUREST_FOR_TERMS = 0.65
_ANCHOR_WEIGHT = 0.2  # of the names' prototype, beside the mean of a category's documents
_SHRINKAGE = 3  # in documents: the mean of fewer counts for less

_FILLER = (
    "Lorem ipsum dolor sit amet, consectetur adipiscing elit, sed do eiusmod tempor incididunt ut labore.",
    "404 Not Found. Sorry, the page that you asked for does not exist.",
    "500 Internal Server Error. The service is unavailable, so please try again later.",
    "Access denied. Please enable JavaScript and verify that you are human to continue.",
    "We use cookies on this site. Accept all cookies or manage your preferences.",
    "Sign in to continue. Enter your email and password, or create an account.",
    "Home. About us. Contact. Terms of use. Privacy policy. All rights reserved.",
    "Hello, how are you? Thanks, that is fine. See you later.",
    "This is a test. Sample text goes here.",
)


def needs_few_shot(labels: Sequence[Sequence[str]], categories: Collection[str], unlabelled: int) -> bool:
    """Return whether described categories have too few labels for the ordinary model.

    So they have if many have none, and there are too few unlabelled documents to give them pseudo-labels.
    """
    if len(labels) < ENOUGH_LABELS * len(categories):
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
        """Return the predictions of the model of terms alone."""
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
        self._filler = np.vstack(
            [unit_length(encoder.embed(_random_letters()).sum(axis=0)), encoder.embed(_FILLER)]
        )
        self._labelled = encoder.embed(examples.documents)
        self._min_pool = max(_MIN_POOL, _MIN_POOL_FOR_PROTOTYPES * len(categories))
        pool = unlabelled if len(unlabelled) >= self._min_pool else ()
        embeddings = encoder.embed(pool)
        kept = np.flatnonzero(has_topic(self._unadapted(self._names), pool, embeddings))
        self._pool, self._pool_embeddings = [pool[row] for row in kept.tolist()], embeddings[kept]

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
        return classifier, pseudo_labels

    def fit(self, train_rows: Flags) -> FittedPrototypes:
        """Fit with the labelled documents in `train_rows`."""
        truth, count = self._examples.truth[train_rows], len(self._names)
        model = self._unadapted(_add_labelled(self._names, self._labelled[train_rows], truth))
        adaptation, terms, pseudo_labels = None, None, 0
        if len(self._pool) >= self._min_pool:
            model["adapted"], scores = _adapt(model["names"], self._pool_embeddings)
            adaptation = Adaptation.of(self._pool_embeddings @ model["names"].T, scores)
            pseudo_labels = len(self._pool)
            if len(self._pool) >= _MIN_POOL_FOR_TERMS * count:
                terms = self._train_terms(train_rows, label_surest(scores, _SUREST_FOR_TERMS))
        model["weights"] = choose_weights(count, adaptation)
        return FittedPrototypes(model=model, terms=terms, adaptation=adaptation, pseudo_labels=pseudo_labels)

    def _unadapted(self, vectors: Floats) -> PrototypeModel:
        """Return a model whose prototypes are what sets each category's vector apart from the others."""
        return PrototypeModel(
            encoder=self._encoder.fingerprint,
            languages=sorted(self._encoder.languages),
            names=unit_length(vectors - vectors.mean(axis=0)),
            adapted=None,
            filler=self._filler,
            weights=choose_weights(len(vectors), None),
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
            np.zeros(examples.truth.shape, np.float32), np.zeros(count, bool), np.full(count, NO_FIND)
        )
        for fold in examples.folds:
            fitted, rows = self.fit(~fold), np.flatnonzero(fold)
            documents = [examples.documents[row] for row in rows.tolist()]
            by_terms = fitted.predict_by_terms(documents)
            out_of_fold.put(rows, predict_embedded(fitted.model, documents, self._labelled[rows], by_terms))
        return out_of_fold


def _add_labelled(names: Floats, embeddings: Floats, truth: Flags) -> Floats:
    """Return the weighted mean of each category's name and its labelled documents.

    What the documents of all categories share is taken off, or those with labels would draw every document.
    """
    sizes = truth.sum(axis=0, dtype=np.float32)[:, None]
    sums, labelled = csr_array(truth).T @ embeddings, sizes[:, 0] > 0
    shared = (sums[labelled] / sizes[labelled] - names[labelled]).sum(axis=0) / (int(labelled.sum()) + 1)
    return np.asarray((_NAME_WEIGHT * names + sums - sizes * shared) / (_NAME_WEIGHT + sizes), np.float32)


def _adapt(names: Floats, embeddings: Floats) -> tuple[AdaptedPrototypes, Floats]:
    """Move each prototype towards its nearest unlabelled documents. Return their similarities too."""
    centre = embeddings.mean(axis=0)
    centred, prototypes = unit_length(embeddings - centre), names
    for share in _SUREST_SHARES:
        members = label_surest(centred @ prototypes.T, share)
        means = csr_array(members).T @ centred / (members.sum(axis=0, dtype=np.float32)[:, None] + _SHRINKAGE)
        prototypes = unit_length(_ANCHOR_WEIGHT * names + means)
    return AdaptedPrototypes(centre=centre, prototypes=prototypes), centred @ prototypes.T


def _random_letters() -> list[str]:
    draw = random.Random(0)
    return [
        " ".join("".join(draw.choices(string.ascii_lowercase, k=draw.randint(2, 10))) for _ in range(words))
        for words in (4, 20) * 8
    ]
