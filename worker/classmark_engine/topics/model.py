"""What every way of finding topics gives. Each is a module in `methods` with `find(counts, count)`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from classmark_engine.arrays import Floats
from classmark_engine.decomposition.factorization import Factors, infer
from classmark_engine.decomposition.scaling import tfidf

Columns = NDArray[np.intp]


class Topic(NamedTuple):
    terms: Columns  # the strongest first
    probabilities: NDArray[np.float64] | None = None  # of those terms; a mere set of words has none

    def leading(self, count: int | None) -> "Topic":
        return Topic(self.terms[:count], None if self.probabilities is None else self.probabilities[:count])


class Found(NamedTuple):
    topics: list[Topic]
    factors: Factors | None = None

    def mixes(self, counts: csr_array, count: int) -> Floats:
        """Each document's shares of the first `count` topics."""
        if self.factors:
            return infer(self.factors, counts)
        return np.asarray(normalize(likeness(self.topics[:count], tfidf(counts)), "l1"))


def ranked(weights: Floats) -> list[Topic]:
    """From a row a topic and a column a term."""
    rows = normalize(weights.astype(np.float64), "l1")
    orders = [np.argsort(-row, kind="stable")[: np.count_nonzero(row > 1e-9)] for row in rows]
    return [Topic(order, row[order]) for row, order in zip(rows, orders, strict=True)]


def likeness(topics: Sequence[Topic], rows: csr_array) -> Floats:
    """Document by topic: the cosine of their terms."""
    vectors = np.zeros((len(topics), rows.shape[1]), np.float32)
    for vector, (terms, probabilities) in zip(vectors, topics, strict=True):
        vector[terms] = 1 if probabilities is None else probabilities
    return np.asarray(rows @ normalize(vectors).T)
