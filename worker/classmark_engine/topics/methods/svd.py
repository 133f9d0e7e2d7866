"""The strongest terms at each end of each singular vector."""

import numpy as np
from scipy.sparse import csc_array, csr_array

from classmark_engine.decomposition.scaling import term_damping, tfidf
from classmark_engine.decomposition.svd import main_axes
from classmark_engine.text.idf import column_idf
from classmark_engine.topics.metrics import coherence, npmi
from classmark_engine.topics.model import Columns, Found, Topic

_ROUNDS = 7  # each vector is read by itself, so it must be more exact than an axis of a space
_TERMS = 20
_LEAST_END = 0.15  # of its vector's squared length; the first vector has one end only
_LEAST_NPMI = 0.15
_LEAST_OVERLAP = 0.25
_LEAST_BOND = 0.5  # how well the new terms must go with a topic's, beside how well its own do


def find(counts: csr_array, count: int) -> Found:
    uses, matrix = counts.tocsc(), tfidf(counts, column_idf(counts) * term_damping(counts))
    topics: list[Columns] = []
    for end in (sign * vector for vector in main_axes(matrix, 2 * count, _ROUNDS).T for sign in (1, -1)):
        if np.square(end.clip(0)).sum() < _LEAST_END:
            continue
        terms = np.argsort(-end, kind="stable")[: 3 * _TERMS]
        terms = terms[end[terms] > 1e-3 * end.max()]
        bonds = npmi(uses, terms[:1], terms)[0]  # an end may join two themes; the leading term's is kept
        terms = terms[bonds >= min(_LEAST_NPMI, bonds[0])][:_TERMS]
        for index, earlier in enumerate(topics):
            if _one_theme(earlier[:_TERMS], terms, uses):
                topics[index] = np.append(earlier, terms[~np.isin(terms, earlier)])
                break
        else:
            topics.append(terms)
    return Found([Topic(terms) for terms in topics[:count]])


def _one_theme(one: Columns, other: Columns, uses: csc_array) -> bool:
    """Shared terms alone prove little: "game" and "team" lead both hockey and baseball."""
    new = np.setdiff1d(other, one)
    if len(other) - len(new) < _LEAST_OVERLAP * min(len(one), len(other)):
        return False
    within = max(min(coherence(uses, one), coherence(uses, other)), 0)
    return not len(new) or npmi(uses, one, new).mean() > _LEAST_BOND * within
