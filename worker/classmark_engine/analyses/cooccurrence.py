"""Word co-occurrence: bigrams, and correlations between words of the same documents."""

from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array

from classmark_engine.analyses.association import phi_coefficient
from classmark_engine.arrays import top_positive
from classmark_engine.contract import EngineError
from classmark_engine.features.bag import BagOfWords
from classmark_engine.features.splitter import adjoins_next, select_terms
from classmark_engine.text.idf import column_document_frequency

Pair = tuple[int, int, float]  # two words' columns, and their bigram count or correlation

_COMMON_WORDS = 500  # among which the best correlations are sought
_MIN_SHARED = 3  # documents
_MAX_PHRASE_SHARE = 0.5


def bigrams(bag: BagOfWords) -> csr_array:
    """Return a word-by-word matrix of how often the column's word comes straight after the row's.

    A word that follows itself is not counted.
    """
    firsts, seconds = [np.empty(0, np.int32)], [np.empty(0, np.int32)]
    for terms, columns in bag.lexicon.read(bag.texts):
        terms = select_terms(terms._replace(keys=columns.view(np.uint32)), columns >= 0)
        places = np.flatnonzero(adjoins_next(terms))
        firsts.append(terms.keys[places].view(np.int32))
        seconds.append(terms.keys[places + 1].view(np.int32))
    left, right = np.concatenate(firsts), np.concatenate(seconds)
    return csr_array(((left != right).astype(np.int32), (left, right)), shape=(bag.lexicon.width,) * 2)


def top_pairs(scores: Any, count: int) -> list[Pair]:
    """Return the row, column and value of up to `count` of a matrix's highest positive cells."""
    cells = coo_array(scores)
    return [
        (int(cells.row[at]), int(cells.col[at]), cells.data[at].item())
        for at in top_positive(cells.data, count)
    ]


def correlations(bag: BagOfWords, followers: csr_array, count: int) -> list[Pair]:
    """Return up to `count` pairs of common words that are most correlated across the documents.

    `followers` is the matrix from `bigrams`. It is used to leave out the pairs that mostly occur as a phrase.
    """
    present = bag.counts[:, :_COMMON_WORDS].sign()
    both, phrases = (present.T @ present).toarray(), followers[:_COMMON_WORDS, :_COMMON_WORDS].toarray()
    phi = phi_coefficient(both, both.diagonal()[:, None], both.diagonal(), present.shape[0])
    return top_pairs(
        np.triu(phi, 1) * (both >= _MIN_SHARED) * (phrases + phrases.T < _MAX_PHRASE_SHARE * both), count
    )


def correlations_of(word: str, bag: BagOfWords, count: int) -> list[Pair]:
    """Return the words that are most correlated with one word."""
    columns = bag.lexicon.count([word]).indices
    if len(columns) != 1:
        raise EngineError(
            f"{word!r} is not one of the words counted. Choose a single word that several documents use, "
            "and that is no stop word or number."
        )
    [column], overall = columns.tolist(), column_document_frequency(bag.counts)
    both = column_document_frequency(bag.counts[bag.counts[:, [column]].nonzero()[0]])
    phi = phi_coefficient(both, overall[column], overall, bag.counts.shape[0]) * (both >= _MIN_SHARED)
    phi[column] = 0
    return [(column, int(other), float(phi[other])) for other in top_positive(phi, count)]
