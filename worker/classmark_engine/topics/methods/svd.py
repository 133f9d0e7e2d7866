"""The strongest terms at each end of each singular vector."""

import numpy as np
from scipy.sparse import csc_array, csr_array
from sklearn.utils.extmath import randomized_svd

from classmark_engine.topics.found import Columns, Found, Topic
from classmark_engine.topics.measures import coherence, npmi
from classmark_engine.topics.weights import damping, rarity, weighted

_TERMS = 20
_LEAST_END = 0.15  # of its vector's squared length; the first vector has one end only
_LEAST_OVERLAP = 0.25
_LEAST_BOND = 0.6  # how well two topics' other terms go together, beside how well each one's own do


def find(counts: csr_array, count: int) -> Found:
    damp, uses = damping(counts), counts.tocsc()
    _, strengths, vectors = randomized_svd(weighted(counts, rarity(counts) * damp), 2 * count, random_state=0)
    topics: list[Columns] = []
    for end in (sign * vector for vector in vectors[strengths > 1e-3] for sign in (1, -1)):
        if np.square(end.clip(0)).sum() < _LEAST_END:
            continue
        terms = np.argsort(-end / damp, kind="stable")[:_TERMS]
        terms = terms[end[terms] > 1e-3 * end.max()]
        for index, earlier in enumerate(topics):
            if _one_theme(earlier[:_TERMS], terms, uses):
                topics[index] = np.append(earlier, terms[~np.isin(terms, earlier)])
                break
        else:
            topics.append(terms)
    return Found([Topic(terms) for terms in topics[:count]])


def _one_theme(one: Columns, other: Columns, uses: csc_array) -> bool:
    """Shared terms alone prove little: "game" and "team" lead both hockey and baseball."""
    only_one, only_other = np.setdiff1d(one, other), np.setdiff1d(other, one)
    if len(one) - len(only_one) < _LEAST_OVERLAP * min(len(one), len(other)):
        return False
    if not len(only_one) or not len(only_other):
        return True
    within = max(coherence(uses, one), coherence(uses, other), 0)
    return bool(npmi(uses, only_one, only_other).mean() > _LEAST_BOND * within)
