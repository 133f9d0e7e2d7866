"""Agglomerative clustering: builds a dendrogram over micro-clusters, and chooses where to cut it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import linkage

from classmark_engine.arrays import Floats, unit_rows
from classmark_engine.clusters.groups import NO_GROUP, Groups
from classmark_engine.clusters.kmeans import group_means, micro_clusters
from classmark_engine.clusters.merging import MergeCosts, merge_order
from classmark_engine.clusters.named.rule import StoredRule
from classmark_engine.clusters.named.task import ClusteringTask

Tree = NDArray[np.float64]
"""One row for each merge: two nodes and a height. As in SciPy, merge `i` of `n` leaves makes node `n + i`."""

Linkage = Callable[[Floats, Floats], Tree]
"""Builds the tree over groups of unit vectors, from their means and sizes."""

MAX_LEAVES = 2000

_KMEANS_ITERATIONS = 3  # of k-means, for the micro-clusters
_MIN_SHARE = 0.3  # of the mean size of a cluster; a smaller branch holds outliers
_MIN_SIZE_DECAY = 0.8


def fit_agglomerative(task: ClusteringTask, build_tree: Linkage) -> StoredRule:
    """Cluster the documents with one linkage, and return the rule that assigns new ones."""
    documents = task.document_vectors()
    points = documents.search.smoothed
    leaves = (
        micro_clusters(points, MAX_LEAVES, 0, _KMEANS_ITERATIONS)
        if len(points) > MAX_LEAVES
        else np.arange(len(points))
    )
    means, sizes = group_means(points, leaves)
    tree = build_tree(means, sizes) if len(sizes) > 1 else np.empty((0, 3))
    return documents.rule(unit_rows(means), cut_tree(tree, sizes, min(task.count, len(sizes))))


def cut_tree(tree: Tree, sizes: Floats, count: int) -> Groups:
    """Cut the tree as high as gives `count` big branches, and return the branch (a node) of each leaf.

    A branch is big if it has `_MIN_SHARE` of the mean cluster size, a limit that is lowered until such a cut
    exists. The leaves of smaller branches are outliers, and get `NO_GROUP`.
    """
    leaves, children = len(sizes), tree[:, :2].astype(np.intp)
    weights = np.pad(sizes, (0, len(tree)))
    for node, pair in enumerate(children, leaves):
        weights[node] = weights[pair].sum()

    min_size = _MIN_SHARE * weights[-1] / count
    while True:  # ends at the latest when every leaf is big
        big = weights >= min_size
        big_after = np.cumsum([big[:leaves].sum(), *(big[leaves:] - big[children].sum(axis=1))])
        if count in big_after:
            break
        min_size *= _MIN_SIZE_DECAY

    tops = np.arange(len(weights))
    for merge in reversed(range(np.flatnonzero(big_after == count)[-1])):
        tops[children[merge]] = tops[leaves + merge]
    return np.where(big[tops], tops, NO_GROUP)[:leaves]


def scipy_tree(means: Floats, method: str) -> Tree:
    """Build the tree with SciPy, for single and complete linkage, to which sizes make no difference."""
    centres = unit_rows(means)
    distances = (1 - centres @ centres.T)[np.triu_indices(len(centres), 1)]
    return np.asarray(linkage(distances.clip(0), method)[:, :3])


def weighted_tree(means: Floats, sizes: Floats, costs_of: MergeCosts) -> Tree:
    """Build the tree for a linkage whose costs depend on the groups' sizes."""
    nodes, rows = list(range(len(sizes))), []
    for node, (kept, absorbed, cost) in enumerate(merge_order(means, sizes, costs_of), len(sizes)):
        rows.append((nodes[kept], nodes[absorbed], max(cost, 0)))
        nodes[kept] = node
    return np.array(rows)
