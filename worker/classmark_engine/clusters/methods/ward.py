"""Ward's linkage: merges the two groups whose union adds the least variance."""

from classmark_engine.arrays import Floats
from classmark_engine.clusters.merging import ward_cost
from classmark_engine.clusters.named.hierarchy import Tree, fit_agglomerative, weighted_tree
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import ClusteringTask


def fit(task: ClusteringTask) -> StoredRule:
    return fit_agglomerative(task, tree)


def tree(means: Floats, sizes: Floats) -> Tree:
    return weighted_tree(means, sizes, ward_cost)
