"""Non-negative matrix factorization."""

from scipy.sparse import csr_array

from classmark_engine.decomposition.factorization import fit_nmf
from classmark_engine.topics.model import TopicModel, topics_from_weights


def find(counts: csr_array, count: int) -> TopicModel:
    """Find NMF topics, ranking lower the words that several topics share."""
    factors = fit_nmf(counts, count)
    topics = factors["topics"]
    exclusiveness = topics / topics.sum(axis=0).clip(1e-12)
    return TopicModel(topics_from_weights(topics * exclusiveness**0.5), factors)
