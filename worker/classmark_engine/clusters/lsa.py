"""Learns the space in which documents are clustered, by latent semantic analysis (LSA)."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.preprocessing import normalize

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.clusters.space import AXES, StoredEmbedding, StoredSpace, sublinear_tf
from classmark_engine.contract import EngineError
from classmark_engine.decomposition.scaling import column_scales
from classmark_engine.decomposition.svd import truncated_svd
from classmark_engine.encoder.model import Encoder
from classmark_engine.page import Content
from classmark_engine.text.fields import body
from classmark_engine.text.idf import count_document_frequency, positive_idf
from classmark_engine.text.stop_words import StopWords
from classmark_engine.text.tokenizer import Terms, batches, word_terms
from classmark_engine.text.vocabulary import UNKNOWN, Vocabulary

MAX_TERMS = 60_000
_MEAN_SAMPLE = 500


class TfidfMatrix(NamedTuple):
    """Documents as TF-IDF vectors, with the vocabulary and the term weights that gave them."""

    vocabulary: Vocabulary
    weights: Floats
    matrix: csr_array  # documents by terms, with rows of unit length


def fit_tfidf(documents: Sequence[Content], stop_words: Sequence[str] = ()) -> TfidfMatrix:
    """Learn TF-IDF weights for the terms that occur in at least two documents, and vectorize the documents.

    Each term's weight is also divided by its `column_scales` value, which damps the commonest terms.
    """

    def read() -> Iterator[Terms]:
        return (word_terms(list(map(body, batch))) for _, batch in batches(documents))

    keys, document_frequency = count_document_frequency(read())
    shared = min(int((document_frequency > 1).sum()), MAX_TERMS)
    vocabulary = Vocabulary.of(keys[:shared])
    matrix = vstack([_term_frequencies(vocabulary, terms) for terms in read()], format="csr")
    idf = positive_idf(len(documents), np.append(1, document_frequency[:shared]), np.float32) ** 0.75
    idf[1:][StopWords.of(stop_words).contains(keys[:shared])] = 0
    weights = idf / column_scales(scale_columns(matrix, idf))
    return TfidfMatrix(vocabulary, weights, scale_columns(matrix, weights))


def fit_space(
    documents: Sequence[Content], encoder: Encoder | None, stop_words: Sequence[str] = ()
) -> StoredSpace:
    """Learn the LSA axes of the documents, and with an encoder their mean embedding too."""
    embedding = None
    if encoder:
        embedding = StoredEmbedding(
            encoder=encoder.fingerprint, mean=encoder.embed(documents[:_MEAN_SAMPLE]).mean(axis=0)
        )
    vocabulary, weights, matrix = fit_tfidf(documents, stop_words)
    if not matrix.data.any() and not embedding:
        raise EngineError("No two documents have a word in common. Add more documents, or longer ones.")
    axes = truncated_svd(matrix, AXES)
    axes[UNKNOWN] = 0
    steps = np.abs(axes).max(axis=1) / 127
    quantized = np.rint(axes / np.maximum(steps, 1e-12)[:, None]).astype(np.int8)
    quantized.flags.writeable = False  # like a memory-mapped array, so that Numba compiles only once
    return StoredSpace(
        table=vocabulary.table,
        weights=weights,
        axes=quantized,
        steps=steps,
        mean=unit_rows(matrix @ axes).mean(axis=0),
        meaning=embedding,
    )


def _term_frequencies(vocabulary: Vocabulary, terms: Terms) -> csr_array:
    counts, columns, bounds = vocabulary.count(terms)
    values = sublinear_tf(counts) * (columns != UNKNOWN)
    matrix = csr_array(
        (values, columns.astype(np.int32), bounds.astype(np.int32)), shape=(len(bounds) - 1, vocabulary.width)
    )
    matrix.eliminate_zeros()
    return matrix


def scale_columns(matrix: csr_array, weights: Floats) -> csr_array:
    """Multiply each column by its weight, and then scale each row to unit length."""
    values = matrix.data * weights[matrix.indices]
    return normalize(csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape), copy=False)
