"""Merges the two groups with the least mean distance from a member of one to a member of the other."""

from classmark_engine.arrays import Floats
from classmark_engine.clusters.named.hierarchy import Tree, agglomerate, tree_by_costs
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import Task


def fit(task: Task) -> StoredRule:
    return agglomerate(task, tree)


def tree(means: Floats, sizes: Floats) -> Tree:
    return tree_by_costs(means, sizes, _distance_between)


def _distance_between(means: Floats, _sizes: Floats, group: int) -> Floats:
    distances: Floats = 1 - means @ means[group]
    return distances
