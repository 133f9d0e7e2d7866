"""Group-average linkage: merges the two groups whose union has the least mean distance within it."""

import numpy as np

from classmark_engine.arrays import Floats
from classmark_engine.clusters.named.hierarchy import Tree, fit_agglomerative, weighted_tree
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import ClusteringTask


def fit(task: ClusteringTask) -> StoredRule:
    return fit_agglomerative(task, tree)


def tree(means: Floats, sizes: Floats) -> Tree:
    return weighted_tree(means, sizes, _distance_within)


def _distance_within(means: Floats, sizes: Floats, group: int) -> Floats:
    """Return the mean cosine distance within the union of `group` with each group.

    The squared length of a sum of unit vectors adds up the cosine of every pair, and 1 for each vector.
    """
    squares = np.vecdot(means, means) * sizes**2
    cosines = squares + squares[group] + 2 * (means @ means[group]) * sizes * sizes[group]
    members = sizes + sizes[group]
    distances: Floats = 1 - (cosines - members) / (members * (members - 1))
    return distances
