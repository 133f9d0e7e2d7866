"""How much each term counts when topics are found."""

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.arrays import Floats
from classmark_engine.decomposition.svd import prominence
from classmark_engine.features.weightings import weigh
from classmark_engine.text.idf import column_idf


def damping(counts: csr_array) -> Floats:
    """Less for the terms that weigh much in all."""
    return np.reciprocal(prominence(weighted(counts)), dtype=np.float32)


def weighted(counts: csr_array, factors: Floats | None = None) -> csr_array:
    """TF-IDF, or TF times these factors. Each document's row has unit length."""
    return weigh("tfidf", counts, column_idf(counts) if factors is None else factors)
