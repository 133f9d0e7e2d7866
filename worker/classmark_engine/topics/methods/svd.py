"""Topics by SVD: the terms at each end, positive and negative, of each singular vector."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from classmark_engine.decomposition.scaling import term_damping, tfidf
from classmark_engine.decomposition.svd import truncated_svd
from classmark_engine.text.idf import column_idf
from classmark_engine.topics.metrics import coherence, npmi
from classmark_engine.topics.model import Columns, Topic, TopicModel

_ROUNDS = 7  # SVD iterations; more than for LSA, since each vector must be accurate by itself
_TERMS = 20
_MIN_END = 0.15  # the least share of its vector's squared length that an end needs to be a topic
_MIN_NPMI = 0.15
_MIN_OVERLAP = 0.25
_MIN_NPMI_RATIO = 0.5  # new terms' mean NPMI with a topic must exceed this share of the coherence


def find(counts: csr_array, count: int) -> TopicModel:
    """Find up to `count` topics, joining the ends of vectors that are about the same theme."""
    counts_by_term, matrix = counts.tocsc(), tfidf(counts, column_idf(counts) * term_damping(counts))
    topics: list[Columns] = []
    for end in (sign * vector for vector in truncated_svd(matrix, 2 * count, _ROUNDS).T for sign in (1, -1)):
        if np.square(end.clip(0)).sum() < _MIN_END:
            continue
        terms = np.argsort(-end, kind="stable")[: 3 * _TERMS]
        terms = terms[end[terms] > 1e-3 * end.max()]
        associations = npmi(counts_by_term, terms[:1], terms)[
            0
        ]  # an end may join two themes; the leading term's is kept
        terms = terms[associations >= min(_MIN_NPMI, associations[0])][:_TERMS]
        for index, earlier in enumerate(topics):
            if _same_theme(earlier[:_TERMS], terms, counts_by_term):
                topics[index] = np.append(earlier, terms[~np.isin(terms, earlier)])
                break
        else:
            topics.append(terms)
    return TopicModel([Topic(terms) for terms in topics[:count]])


def _same_theme(one: Columns, other: Columns, counts_by_term: csc_array) -> bool:
    """Return whether two lists of terms overlap, and their other terms occur together too.

    Shared terms alone prove little: "game" and "team" lead both hockey and baseball.
    """
    new = np.setdiff1d(other, one)
    if len(other) - len(new) < _MIN_OVERLAP * min(len(one), len(other)):
        return False
    within = max(min(coherence(counts_by_term, one), coherence(counts_by_term, other)), 0)
    return not len(new) or npmi(counts_by_term, one, new).mean() > _MIN_NPMI_RATIO * within
