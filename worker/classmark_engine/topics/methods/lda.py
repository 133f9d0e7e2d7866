"""Latent Dirichlet allocation."""

from scipy.sparse import csr_array

from classmark_engine.decomposition.factorization import fit_lda
from classmark_engine.topics.model import TopicModel, topics_from_weights


def find(counts: csr_array, count: int) -> TopicModel:
    factors = fit_lda(counts, count)
    return TopicModel(topics_from_weights(factors["topics"]), factors)
