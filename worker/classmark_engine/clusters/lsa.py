"""Learns the space by latent semantic analysis."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.preprocessing import normalize

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.clusters.space import AXES, Meaning, StoredSpace, damped
from classmark_engine.contract import EngineError
from classmark_engine.decomposition.scaling import column_scales
from classmark_engine.decomposition.svd import main_axes
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.idf import count_document_frequency, positive_idf
from classmark_engine.text.stop_words import StopWords
from classmark_engine.text.tokenizer import Terms, batches, word_terms
from classmark_engine.text.vocabulary import UNKNOWN, Vocabulary

MAX_TERMS = 60_000
_MEAN_SAMPLE = 500


class Weighed(NamedTuple):
    vocabulary: Vocabulary
    weights: Floats
    matrix: csr_array  # a row of unit length a document


def weigh(documents: Sequence[Content], stop_words: Sequence[str] = ()) -> Weighed:
    """TF-IDF over the terms that documents share, each divided by its prominence."""

    def read() -> Iterator[Terms]:
        return (word_terms(list(map(body, batch))) for _, batch in batches(documents))

    keys, document_frequency = count_document_frequency(read())
    shared = min(int((document_frequency > 1).sum()), MAX_TERMS)
    vocabulary = Vocabulary.of(keys[:shared])
    matrix = vstack([_damped_counts(vocabulary, terms) for terms in read()], format="csr")
    idf = positive_idf(len(documents), np.append(1, document_frequency[:shared]), np.float32) ** 0.75
    idf[1:][StopWords.of(stop_words).contains(keys[:shared])] = 0
    weights = idf / column_scales(scaled(matrix, idf))
    return Weighed(vocabulary, weights, scaled(matrix, weights))


def fit_space(
    documents: Sequence[Content], encoder: Encoder | None, stop_words: Sequence[str] = ()
) -> StoredSpace:
    meaning = None
    if encoder:
        meaning = Meaning(
            encoder=encoder.fingerprint, mean=encoder.embed(documents[:_MEAN_SAMPLE]).mean(axis=0)
        )
    vocabulary, weights, matrix = weigh(documents, stop_words)
    if not matrix.data.any() and not meaning:
        raise EngineError("No two documents have a word in common. Add more documents, or longer ones.")
    axes = main_axes(matrix, AXES)
    axes[UNKNOWN] = 0
    steps = np.abs(axes).max(axis=1) / 127
    narrow = np.rint(axes / np.maximum(steps, 1e-12)[:, None]).astype(np.int8)
    narrow.flags.writeable = False  # as when memory-mapped, so that one compilation serves both
    return StoredSpace(
        table=vocabulary.table,
        weights=weights,
        axes=narrow,
        steps=steps,
        mean=unit_rows(matrix @ axes).mean(axis=0),
        meaning=meaning,
    )


def _damped_counts(vocabulary: Vocabulary, terms: Terms) -> csr_array:
    counts, columns, bounds = vocabulary.count(terms)
    values = damped(counts) * (columns != UNKNOWN)
    matrix = csr_array(
        (values, columns.astype(np.int32), bounds.astype(np.int32)), shape=(len(bounds) - 1, vocabulary.width)
    )
    matrix.eliminate_zeros()
    return matrix


def scaled(matrix: csr_array, weights: Floats) -> csr_array:
    """Each column times its weight, and then each row at unit length."""
    values = matrix.data * weights[matrix.indices]
    return normalize(csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape), copy=False)
