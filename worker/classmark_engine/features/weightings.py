"""Counts to weights. Each weighting is a function of a count, times a factor that it learns for each term."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from classmark_engine.arrays import Floats
from classmark_engine.text.idf import column_document_frequency, column_idf, plain_idf, smooth_idf

Truth = NDArray[np.bool_]  # document by category


class Weighting(NamedTuple):
    frequency: Callable[[csr_array], Any]  # of each stored count
    factor: Callable[[csr_array, Any], Any]  # of each term, from the counts and the truth
    unit_length: bool = False


def learn_factors(name: str, counts: csr_array, truth: Truth | None = None) -> Floats:
    """A term that no document has, as a hashed column may be, weighs nothing."""
    return np.asarray(
        WEIGHTINGS[name].factor(counts, truth) * (column_document_frequency(counts) > 0), np.float32
    )


def weigh(name: str, counts: csr_array, factors: Floats) -> csr_array:
    weighting = WEIGHTINGS[name]
    values = weighting.frequency(counts) * factors[counts.indices]
    if weighting.unit_length:
        values /= np.sqrt(_by_row(np.add, counts, values * values)).clip(1e-12)
    return _refilled(counts, values)


def importance_factors(counts: csr_array, truth: Truth) -> Floats:
    """Category by term: idf times the mean augmented tf of the category's documents with the term."""
    sums = by_category(_refilled(counts, _augmented(counts)), truth)
    return np.asarray(sums / holders(counts, truth).clip(1) * column_idf(counts), np.float32)


def holders(counts: csr_array, truth: Truth) -> Floats:
    """How many documents of each category use each term."""
    return by_category(_refilled(counts, np.ones(counts.nnz)), truth)


def by_category(matrix: csr_array, truth: Truth) -> Floats:
    return np.asarray((csr_array(truth.T, dtype=np.float32) @ matrix).toarray())


def _refilled(counts: csr_array, values: Any) -> csr_array:
    return csr_array((np.asarray(values, np.float32), counts.indices, counts.indptr), shape=counts.shape)


def _by_row(reduction: np.ufunc, counts: csr_array, values: Any) -> Any:
    """For each stored value, the sum or the largest in its row."""
    lengths = np.diff(counts.indptr)
    return np.repeat(reduction.reduceat(values, counts.indptr[:-1][lengths > 0]), lengths[lengths > 0])


def _share(counts: csr_array) -> Any:
    return counts.data / _by_row(np.add, counts, counts.data)


def _augmented(counts: csr_array) -> Any:
    return 0.5 + 0.5 * counts.data / _by_row(np.maximum, counts, counts.data)


def _smoothed_idf(counts: csr_array, _: object) -> Any:
    return smooth_idf(counts.shape[0], column_document_frequency(counts))


def _plain_idf(counts: csr_array, _: object) -> Any:
    return plain_idf(counts.shape[0], column_document_frequency(counts))


def _icf(counts: csr_array, truth: Truth) -> Any:
    return plain_idf(truth.shape[1], (holders(counts, truth) > 0).sum(axis=0))


WEIGHTINGS = {
    "counts": Weighting(lambda counts: counts.data, lambda *_: 1),
    "tfidf": Weighting(lambda counts: 1 + np.log(counts.data), _smoothed_idf, unit_length=True),
    "plain": Weighting(_share, _plain_idf),
    "augmented": Weighting(_augmented, lambda counts, _: column_idf(counts)),
    "icf": Weighting(_share, _icf),
    "importance": Weighting(_share, lambda counts, truth: importance_factors(counts, truth).max(axis=0)),
}
LABELLED_WEIGHTINGS = ("icf", "importance")  # they read the truth
