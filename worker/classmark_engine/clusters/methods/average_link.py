"""Average linkage: merges the two groups with the least mean distance between their members."""

from classmark_engine.arrays import Floats
from classmark_engine.clusters.named.hierarchy import Tree, fit_agglomerative, weighted_tree
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import ClusteringTask


def fit(task: ClusteringTask) -> StoredRule:
    return fit_agglomerative(task, tree)


def tree(means: Floats, sizes: Floats) -> Tree:
    return weighted_tree(means, sizes, _distance_between)


def _distance_between(means: Floats, _sizes: Floats, group: int) -> Floats:
    distances: Floats = 1 - means @ means[group]
    return distances
