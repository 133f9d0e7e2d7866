"""Sampled Min-Hashing (Fuentes-Pineda and Meza-Ruiz): topics from words that occur in the same documents.

Each word's set of documents is min-hashed, so that such words share buckets. Overlapping buckets form a
topic.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from classmark_engine.text.idf import column_document_frequency
from classmark_engine.topics.model import Topic, TopicModel

_TABLES = 300
_OVERLAP = 0.7
_MIN_BUCKET = 3  # words
_MIN_DOCUMENTS = 3  # behind a topic
_MAX_TERMS = 10_000
_TERMS_IN_TOPIC = 30
_MAX_USES = 8  # of a word in a document
_MIN_VOTES = 0.1  # a word's least number of buckets in a topic, as a share of the top word's
_BUCKETS_PER_BATCH = 2000


def find(counts: csr_array, count: int) -> TopicModel:
    """Find all the topics there are, whatever `count` is. Those with the most documents come first."""
    document_frequency = column_document_frequency(counts)
    terms = np.argsort(-document_frequency, kind="stable")[
        : min(_MAX_TERMS, np.count_nonzero(document_frequency > 1))
    ]
    sources: defaultdict[tuple[int, ...], set[int]] = defaultdict(set)
    for words, documents in _buckets(csr_array(counts[:, terms].T)):
        sources[words].update(documents)
    if not sources:
        return TopicModel([])
    buckets = _matrix(sources.keys())
    members = csr_array(_matrix(_link_buckets(buckets)[:, None]).T)
    votes, support = members @ buckets, np.diff((members @ _matrix(sources.values())).indptr)
    topics = []
    for topic in np.argsort(-support, kind="stable")[: np.count_nonzero(support >= _MIN_DOCUMENTS)]:
        own = slice(*votes.indptr[topic : topic + 2])
        best = np.lexsort((votes.indices[own], -votes.data[own]))[:_TERMS_IN_TOPIC]
        best = best[votes.data[own][best] >= _MIN_VOTES * votes.data[own].max()]
        topics.append(Topic(terms[votes.indices[own][best]]))
    return TopicModel(topics)


def _matrix(rows: Collection[Collection[int]]) -> csr_array:
    columns = np.fromiter(chain.from_iterable(rows), np.int32)
    return csr_array((np.ones_like(columns), columns, np.cumsum([0, *map(len, rows)])))


def _buckets(lists: csr_array) -> Iterator[tuple[tuple[int, ...], tuple[int, int]]]:
    """Yield each bucket of words that share both min-hashes in a table, and the two hashes' documents.

    `lists` has the counts (words by documents).
    """
    random, documents = np.random.default_rng(0), lists.shape[1]
    places = lists.indices + documents * (lists.data.clip(1, _MAX_USES).astype(np.intp) - 1)

    def least_hashes() -> Any:
        """Return each word's min-hash under a new random hash function.

        Each use of a word in a document has its own hash. A hash modulo `documents` is its document's index.
        """
        hashes = random.integers(1 << 32, size=(_MAX_USES, documents)) * documents + np.arange(documents)
        return np.minimum.reduceat(np.minimum.accumulate(hashes).take(places), lists.indptr[:-1])

    for _ in range(_TABLES if lists.nnz else 0):
        one, other = least_hashes(), least_hashes()
        words = np.flatnonzero((one - other) % documents)  # the same document twice is no evidence
        keys = (one << 16 ^ other)[words]
        order = keys.argsort(kind="stable")
        _, starts, sizes = np.unique(keys[order], return_index=True, return_counts=True)
        for start, size in zip(starts[sizes >= _MIN_BUCKET], sizes[sizes >= _MIN_BUCKET], strict=True):
            bucket = words[order[start : start + size]].tolist()
            yield tuple(bucket), (one[bucket[0]] % documents, other[bucket[0]] % documents)


def _link_buckets(buckets: csr_array) -> Any:
    """Return each bucket's topic. Two buckets share one if either holds most of the other's words."""
    sizes, by_word = np.diff(buckets.indptr), csr_array(buckets.T)
    topics = np.arange(len(sizes))
    for first in range(0, len(sizes), _BUCKETS_PER_BATCH):
        shared = (buckets[first : first + _BUCKETS_PER_BATCH] @ by_word).tocoo()
        one, other = shared.row + first, shared.col
        close = shared.data > _OVERLAP * np.minimum(sizes[one], sizes[other])
        links = coo_array((close[close], (topics[one[close]], topics[other[close]])), (len(sizes),) * 2)
        topics = connected_components(links, directed=False)[1][topics]
    return topics
