"""Merges the two groups that add the least variance. Between two documents, that is their cosine distance."""

from classmark_engine.arrays import Floats
from classmark_engine.clusters.merging import added_variance
from classmark_engine.clusters.named.hierarchy import Tree, agglomerate, tree_by_costs
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import Task


def fit(task: Task) -> StoredRule:
    return agglomerate(task, tree)


def tree(means: Floats, sizes: Floats) -> Tree:
    return tree_by_costs(means, sizes, added_variance)
