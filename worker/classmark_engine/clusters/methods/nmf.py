"""Clusters documents by their dominant NMF topic."""

from classmark_engine.clusters.named.dominant_topic import fit_topics
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import ClusteringTask
from classmark_engine.decomposition.factorization import fit_nmf


def fit(task: ClusteringTask) -> StoredRule:
    return fit_topics(task, fit_nmf)
