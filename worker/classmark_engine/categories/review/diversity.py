"""Picks a diverse set of texts that covers as much of a pool's uncertainty as possible."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from classmark_engine.arrays import Floats
from classmark_engine.text.idf import count_document_frequency, positive_idf
from classmark_engine.text.tokenizer import word_terms
from classmark_engine.text.vocabulary import Vocabulary

_OPENING = 3000  # characters
_NEAR_COPY = 0.85  # the share of their terms that two texts have in common
_LENGTH_POWER, _LONG = 0.25, 300  # a longer text teaches more, up to this many terms


def pick_diverse(texts: Sequence[str], uncertainty: Floats, taken: int) -> Iterator[int]:
    """Yield rows of `texts` in the order in which to label them, skipping near-copies of earlier picks.

    The first `taken` texts count as picked already. This is lazy greedy facility location: a pick covers
    every text's uncertainty in proportion to their similarity, and each pick covers the most that is left.
    Gains only fall, so only the highest is recomputed.
    """
    counts = _counts([text[:_OPENING] for text in texts])
    lengths = np.diff(counts.indptr)
    similarity, terms = _similarity(counts), _unit_rows(counts.sign())
    value = np.sqrt(uncertainty) * np.minimum(lengths, _LONG).astype(np.float32) ** _LENGTH_POWER
    covered = np.zeros(len(texts), np.float32)
    gains = np.where(lengths > 0, np.inf, -np.inf)

    def take(text: int) -> None:
        np.maximum(covered, similarity[text], out=covered)
        gains[terms @ terms[text].toarray() > _NEAR_COPY] = -np.inf

    for text in range(taken):
        take(text)
    while gains[leader := int(gains.argmax())] >= 0:
        gain = np.maximum(similarity[leader] - covered, 0) @ uncertainty * value[leader]
        if gain < gains[leader]:
            gains[leader] = gain
        else:
            take(leader)
            yield leader


def _counts(texts: Sequence[str]) -> csr_array:
    terms = word_terms(texts)
    vocabulary = Vocabulary.of(count_document_frequency([terms])[0])
    return csr_array(tuple(vocabulary.count(terms)), shape=(len(texts), vocabulary.width), dtype=np.float32)


def _similarity(counts: csr_array) -> Floats:
    """Return the cosines of the texts' TF-IDF vectors, without the terms that only one text has."""
    document_frequency = counts.sign().sum(axis=0)
    idf = positive_idf(counts.shape[0], document_frequency) * (document_frequency > 1)
    vectors = _unit_rows((counts.sign() + (counts - counts.sign()).log1p()) @ diags_array(idf))
    similarity: Floats = (vectors @ vectors.T).toarray()
    np.fill_diagonal(similarity, 1)
    return similarity


def _unit_rows(matrix: csr_array) -> csr_array:
    return csr_array(diags_array(matrix.power(2).sum(axis=1).clip(1e-12) ** -0.5) @ matrix)
