"""Scales a document-term matrix before it is decomposed."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Floats
from classmark_engine.text.idf import column_idf


def tfidf(counts: csr_array, factors: Floats | None = None) -> csr_array:
    """Return `1 + log(count)` times each term's IDF, or times its given factor, in rows of unit length."""
    values = (1 + np.log(counts.data)) * (column_idf(counts) if factors is None else factors)[counts.indices]
    values /= np.sqrt(reduce_rows(np.add, counts, values * values)).clip(1e-12)
    return with_values(counts, values)


def column_scales(matrix: Any) -> Floats:
    """Return the square root of each column's total, smoothed so that the rarest terms do not take over.

    Unless columns are divided by it, as in correspondence analysis, the first axes go to style and headers.
    """
    totals = matrix.sum(axis=0)
    return np.asarray(np.sqrt(totals + 2 * totals.mean() + 1e-9))


def term_damping(counts: csr_array) -> Floats:
    """Return a factor for each term that is smaller the greater the term's total TF-IDF weight is."""
    return np.reciprocal(column_scales(tfidf(counts)), dtype=np.float32)


def with_values(matrix: csr_array, values: Any) -> csr_array:
    """Return a matrix with the same stored cells, and these values in them."""
    return csr_array((np.asarray(values, np.float32), matrix.indices, matrix.indptr), shape=matrix.shape)


def reduce_rows(reduction: np.ufunc, matrix: csr_array, values: Any) -> Any:
    """Return, for each stored cell, the sum or the maximum of the `values` of its row."""
    lengths = np.diff(matrix.indptr)
    return np.repeat(reduction.reduceat(values, matrix.indptr[:-1][lengths > 0]), lengths[lengths > 0])
