"""Single linkage: merges the two groups whose closest members are closest."""

from classmark_engine.arrays import Floats
from classmark_engine.clusters.named.hierarchy import Tree, fit_agglomerative, scipy_tree
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import ClusteringTask


def fit(task: ClusteringTask) -> StoredRule:
    return fit_agglomerative(task, tree)


def tree(means: Floats, sizes: Floats) -> Tree:
    return scipy_tree(means, "single")
