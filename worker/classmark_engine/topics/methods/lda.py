"""Latent Dirichlet allocation."""

from scipy.sparse import csr_array

from classmark_engine.decomposition.factorization import fit_lda
from classmark_engine.topics.model import Found, ranked


def find(counts: csr_array, count: int) -> Found:
    factors = fit_lda(counts, count)
    return Found(ranked(factors["topics"]), factors)
