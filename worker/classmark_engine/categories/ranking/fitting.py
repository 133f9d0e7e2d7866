"""Fits a ranker, and makes out-of-fold rankings of the training documents."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, hstack

from classmark_engine.arrays import Flags, Floats, Indices, unit_rows
from classmark_engine.categories.hierarchy import Level
from classmark_engine.categories.ranking.combiner import combine, fit_combiner
from classmark_engine.categories.ranking.embeddings import MAX_DOCUMENTS, EmbeddingSpace
from classmark_engine.categories.ranking.index import NO_ITEM, build_index
from classmark_engine.categories.ranking.ranker import LONGEST_POSTINGS, Ranking, Shortlister
from classmark_engine.categories.ranking.shortlist import Shortlists, with_branches
from classmark_engine.categories.ranking.stored import Halves, Items, StoredNames, StoredRanker
from classmark_engine.categories.ranking.svm import FOLDS, fit_linear_models
from classmark_engine.categories.ranking.terms import Reading, TermSpace
from classmark_engine.categories.stored import read_only
from classmark_engine.categories.validation.metrics import are_labels
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content
from classmark_engine.text.tokenizer import batches

KEPT_PLACES = 20
"""How many of the best categories are kept from each held-out ranking."""

_COMBINER_DOCUMENTS = 6000
_CHUNK = 2048


class TrainingSet(NamedTuple):
    """What a ranker learns from."""

    documents: Sequence[Content]  # in an order that mixes the categories
    truth: csr_array  # document by category
    folds: Items
    declared: Flags  # by category: whether it would be known without any document
    multi_label: bool
    top_level: Level | None  # in a hierarchy


class FittedRanker(NamedTuple):
    """A ranker that lacks only its thresholds, with what validation found."""

    stored: StoredRanker
    held_out: Ranking
    novelty: Floats  # by document, held out
    weights: csr_array  # of the linear models, as category by term


class _Embedded(NamedTuple):
    """The embeddings of all training documents, and the space that a ranker keeps."""

    documents: Halves
    sums: Floats  # by category
    space: EmbeddingSpace


def fit_ranker(
    training_set: TrainingSet, space: TermSpace, names: StoredNames, encoded: tuple[Encoder, Floats] | None
) -> FittedRanker:
    """Fit a ranker. `encoded` is the encoder, if the profile has one, with its embeddings of the names."""
    documents, truth, folds, _, multi_label, top_level = training_set
    vectors = space.all_vectors(documents)
    index = build_index(vectors, LONGEST_POSTINGS)
    label_bounds, labels = read_only([truth.indptr.astype(np.int64), truth.indices.astype(np.int32)])
    shortlister = Shortlister(index, label_bounds, labels, names, truth.shape[1])
    embedded = _embed(training_set, *encoded) if encoded else None
    support = np.array([truth[folds != fold].sum(axis=0) for fold in range(FOLDS + 1)], np.int32)

    listed, signals = shortlister.allocate(len(documents), embedded=bool(embedded))
    novelty = np.empty(len(documents), np.float32)
    for rows, reading, (some, found) in _shortlist_held_out(training_set, vectors, shortlister, embedded):
        # Drop undeclared categories that occur only in this fold: a model without it would not know them.
        known = (support[folds[rows[0]], some] > 0) | training_set.declared[some]
        listed[rows], signals[rows] = np.where(known, some, NO_ITEM), found
        novelty[rows] = space.held_out_novelty(reading)
    branches = (top_level.group_of + truth.shape[1]).astype(np.int32) if top_level else None
    targets = hstack([truth, top_level.group(truth)], format="csr") if top_level else truth
    close = np.tile(shortlister.are_close(signals), 2 if top_level else 1)
    linear = fit_linear_models(vectors, targets, with_branches(listed, branches), folds, close)
    del vectors

    def shortlists(rows: slice) -> Shortlists:
        taught = support[folds[rows, None], listed[rows]] > 0
        return Shortlists.of(listed[rows], signals[rows], linear.held_out[rows], taught)

    sample = slice(_COMBINER_DOCUMENTS)
    right = are_labels(truth[sample], listed[sample])
    combiner = fit_combiner(shortlists(sample), right, embedded=bool(embedded))
    shape = len(documents), KEPT_PLACES
    held_out = Ranking(np.empty(shape, np.int32), np.empty(shape, np.float32))
    for first in range(0, len(documents), _CHUNK):
        chunk = slice(first, first + _CHUNK)
        ranking = Ranking.of(listed[chunk], combine(combiner, shortlists(chunk), multi_label=multi_label))
        held_out.categories[chunk] = ranking.categories[:, :KEPT_PLACES]
        held_out.probabilities[chunk] = ranking.probabilities[:, :KEPT_PLACES]
    stored = StoredRanker(
        documents=index,
        label_bounds=label_bounds,
        labels=labels,
        support=support[FOLDS].copy(),
        weights=build_index(linear.weights),
        biases=linear.biases,
        branches=branches,
        names=names,
        embeddings=embedded.space.store(encoded[0].fingerprint) if embedded and encoded else None,
        combiner=combiner,
        thresholds=None,
        parent_threshold=1.0,
    )
    return FittedRanker(stored, held_out, novelty, linear.weights)


def _embed(training_set: TrainingSet, encoder: Encoder, names: Floats) -> _Embedded:
    embeddings = np.vstack(
        [encoder.embed(batch).astype(np.float16) for _, batch in batches(training_set.documents)]
    )
    sums = sum(
        _sum_by_category(training_set.truth, embeddings, np.flatnonzero(training_set.folds == fold))
        for fold in range(FOLDS)
    )
    rows = np.arange(min(len(embeddings), MAX_DOCUMENTS), dtype=np.int32)
    space = EmbeddingSpace(rows, embeddings[rows].astype(np.float32), names, unit_rows(np.asarray(sums)))
    return _Embedded(embeddings, np.asarray(sums), space)


def _sum_by_category(truth: csr_array, embeddings: Halves, rows: Indices) -> Floats:
    return np.asarray(truth[rows].T @ embeddings[rows].astype(np.float32))


def _shortlist_held_out(
    training_set: TrainingSet, vectors: csr_array, shortlister: Shortlister, embedded: _Embedded | None
) -> Iterator[tuple[Indices, Reading, tuple[Items, Floats]]]:
    """Yield batches of rows, each with its tokenized documents and its out-of-fold shortlists and signals."""
    documents, truth, folds, *_ = training_set
    for fold in np.unique(folds):
        members, space = np.flatnonzero(folds == fold), None
        if embedded:
            others = embedded.sums - _sum_by_category(truth, embedded.documents, members)
            others[truth[folds != fold].sum(axis=0) == 0] = 0  # or rounding errors would become a centroid
            space = embedded.space.keeping(folds != fold, unit_rows(others))
        for first, batch in batches(members.tolist()):
            rows, reading = members[first : first + len(batch)], Reading([documents[row] for row in batch])
            neighbours = shortlister.neighbours(vectors[rows], (folds[rows], folds))
            own = (space, embedded.documents[rows].astype(np.float32)) if space and embedded else None
            yield rows, reading, shortlister.shortlist(reading, neighbours, own)
