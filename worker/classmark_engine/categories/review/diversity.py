"""Picks texts that together stand for as much of a pool's doubt as possible."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse import csr_array, diags_array

from classmark_engine.arrays import Floats
from classmark_engine.text.stop_words import subject_terms
from classmark_engine.text.vocabulary import Vocabulary, frequencies

_OPENING = 3000  # characters
_NEAR_COPY = 0.85  # the share of their terms that two texts have in common
_LENGTH_POWER, _LONG = 0.25, 300  # a longer text teaches more, up to this many terms


def representatives(texts: Sequence[str], doubts: Floats, taken: int) -> Iterator[int]:
    """Places in `texts`, the best first, with no near-copy of another or of the first `taken`.

    Labelling a text settles each other's doubt as far as they are alike, and each pick settles the most
    that is left. Gains only fall, so only the leader's needs recomputing.
    """
    counts = _counts([text[:_OPENING] for text in texts])
    lengths = np.diff(counts.indptr)
    likeness, terms = _likeness(counts), _unit_rows(counts.sign())
    worth = np.sqrt(doubts) * np.minimum(lengths, _LONG).astype(np.float32) ** _LENGTH_POWER
    settled = np.zeros(len(texts), np.float32)
    gains = np.where(lengths > 0, np.inf, -np.inf)

    def take(text: int) -> None:
        np.maximum(settled, likeness[text], out=settled)
        gains[terms @ terms[text].toarray() > _NEAR_COPY] = -np.inf

    for text in range(taken):
        take(text)
    while gains[leader := int(gains.argmax())] >= 0:
        gain = np.maximum(likeness[leader] - settled, 0) @ doubts * worth[leader]
        if gain < gains[leader]:
            gains[leader] = gain
        else:
            take(leader)
            yield leader


def _counts(texts: Sequence[str]) -> csr_array:
    terms = subject_terms(texts)
    vocabulary = Vocabulary.of(frequencies([terms])[0])
    return csr_array(tuple(vocabulary.count(terms)), shape=(len(texts), vocabulary.width), dtype=np.float32)


def _likeness(counts: csr_array) -> Floats:
    """Cosines of TF-IDF vectors. A term of one text alone says nothing of what it is like."""
    users = counts.sign().sum(axis=0)
    rarity = np.log((1 + counts.shape[0]) / users.clip(1)) * (users > 1)
    vectors = _unit_rows((counts.sign() + (counts - counts.sign()).log1p()) @ diags_array(rarity))
    likeness: Floats = (vectors @ vectors.T).toarray()
    np.fill_diagonal(likeness, 1)
    return likeness


def _unit_rows(matrix: csr_array) -> csr_array:
    return csr_array(diags_array(matrix.power(2).sum(axis=1).clip(1e-12) ** -0.5) @ matrix)
