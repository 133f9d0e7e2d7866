"""Merges the two groups whose union has the least mean distance between any two of its members."""

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.clusters.named.hierarchy import Tree, agglomerate, tree_by_costs
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import Task


def fit(task: Task) -> StoredRule:
    return agglomerate(task, tree)


def tree(means: Floats, sizes: Floats) -> Tree:
    return tree_by_costs(means, sizes, _distance_within)


def _distance_within(means: Floats, sizes: Floats, group: int) -> Floats:
    """The squared length of a sum of unit vectors adds up the cosine of every pair, and 1 for each vector."""
    squares = np.vecdot(means, means) * sizes**2
    cosines = squares + squares[group] + 2 * (means @ means[group]) * sizes * sizes[group]
    members = sizes + sizes[group]
    distances: Floats = 1 - (cosines - members) / (members * (members - 1))
    return distances
