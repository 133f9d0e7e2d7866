"""Sampled Min-Hashing (Fuentes-Pineda and Meza-Ruiz): words that the same documents use collide."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from classmark_engine.features.weightings import users
from classmark_engine.topics.found import Found, Topic

_TABLES = 300
_OVERLAP = 0.7
_LEAST_BUCKET = 3  # words
_LEAST_BUCKETS = 3  # in a topic
_MOST_TERMS = 10_000
_TERMS_IN_TOPIC = 30
_AT_ONCE = 2000


def find(counts: csr_array, count: int) -> Found:
    """Finds their number itself. The topics with the most collisions come first."""
    used = users(counts)
    terms = np.argsort(-used, kind="stable")[: min(_MOST_TERMS, np.count_nonzero(used > 1))]
    seen = Counter(_buckets(csr_array(counts[:, terms].T)))
    if not seen:
        return Found([])
    bounds = np.cumsum([0, *map(len, seen)])
    buckets = csr_array((np.ones(bounds[-1], np.int32), np.concatenate(list(seen)), bounds))
    members = csr_array((list(seen.values()), (_linked(buckets), np.arange(len(seen)))))
    votes, sizes = members @ buckets, members.sum(axis=1)
    topics = []
    for topic in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= _LEAST_BUCKETS)]:
        own = slice(*votes.indptr[topic : topic + 2])
        best = np.lexsort((votes.indices[own], -votes.data[own]))[:_TERMS_IN_TOPIC]
        topics.append(Topic(terms[votes.indices[own][best]]))
    return Found(topics)


def _buckets(lists: csr_array) -> Iterator[tuple[int, ...]]:
    """Under each pair of shuffles, the words whose lists of documents begin with the same two."""
    random, documents = np.random.default_rng(0), lists.shape[1]
    for _ in range(_TABLES if lists.nnz else 0):
        orders = [random.permutation(documents) for _ in range(2)]
        one, other = (
            order[np.minimum.reduceat(order.argsort()[lists.indices], lists.indptr[:-1])] for order in orders
        )
        words = np.flatnonzero(one != other)  # the same document twice is no evidence
        keys = (one * documents + other)[words]
        order = keys.argsort(kind="stable")
        _, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
        for start, size in zip(starts[sizes >= _LEAST_BUCKET], sizes[sizes >= _LEAST_BUCKET], strict=True):
            yield tuple(words[order[start : start + size]].tolist())


def _linked(buckets: csr_array) -> Any:
    """Each bucket's topic: two are linked if one holds most of the other's words."""
    sizes, by_word = np.diff(buckets.indptr), csr_array(buckets.T)
    topics = np.arange(len(sizes))
    for first in range(0, len(sizes), _AT_ONCE):
        shared = (buckets[first : first + _AT_ONCE] @ by_word).tocoo()
        one, other = shared.row + first, shared.col
        close = shared.data > _OVERLAP * np.minimum(sizes[one], sizes[other])
        links = coo_array((close[close], (topics[one[close]], topics[other[close]])), (len(sizes),) * 2)
        topics = connected_components(links, directed=False)[1][topics]
    return topics
