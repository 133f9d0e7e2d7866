"""Topics and topic models, as every method in `methods` returns them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from classmark_engine.arrays import Floats
from classmark_engine.decomposition.factorization import Factors, infer_topic_mixes
from classmark_engine.decomposition.scaling import tfidf

Columns = NDArray[np.intp]


class Topic(NamedTuple):
    """A ranked list of terms, given as columns of the document-term matrix."""

    terms: Columns  # the strongest first
    probabilities: NDArray[np.float64] | None = None  # of those terms; None if the method only ranks them

    def leading(self, count: int | None) -> "Topic":
        """Return the topic cut to its first `count` terms."""
        return Topic(self.terms[:count], None if self.probabilities is None else self.probabilities[:count])


class TopicModel(NamedTuple):
    """The topics that a method found, and for NMF and LDA the factors behind them."""

    topics: list[Topic]
    factors: Factors | None = None

    def mixes(self, counts: csr_array, count: int) -> Floats:
        """Return each document's shares of the first `count` topics."""
        if self.factors:
            return infer_topic_mixes(self.factors, counts)
        return np.asarray(normalize(topic_similarity(self.topics[:count], tfidf(counts)), "l1"))


def topics_from_weights(weights: Floats) -> list[Topic]:
    """Turn a topic-by-term matrix into topics with their terms ranked by probability."""
    rows = normalize(weights.astype(np.float64), "l1")
    orders = [np.argsort(-row, kind="stable")[: np.count_nonzero(row > 1e-9)] for row in rows]
    return [Topic(order, row[order]) for row, order in zip(rows, orders, strict=True)]


def topic_similarity(topics: Sequence[Topic], rows: csr_array) -> Floats:
    """Return the cosines (documents by topics) of the documents' TF-IDF `rows` with the topics."""
    vectors = np.zeros((len(topics), rows.shape[1]), np.float32)
    for vector, (terms, probabilities) in zip(vectors, topics, strict=True):
        vector[terms] = 1 if probabilities is None else probabilities
    return np.asarray(rows @ normalize(vectors).T)
