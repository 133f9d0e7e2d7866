"""How much each term counts when topics are found."""

import numpy as np
from scipy.sparse import csr_array

from classmark_engine.features.weightings import Floats, users, weigh


def rarity(counts: csr_array) -> Floats:
    return np.asarray(np.log((counts.shape[0] + 1) / users(counts).clip(1)), np.float32)


def damping(counts: csr_array) -> Floats:
    """Less for the terms that weigh much in all. Without it, some topics go to style and to headers."""
    totals = weighted(counts).sum(axis=0)
    return np.asarray((totals + 2 * totals.mean()) ** -0.5, np.float32)


def weighted(counts: csr_array, factors: Floats | None = None) -> csr_array:
    """TF-IDF, or TF times these factors. Each document's row has unit length."""
    return weigh("tfidf", counts, rarity(counts) if factors is None else factors)
