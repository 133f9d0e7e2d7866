"""What the agglomerative methods share: micro-clusters, the tree over them, and where to cut it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.clusters.groups import NO_GROUP, Groups
from classmark_engine.clusters.kmeans import fragment, means_of
from classmark_engine.clusters.merging import Costs, merges
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import Task

Tree = NDArray[np.float64]
"""A row a merge: two nodes and a height. As in SciPy, merge `i` of `n` leaves makes node `n + i`."""

Linkage = Callable[[Floats, Floats], Tree]
"""Builds the tree over groups of unit vectors, from their means and sizes."""

MOST_LEAVES = 2000

_ROUNDS = 3  # of k-means, for the micro-clusters
_LEAST_SHARE = 0.3  # of the mean size of a cluster; a smaller branch holds outliers
_RELENTING = 0.8


def agglomerate(task: Task, tree_of: Linkage) -> StoredRule:
    view = task.view()
    points = view.search.smoothed
    leaves = (
        fragment(points, MOST_LEAVES, 0, _ROUNDS) if len(points) > MOST_LEAVES else np.arange(len(points))
    )
    means, sizes = means_of(points, leaves)
    tree = tree_of(means, sizes) if len(sizes) > 1 else np.empty((0, 3))
    return view.rule(unit_rows(means), branches(tree, sizes, min(task.count, len(sizes))))


def branches(tree: Tree, sizes: Floats, count: int) -> Groups:
    """Each leaf's branch at the highest cut that leaves `count` big ones. Outliers get `NO_GROUP`."""
    leaves, children = len(sizes), tree[:, :2].astype(np.intp)
    weights = np.pad(sizes, (0, len(tree)))
    for node, pair in enumerate(children, leaves):
        weights[node] = weights[pair].sum()

    least = _LEAST_SHARE * weights[-1] / count
    while True:  # ends at the latest when every leaf is big
        big = weights >= least
        big_after = np.cumsum([big[:leaves].sum(), *(big[leaves:] - big[children].sum(axis=1))])
        if count in big_after:
            break
        least *= _RELENTING

    tops = np.arange(len(weights))
    for merge in reversed(range(np.flatnonzero(big_after == count)[-1])):
        tops[children[merge]] = tops[leaves + merge]
    return np.where(big[tops], tops, NO_GROUP)[:leaves]


def tree_by_pairs(means: Floats, method: str) -> Tree:
    """For linkages that look at one pair of members, to which sizes make no difference."""
    centres = unit_rows(means)
    distances = (1 - centres @ centres.T)[np.triu_indices(len(centres), 1)]
    return np.asarray(linkage(distances.clip(0), method)[:, :3])


def tree_by_costs(means: Floats, sizes: Floats, costs_of: Costs) -> Tree:
    nodes, rows = list(range(len(sizes))), []
    for node, (stays, taken, cost) in enumerate(merges(means, sizes, costs_of), len(sizes)):
        rows.append((nodes[stays], nodes[taken], max(cost, 0)))
        nodes[stays] = node
    return np.array(rows)
