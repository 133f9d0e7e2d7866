"""Merges the two groups whose farthest members are closest."""

from classmark_engine.arrays import Floats
from classmark_engine.clusters.named.hierarchy import Tree, agglomerate, tree_by_pairs
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import Task


def fit(task: Task) -> StoredRule:
    return agglomerate(task, tree)


def tree(means: Floats, sizes: Floats) -> Tree:
    return tree_by_pairs(means, "complete")
