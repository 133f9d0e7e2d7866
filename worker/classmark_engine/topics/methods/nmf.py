"""Non-negative matrix factorization."""

from scipy.sparse import csr_array

from classmark_engine.decomposition.factorization import fit_nmf
from classmark_engine.topics.model import Found, ranked


def find(counts: csr_array, count: int) -> Found:
    """A word that several topics share tells less about each, so it weighs less."""
    factors = fit_nmf(counts, count)
    topics = factors["topics"]
    exclusiveness = topics / topics.sum(axis=0).clip(1e-12)
    return Found(ranked(topics * exclusiveness**0.5), factors)
