"""Term weightings, such as TF-IDF. Each multiplies a term frequency by a factor learnt for each term."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Flags, Floats
from classmark_engine.decomposition.scaling import reduce_rows, tfidf, with_values
from classmark_engine.text.idf import column_document_frequency, column_idf, plain_idf, smooth_idf

LabelMatrix = Flags  # document by category


class Weighting(NamedTuple):
    """The two steps of a term weighting."""

    learn: Callable[[csr_array, Any], Any]  # each term's factor, from the counts and the label matrix
    apply: Callable[[csr_array, Floats], csr_array]  # the weights, from counts and those factors


def learn_factors(name: str, counts: csr_array, labels: LabelMatrix | None = None) -> Floats:
    """Return each term's factor in a weighting. It is zero for a hashed column that no document has."""
    factors = WEIGHTINGS[name].learn(counts, labels)
    return np.asarray(factors * (column_document_frequency(counts) > 0), np.float32)


def weigh(name: str, counts: csr_array, factors: Floats) -> csr_array:
    """Turn counts into weights, with the factors that `learn_factors` gave for this weighting."""
    return WEIGHTINGS[name].apply(counts, factors)


def importance_factors(counts: csr_array, labels: LabelMatrix) -> Floats:
    """Return the importance of each term in each category (categories by terms).

    It is the term's IDF times its mean augmented term frequency in the category's documents that contain it.
    """
    sums = sum_by_category(with_values(counts, _augmented_tf(counts)), labels)
    means = sums / document_frequency_by_category(counts, labels).clip(1)
    return np.asarray(means * column_idf(counts), np.float32)


def document_frequency_by_category(counts: csr_array, labels: LabelMatrix) -> Floats:
    """Return how many documents of each category contain each term."""
    return sum_by_category(with_values(counts, np.ones(counts.nnz)), labels)


def sum_by_category(matrix: csr_array, labels: LabelMatrix) -> Floats:
    """Return the sum of the rows of each category's documents."""
    return np.asarray((csr_array(labels.T, dtype=np.float32) @ matrix).toarray())


def _times_factors(term_frequency: Callable[[csr_array], Any]) -> Callable[[csr_array, Floats], csr_array]:
    return lambda counts, factors: with_values(counts, term_frequency(counts) * factors[counts.indices])


def _relative_tf(counts: csr_array) -> Any:
    return counts.data / reduce_rows(np.add, counts, counts.data)


def _augmented_tf(counts: csr_array) -> Any:
    return 0.5 + 0.5 * counts.data / reduce_rows(np.maximum, counts, counts.data)


def _smooth_idf(counts: csr_array, _: object) -> Any:
    return smooth_idf(counts.shape[0], column_document_frequency(counts))


def _plain_idf(counts: csr_array, _: object) -> Any:
    return plain_idf(counts.shape[0], column_document_frequency(counts))


def _inverse_category_frequency(counts: csr_array, labels: LabelMatrix) -> Any:
    return plain_idf(labels.shape[1], (document_frequency_by_category(counts, labels) > 0).sum(axis=0))


def _max_importance(counts: csr_array, labels: LabelMatrix) -> Any:
    return importance_factors(counts, labels).max(axis=0)


WEIGHTINGS = {
    "counts": Weighting(lambda *_: 1, _times_factors(lambda counts: counts.data)),
    "tfidf": Weighting(_smooth_idf, tfidf),
    "plain": Weighting(_plain_idf, _times_factors(_relative_tf)),
    "augmented": Weighting(lambda counts, _: column_idf(counts), _times_factors(_augmented_tf)),
    "icf": Weighting(_inverse_category_frequency, _times_factors(_relative_tf)),
    "importance": Weighting(_max_importance, _times_factors(_relative_tf)),
}
LABELLED_WEIGHTINGS = ("icf", "importance")  # those that need the label matrix
